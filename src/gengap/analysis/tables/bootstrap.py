"""The interquartile mean and the probability of improvement of Agarwal et al. (2021).

Their intervals come from a Bayesian bootstrap with one unseen seed, as in `stats/intervals.py`.
Whole seeds are weighted anew, task by task, because the instances of a seed share their starts even
where each has a policy of its own. Under a budget the instances are weighted anew as well.
"""

from collections.abc import Sequence
from itertools import combinations
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np
import pandas as pd
from scipy import sparse

from gengap.analysis.core.analysis import Analysis
from gengap.analysis.core.conditions import several_agents
from gengap.analysis.core.runs import Runs, on_every_task, pair_rows, shared_average, stack
from gengap.analysis.core.table import table
from gengap.analysis.stats.intervals import Redraws, ends_of
from gengap.analysis.stats.statistics import mean_between
from gengap.analysis.tables.family import pooled_rows
from gengap.spec.settings import Bootstrap

_BINS = 256
"""Draws see more scores than this as that many groups of neighbouring ones."""
_BATCH = 100
"""How many draws are held at a time."""


@table(
    "Interquartile mean",
    "The mean of the middle half of the scores, with its interval.",
    place="file",
)
def iqm_table(analysis: Analysis) -> pd.DataFrame:
    tasks, bootstrap = list(analysis.by_task.values()), analysis.settings.bootstrap
    rows = [runs.rows(**_iqm([runs], bootstrap)) for runs in analysis.field]
    if analysis.pooled:
        rows += [pooled_rows(own, **_iqm(own, bootstrap)) for own in on_every_task(tasks)]
    return stack(rows, "task agent iqm low high estimated note")


@table(
    "Probability of improvement",
    "The probability that a run of one agent beats a run of the other on a drawn instance.",
    when=several_agents,
    place="file",
)
def improvement_table(analysis: Analysis) -> pd.DataFrame:
    tasks, bootstrap = list(analysis.by_task.values()), analysis.settings.bootstrap
    wins = {pair: _wins(*pair) for field in tasks for pair in combinations(field, 2)}

    def found(first: Sequence[Runs], second: Sequence[Runs]) -> dict[str, Any]:
        by_task = [wins[pair] for pair in zip(first, second, strict=True)]
        return _improvement(first, second, by_task, bootstrap)

    rows = [pair_rows(first, second, **found([first], [second])) for first, second in wins]
    for own, other in combinations(on_every_task(tasks), 2) if analysis.pooled else ():
        lacks = [f"{r.task}, {r.agent}: {text}" for r in own + other for text in r.problems]
        about = {"other": other[0].agent, "note": "; ".join(lacks)}
        rows.append(pooled_rows(own + other, **about, **found(own, other)))
    return stack(rows, "task agent other probability low high estimated note")


def _has_interval(group: Sequence[Runs]) -> bool:
    """With one seed there is only a budget's error to show."""
    several = all(len(runs.seeds) > 1 for runs in group)
    return (several or any(r.estimated for r in group)) and not any(r.ragged for r in group)


def _seed_draws(own: Sequence[Runs], bootstrap: Bootstrap) -> list[np.ndarray]:
    """For each task of one agent, draws x seeds: weights that leave some to an unseen seed.

    The stream depends on the names alone, so adding an agent changes no other's interval.
    """
    names = [crc32(str(name).encode()) for runs in own for name in (runs.task, runs.agent)]
    rng, counts = np.random.default_rng([bootstrap.seed, *names]), [len(r.seeds) for r in own]
    if min(counts) < 2:
        return [np.full((bootstrap.samples, count), 1 / count) for count in counts]
    weights = Redraws.of([np.ones(count) for count in counts], rng, bootstrap.samples).weights
    by_task = np.split(weights, np.cumsum(counts)[:-1], axis=1)
    return [each * sum(counts) / each.shape[1] for each in by_task]


def _iqm(own: Sequence[Runs], bootstrap: Bootstrap) -> dict[str, float]:
    """Over the seeds and instances of one agent's tasks, which count equally."""
    averages = [runs.average for runs in own if runs.average]
    if len(averages) < len(own):
        return {}
    scores = [runs.scores[:, each.positions] for runs, each in zip(own, averages, strict=True)]
    shares = [
        ~np.isnan(x) * each.shares / (~np.isnan(x)).sum(axis=0) / len(own)
        for x, each in zip(scores, averages, strict=True)
    ]
    values, weights = (np.concatenate([x.ravel() for x in each]) for each in (scores, shares))
    order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
    # Scores that weigh the same are trimmed whole, as rliable and scipy trim them.
    equal = np.allclose(weights[order], weights[order[0]], atol=0)
    trim = len(order) // 4 / len(order) if equal else 0.25
    value = float(mean_between(values[order], weights[order], trim, 1 - trim))
    if not _has_interval(own):
        return {"iqm": value}

    bins = np.empty(len(values), int)
    bins[order] = np.arange(len(values)) * min(len(values), _BINS) // len(values)
    by_task = np.split(bins, np.cumsum([x.size for x in scores])[:-1])
    tasks = [
        _Binned(runs, draws / len(own), own_bins, bins.max() + 1)
        for runs, draws, own_bins in zip(own, _seed_draws(own, bootstrap), by_task, strict=True)
    ]
    ends = np.array([runs.ends(x.ravel()) for runs, x in zip(own, scores, strict=True)])
    low_draws, high_draws = [], []
    for batch in np.array_split(np.arange(bootstrap.samples), bootstrap.samples // _BATCH):
        mass, total = np.sum([task.drawn(batch) for task in tasks], axis=0)
        means, unseen = total / np.where(mass > 0, mass, 1), 1 - mass.sum(axis=1)
        bottom, top = np.full(len(batch), ends.min()), np.full(len(batch), ends.max())
        low_draws.append(mean_between(np.c_[bottom, means], np.c_[unseen, mass], 0.25, 0.75))
        high_draws.append(mean_between(np.c_[means, top], np.c_[mass, unseen], 0.25, 0.75))
    possible = np.array([runs.possible for runs in own])
    found = ends_of(np.concatenate(low_draws), np.concatenate(high_draws))
    low, high = found.clip(possible.min(), possible.max())
    return {"iqm": value, "low": min(low, value), "high": max(high, value)}


class _Binned:
    """One task's scores, each in a bin of neighbouring scores, and draws of their weights."""

    def __init__(self, runs: Runs, seed_draws: np.ndarray, bins: np.ndarray, size: int) -> None:
        assert runs.average is not None
        scores, plan = runs.scores[:, runs.average.positions], runs.average.plan
        self._seed_draws = seed_draws
        self._pick_draws = plan.redraws.weights if plan else np.ones((1, 1))
        if plan:  # a draw weights each score
            rows, shares = np.arange(scores.size), np.ones(scores.size)
        else:  # a draw weights each seed
            rows = np.arange(len(scores)).repeat(scores.shape[1])
            shares = np.tile(runs.average.shares, len(scores))
        self._sums = [
            sparse.csr_array((each, (rows, bins)), (rows[-1] + 1, size))
            for each in (shares, shares * scores.ravel())
        ]

    def drawn(self, batch: np.ndarray) -> list[np.ndarray]:
        """By draw and bin: the weight, and the sum of weight times score."""
        picks = self._pick_draws[batch % len(self._pick_draws)]
        weights = (self._seed_draws[batch, :, None] * picks[:, None]).reshape(len(batch), -1)
        return [weights @ each for each in self._sums]


class _Wins(NamedTuple):
    probability: float
    bounds: np.ndarray
    """The ends of the budget's interval, for each seed of one agent against each of the other."""


def _wins(first: Runs, second: Runs) -> _Wins:
    """How often a run of `first` beats one of `second` on a drawn instance. A tie counts half."""
    if (average := shared_average([first, second])) is None:
        return _Wins(np.nan, np.empty(0))
    x, y = (runs.family.sign * runs.scores for runs in (first, second))
    bounds, won, played = [], np.zeros(x.shape[1]), np.zeros(x.shape[1])
    for seed in x:  # one seed at a time keeps the memory small
        outcomes = (1 + np.sign(seed - y)) / 2
        won += np.nansum(outcomes, axis=0)
        played += (~np.isnan(outcomes)).sum(axis=0)
        bounds.append(average.bounds(outcomes, (0, 1)))
    share = average.of(won / np.where(played > 0, played, np.nan))
    return _Wins(float(share), np.stack(bounds, axis=1))


def _improvement(
    first: Sequence[Runs], second: Sequence[Runs], wins: Sequence[_Wins], bootstrap: Bootstrap
) -> dict[str, Any]:
    """The mean over the tasks. An unseen seed of either agent loses all, or wins all."""
    value = np.mean([each.probability for each in wins]).clip(0, 1)
    if np.isnan(value) or not _has_interval([*first, *second]):
        return {"probability": value}
    tasks = zip(_seed_draws(first, bootstrap), wins, _seed_draws(second, bootstrap), strict=True)
    won, lost = np.mean(
        [(x @ np.array([each.bounds[0], 1 - each.bounds[1]]) * y).sum(-1) for x, each, y in tasks],
        axis=0,
    )
    low, high = ends_of(won, 1 - lost).clip(0, 1)
    return {"probability": value, "low": min(low, value), "high": max(high, value)}
