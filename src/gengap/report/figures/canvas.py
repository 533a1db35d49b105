"""From a figure's declaration to its panels, and from panels to a matplotlib figure."""

import math
import textwrap
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from itertools import islice, repeat
from pathlib import Path
from typing import Any

import matplotlib.style
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.transforms import offset_copy

from gengap.files import atomic
from gengap.report.figures import font
from gengap.report.figures.catalog import FIGURES
from gengap.report.figures.figure import Figure as Declared
from gengap.report.figures.layout import CHARACTER, LINE, Cell, arrange
from gengap.report.figures.plot import GREY, Panel, Plot
from gengap.report.figures.quick import freeze
from gengap.report.view import View
from gengap.report.words import by_text, listed, shorten
from gengap.spec.style import FigureSettings

MAX_PANELS = 64
"""The most panels of one figure. Its tasks share them, but each may have three."""
MAX_ROWS = 45
MAX_NOTES = 12
_MARGIN = 7
"""About what labels add to a panel's width, in font sizes."""


@dataclass(frozen=True)
class Part:
    """What a figure shows of one task."""

    view: View
    panels: list[Panel]
    estimated: bool
    notes: list[str]


def parts_of(declared: Declared, study: View) -> list[Part]:
    """Call the figure's function with each task's rows of its table."""
    table = declared.table.name
    views = [study] if declared.whole else study.views_in(table)
    most, parts = max(3, MAX_PANELS // max(1, len(views))), []
    for view in views:
        rows = study.tables[table] if declared.whole else view.rows(table)
        panels = list(islice(declared.panels(view, rows), most + 1))
        notes, estimated = _notes(view, rows)
        if len(panels) > most:
            notes.append(f"Only the first {most} panels of a task are drawn. The CSV has all.")
        if any(len(panel.rows) > MAX_ROWS for panel in panels):
            notes.append(f"Only the first {MAX_ROWS} rows are drawn. The CSV has all.")
        if panels:
            parts.append(Part(view, panels[:most], estimated, notes))
    return parts


def plot(name: str, study: View) -> Figure:
    """The figure as it is saved: a grid of panels under one legend, and notes below."""
    style, parts = study.style.figures, parts_of(FIGURES[name], study)
    panels = [(part, panel) for part in parts for panel in part.panels]
    panels = panels or [(Part(study, [], False, []), Panel(lambda plot: None))]
    columns = min(len(panels), style.columns or _columns(parts))
    width = style.panel_width * (1.5 if len(panels) == 1 and not style.columns else 1)
    across, em = columns * outer_width(width, style), style.font_size / 72

    with styled(style):
        figure = Figure()
        cells = [draw(figure, part, panel, width, style) for part, panel in panels]
        keys = legend([cell.plot for cell in cells])
        labels = [shorten(label, 40) for label in keys]
        lines = _legend_lines(labels, across / em)
        notes = [
            f"{listed(tasks, 6)}: " * (len(tasks) < len(parts)) + note
            for note, tasks in by_text((part.view.task, part.notes) for part in parts).items()
        ]
        if len(notes) > MAX_NOTES:
            notes[MAX_NOTES - 1 :] = [f"And {len(notes) - MAX_NOTES + 1} more: see the CSV."]
        fit = int(across / (0.85 * CHARACTER * em))
        footnote = [line for note in notes for line in _wrap(note, fit, 4)]
        ends = em * (1.55 * lines + 0.5 * bool(lines)), em * (len(footnote) + 0.6) * bool(footnote)
        arrange(figure, cells, columns, across / columns, em, ends)
        if keys:
            samples = [Line2D([], [], **look) for look in keys.values()]
            figure.legend(samples, labels, loc="upper center", ncols=math.ceil(len(keys) / lines))
        if footnote:
            text, inches = "\n".join(footnote), figure.dpi_scale_trans
            figure.text(em, em / 2, text, transform=inches, va="bottom", size="small", color=GREY)
    return figure


def save(figure: Figure, style: FigureSettings, stem: Path) -> None:
    with styled(style):
        freeze(figure)
        with atomic(stem.with_suffix(".png")) as temporary:
            figure.savefig(temporary, dpi=style.dpi, pil_kwargs={"compress_level": 2})
        with atomic(stem.with_suffix(".pdf")) as temporary:
            figure.savefig(temporary, dpi=style.dpi, metadata={"CreationDate": None})


def outer_width(width: float, style: FigureSettings) -> float:
    """A panel's width in inches with its labels, for axes about `width` wide."""
    return width + _MARGIN * style.font_size / 72


def draw(
    figure: Figure,
    part: Part,
    panel: Panel,
    width: float,
    style: FigureSettings,
    on_page: bool = False,
) -> Cell:
    """The one place where a panel is drawn, for the page as for the files."""
    size, axes = style.font_size, figure.add_axes((0, 0, 1, 1))
    fit = int(72 * width / (CHARACTER * size))
    plot = Plot(axes, part.view, tips=[] if on_page else None)
    axes.locator_params(nbins=6, steps=[1, 2, 2.5, 5, 10], min_n_ticks=3)
    axes.set_xlabel(shorten(panel.xlabel, fit + 8))
    axes.set_ylabel("\n".join(_halves(panel.ylabel)))
    panel.draw(plot)
    if not axes.has_data():
        axes.text(0.5, 0.5, "no result", transform=axes.transAxes, ha="center", va="center")
        axes.set(xscale="linear", yscale="linear", xticks=[], yticks=[])
    if rows := panel.rows[:MAX_ROWS]:
        axes.set(ylim=(len(rows) - 0.65, -0.65), yticks=[])
        axes.spines["left"].set_visible(False)
        for y, label in enumerate(rows):
            axes.text(0, y - 0.24, shorten(label, fit + 12), transform=axes.get_yaxis_transform())

    task = "" if on_page and len(part.view.scope.families) == 1 else part.view.task
    name = ": ".join(filter(None, [task, panel.about])) + " (estimate)" * part.estimated
    title, subtitle = _wrap(name.strip(), fit - 4, 2), _wrap(panel.subtitle, int(fit / 0.85), 3)
    pad = 0.6 + 1.05 * len(subtitle)
    axes.set_title("\n".join(title), loc="left", pad=size * pad)
    if subtitle:
        place = offset_copy(axes.transAxes, figure, y=3, units="points")
        axes.text(0, 1, "\n".join(subtitle), transform=place, size="small", c=GREY, va="bottom")
    lines = panel.height or 2.9 * len(rows) + bool(rows)
    height = lines * size / 72 or style.panel_height * (width / style.panel_width) ** 0.7
    return Cell(plot, height, above=pad + 1.1 * LINE * len(title))


def legend(plots: Sequence[Plot]) -> dict[str, dict[str, Any]]:
    """The marks that were drawn: agents in the study's order, then the others."""
    keys = {label: look for plot in plots for label, look in plot.keys.items()}
    agents = [plot.view.agent(agent) for plot in plots[:1] for agent in plot.view.agents]
    return {label: keys[label] for label in agents if label in keys} | keys


def styled(style: FigureSettings, **more: Any) -> AbstractContextManager[None]:
    settings = {
        "text.parse_math": False,  # A name such as $x^$ is text.
        "pdf.fonttype": 42,  # Publishers refuse Type 3 fonts.
        "font.family": font.families(),
        "text.hinting": "no_hinting",
        "font.size": style.font_size,
        "axes.titlesize": 1.1 * style.font_size,  # A bold title would double a PDF's time.
        "axes.titley": 1,  # Matplotlib would otherwise search for a place at every draw.
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.linewidth": 0.6,
        "axes.grid": True,
        "axes.formatter.limits": (-99, 99),  # A common factor would stand apart from its ticks.
        "axes.axisbelow": True,
        "axes.formatter.useoffset": False,
        "axes.unicode_minus": False,  # The tables have a plain minus too.
        "grid.color": "#e8e8e8",
        "grid.linewidth": 0.5,
        "xtick.labelsize": 0.9 * style.font_size,
        "ytick.labelsize": 0.9 * style.font_size,
        "lines.linewidth": 1.3,
        "lines.markersize": 5,
        "legend.frameon": False,
        "legend.columnspacing": 1.1,
        "legend.handletextpad": 0.5,
    }
    return matplotlib.style.context(["default", settings | more])


def _notes(view: View, rows: pd.DataFrame) -> tuple[list[str], bool]:
    """Each of the rows' notes once, with its agents, and whether any row is an estimate."""
    columns = (
        rows[x].tolist() if x in rows else repeat("") for x in ("agent", "note", "estimated")
    )
    marks = dict.fromkeys(islice(zip(*columns, strict=False), len(rows)))
    noted = by_text(
        (view.agent(agent), [note]) for agent, note, _ in marks if note and pd.notna(note)
    )
    notes = [f"{listed(dict.fromkeys(agents))}: {note}." for note, agents in noted.items()]
    if estimated := dict.fromkeys(
        view.agent(agent) for agent, _, partly in marks if partly is True
    ):
        notes.append(f"Estimate: {listed(estimated)} ran on some instances only.")
    return notes, bool(estimated)


def _columns(parts: Sequence[Part]) -> int:
    """A column per agent, or else a row per task, or else a grid that comes out even."""
    counts = [len(part.panels) for part in parts]
    if 1 < len(agents := {panel.about for part in parts for panel in part.panels}) <= 4:
        return len(agents)
    if len(counts) > 1 and len(set(counts)) == 1 and 1 < counts[0] <= 4:
        return counts[0]
    return {4: 2, 5: 3, 6: 3, 9: 3}.get(sum(counts), 4)


def _legend_lines(labels: list[str], room: float) -> int:
    """The fewest lines in which the legend's columns fit into `room` font sizes."""
    for lines in range(1, len(labels)):
        columns = np.array_split(list(map(len, labels)), math.ceil(len(labels) / lines))
        if sum(3.6 + CHARACTER * column.max() for column in columns) <= room:
            return lines
    return len(labels)


def _halves(label: str) -> list[str]:
    """A y axis has room for two short lines. A remark in brackets gets the second."""
    name, bracket, remark = label.partition(" (")
    if len(label) > 26 and bracket:
        return [shorten(name, 30), shorten(f"({remark}", 30)]
    return _wrap(label, 28, 2)


def _wrap(text: str, width: int, lines: int) -> list[str]:
    return textwrap.wrap(
        text, max(width, 8), max_lines=lines, placeholder=" …", break_on_hyphens=False
    )
