"""Which parameter matters most: from a search where there is one, and else from the instances."""

from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from gengap.analysis.core.analysis import Analysis
from gengap.analysis.core.conditions import searched, several_parameters
from gengap.analysis.core.runs import Runs, stack
from gengap.analysis.core.table import table
from gengap.analysis.searched.accuracy import MIN_EXPLAINED
from gengap.analysis.searched.policies import answers_of
from gengap.analysis.stats.statistics import mean
from gengap.search import sobol
from gengap.search.fit import Surrogate
from gengap.search.samples import Samples
from gengap.search.space import Space
from gengap.spec.search import MAX_PARAMETERS

_FITTED = 256  # instances, at most


@table(
    "Sensitivity",
    "Sobol's indices: the share of the variance of the mean result that a parameter explains.",
    when=lambda scope, settings: searched(scope, settings) or several_parameters(scope, settings),
    place="file",
    needs_instances=False,
)
def sensitivity_table(analysis: Analysis) -> pd.DataFrame:
    blocks = []
    for runs in analysis.field:
        if found := answers_of(analysis, runs.task, runs.agent):
            shares = pd.concat([each.sensitivity for each in found]).groupby("parameter").mean()
            rough = any(each.accuracy.doubts for each in found)
            method, note = "search", "the budget was too small" * rough
        elif runs.family.parameters.shape[1] > 1:
            shares, method, note = _of_instances(runs)
        else:
            continue
        shares = shares.sort_values("total", ascending=False, kind="stable").reset_index()
        columns = {name: column.to_numpy() for name, column in shares.items()}
        estimated = runs.estimated and not found
        rows = runs.rows(note, method=method, estimated=estimated, **columns)
        blocks.append(rows | {"note": note} if found else rows)  # A search uses no evaluation.
    return stack(blocks, "task agent parameter first_order total method estimated note")


def _of_instances(runs: Runs) -> tuple[pd.DataFrame, str, str]:
    """The indices, how they were found, and what a reader must know of them."""
    likely, returns = runs.family.p > 0, mean(runs.returns)
    parameters, p, returns = runs.family.parameters[likely], runs.family.p[likely], returns[likely]
    known, size = np.isfinite(returns), parameters.shape[1]
    indices: Any = np.full((2, size), np.nan)
    if known.all() and (grid := _as_grid(parameters, p, returns)):
        indices, method, note = sobol.of_grid(*grid), "grid", ""
    elif size > MAX_PARAMETERS or known.sum() < 3 * size + 1:
        method, note = "none", "too few instances for so many parameters"
    else:
        method, (indices, note) = "fit", _fitted(runs, parameters, p, returns)
    index = pd.Index(parameters.columns, name="parameter")
    return pd.DataFrame({"first_order": indices[0], "total": indices[1]}, index), method, note


def _as_grid(
    parameters: pd.DataFrame, p: np.ndarray, returns: np.ndarray
) -> tuple[np.ndarray, list[np.ndarray]] | None:
    """The returns with an axis per parameter, if these are fully crossed and independent."""
    codes = tuple(pd.factorize(parameters[name])[0] for name in parameters)
    weights = [np.bincount(code, p) for code in codes]
    if np.prod([float(len(each)) for each in weights]) != len(p) or parameters.duplicated().any():
        return None
    # A table's weights may be rounded.
    if np.abs(reduce(np.multiply.outer, weights)[codes] - p).sum() > 0.01:
        return None
    grid = np.empty([len(each) for each in weights])
    grid[codes] = returns
    return grid, weights


def _fitted(
    runs: Runs, parameters: pd.DataFrame, p: np.ndarray, returns: np.ndarray
) -> tuple[sobol.Indices, str]:
    """Each parameter is drawn on its own, with the chances that the family gives its values."""
    family, names = runs.family, list(parameters)
    nominal = family.points.get(family.nominal) or next(iter(family.points.values()))
    space = Space({name: family.axes[name] for name in names}, nominal)
    points = space.coordinates(parameters)
    used = np.random.default_rng(0).permutation(np.flatnonzero(np.isfinite(returns)))[:_FITTED]
    if np.ptp(returns[used]) <= 1e-12 * np.abs(returns[used]).max():
        return (np.zeros(len(names)), np.zeros(len(names))), ""
    surrogate = Surrogate(Samples.of_values(points[used], returns[used]), space.categorical)

    def at(shares: np.ndarray) -> np.ndarray:
        drawn = [
            np.quantile(column, share, weights=p, method="inverted_cdf")
            for column, share in zip(points.T, shares.T, strict=True)
        ]
        return surrogate.mean_return(np.column_stack(drawn))

    misses = surrogate.as_return(surrogate.of_returns.left_out()[0]) - returns[used]
    explained = 1 - np.mean(misses**2) / returns[used].var()
    notes = {
        f"a rough fit, which explains {max(explained, 0):.0%}": explained < MIN_EXPLAINED,
        "no instance shows an interaction": (points != space.origin).sum(axis=1).max() < 2,
        "some parameters move together": np.abs(np.triu(_correlations(points), 1)).max() > 0.7,
    }
    note = "; ".join(note for note, holds in notes.items() if holds)
    return sobol.of_function(at, len(names), draws=1024), note


def _correlations(points: np.ndarray) -> np.ndarray:
    return pd.DataFrame(points).corr().fillna(0).to_numpy()
