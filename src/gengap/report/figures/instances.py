"""Figures with the instances along x: Figures 5 to 8 of the metrics paper."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from gengap.analysis.instances import OUTSIDE, regimes
from gengap.analysis.metrics import gaps, sigma, why_no_ratio
from gengap.analysis.runs import Runs
from gengap.analysis.statistics import mean
from gengap.analysis.tables import Analysis
from gengap.report.figures.canvas import GREY, Drawing, Panel, key, looks, shorten
from gengap.report.figures.marks import agent_legend, caveats, direction, fields
from gengap.report.words import number

_LABELS = {"difference": "R0 - R", "ratio": "R / R0", "decibel": "10 log10(R / R0), dB"}
_UNCHANGED = {"difference": 0, "ratio": 1, "decibel": 0}
_FEW = 60
"""Up to this many instances, each gets a full marker."""


@dataclass(frozen=True)
class _Axis:
    label: str
    x: np.ndarray
    """By instance."""
    continuous: bool


def returns(analysis: Analysis) -> Drawing:
    panels = []
    for title, field in fields(analysis):
        axis = _axis(field)
        draw = partial(
            _draw, analysis=analysis, axis=axis, values={runs: runs.returns for runs in field}
        )
        panels.append(Panel(title + direction(field[0]), draw, axis.label, "mean return"))
    return Drawing(panels, _legend(analysis), caveats(analysis))


def metric(analysis: Analysis, name: str, with_sigma: bool = False) -> Drawing:
    panels, notes = [], caveats(analysis)
    for title, field in fields(analysis):
        family = field[0].family
        if family.nominal_position is None or (with_sigma and list(family.parameters) != ["scale"]):
            continue
        if with_sigma and family.parameters["scale"].iloc[family.nominal_position] != 1:
            notes.append(f"{field[0].task}: no sigma axis, as the nominal scale is not 1.")
            continue
        axis, found = _axis(field), {runs: gaps(runs, analysis.settings) for runs in field}
        r0 = [
            f"{shorten(runs.agent, 16)}\N{NO-BREAK SPACE}{number(float(mean(each.nominal)))}"
            for runs, each in found.items()
        ]
        for runs, each in found.items():
            blank = np.isnan(each.values[name]).all(axis=1).any()
            if blank and (reason := why_no_ratio(runs, each)):
                notes.append(f"{runs.task}, {runs.agent}: {reason}.")
        values = {runs: each.values[name] for runs, each in found.items()}
        draw = partial(
            _draw,
            analysis=analysis,
            axis=axis,
            values=values,
            level=_UNCHANGED[name],
            shade=with_sigma,
        )
        subtitle = f"R0{direction(field[0])}: {', '.join(r0)}"
        panels.append(Panel(title, draw, axis.label, _LABELS[name], subtitle))
    return Drawing(panels, _legend(analysis), notes, top=1.3 * with_sigma)


def difference(analysis: Analysis) -> Drawing:
    return metric(analysis, "difference")


def ratio(analysis: Analysis) -> Drawing:
    return metric(analysis, "ratio")


def decibel(analysis: Analysis) -> Drawing:
    return metric(analysis, "decibel")


def sigma_axis(analysis: Analysis) -> Drawing:
    return metric(analysis, "decibel", with_sigma=True)


def _legend(analysis: Analysis) -> dict[str, Artist]:
    legend = agent_legend(analysis)
    if any(OUTSIDE in regimes(runs) for field in analysis.by_task.values() for runs in field):
        legend[OUTSIDE] = key(color=GREY, marker="o", mfc="white", ms=4, ls="")
    return legend


def _axis(field: Sequence[Runs]) -> _Axis:
    """A lone parameter is the axis. Other families are ordered so that a trend shows."""
    parameters = field[0].family.parameters
    if parameters.shape[1] == 1:
        name, values = next(parameters.items())
        if pd.api.types.is_numeric_dtype(values) and values.is_unique:
            return _Axis(str(name), values.to_numpy(float), continuous=True)
    typical = mean(np.array([mean(runs.returns) for runs in field]))
    places = np.argsort(typical, kind="stable").argsort() + 1
    return _Axis("instances, by mean return", places, continuous=False)


def _draw(
    axes: Axes,
    analysis: Analysis,
    axis: _Axis,
    values: Mapping[Runs, np.ndarray],
    level: float | None = None,
    shade: bool = False,
) -> None:
    styles, order = looks(analysis.agents), np.argsort(axis.x)
    for runs, by_seed in values.items():
        if not len(shown := order[~np.isnan(by_seed).all(axis=0)[order]]):
            continue
        x, y, look = axis.x[shown], by_seed[:, shown], styles[runs.agent]
        color, few, dense = look["color"], len(x) <= _FEW, len(x) > 1000
        spread = x, np.fmin.reduce(y), np.fmax.reduce(y)
        if axis.continuous:
            axes.plot(x, mean(y), color=color, ls="--" if runs.estimated else "-", rasterized=dense)
            axes.fill_between(*spread, color=color, alpha=0.15, lw=0, rasterized=dense)
        elif few:
            axes.vlines(*spread, color=color, alpha=0.4, lw=1)
        hollow = regimes(runs)[shown] == OUTSIDE
        for chosen, face in ((~hollow, color), (hollow, "white")):
            if chosen.any() and (few or not axis.continuous or hollow.any()):
                size = 3.2 if few else 0.8 if dense else 1.8
                marker: dict[str, Any] = {
                    "ms": size,
                    "mew": size / 5,
                    "mfc": face,
                    "rasterized": dense,
                }
                axes.plot(x[chosen], mean(y)[chosen], ls="", **look, **marker)
    if not axes.has_data():
        return
    family = next(iter(values)).family
    if family.nominal_position is not None:
        axes.axvline(axis.x[family.nominal_position], color=GREY, ls=":", lw=0.9, zorder=1)
    if level is not None:
        axes.axhline(level, color=GREY, lw=0.6, zorder=1)
    if not axis.continuous:
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        if len(order) <= 6:
            names = [shorten(name, 36 // len(order)) for name in family.instances.index]
            axes.set_xticks(axis.x, names)
    if shade:
        _shade_sigmas(axes)


def _shade_sigmas(axes: Axes) -> None:
    for deviations in (1, 2, 3):
        axes.axvspan(1 - deviations / 5, 1 + deviations / 5, color="k", alpha=0.04, lw=0, zorder=0)
    low, high = axes.dataLim.intervalx
    axes.set_xlim(min(low, 0) - 0.04, max(high, 2) + 0.04)
    axes.xaxis.grid(False)
    scales = np.array([0, 0.4, 0.8, 1.2, 1.6, 2])
    axes.set_xticks(scales)
    above = axes.get_xaxis_transform()
    for scale, deviations in zip(scales, sigma(scales), strict=True):
        name = f"{deviations:+.0f}\N{GREEK SMALL LETTER SIGMA}".replace("-", "\N{MINUS SIGN}")
        axes.text(scale, 1.01, name, ha="center", va="bottom", size="small", transform=above)
