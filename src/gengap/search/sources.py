"""Which instances to train on, and which policy then serves each instance.

Sources are spread evenly, or chosen by gain as in Cho, Jayawardana, Li and Wu (NeurIPS 2024): a
Gaussian process says what a training would earn on each instance, a policy loses in proportion to
the distance from its source, and the next source has the largest expected gain to the family's
score. The slope of that loss is each instance's shortfall over its distance to the nearest source.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from gengap.search.process import Data, Process, tuned_kernel
from gengap.search.space import Space
from gengap.spec.family import Family, Instance

_MOST_OPTIONS, _MOST_FITTED, _MOST_TUNED = 2000, 1000, 300
"""Of more candidates, only so many are considered as the next source, or given to a process."""


class Sources:
    """`scores` are mean returns, with a row for each source and a column for each candidate. A NaN
    is a fault. Of the other instances, nothing is known but where they lie and what they weigh."""

    def __init__(self, family: Family, candidates: Sequence[Instance]) -> None:
        self._family, self.candidates = family, pd.Index(candidates)
        space = Space(family.axes, family.points[family.nominal])
        table = pd.DataFrame(list(family.points.values()), list(family.points))
        self._categorical = space.categorical
        self._places = pd.DataFrame(space.coordinates(table) if space else None, table.index)
        self._points = self._places.loc[self.candidates].to_numpy(float)
        weights = pd.Series(family.weights)
        others = self._places.drop(self.candidates)
        nearest = np.array([self._distances(x).argmin() for x in others.to_numpy(float)], int)
        lent = np.bincount(nearest, weights[others.index], len(candidates))
        self.weights = weights[self.candidates].to_numpy() + lent
        """A candidate also has the weight of the other instances that are nearest to it."""

    def next_by_gain(self, trained: Sequence[Instance], scores: np.ndarray) -> Instance:
        """The source that promises the most, after those that were `trained`."""
        places, best = self.candidates.get_indexer(trained), self._merits(scores)
        if not trained or not np.ptp(best):
            return self.next_by_spread(trained)
        spread, best = best.std(), best.max(axis=0)
        expected, doubt = self._fitted(self._points[places], best[places], spread, self._points)
        shortfall = np.maximum(np.minimum(expected + doubt, best.max()) - best, 0)
        reach = self._reach(places)
        slopes = np.divide(shortfall, reach, out=np.zeros_like(reach), where=reach > 0)
        if not slopes @ self.weights:
            return self.next_by_spread(trained)
        return self._closest(places, slopes * self.weights)

    def next_by_spread(self, trained: Sequence[Instance]) -> Instance:
        """The source that most shortens the mean distance to the nearest one. The first is the
        middle of the family."""
        return self._closest(self.candidates.get_indexer(trained), self.weights)

    def takeovers(self, scores: np.ndarray) -> list[list[Instance]]:
        """For each source, the instances that it serves better than all those before it.

        On a test instance, a source's return is estimated from its returns on the candidates.
        """
        merits = pd.DataFrame(self._merits(scores), columns=self.candidates)
        if self._family.validation:
            tests = self._places.drop(list(self._family.validation))
            guesses = [
                self._fitted(self._points, row, row.std(), tests.to_numpy(float))[0]
                for row in merits.to_numpy()
            ]
            merits = merits.join(pd.DataFrame(guesses, columns=tests.index))
        better = merits > merits.cummax().shift(fill_value=-np.inf)
        return [list(merits.columns[row]) for row in better.to_numpy()]

    def _merits(self, scores: np.ndarray) -> np.ndarray:
        """More is better, and a fault is worse than any return."""
        merits = self._family.sign * scores
        sound = merits[np.isfinite(merits)]
        worst = sound.min() - (0.01 * np.ptp(sound) or 1) if sound.size else 0
        return np.where(np.isfinite(merits), merits, worst)

    def _fitted(
        self, points: np.ndarray, values: np.ndarray, unit: float, wanted: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the standard deviation at the `wanted` points."""
        zero, none = values.mean(), np.zeros(len(values))
        data = Data(points, (values - zero) / (unit or 1), none, none)
        kernel = tuned_kernel(data.rows(_some(len(values), _MOST_TUNED)), self._categorical)
        mean, doubt = Process(data.rows(_some(len(values), _MOST_FITTED)), kernel).predict(wanted)
        return zero + unit * mean, unit * doubt

    def _closest(self, sources: np.ndarray, weights: np.ndarray) -> Instance:
        """The further source that leaves the least weighted distance to the nearest one."""
        reach, free = self._reach(sources), np.delete(np.arange(len(weights)), sources)
        options = free[_some(len(free), _MOST_OPTIONS)]
        left = [np.minimum(reach, self._distances(self._points[x])) @ weights for x in options]
        # In single precision, a tie goes to the first option however the sums were rounded.
        return self.candidates.tolist()[options[np.array(left, np.float32).argmin()]]

    def _reach(self, sources: np.ndarray) -> np.ndarray:
        """Each candidate's distance to the nearest source."""
        nowhere = np.full(len(self._points), np.inf)
        return np.min([nowhere, *map(self._distances, self._points[sources])], axis=0)

    def _distances(self, point: np.ndarray) -> np.ndarray:
        offsets = np.where(self._categorical, self._points != point, self._points - point)
        return np.linalg.norm(offsets, axis=1)


def _some(count: int, most: int) -> np.ndarray:
    """Up to `most` of so many positions, in order, and the same ones every time."""
    return np.sort(np.random.default_rng(0).permutation(count)[:most])
