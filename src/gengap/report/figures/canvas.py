"""A grid of panels under one legend, saved as PNG and PDF.

Margins follow from the font size. Matplotlib's layout engines would draw every panel twice more.
"""

import math
import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import cycle
from pathlib import Path
from typing import Any

import matplotlib.style
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from gengap.files import atomic
from gengap.model.settings import FigureSettings

MAX_PANELS = 32
MAX_ROWS = 45
"""Of a panel that has a row per agent or pair."""
MAX_NOTES = 12
GREY = "#555555"
_OKABE_ITO = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#D55E00",
    "#CC79A7",
    "#56B4E9",
    "#000000",
    "#999999",
)
_MARKERS = "os^Dv<>Ph"
_CHARACTER = 0.58
"""The mean width of one, in font sizes."""


@dataclass(frozen=True)
class Panel:
    title: str
    draw: Callable[[Axes], None]
    xlabel: str = ""
    ylabel: str = ""
    subtitle: str = ""
    rows: Sequence[str] = ()
    """Labels for y = 0, 1, ..., from the top."""


@dataclass(frozen=True)
class Drawing:
    panels: Sequence[Panel]
    legend: Mapping[str, Artist] = field(default_factory=dict)
    notes: Sequence[str] = ()
    columns: int | None = None
    top: float = 0
    right: float = 0
    """Room for a second axis on that side of each panel, in font sizes."""


def looks(agents: Sequence[str]) -> dict[str, dict[str, Any]]:
    """Each agent's colour, from a colour-blind safe palette, and a marker for grey print."""
    styles = zip(sorted(agents), cycle(_OKABE_ITO), cycle(_MARKERS), strict=False)
    return {agent: {"color": color, "marker": marker} for agent, color, marker in styles}


def key(**look: Any) -> Line2D:
    """A legend's sample."""
    return Line2D([], [], **look)


def shorten(text: object, most: int = 28) -> str:
    """On one line, cut in the middle: names tend to differ at their ends."""
    line = " ".join(str(text).split())
    return line if len(line) <= most else f"{line[: most // 2]}…{line[1 - most // 2 :]}"


def save(drawing: Drawing, style: FigureSettings, stem: Path) -> None:
    with matplotlib.style.context(["default", _rc(style)]):
        figure = render(drawing, style)
        for suffix, metadata in ((".png", {}), (".pdf", {"CreationDate": None})):
            with atomic(stem.with_suffix(suffix)) as temporary:
                figure.savefig(temporary, dpi=style.dpi, metadata=metadata)


def render(drawing: Drawing, style: FigureSettings) -> Figure:
    """All lengths here are in inches."""
    em, panels = style.font_size / 72, drawing.panels[:MAX_PANELS]
    panels = panels or [Panel("", lambda axes: None)]
    notes = list(drawing.notes)
    if len(drawing.panels) > len(panels):
        notes.insert(0, f"Only the first {len(panels)} of {len(drawing.panels)} panels are drawn.")
    if any(len(panel.rows) > MAX_ROWS for panel in panels):
        notes.insert(0, f"Only the first {MAX_ROWS} rows are drawn.")
    count = len(panels)
    columns = min(count, style.columns or drawing.columns or _columns(count))
    labels = [[shorten(row, 44) for row in panel.rows[:MAX_ROWS]] for panel in panels]
    rows = max(map(len, labels))

    alone = 1.5 if columns == 1 and not style.columns else 1
    width = style.panel_width * alone
    height = (
        (1.8 if rows <= 10 else 1.3) * em * (rows + 0.4)
        if rows
        else style.panel_height * alone**0.5
    )
    longest = max((len(label) for each in labels for label in each), default=0)
    left = em * (1.6 + _CHARACTER * longest if rows else 5.4)
    fit = int((width + em) / (_CHARACTER * em))
    titles = [textwrap.fill(shorten(panel.title, 2 * fit), fit) for panel in panels]
    subtitles = [_fill(panel.subtitle, int(fit / 0.85)) for panel in panels]
    below_title = 0.6 + drawing.top + 1.1 * max(map(_lines, subtitles))
    top = em * (below_title + 0.4 + 1.25 * max(map(_lines, titles)))
    cell = left + width + em * (1.2 + drawing.right), top + height + 3.8 * em

    across = cell[0] * columns
    names = [shorten(name, 40) for name in drawing.legend]
    entry = em * (4.5 + _CHARACTER * max(map(len, names), default=0))
    per_line = max(1, int(across / entry))
    header = em * (0.6 + 1.5 * math.ceil(len(names) / per_line))
    if len(notes) > MAX_NOTES:
        notes[MAX_NOTES - 1 :] = [f"And {len(notes) - MAX_NOTES + 1} more: see the tables' notes."]
    footnote = "\n".join(_fill(note, int(across / (0.85 * _CHARACTER * em)) - 2) for note in notes)
    down = header + cell[1] * math.ceil(count / columns) + em * (0.4 + 1.1 * _lines(footnote))

    figure = Figure(figsize=(across, down))
    for number, panel in enumerate(panels):
        row, column = divmod(number, columns)
        x, y = column * cell[0] + left, down - header - row * cell[1] - top - height
        axes = figure.add_axes((x / across, y / down, width / across, height / down))
        _draw(axes, panel, labels[number])
        below, before = panels[number + columns :: columns], panels[number - column : number]
        if {each.xlabel for each in below} != {panel.xlabel}:
            axes.set_xlabel(shorten(panel.xlabel, 44))
        if not before or before[-1].ylabel != panel.ylabel:
            axes.set_ylabel(shorten(panel.ylabel))
        axes.set_title(titles[number], loc="left", y=1, pad=72 * em * below_title)
        above = 1 + em * (0.4 + drawing.top) / height
        axes.text(0, above, subtitles[number], transform=axes.transAxes, **_SMALL)
        axes.xaxis.set_label_coords(0.5, -1.9 * em / height)
        axes.yaxis.set_label_coords(-3.8 * em / width, 0.5)
    if names:
        figure.legend(list(drawing.legend.values()), names, loc="upper center", ncols=per_line)
    figure.text(em / 2 / across, 0.4 * em / down, footnote, **_SMALL)
    return figure


_SMALL: dict[str, Any] = {"fontsize": "small", "color": GREY, "va": "bottom"}


def _columns(panels: int) -> int:
    return {4: 2, 5: 3, 6: 3, 9: 3}.get(panels, 4)


def _fill(text: str, width: int) -> str:
    return textwrap.fill(text, width, max_lines=6, placeholder=" …", break_on_hyphens=False)


def _lines(text: str) -> int:
    return len(text.splitlines())


def _draw(axes: Axes, panel: Panel, labels: Sequence[str]) -> None:
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
    panel.draw(axes)
    if labels:
        axes.set_yticks(range(len(labels)), labels)
        axes.set_ylim(len(labels) - 0.4, -0.6)
        axes.tick_params(axis="y", length=0)
        axes.yaxis.grid(False)
    if not axes.has_data():
        axes.text(0.5, 0.5, "no result", transform=axes.transAxes, ha="center", va="center")
        axes.set(xticks=[], yticks=range(len(labels)))


def _rc(style: FigureSettings) -> dict[str, Any]:
    return {
        "text.parse_math": False,  # a name such as $x^$ is text
        "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
        "font.size": style.font_size,
        "axes.titlesize": 1.1 * style.font_size,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.linewidth": 0.6,
        "axes.grid": True,
        "axes.axisbelow": True,
        "axes.formatter.useoffset": False,
        "grid.color": "#e8e8e8",
        "grid.linewidth": 0.5,
        "xtick.labelsize": "small",
        "ytick.labelsize": "small",
        "lines.linewidth": 1.3,
        "lines.markersize": 5,
        "legend.frameon": False,
        "legend.borderaxespad": 0.25,
        "legend.labelspacing": 0.4,
    }
