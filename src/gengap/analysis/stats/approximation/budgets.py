"""What each method's error would have been, on a family whose every score is known."""

from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np
import pandas as pd

from gengap.analysis.stats.approximation.geometry import thinned
from gengap.analysis.stats.approximation.instances import WeightedInstances
from gengap.analysis.stats.approximation.plans import METHODS, plan_within
from gengap.analysis.stats.approximation.quadrature import quadrature
from gengap.errors import GengapError

_FRACTIONS = (0.1, 0.25, 0.5, 0.75, 1.0)
_LARGE = 1000
"""Past this many instances, fewer repeats and smaller budgets keep the time bounded."""
_LARGEST = 2000
"""A larger family is stood in for by this many draws, which budgets of 150 cannot tell from it."""


def error_by_budget(
    instances: pd.DataFrame,
    scores: pd.DataFrame,
    budgets: Sequence[int] | None = None,
    repeats: int | None = None,
    methods: Sequence[str] = METHODS,
) -> pd.DataFrame:
    """Root-mean-square error of the overall score, over plans with seeds 0 to `repeats` - 1.

    `scores` is indexed by instance, with a column per agent. The result has the columns `agent`,
    `method`, `budget`, `fraction` (of the instances), `rmse`, `relative_rmse` (over the size of
    the overall score; NaN where that is 0) and `repeats`.
    """
    population = WeightedInstances(instances)
    size = len(population)
    known = scores.reindex(population.labels).to_numpy(float)
    if not np.isfinite(known).all():
        row, column = np.argwhere(~np.isfinite(known))[0]
        label = population.labels.tolist()[row]
        raise GengapError(f"{scores.columns[column]!r} has no score on instance {label!r}")
    if budgets is None:
        largest = min(size, 300 if size <= _LARGE else 150)
        budgets = sorted({max(1, round(fraction * largest)) for fraction in _FRACTIONS})
        if size > _LARGEST:
            weight = thinned(population.weight, _LARGEST, np.random.default_rng(0))
            population = WeightedInstances(instances.assign(weight=weight)[weight > 0])
            known = known[weight > 0]
    repeats = repeats or (10 if size <= _LARGE else 3)
    overall = population.weight @ known
    rows = []
    for method in methods:
        values = np.array(list(_estimates(population, known, method, budgets, repeats)))
        errors = np.sqrt(np.square(values - overall).mean(axis=0))
        for budget, rmse in zip(budgets, errors, strict=True):
            rows += [
                (agent, method, budget, budget / size, error, error / abs(e) if e else np.nan)
                for agent, error, e in zip(scores.columns, rmse, overall, strict=True)
            ]
    columns = ["agent", "method", "budget", "fraction", "rmse", "relative_rmse"]
    return pd.DataFrame(rows, columns=columns).assign(repeats=repeats)


def _estimates(
    population: WeightedInstances,
    known: np.ndarray,
    method: str,
    budgets: Sequence[int],
    repeats: int,
) -> Iterator[list[np.ndarray]]:
    """For each seed, every budget's estimates."""

    @cache  # on a small family, many seeds end at the same picks
    def from_picks(positions: tuple[int, ...]) -> np.ndarray:
        picks = np.array(positions)
        return quadrature(population, picks) @ known[picks]

    for seed in range(repeats):
        if method == "auto":  # its plans are nested, so the largest gives them all
            largest = plan_within(population, max(budgets), method, seed)
            order = population.positions(largest.instances)
            yield [from_picks(tuple(sorted(order[:budget]))) for budget in budgets]
        else:
            plans = [plan_within(population, budget, method, seed) for budget in budgets]
            yield [each.values(known[each.positions]) for each in plans]
