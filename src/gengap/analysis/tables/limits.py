"""Where each agent keeps its nominal return, and where it does worst."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from gengap.analysis.core.analysis import Analysis
from gengap.analysis.core.arrays import FamilyArrays
from gengap.analysis.core.conditions import with_nominal
from gengap.analysis.core.runs import Runs, stack
from gengap.analysis.core.table import table
from gengap.analysis.stats.statistics import mean, meets
from gengap.analysis.tables.metrics import gaps, why_no_ratio
from gengap.spec.settings import AnalysisSettings

Ranges = Mapping[str, tuple[float, float]]
"""The low and the high end, by parameter."""
Stretch = Callable[[str, float, float], str]
"""Puts a parameter and two of its values into words."""

TOLERANCE = 0.1
"""Where no requirement says otherwise, an agent holds while it is within this share of R0."""


@table(
    "Where each agent holds",
    "How much of the family keeps the given share of the nominal return, and the worst instance.",
)
def limits_table(analysis: Analysis) -> pd.DataFrame:
    def row(runs: Runs) -> dict[str, Any]:
        family, level = runs.family, _level(runs, analysis.settings)
        if runs.unscored.any():
            most = max(runs.faults.by_instance, key=lambda each: runs.faults.by_instance[each])
            r0 = float(mean(runs.at_nominal(runs.returns)))
            return runs.rows(level=level, r0=r0, worst_instance=most)
        if not runs.seeds:
            return runs.rows(level=level)
        found, returns = gaps(runs, analysis.settings), mean(runs.returns)
        ratios = mean(found.values["ratio"])
        weighted = runs.evaluated & (family.p > 0)
        counted = weighted if weighted.any() else runs.evaluated
        worst = np.argmin(np.where(counted, family.sign * returns, np.inf))
        weights = family.p if runs.weights is None else runs.weights
        return runs.rows(
            "" if family.nominal is None else why_no_ratio(runs, found),
            level=level,
            r0=float(mean(found.nominal)),
            mass=np.nan if np.isnan(ratios).all() else weights @ meets(ratios, level, family.sign),
            worst_instance=family.instances.index[worst],
            worst_return=returns[worst],
            worst_ratio=ratios[worst],
        )

    columns = "task agent level r0 mass worst_instance worst_return worst_ratio estimated note"
    return stack(map(row, analysis.field), columns)


@table(
    "Ranges that hold",
    "The unbroken stretch of each parameter around nominal that keeps that share, with the other "
    "parameters at nominal.",
    when=with_nominal,
    place="file",
)
def holding_ranges_table(analysis: Analysis) -> pd.DataFrame:
    rows = []
    for runs in analysis.field:
        level, ratios = _level(runs, analysis.settings), gaps(runs, analysis.settings).values
        holds = meets(mean(ratios["ratio"]), level, runs.family.sign)
        ranges = holding_ranges(runs.family, holds, among=runs.evaluated)
        rows += [
            runs.rows(parameter=name, low=low, high=high, level=level)
            for name, (low, high) in ranges.items()
        ]
    return stack(rows, "task agent parameter low high level estimated note")


def holding_ranges(
    family: FamilyArrays, holds: np.ndarray, among: np.ndarray | bool = True
) -> dict[str, tuple[float, float]]:
    """By parameter, the unbroken stretch around nominal where `holds`, the others at nominal.

    Only the instances that `among` marks can extend a stretch or break it.
    """
    centre, parameters = family.nominal_position, family.parameters
    if centre is None or not holds[centre]:
        return {}
    at_nominal, ranges = parameters == parameters.iloc[centre], {}
    for name in parameters.select_dtypes("number"):
        line = at_nominal.drop(columns=name).all(axis=1).to_numpy() & among
        values, good = parameters[name].to_numpy(float)[line], holds[line]
        middle, broken = parameters[name].iloc[centre], values[~good]
        floor = broken[broken <= middle].max(initial=-np.inf)
        ceiling = broken[broken >= middle].min(initial=np.inf)
        if len(values) > 1 and len(kept := values[(floor < values) & (values < ceiling)]):
            ranges[name] = (kept.min(), kept.max())
    return ranges


def plain_stretch(parameter: str, low: float, high: float) -> str:
    return f"{parameter} {low:g}" + f" to {high:g}" * bool(low < high)


def describe_ranges(ranges: Ranges, stretch: Stretch = plain_stretch) -> str:
    return ", ".join(
        stretch(name, low, high) + " only" * bool(low == high)
        for name, (low, high) in ranges.items()
    )


def _level(runs: Runs, settings: AnalysisSettings) -> float:
    """The ratio that the first requirement on these runs asks for."""
    for requirement in settings.requirements:
        on_score = settings.measure_of(requirement) == settings.score
        applies = on_score and requirement.applies_to(runs.task, runs.agent)
        if applies and requirement.ratio is not None:
            return requirement.ratio
    return 1 - runs.family.sign * TOLERANCE
