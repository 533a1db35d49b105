"""95% intervals that assume no shape of the values, only their range.

A few values can all miss a whole kind of outcome: five seeds that learned do not show that every
seed would. So the values are weighted anew many times, and each time some weight goes to one
unseen value, which lies at the bottom of the range for the interval's low end and at the top for
its high end. This is Gaffke's bound, and for values that are all 0 or 1 it is Clopper and
Pearson's. Neither end can rise when a value falls.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self

import numpy as np

CONFIDENCE = 0.95
DRAWS = 2000
_COLUMNS = 32
"""How many intervals are worked out at a time. So few stay in the processor's cache."""

Ends = tuple[Any, Any]
"""The bottom and the top of a range: numbers, or arrays that give each column its own."""


def interval_over_seeds(by_seed: np.ndarray, possible: Ends) -> np.ndarray:
    """The low and the high end of the interval for the mean over the first axis.

    `possible` is the range of one seed's value, and `closed` says what an infinite end becomes.
    A NaN is a seed that was not run. Fewer than two seeds give NaN.
    """
    values = np.sort(by_seed.reshape(len(by_seed), np.prod(by_seed.shape[1:], dtype=int)), axis=0)
    counts, ends = (~np.isnan(values)).sum(axis=0), np.array(closed(possible, values))
    found = np.full((2, len(counts)), np.nan)
    for count in np.unique(counts[counts > 1]):
        where = counts == count
        found[:, where] = _of_seeds(count).interval(values[:count, where], tuple(ends[:, where]))
    return found.reshape(2, *by_seed.shape[1:])


def closed(possible: Ends, values: np.ndarray) -> Ends:
    """A finite range that holds `values`, which run along the first axis.

    An infinite end is taken to be twice as far from 0 as the farthest value on its side.
    """
    least = np.fmin.reduce(values, initial=np.inf)
    most = np.fmax.reduce(values, initial=-np.inf)
    bottom = np.where(np.isfinite(possible[0]), possible[0], 2 * np.minimum(least, 0))
    top = np.where(np.isfinite(possible[1]), possible[1], 2 * np.maximum(most, 0))
    return np.minimum(bottom, least), np.maximum(top, most)


def unseen_share(count: Any, chance: float = (1 - CONFIDENCE) / 2) -> Any:
    """The share of outcomes that `count` values all miss with this chance."""
    return 1 - chance ** (1 / count)


def ends_of(low_draws: np.ndarray, high_draws: np.ndarray) -> np.ndarray:
    """An interval from a statistic's draws, with the unseen value at the bottom and at the top."""
    tail = (1 - CONFIDENCE) / 2
    return np.array([_quantile(low_draws, tail), -_quantile(-high_draws, tail)])


def _quantile(draws: np.ndarray, level: float) -> np.ndarray:
    """As `np.quantile` along the last axis. Selecting one rank and not two is ten times as fast."""
    place = level * (draws.shape[-1] - 1)
    rank = math.ceil(place)
    lowest = np.partition(draws, rank)[..., : rank + 1]
    above, below = lowest[..., rank], lowest[..., : rank or 1].max(axis=-1)
    return above - (rank - place) * (above - below)


@dataclass(frozen=True)
class Redraws:
    """Many other ways to weight some values. In each draw the weights and `unseen` sum to 1."""

    weights: np.ndarray
    """Draws x values."""
    unseen: np.ndarray
    """By draw, the weight of the unseen value."""

    @classmethod
    def of(
        cls,
        groups: Sequence[np.ndarray],
        rng: np.random.Generator,
        draws: int = DRAWS,
        looks: float | None = None,
    ) -> Self:
        """Dirichlet's weights, for values that each count as some number of observations.

        Each of `groups` holds those numbers for some of the values, and keeps its own weight. An
        unseen kind has escaped `looks` observations, by default all.
        """
        total = sum(counts.sum() for counts in groups)
        # The unseen weight goes through its quantiles, so that chance does not move the ends.
        unseen = 1 - rng.permutation(np.linspace(0, 1, draws)) ** (1 / (looks or total))
        weights = []
        for counts in groups:
            # Several groups share one unseen value, so each must show its whole variance. Scaled by
            # 1 - 2 / n, the weights vary a group's mean by its usual standard error.
            scale = max(1 - 2 / counts.sum(), 0.01) if len(groups) > 1 else 1
            weights.append(rng.dirichlet(scale * counts, draws) * counts.sum() / total)
        return cls(np.hstack(weights) * (1 - unseen[:, None]), unseen)

    def interval(self, values: np.ndarray, ends: Ends) -> np.ndarray:
        """For the weighted mean of each column of `values`. The ends must be finite."""
        bottom, top = (np.broadcast_to(end, values.shape[1]) for end in ends)
        weights = np.vstack([self.weights.T, self.unseen])
        sides = np.array([np.vstack([values, end]).T for end in (bottom, top)])
        found = np.empty((2, values.shape[1]))
        for start in range(0, values.shape[1], _COLUMNS):
            part = slice(start, start + _COLUMNS)
            found[:, part] = ends_of(*sides[:, part] @ weights)
        return found.clip(bottom, top)


@lru_cache(maxsize=8)
def _of_seeds(count: int) -> Redraws:
    return Redraws.of([np.ones(count)], np.random.default_rng(0))
