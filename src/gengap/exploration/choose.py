"""Which points to play next. Nothing here plays them.

A round follows from the seed and the samples before it, and never from the budget. So a larger
budget starts with the points of a smaller one.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.stats import qmc

from gengap.analysis.surrogate.fit import Surrogate
from gengap.analysis.surrogate.space import Space, key
from gengap.exploration import proposals

# What the points are for, in turn. Early ones mostly seek the boundary, for a small budget's sake.
_EARLY = ["boundary", "boundary", "boundary", "worst", "cover"]
_EARLY += ["boundary", "boundary", "boundary", "range", "boundary"]
_LATER = ["range", "range", "return", "worst", "cover", "range", "boundary", "return", "cover"]
_LATER += ["boundary", "range", "range", "boundary", "worst", "cover", "range", "boundary"]
_LATER += ["return", "cover", "boundary", "box", "box", "box", "worst", "worst"]
_EARLY_POINTS, _ROUND = 40, 5


class Choice(NamedTuple):
    point: np.ndarray
    purpose: str


class Chooser:
    def __init__(self, space: Space, seed: int) -> None:
        self.space, self.seed = space, seed
        self._opening = 1 + max(8, 3 * len(space))  # the nominal point, and a first cover
        self._cover = space.draw(qmc.Sobol(len(space), rng=seed).random(4096))
        self._tuned: Surrogate | None = None

    def round_at(self, played: int) -> range:
        """The positions, from 0, of the points that are chosen together with the next one."""
        start, stop = 1, self._opening
        while stop <= played:
            start, stop = stop, stop + max(_ROUND, stop // 10 - 10)
        return range(start, stop)

    def choose(self, known: Surrogate) -> list[Choice]:
        """The round after the known samples. It falls short once a finite space is used up."""
        positions = self.round_at(len(known.samples.means))
        rng = np.random.default_rng([self.seed, positions.start])
        known = self._with_lent_kernels(known)
        sources = {"cover": self._covering(rng)} | {
            purpose: propose(self.space, known, rng) for purpose, propose in proposals.ALL.items()
        }
        chosen, taken = [], set(map(key, known.samples.points))
        for position in positions:
            for purpose in self._purposes(position):
                fresh = (point for point in sources[purpose] if key(point) not in taken)
                if (point := next(fresh, None)) is not None:
                    chosen.append(Choice(point, purpose))
                    taken.add(key(point))
                    break
        return chosen

    def _purposes(self, position: int) -> list[str]:
        """What a point is for, and what else if that has nothing left to ask."""
        if (turn := position - self._opening) < 0:
            return ["cover"]
        if turn < _EARLY_POINTS:
            return [_EARLY[turn % len(_EARLY)], "boundary", "cover"]
        return [_LATER[(turn - _EARLY_POINTS) % len(_LATER)], "boundary", "cover"]

    def _with_lent_kernels(self, known: Surrogate) -> Surrogate:
        """Kernels are tuned anew only when the samples have grown by a third."""
        samples, size = known.samples, self._opening
        while (larger := self.round_at(size * 4 // 3).stop) <= len(samples.means):
            size = larger
        first = samples.first(size)
        kept = self._tuned and self._tuned.threshold == known.threshold
        if not (kept and self._tuned and all(map(np.array_equal, self._tuned.samples, first))):
            self._tuned = Surrogate(first, self.space.categorical, known.threshold)
        return Surrogate(samples, self.space.categorical, known.threshold, self._tuned)

    def _covering(self, rng: np.random.Generator) -> Iterator[np.ndarray]:
        yield from self._cover
        yield from proposals.drawn(self.space, rng, 2**15)
