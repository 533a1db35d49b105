"""An agent's mean score over some instances, its interval, and its lead over another's."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gengap.analysis.core.averages import Average
from gengap.analysis.core.runs import Runs
from gengap.analysis.core.starts import PAIRED, SEEDS, UNPAIRED, episodes_by_start, same_starts
from gengap.analysis.stats.intervals import CONFIDENCE, Ends, interval_over_seeds, unseen_share
from gengap.analysis.stats.leads import Lead, Sample, least_p
from gengap.analysis.stats.statistics import beats, mean

REAL, NOISE, UNTESTED = "beyond noise", "within noise", "noise unknown"
BEST = "best"
PASS, FAIL, UNDECIDED = "pass", "fail", "undecided"
"""The verdicts of a gate."""


class Trials(NamedTuple):
    """A mean score in each independent trial: a seed, or a fixed policy's start."""

    scores: np.ndarray
    bounds: np.ndarray
    """Two rows: the ends of the budget's interval for each. Without a budget, both are `scores`."""
    best_case: np.ndarray
    """`bounds`, had each episode with a fault earned the most that it could."""


@dataclass(frozen=True, eq=False)
class Score:
    runs: Runs
    average: Average | None
    """None where the instances in question lack scores."""

    @cached_property
    def value(self) -> float:
        if self.average is None:
            return np.nan
        return float(np.clip(self.average.of(self.runs.score), *self.runs.possible))

    @cached_property
    def over_seeds(self) -> Trials:
        """Seeds that were run on different instances count as one."""
        runs, scores = self.runs, self.runs.scores
        if self.average is None:
            return Trials(np.empty(0), np.empty((2, 0)), np.empty((2, 0)))
        best = runs.by_seed(self._best_case) if runs.faults.counted else scores
        if np.isnan(self.average.of(scores)).any():
            scores, best = mean(scores)[None], mean(best)[None]
        return self._trials(scores, best)

    @cached_property
    def over_starts(self) -> Trials | None:
        """None unless all seeds play one policy, from the same starts on each instance."""
        runs = self.runs
        if self.average is None or not runs.fixed:
            return None
        if (places := episodes_by_start(runs, self.average.positions)) is None:
            return None
        returns = np.full((2, len(places), len(runs.score)), np.nan)
        by_episode = np.array([runs.episodes["return"], self._best_case], float)
        returns[..., self.average.positions] = by_episode[:, places]
        return self._trials(*(returns - runs.zero) / runs.unit)

    def interval(self, trials: Trials | None = None) -> np.ndarray:
        """Over the seeds, or a fixed policy's starts. One seed has only its budget's interval."""
        if trials is None:
            trials = (len(self.runs.seeds) > 1 and self.over_starts) or self.over_seeds
        ends = self.runs.ends(trials.scores)
        return mean_interval(self.value, trials.bounds, ends).clip(*self.runs.possible)

    @cached_property
    def _best_case(self) -> np.ndarray:
        """Each episode's return, with the best possible one in the place of a fault."""
        runs, episodes = self.runs, self.runs.episodes
        faulty = episodes["return"] == runs.faults.counted_at
        faulty &= episodes["seed"].isin(list(runs.faults.by_seed))
        faulty &= episodes["instance"].isin(list(runs.faults.by_instance))
        best = runs.span.ends(episodes["return"].to_numpy(float))[runs.family.sign > 0]
        return np.where(faulty, best, episodes["return"])

    def _trials(self, scores: np.ndarray, best: np.ndarray) -> Trials:
        assert self.average is not None
        bounds = self.average.bounds(scores, self.runs.possible)
        best = self.average.bounds(best, self.runs.possible) if self.runs.faults.counted else bounds
        return Trials(self.average.of(scores), bounds, best)


def mean_interval(value: float, bounds: np.ndarray, ends: Ends) -> np.ndarray:
    """The interval around a mean over trials, from each trial's `Trials.bounds`."""
    if bounds.shape[1] == 1 and bounds[0, 0] < bounds[1, 0]:
        low, high = bounds[:, 0]
    else:
        low, high = interval_over_seeds(bounds.T, ends).diagonal()
    return np.array([np.minimum(low, value), np.maximum(high, value)])


def overall_score(runs: Runs) -> Score:
    """E, which is the sum of p s over all instances, or a plan's estimate of it."""
    return Score(runs, runs.average)


def nominal_score(runs: Runs) -> Score:
    nominal = ~runs.family.targets & ~np.isnan(runs.score)
    return Score(runs, Average.exact(1.0 * nominal) if nominal.any() else None)


@dataclass(frozen=True, eq=False)
class Comparison:
    """Two agents' scores over the same instances of one task."""

    first: Score
    second: Score

    @cached_property
    def lead(self) -> float:
        """By how much the first is the better."""
        values = np.array([self.first.value, self.second.value])
        tied = not (np.isnan(values).any() or beats(values, values[::-1]).any())
        return 0.0 if tied else float(self._sign * (values[0] - values[1]))

    @cached_property
    def basis(self) -> str:
        """Episodes tell whether one policy beats another. Only seeds tell that of two methods."""
        first, second = self.first, self.second
        if not (
            first.runs.fixed and second.runs.fixed and first.over_starts and second.over_starts
        ):
            return SEEDS
        assert first.average and second.average
        shared = np.intersect1d(first.average.positions, second.average.positions)
        return PAIRED if len(shared) and same_starts(first.runs, second.runs, shared) else UNPAIRED

    @cached_property
    def trials(self) -> tuple[Trials, Trials]:
        first, second = (
            (self.basis != SEEDS and score.over_starts) or score.over_seeds
            for score in (self.first, self.second)
        )
        return first, second

    @property
    def testable(self) -> bool:
        return all(len(each.scores) > 1 for each in self.trials)

    @cached_property
    def p(self) -> float:
        """For this comparison alone."""
        return self._evidence.p() if self.testable else np.nan

    def verdict(self, level: float) -> str:
        if np.isnan(self.lead):
            return ""
        if not self.testable or least_p(*(len(each.scores) for each in self.trials)) >= level:
            return UNTESTED
        return REAL if self.p < level else NOISE

    def interval(self, level: float) -> tuple[float, float]:
        """At 95% or more. It leaves out 0 exactly where the verdict at `level` is beyond noise."""
        if not self.testable:
            return np.nan, np.nan
        ahead, behind = (
            np.abs(score.interval(trials) - score.value)[:: self._sign]
            for score, trials in self._in_order
        )
        down, up = np.hypot(ahead, behind[::-1])
        size = abs(self.lead)
        if self.p < level:
            # Once the lead is shown, seeds of an unseen kind are taken to tie and not to lose.
            seen = 1 - unseen_share(min(len(each.scores) for each in self.trials))
            low = max(size - down, seen * self._evidence.least(level))
        else:
            low = min(size - down, 0.0)
        width = np.ptp([score.runs.possible for score in (self.first, self.second)])
        low, high = max(low, -width), min(size + up, width)
        return (low, high) if self.lead >= 0 else (-high, -low)

    def ahead_in(self) -> int:
        """How many trials of the first beat the same trial of the second, or else its mean."""
        own, other = (self._sign * each.scores for each in self.trials)
        same_seeds = self.basis == SEEDS and self.first.runs.seeds == self.second.runs.seeds
        if not (self.basis == PAIRED or (same_seeds and len(own) == len(other))):
            other = np.array(self._sign * self.second.value)
        return int(beats(own, other).sum())

    @property
    def _sign(self) -> int:
        return self.first.runs.family.sign

    @property
    def _in_order(self) -> list[tuple[Score, Trials]]:
        """The better agent first."""
        sides = list(zip((self.first, self.second), self.trials, strict=True))
        return sides if self.lead >= 0 else sides[::-1]

    @cached_property
    def _evidence(self) -> Lead:
        """Under a budget, each trial counts at the end of its interval that is nearer the other."""
        sign = self._sign
        ahead, behind = (
            Sample(sign * trials.bounds[::sign][end], sign * trials.best_case[::sign][end])
            for end, (_, trials) in enumerate(self._in_order)
        )
        return Lead(ahead, behind, self.basis == PAIRED)


def corrected_level(comparisons: list[Comparison]) -> float:
    """The p under which a lead is beyond noise, so that any false claim has a chance of 5%.

    This is Bonferroni's correction. Under Holm's, one agent's defeat could make its lead count,
    and so could a score that faults left blank if it did not count as a test. A lone seed is none.
    """
    counted = [all(len(side.scores) != 1 for side in each.trials) for each in comparisons]
    return (1 - CONFIDENCE) / max(1, sum(counted))
