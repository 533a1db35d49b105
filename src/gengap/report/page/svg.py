"""A figure's panels one by one as inline SVG, so that the page can filter and reflow them."""

import io
import json
import re
from typing import Any
from xml.etree import ElementTree

import numpy as np
from markupsafe import Markup
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from gengap.report.figures import canvas
from gengap.report.figures.layout import arrange
from gengap.report.figures.plot import Panel, Plot
from gengap.report.figures.ticks import draw_ticks_quickly
from gengap.spec.style import FigureSettings

MAX_TIPS = 400
"""The most tooltips of one panel. Of more, evenly spaced ones are kept."""
_SVG = "{http://www.w3.org/2000/svg}"
_GEOMETRY = ("d", "x", "y", "width", "height", "transform")


class Painter:
    """Draws the panels of one page. Their few distinct styles become classes of its CSS."""

    def __init__(self) -> None:
        self._style = FigureSettings()  # A paper's sizes would not suit every screen.
        self._classes: dict[str, str] = {}
        self._drawn = 0

    def panel(self, part: canvas.Part, panel: Panel, wide: bool = False) -> tuple[Markup, Plot]:
        width = self._style.panel_width * (1.35 if wide else 1)
        with canvas.styled(self._style):
            figure = Figure()
            cell = canvas.draw(figure, part, panel, width, self._style, tips=True)
            outer, em = canvas.outer_width(width, self._style), self._style.font_size / 72
            arrange(figure, [cell], 1, outer, em)
            draw_ticks_quickly(figure)
            plot = cell.plot
            tips = _tips(plot)
            name = ", ".join(filter(None, [plot.axes.get_title("left"), plot.axes.get_xlabel()]))
            about = {"role": "img", "aria-label": name, "tabindex": "0", "data-tips": tips}
            return self._markup(figure, about), plot

    def sample(self, look: dict[str, Any]) -> Markup:
        """A legend's key."""
        with canvas.styled(self._style):
            figure = Figure((0.3, 0.14))
            figure.add_artist(Line2D([0.1, 0.5, 0.9], [0.5] * 3, markevery=[1], **look))
            return self._markup(figure, {"aria-hidden": "true"})

    def css(self) -> Markup:
        return Markup("\n".join(f".{name}{{{style}}}" for style, name in self._classes.items()))

    def _markup(self, figure: Figure, attributes: dict[str, str]) -> Markup:
        self._drawn += 1  # Panels need ids of their own: a hidden panel's clip paths do not clip.
        text = io.StringIO()
        with canvas.styled(
            self._style, **{"svg.fonttype": "none", "svg.hashsalt": str(self._drawn)}
        ):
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
