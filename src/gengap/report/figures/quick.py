"""A quick way to draw a figure that is only saved.

Matplotlib makes five artists for every tick, which is half of a panel's time. Here an axis's first
tick is drawn at all of its places. A legend, which would measure each of its nested boxes again at
every level, measures them once.
"""

from functools import cache

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axis import Axis
from matplotlib.backend_bases import RendererBase
from matplotlib.figure import Figure
from matplotlib.offsetbox import OffsetBox


def ticks_in_view(axis: Axis) -> dict[float, str]:
    """The major ticks' labels, by place."""
    places, (low, high) = list(axis.get_majorticklocs()), sorted(axis.get_view_interval())
    labels, slack = axis.get_major_formatter().format_ticks(places), 1e-9 * (high - low)
    return {
        at: x for at, x in zip(places, labels, strict=True) if low - slack <= at <= high + slack
    }


def freeze(figure: Figure) -> None:
    """After this, the figure can be drawn but no longer changed."""
    for axes in figure.axes:
        for axis in (axes.xaxis, axes.yaxis):
            if axis.get_ticks_position() in ("left", "bottom") and axis.get_scale() == "linear":
                axes.add_artist(_Ticks(axis))
                axis.set_visible(False)
    for box in (box for legend in figure.legends for box in legend.findobj(OffsetBox)):
        vars(box)["get_bbox"] = cache(box.get_bbox)


class _Ticks(Artist):
    def __init__(self, axis: Axis) -> None:
        super().__init__()
        self.set_zorder(axis.get_zorder())
        self._axis, self._labels = axis, ticks_in_view(axis)
        self._order = 1 if axis is axis.axes.xaxis else -1

    def draw(self, renderer: RendererBase) -> None:
        tick, places = self._axis.majorTicks[0], np.array(list(self._labels))
        grid = places.repeat(3), np.tile([0, 1, np.nan], len(places))
        for line, points in ((tick.gridline, grid), (tick.tick1line, (places, 0 * places))):
            line.set_data(*points[:: self._order])
            line.draw(renderer)
        for at, label in self._labels.items():
            x, y = (at, 0)[:: self._order]
            tick.label1.set_position((x, y))
            tick.label1.set_text(label)
            tick.label1.draw(renderer)
        self._axis.label.draw(renderer)
