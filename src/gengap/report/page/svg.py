"""A figure's panels one by one as inline SVG, so that the page can filter and reflow them."""

import io
import json
import re
from dataclasses import dataclass
from typing import Any
from xml.etree import ElementTree

import matplotlib
import numpy as np
from markupsafe import Markup
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from gengap.report.figures import canvas
from gengap.report.figures.figure import Figure as Declared
from gengap.report.figures.layout import arrange
from gengap.report.figures.plot import Panel, Plot
from gengap.report.figures.quick import freeze
from gengap.report.view import View
from gengap.report.words import by_text
from gengap.spec.style import FigureSettings

MAX_TIPS = 400
"""The most tooltips of one panel. Of more, evenly spaced ones are kept."""
_WIDTHS = 3.7, 3.6, 3.0
"""The width in inches of the axes of a figure's only panel, of one of two, and of one of more."""
_MOST_PIXELS = 130
"""For an inch of a panel. With more, its words would be larger than those of the page."""
_SVG = "{http://www.w3.org/2000/svg}"
_GEOMETRY = ("d", "x", "y", "width", "height", "transform")


@dataclass(frozen=True)
class Drawn:
    """A figure on the page. Each panel, legend entry and note names the tasks that it is for."""

    declared: Declared
    tasks: int
    panels: list[tuple[str, Markup]]
    keys: list[tuple[list[str], str, Markup]]
    notes: dict[str, list[str]]


class Painter:
    """Draws the figures of one page. Their few distinct styles become classes of its CSS."""

    def __init__(self, study: View) -> None:
        self._study = study
        self._style = FigureSettings()  # A paper's sizes would not suit every screen.
        self._classes: dict[str, str] = {}
        self._drawn = 0

    def figure(self, declared: Declared) -> Drawn:
        parts = canvas.parts_of(declared, self._study)
        panels = [(part, panel) for part in parts for panel in part.panels]
        width = _WIDTHS[min(len(panels), len(_WIDTHS)) - 1]
        with canvas.styled(self._style, **{"svg.fonttype": "none"}):
            painted = [self._panel(part, panel, width) for part, panel in panels]
            plots = [plot for plot, _ in painted]
            tasks = by_text((plot.view.task, plot.keys) for plot in plots)
            looks = canvas.legend(plots).items()
            keys = [(list(dict.fromkeys(tasks[x])), x, self._sample(look)) for x, look in looks]
        notes = by_text((part.view.task, part.notes) for part in parts)
        return Drawn(declared, len(parts), [(x.view.task, svg) for x, svg in painted], keys, notes)

    def css(self) -> Markup:
        return Markup("\n".join(f".{name}{{{style}}}" for style, name in self._classes.items()))

    def _panel(self, part: canvas.Part, panel: Panel, width: float) -> tuple[Plot, Markup]:
        figure, style = Figure(), self._style
        cell = canvas.draw(figure, part, panel, width, style, on_page=True)
        arrange(figure, [cell], 1, canvas.outer_width(width, style), style.font_size / 72)
        freeze(figure)
        axes = cell.plot.axes
        name = ", ".join(filter(None, [part.view.task, panel.about, axes.get_xlabel()]))
        about = {"role": "img", "aria-label": name, "tabindex": "0", "data-tips": _tips(cell.plot)}
        about["style"] = f"max-width:{figure.get_figwidth() * _MOST_PIXELS:.0f}px"
        return cell.plot, self._markup(figure, about)

    def _sample(self, look: dict[str, Any]) -> Markup:
        """A legend's key."""
        figure = Figure((0.3, 0.14))
        figure.add_artist(Line2D([0.1, 0.5, 0.9], [0.5] * 3, markevery=[1], **look))
        return self._markup(figure, {"aria-hidden": "true"})

    def _markup(self, figure: Figure, attributes: dict[str, str]) -> Markup:
        self._drawn += 1  # Panels need ids of their own: a hidden panel's clip paths do not clip.
        text = io.StringIO()
        matplotlib.rcParams["svg.hashsalt"] = str(self._drawn)
        figure.savefig(text, format="svg", dpi=150, transparent=True)
        root = ElementTree.fromstring(re.sub(r"[\x00-\x08\x0b-\x1f]", "", text.getvalue()))
        svg = ElementTree.Element("svg", {"viewBox": root.attrib["viewBox"], **attributes})
        svg.extend(child for each in root for child in self._compact(each))
        return Markup(ElementTree.tostring(svg, "unicode"))

    def _compact(self, element: ElementTree.Element) -> list[ElementTree.Element]:
        """The SVG without namespaces, indentation, needless digits and groups that only name."""
        tag = element.tag.removeprefix(_SVG)
        if tag in ("metadata", "style"):
            return []
        children = [child for each in element for child in self._compact(each)]
        attributes = {name.rpartition("}")[2]: value for name, value in element.items()}
        if tag in ("g", "defs") and (not children or (tag == "g" and attributes.keys() <= {"id"})):
            return children
        if style := attributes.pop("style", ""):
            attributes["class"] = self._classes.setdefault(style, f"s{len(self._classes)}")
        for name in _GEOMETRY if tag != "image" else ():
            if name in attributes:
                attributes[name] = " ".join(re.sub(r"(\.\d\d)\d+", r"\1", attributes[name]).split())
        if re.fullmatch(r"rotate\(-?0 .*\)", attributes.get("transform", "")):
            del attributes["transform"]
        compact = ElementTree.Element(tag, attributes)
        compact.text = element.text if tag in ("text", "tspan") else None
        compact.extend(children)
        return [compact]


def _tips(plot: Plot) -> str:
    """The tooltips as JSON: x and y in the SVG's points from the top left, and the text."""
    figure, tips = plot.axes.figure, plot.tips or []
    tips = tips[:: 1 + len(tips) // (MAX_TIPS + 1)]
    pixels = plot.axes.transData.transform(np.reshape([tip[:2] for tip in tips], (-1, 2)))
    points = (pixels * [1, -1] + [0, figure.bbox.height]) * 72 / figure.dpi
    rows = [[*at, tip[2]] for at, tip in zip(points.round(1).tolist(), tips, strict=True)]
    return json.dumps(rows, ensure_ascii=False, separators=(",", ":"))
