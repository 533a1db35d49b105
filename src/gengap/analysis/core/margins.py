"""Whether a figure meets its bound by more than the noise of the episodes behind it."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from scipy.special import stdtrit

from gengap.analysis.core.runs import Runs
from gengap.analysis.stats.intervals import unseen_share
from gengap.analysis.stats.statistics import beats, mean, meets

_GROUPS = 30
"""More trials than this on an instance are left out in that many groups."""

Figures = Callable[[Runs], np.ndarray]
"""Gives figures x instances, such as the mean return and the ratio."""


def beyond_noise(runs: Runs, figures: Figures, bounds: np.ndarray, level: float) -> np.ndarray:
    """Marks the figures that meet their row's bound, wrongly with a chance of at most `level`.

    The noise is the jackknife's: each start is left out in turn, on all instances at once, so that
    what it does to both returns of a ratio cancels. Student's margin is then widened, because the
    worst start may be more common than it looks. A lone score has no noise that could be seen.
    """
    sign, values, trials = runs.family.sign, figures(runs), _Trials(runs)
    gains = sign * np.array([figures(replace(runs, returns=x)) - values for x in trials.left_out()])
    groups = trials.groups.clip(2)
    error = np.sqrt(np.square(gains).sum(axis=0) * (groups - 1) / groups)
    unseen = unseen_share(groups, level) * (groups - 1) * gains.max(axis=0)
    if ends := trials.outcomes():
        # Ten successes in a row show no bad start, and yet no rate of 0.9.
        worst, best = ends[::sign]
        lost = unseen_share(trials.counts.sum(axis=0).clip(1), level) * (worst - runs.returns)
        targets = runs.family.targets
        changed, nominal = (
            figures(replace(runs, returns=runs.returns + lost * where))
            for where in (targets, ~targets)
        )
        # No number of episodes could show a bound that asks for all of them to succeed.
        perfect = figures(replace(runs, returns=np.full_like(runs.returns, best)))
        reachable = beats(sign * perfect, sign * bounds[:, None])
        unseen = np.maximum(
            unseen, reachable * np.abs(np.where(targets, changed, nominal) - values)
        )
    margin = np.hypot(stdtrit(groups - 1, 1 - level) * error, unseen)
    return meets(values - sign * margin, bounds[:, None], sign)


class _Trials:
    """An agent's episodes by start, or by seed where each seed has one score on an instance."""

    def __init__(self, runs: Runs) -> None:
        episodes = runs.episodes
        if "episode" in episodes:
            episodes = episodes.sort_values("episode", kind="stable")
        self._runs, self._returns = runs, episodes["return"].to_numpy(float)
        rows = np.searchsorted(runs.seeds, episodes["seed"])
        columns = runs.family.instances.index.get_indexer(episodes["instance"])
        self._cells = np.ravel_multi_index((rows, columns), runs.returns.shape)
        self.counts = self._by_cell(np.ones(len(episodes)))
        self._by_start = self.counts.max() > 1
        turns = episodes.groupby(self._cells).cumcount().to_numpy() if self._by_start else rows
        self._group = turns % _GROUPS
        trials = self.counts.max(axis=0) if self._by_start else self.counts.sum(axis=0)
        self.groups = np.minimum(trials, _GROUPS)
        """By instance, how many of the groups have an episode there."""

    def left_out(self) -> Iterator[np.ndarray]:
        """The mean returns without each group. What has no other episodes stays as it is."""
        stays = self.counts < 2 if self._by_start else self.groups < 2
        for group in range(self._group.max() + 1):
            kept = self._group != group
            counts, totals = self._by_cell(kept), self._by_cell(kept * self._returns)
            yield np.where(stays, self._runs.returns, totals / np.where(counts, counts, np.nan))

    def outcomes(self) -> tuple[float, ...]:
        """The two ends of the range, if the score is a rate of episodes that earn all or nothing.

        A range of 0 to 1 says so. Any other must show it, by an instance that has both outcomes.
        """
        runs = self._runs
        ends = np.where(np.isnan(runs.span.stated), (0, 1), runs.span.stated)
        if not np.isin(self._returns[np.isfinite(self._returns)], ends).all():
            return ()
        means = runs.returns if self._by_start else mean(runs.returns)
        mixed = ((ends[0] < means) & (means < ends[1])).any() or runs.faults.counted
        return tuple(ends) if mixed or runs.span.stated == (0, 1) else ()

    def _by_cell(self, values: np.ndarray) -> np.ndarray:
        returns = self._runs.returns
        return np.bincount(self._cells, values, returns.size).reshape(returns.shape)
