"""Figures in which colour is the score."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps, rcParams
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PolyCollection
from matplotlib.colors import Normalize
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import offset_copy

from gengap.analysis.tables.instances import transfer_table
from gengap.analysis.tables.marginals import by_pair_table
from gengap.analysis.tables.searches import boundary_table
from gengap.report.figures.figure import figure
from gengap.report.figures.plot import Panel, Plot, span
from gengap.report.findings import PASSES
from gengap.report.view import View
from gengap.report.words import listed, number, percent, shorten

_NO_SCORE = "#dddddd"
_NOMINAL: dict[str, Any] = {"marker": "o", "mfc": "white", "mec": "k", "ls": ""}
_TRAINED: dict[str, Any] = {"color": "#e8112d", "lw": 1.5, "ls": "--"}
_MOST_SHAPES = 700
"""A map of more cells is stored as pixels."""


@figure(
    by_pair_table,
    "Two parameters at once",
    "The weighted mean over pairs of the three parameters that matter most. Bright is good.",
    category="Generalization",
    place=lambda scope: "detail" if scope.search else "evidence",
)
def heatmaps(view: View, rows: pd.DataFrame) -> Iterator[Panel]:
    """All of a task's maps share one scale of colours."""
    colors = _colors(view, rows["score"], view.possible_scores)

    def draw(plot: Plot, agent: str, x: str, y: str, cells: pd.DataFrame) -> None:
        across, up = view.positions(x, cells["x_value"]), view.positions(y, cells["y_value"])
        tips = (
            f"{view.scored(row.score, 4)} at {view.setting(x, row.x_value)}, "
            f"{view.setting(y, row.y_value)}"
            for row in cells.itertuples()
        )
        logs = view.axis(x).log, view.axis(y).log
        if _paint(plot, across, up, cells["score"], tips, colors, f"mean {view.score}", logs):
            _outline(plot, view.trained_range(agent, x), view.trained_range(agent, y))
            _mark_nominal(plot, x, y)
        plot.parameter_axis("x", x)
        plot.parameter_axis("y", y)

    for x, y in rows.sort_index()[["x", "y"]].drop_duplicates().to_numpy():
        rest = [view.axis(name).label for name in view.parameters if name not in (x, y)]
        pooled = listed(rest) if len(rest) < 3 else f"the {len(rest)} other parameters"
        for agent, cells in rows[(rows["x"] == x) & (rows["y"] == y)].groupby("agent", sort=False):
            each = partial(draw, agent=agent, x=x, y=y, cells=cells)
            yield Panel(
                each, about=view.agent(agent), subtitle=pooled and f"averaged over {pooled}"
            )


@figure(
    boundary_table,
    "Where it starts to fail",
    "The estimated chance of passing over the two parameters that matter most. "
    "Bright is good. An agent with several seeds shows their mean.",
    category="Generalization",
    answers=PASSES,
    place="evidence",
)
def boundary(view: View, rows: pd.DataFrame) -> Iterator[Panel]:
    colors = ScalarMappable(Normalize(0, 1), colormaps["viridis"].resampled(24))

    def draw(plot: Plot, cells: pd.DataFrame, column: str) -> None:
        x, y = cells["x_parameter"].iloc[0], cells["y_parameter"].iloc[0]
        across, up = view.positions(x, cells["x"]), view.positions(y, cells["y"])
        tips = (
            f"{percent(round(chance, 2))} at {view.setting(x, at)}, {view.setting(y, height)}"
            for chance, at, height in zip(cells[column], cells["x"], cells["y"], strict=True)
        )
        logs = view.axis(x).log, view.axis(y).log
        _paint(plot, across, up, cells[column], tips, colors, "chance of passing", logs)
        _mark_nominal(plot, x, y)
        plot.parameter_axis("x", x)
        plot.parameter_axis("y", y)

    others = {"others_nominal": "the others at nominal", "others_varying": "the others varying"}
    for agent, cells in rows.groupby("agent", sort=False):
        for column, words in (
            others.items() if len(view.parameters) > 2 else [("others_nominal", "")]
        ):
            each = partial(draw, cells=cells, column=column)
            yield Panel(each, about=view.agent(agent), subtitle=words)


@figure(
    transfer_table,
    "Transfer matrix",
    "How the policy that was trained on one instance does on every instance.",
    category="Generalization",
)
def transfer(view: View, rows: pd.DataFrame) -> Iterator[Panel]:
    """With one parameter, instances stand in its order and under its values."""
    colors = _colors(view, rows["return"], view.possible_returns)
    names = {instance: str(instance) for instance in view.family.points}
    what = "instance"
    if len(view.parameters) == 1:
        (parameter,), points = view.parameters, view.family.points
        axis, what = view.axis(parameter), view.quantity(parameter)
        order = sorted(points, key=lambda instance: axis.coordinate(points[instance][parameter]))
        names = {i: axis.text(points[i][parameter]).removesuffix(axis.shown_unit) for i in order}

    def draw(plot: Plot, cells: pd.DataFrame) -> None:
        sides = {"x": cells["instance"], "y": cells["trained_on"]}
        shown = {side: pd.Index(names).intersection(own, sort=False) for side, own in sides.items()}
        tips = (
            f"{view.returned(value, 4)}: trained at {view.instance(on)}, "
            f"played at {view.instance(at)}"
            for on, at, value in zip(sides["y"], sides["x"], cells["return"], strict=True)
        )
        across, up = (shown[side].get_indexer(own) for side, own in sides.items())
        if _paint(plot, across, up, cells["return"], tips, colors, f"mean {view.measure}"):
            for side, instances in shown.items():
                step = -(-len(instances) // 6)
                words = [shorten(names[instance], 8) for instance in instances[::step]]
                getattr(plot.axes, f"{side}axis").set_ticks(range(0, len(instances), step), words)

    for agent, cells in rows.groupby("agent", sort=False):
        each = partial(draw, cells=cells.dropna(subset="return"))
        yield Panel(each, f"played at {what}", f"trained at {what}", view.agent(agent))


def _mark_nominal(plot: Plot, x: str, y: str) -> None:
    view = plot.view
    if view.family.nominal is not None:
        plot.axes.plot(*(view.positions(n, [view.nominal(n)]) for n in (x, y)), **_NOMINAL)
        plot.key("nominal instance", **_NOMINAL)


def _colors(view: View, values: pd.Series, within: tuple[float, float]) -> ScalarMappable:
    """Bright is good."""
    shades = colormaps["viridis_r" if view.family.lower_is_better else "viridis"].resampled(24)
    return ScalarMappable(Normalize(*span(values, within=within) or (0, 1)), shades)


def _paint(
    plot: Plot,
    x: np.ndarray,
    y: np.ndarray,
    values: pd.Series,
    tips: Iterable[str],
    colors: ScalarMappable,
    label: str,
    logs: tuple[bool, bool] = (False, False),
) -> bool:
    """Cells centred on x and y. False if none has a value."""
    grid = pd.Series(values.to_numpy(float), [y, x]).unstack() if len(values) else pd.DataFrame()
    if grid.isna().all(axis=None):
        return False
    axes = plot.axes
    edges = (
        _edges(grid.columns.to_numpy(float), logs[0]),
        _edges(grid.index.to_numpy(float), logs[1]),
    )
    look: dict[str, Any] = {"cmap": colors.cmap.with_extremes(bad=_NO_SCORE), "norm": colors.norm}
    axes.pcolormesh(*edges, grid, ec="face", lw=0.2, rasterized=grid.size > _MOST_SHAPES, **look)
    _color_bar(plot, colors, label)
    axes.grid(False)
    axes.set(xlim=axes.get_xlim(), ylim=axes.get_ylim())  # No later mark may widen the map.
    if grid.isna().any(axis=None):
        plot.key("no score", color=_NO_SCORE, lw=7, solid_capstyle="butt")
    plot.tip_each(np.where(values.notna(), x, np.nan), y, tips)
    return True


def _color_bar(plot: Plot, colors: ScalarMappable, label: str) -> None:
    """Matplotlib's own colour bar is a second set of axes, which takes as long as the map."""
    axes, (low, high) = plot.axes, colors.get_clim()
    steps, frame = np.linspace(0, 1, colors.cmap.N + 1), plot.axes.transAxes
    strips = [[(1.03, a), (1.07, a), (1.07, b), (1.03, b)] for a, b in pairwise(steps)]
    shades = colors.cmap(np.arange(colors.cmap.N))
    bar = PolyCollection(strips, fc=shades, ec=shades, lw=0.2, transform=frame, clip_on=False)
    axes.add_collection(bar, autolim=False)
    ticks = MaxNLocator(4, steps=[1, 2, 5, 10]).tick_values(low, high)
    words = {(x - low) / (high - low): number(x, 4, high - low) for x in ticks if low <= x <= high}
    for y, word in words.items():
        axes.text(1.09, y, word, transform=frame, va="center", size="small")
    digits, em = 0.6 * max(map(len, words.values()), default=0), rcParams["font.size"]
    beyond = offset_copy(frame, axes.get_figure(True), em * (digits + 0.3), 0, "points")
    axes.text(1.09, 0.5, shorten(label, 28), transform=beyond, rotation=90, va="center")
    plot.room_right = digits + 3.6


def _edges(centres: np.ndarray, log: bool) -> np.ndarray:
    """Halfway between centres, and as far again beyond the outer ones."""
    if log:
        return np.exp(_edges(np.log(centres), log=False))
    halves = np.diff(centres) / 2 if len(centres) > 1 else np.array([0.5])
    inner = centres[:-1] + halves[: len(centres) - 1]
    return np.concatenate([[centres[0] - halves[0]], inner, [centres[-1] + halves[-1]]])


def _outline(plot: Plot, x: tuple[float, float] | None, y: tuple[float, float] | None) -> None:
    """The ranges that an agent was trained on. A side without one spans the map."""
    if x or y:
        (left, right), (bottom, top) = x or plot.axes.get_xlim(), y or plot.axes.get_ylim()
        corners = [left, right, right, left, left], [bottom, bottom, top, top, bottom]
        plot.axes.plot(*corners, color="white", lw=2.7)
        plot.axes.plot(*corners, **_TRAINED)
        plot.key("range trained on", **_TRAINED)
