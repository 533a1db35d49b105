"""Whether a lead is more than noise, whatever the shape of the scores.

Two tests must agree. The permutation test is exact for equal methods, also where a seed either
learns or does not. Student's test (Welch's, unless the scores are paired) keeps a method that
varies more than the other from leading by luck. Higher scores are better here.
"""

from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations, count
from math import comb
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from gengap.analysis.stats.statistics import beats

_ORDERS = 10_000
"""The permutation test tries every order of the scores, or a sample of at most this many."""


class Sample(NamedTuple):
    """One agent's score in each independent trial: a seed, or a fixed policy's start."""

    scores: np.ndarray
    best_case: np.ndarray
    """What the scores would be if each episode with a fault had earned the most that it could."""


@dataclass(frozen=True)
class Lead:
    """The evidence that one sample is ahead of another. Each needs two trials or more."""

    ahead: Sample
    behind: Sample
    paired: bool = False

    def p(self) -> float:
        """Two-sided: at most this often do equal methods give such a lead to either."""
        gap, error, freedom = self._student()
        t = np.divide(gap, error, out=np.where(gap > 0, np.inf, -np.inf), where=error > 0)
        student, permutation = 2 * stdtr(freedom, -t).min(axis=1).max(), 2 * self._permutation()
        x, y = self.ahead.scores, self.behind.scores
        floor = least_p(len(x), len(y))
        if beats(*((x, y) if self.paired else (x.min(), y.max()))).all():
            # No order gives a larger lead, so the permutation test cannot tell a wide one from a
            # narrow one. Equal methods give a wide lead if one learns and the other fails, or else
            # by noise. Student's chance counts double because faults, read against the agent
            # behind, hide some of that noise.
            permutation = min(permutation, floor + 2 * student)
        return min(1.0, max(student, permutation, floor))

    def least(self, level: float) -> float:
        """Student's lower bound of the lead. It is positive wherever `p` is under `level`."""
        gap, error, freedom = self._student()
        return float((gap - stdtrit(freedom, 1 - level / 2) * error).max(axis=1).min())

    def _permutation(self) -> float:
        """The share of the ways to deal out the scores that give as large a lead."""
        x, y = self.ahead.scores, self.behind.scores
        rounding = 1e-12 * (np.abs(x).sum() + np.abs(y).sum())
        if self.paired:
            return float(np.mean(_swaps(len(x)) @ (x - y) <= rounding))
        return float(np.mean(_deals(len(x), len(y)) @ np.append(x, y) >= x.sum() - rounding))

    def _student(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The lead, its standard error and degrees of freedom, for several readings of the faults.

        A fault changes an agent's spread, and so could sharpen its lead or blur its defeat. Each
        agent therefore gets the reading that is worst for it. Rows are readings of the agent
        ahead, and columns of the one behind.
        """
        x, (y, best_y) = _spread(*self.ahead)[:, None], self.behind
        if self.paired:
            parts = [-_evened(y - x, best_y - x)]
        else:
            parts = [x, -_evened(y[None, None], best_y)]
        variances = [part.var(axis=-1, ddof=1) / part.shape[-1] for part in parts]
        total = np.asarray(sum(variances))
        shares = [np.divide(v, total, out=np.ones_like(total), where=total > 0) for v in variances]
        inverse = sum(s**2 / (part.shape[-1] - 1) for s, part in zip(shares, parts, strict=True))
        gap = sum(part.mean(axis=-1) for part in parts)
        return np.asarray(gap), np.sqrt(total), 1 / np.asarray(inverse)


def least_p(trials: int, other_trials: int) -> float:
    """How often every trial of one method can learn and every trial of an equal one fail."""
    learning = trials / (trials + other_trials)  # the chance of learning that makes it likeliest
    return 2 * learning**trials * (1 - learning) ** other_trials


def trials_needed(level: float) -> int:
    """The fewest trials of each agent whose lead can have a p under `level`."""
    return next(trials for trials in count(2) if least_p(trials, trials) < level)


def _spread(scores: np.ndarray, best: np.ndarray) -> np.ndarray:
    """Rows of scores that vary more, because the highest of them are raised to their best case."""
    if (best == scores).all():
        return scores[None]
    middle = (scores + best) / 2
    levels = np.quantile(middle[best > scores], np.linspace(0, 1, 16))
    return np.where(middle >= np.append(levels, np.inf)[:, None], best, scores)


def _evened(scores: np.ndarray, best: np.ndarray) -> np.ndarray:
    """Along the second axis, scores that vary less, because the lowest are raised to one level."""
    if (best == scores).all():
        return scores
    steps = np.linspace(0, 1, 64)
    by_rank = np.quantile(scores, steps, axis=-1)
    by_value = by_rank[0] + steps[:, None, None] * (by_rank[-1] - by_rank[0])
    return np.clip(np.vstack([by_rank, by_value]).swapaxes(0, 1), scores, best)


@lru_cache(maxsize=8)
def _deals(taken: int, left: int) -> np.ndarray:
    """Rows that mark `taken` of `taken + left` scores."""
    size = taken + left
    if comb(size, taken) <= _orders(size):
        return np.array(
            [np.bincount(each, minlength=size) for each in combinations(range(size), taken)], float
        )
    marks = np.tile(np.arange(size) < taken, (_orders(size), 1))
    return np.random.default_rng(0).permuted(marks, axis=1).astype(float)


@lru_cache(maxsize=8)
def _swaps(pairs: int) -> np.ndarray:
    """Rows that mark the pairs whose two scores change places."""
    if 2**pairs <= _orders(pairs):
        return (np.arange(2**pairs)[:, None] >> np.arange(pairs) & 1).astype(float)
    return np.random.default_rng(0).integers(2, size=(_orders(pairs), pairs)).astype(float)


def _orders(size: int) -> int:
    """Many scores need fewer orders, because Student's test is then good for any shape."""
    return min(_ORDERS, 1 + 200 * _ORDERS // size)
