"""Where panels stand. Margins follow from the labels' lengths, in font sizes.

Matplotlib's own layout engines measure every text several times, which triples a figure's time.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.transforms import offset_copy

from gengap.report.figures.plot import Plot
from gengap.report.figures.quick import ticks_in_view

CHARACTER = 0.58
"""The mean width of a character."""
LINE = 1.2
_GAP, _TICK = 0.6, 0.8


class Cell(NamedTuple):
    """A drawn panel, with the height of its axes in inches and that of its titles."""

    plot: Plot
    height: float
    above: float


def arrange(
    figure: Figure,
    cells: Sequence[Cell],
    columns: int,
    width: float,
    em: float,
    ends: tuple[float, float] = (0, 0),
) -> None:
    """Size the figure and fill its grid, in which the axes of a row or a column line up.

    In inches, `width` is that of a column, `em` the font size, and `ends` the room to keep above
    and below the grid.
    """
    margins = em * np.array([_margins(cell, em) for cell in cells])
    heights = [cell.height for cell in cells]
    rows = [slice(start, start + columns) for start in range(0, len(cells), columns)]
    around = [margins[row, 2:].max(axis=0) for row in rows]
    steps = [max(heights[row]) + each.sum() for row, each in zip(rows, around, strict=True)]
    size = np.array([columns * width, sum(steps) + sum(ends)])
    figure.set_size_inches(*size)
    for number, cell in enumerate(cells):
        row, column = divmod(number, columns)
        left, right = margins[column::columns, :2].max(axis=0)
        top = size[1] - ends[0] - sum(steps[:row]) - around[row][0]
        corner = column * width + left, top - heights[number]
        extent = max(width - left - right, 0.2 * width), heights[number]
        cell.plot.axes.set_position((*corner / size, *extent / size))


def _margins(cell: Cell, em: float) -> list[float]:
    """Put the axes' labels beyond their ticks. Returns the room left, right, above and below."""
    plot = cell.plot
    axes = plot.axes
    across, up = (list(ticks_in_view(axis).values()) for axis in (axes.xaxis, axes.yaxis))
    left = _TICK + CHARACTER * max(map(len, up)) + 0.3 if up else 0
    bottom = _TICK + LINE * max(map(_lines, across)) if across else 0
    for axis, (x, y), shift in (
        (axes.xaxis, (0.5, 0), (0, -bottom)),
        (axes.yaxis, (0, 0.5), (-left, 0)),
    ):
        beyond = offset_copy(axes.transAxes, axes.get_figure(True), *(em * np.array(shift)))
        axis.set_label_coords(x, y, transform=beyond)
    last = CHARACTER * len(across[-1].partition("\n")[0]) / 2 if across else 0
    return [
        left + LINE * _lines(axes.get_ylabel()) + (_GAP if up else 1.2),
        max(plot.room_right, last, 1) + _GAP,
        cell.above + _GAP,
        bottom + LINE * _lines(axes.get_xlabel()) + _GAP,
    ]


def _lines(text: str) -> int:
    return len(text.splitlines())
