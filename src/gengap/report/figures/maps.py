"""Figures in which colour is the score."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import MaxNLocator

from gengap.analysis.runs import Runs
from gengap.analysis.statistics import std
from gengap.analysis.tables import Analysis
from gengap.report.figures.canvas import MAX_PANELS, Drawing, Panel, shorten
from gengap.report.figures.marks import caveats, direction, score_label, title
from gengap.report.words import number

_MOST_LEVELS, _BINS = 24, 10
_COLOR_BAR = 4.5


@dataclass(frozen=True)
class _Levels:
    codes: np.ndarray
    """By instance."""
    names: Sequence[str]


def heatmaps(analysis: Analysis) -> Drawing:
    panels = []
    for task, field in analysis.by_task.items():
        parameters = field[0].family.parameters
        levels = {name: _levels(values) for name, values in parameters.items()}
        for x, y in _pairs(field, levels)[: 1 + MAX_PANELS]:
            grids = [_grid(runs, levels[x], levels[y]) for runs in field]
            limits = np.fmin.reduce(grids, axis=None), np.fmax.reduce(grids, axis=None)
            for runs, grid in zip(field, grids, strict=True):
                draw = partial(_map, runs=runs, grid=grid, x=levels[x], y=levels[y], limits=limits)
                name, label = title(f"{task}: {runs.agent}", [runs]), score_label(analysis, runs)
                panels.append(Panel(name, draw, x, y, label))
    return _drawing(analysis, panels, len(analysis.agents), [])


def transfer(analysis: Analysis) -> Drawing:
    panels, table = [], analysis.transfer
    for (task, agent), rows in table.groupby(["task", "agent"], sort=False):
        runs = next(runs for runs in analysis.by_task[task] if runs.agent == agent)
        family, rows = runs.family, rows.dropna(subset="return")
        labels, what = family.instances.index, "instance"
        names = pd.Series(labels, labels)
        if family.parameters.shape[1] == 1:
            what, names = next(family.parameters.items())
            names = names.sort_values()
        grid = rows.pivot(index="trained_on", columns="instance", values="return")
        grid = grid.loc[
            names.index.intersection(grid.index, sort=False),
            names.index.intersection(grid.columns, sort=False),
        ]
        y, x = (_Levels(np.empty(0), [_name(each) for each in names[side]]) for side in grid.axes)
        draw = partial(_map, runs=runs, grid=grid.to_numpy(float), x=x, y=y)
        labelled = f"evaluated on {what}", f"trained on {what}", f"mean return{direction(runs)}"
        panels.append(Panel(title(f"{task}: {agent}", [runs]), draw, *labelled))
    noted = table.loc[
        table["note"].astype(str).str.contains("in transfer"), ["task", "agent", "note"]
    ]
    notes = [
        f"{task}, {agent}: {note}." for task, agent, note in noted.drop_duplicates().to_numpy()
    ]
    return _drawing(analysis, panels, table["agent"].nunique(), notes)


def _drawing(analysis: Analysis, panels: list[Panel], agents: int, notes: list[str]) -> Drawing:
    columns = agents if 1 < agents <= 4 else None
    return Drawing(panels, notes=notes + caveats(analysis), columns=columns, right=_COLOR_BAR)


def _name(value: object) -> str:
    return number(value) if isinstance(value, float) else shorten(value, 8)


def _levels(values: pd.Series) -> _Levels:
    """A grid's own values; bins, named by their centres, for a sampled parameter."""
    if pd.api.types.is_numeric_dtype(values) and values.nunique() > _MOST_LEVELS:
        codes, edges = pd.cut(values, _BINS, labels=False, retbins=True)
        return _Levels(codes.to_numpy(), [number(x, 2) for x in (edges[1:] + edges[:-1]) / 2])
    codes, distinct = pd.factorize(values, sort=True, use_na_sentinel=False)
    if len(distinct) > 500:  # a label for each instance, not a parameter with levels
        return _Levels(np.zeros(len(codes), int), ["any"])
    return _Levels(codes, [_name(value) for value in distinct])


def _pairs(field: Sequence[Runs], levels: Mapping[str, _Levels]) -> list[tuple[str, str]]:
    """First the pairs that move the score most, as there may not be room for all."""
    effects = {}
    for name, own in levels.items():
        whole = _Levels(np.zeros_like(own.codes), [""])
        effects[name] = np.nansum([std(_grid(runs, own, whole)) for runs in field])
    return sorted(combinations(levels, 2), key=lambda pair: -sum(map(effects.__getitem__, pair)))


def _grid(runs: Runs, x: _Levels, y: _Levels) -> np.ndarray:
    known, shape = ~np.isnan(runs.score), (len(y.names), len(x.names))
    cells = np.ravel_multi_index((y.codes[known], x.codes[known]), shape)
    weights = runs.family.p[known] + 1e-100  # a cell of no weight shows its plain mean
    mass, total = (
        np.bincount(cells, each, shape[0] * shape[1])
        for each in (weights, weights * runs.score[known])
    )
    return (total / np.where(mass > 0, mass, np.nan)).reshape(shape)


def _map(
    axes: Axes,
    runs: Runs,
    grid: np.ndarray,
    x: _Levels,
    y: _Levels,
    limits: tuple[float, float] | None = None,
) -> None:
    if np.isnan(grid).all():
        return
    colors = colormaps["viridis_r" if runs.family.lower_is_better else "viridis"]
    colors = colors.resampled(48)  # with more, a PDF rasterises the page once per colour bar
    image = axes.imshow(
        grid,
        colors.with_extremes(bad="#dddddd"),
        origin="lower",
        aspect="auto",
        interpolation="none",
    )
    image.set_clim(limits)
    axes.figure.colorbar(image, axes.inset_axes((1.03, 0, 0.04, 1)), ticks=MaxNLocator(4))
    _ticks(axes.xaxis, x.names)
    _ticks(axes.yaxis, y.names)
    axes.grid(False)
    if (nominal := runs.family.nominal_position) is not None and len(x.codes):
        axes.plot(x.codes[nominal], y.codes[nominal], "o", mfc="white", mec="k")


def _ticks(axis: Axis, names: Sequence[str]) -> None:
    fit = max(6, 36 // (1 + max(map(len, names))))
    step = -(-len(names) // min(fit, 10))
    axis.set_ticks(range(0, len(names), step), names[::step])
