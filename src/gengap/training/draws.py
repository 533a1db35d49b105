"""Which instance each training episode is played on."""

import copy
from collections.abc import Collection, Iterable
from statistics import fmean, variance
from typing import Any

import numpy as np

from gengap.simulators.base import Point, World
from gengap.simulators.env import InstanceEnv
from gengap.spec.axis import Axis
from gengap.spec.fields import Level
from gengap.spec.job import Draw, Training
from gengap.spec.remedies import Curriculum
from gengap.training.engine import Ranges

_PROBE_SHARE = 0.5
"""Of the episodes under `adaptive`, those that are played at a bound or at the start."""
_WINDOW = 10
"""Episodes at the start over which the untrained score, and the present one, are averaged."""
_STANDARD_ERRORS = 3
"""By how much the present score must exceed the untrained one before any range widens."""


class Draws:
    """The same distribution throughout a run."""

    def __init__(self, draws: dict[str, Draw], avoided: Iterable[Point] = ()) -> None:
        self._draws, self._avoided = draws, {frozenset(point.items()) for point in avoided}

    def point(self, seed: int) -> Point:
        """The instance of the episode that starts now with this seed."""
        return _sample(self._draws, seed, self._avoided)

    def record(self, point: Point, score: float) -> None:
        """Hear how an episode went."""

    def ranges(self) -> Ranges:
        """The present ranges of the parameters whose ranges change."""
        return {}

    def state(self) -> dict[str, Any]:
        return {}

    def restore(self, state: dict[str, Any]) -> None: ...


class AdaptiveDraws(Draws):
    """Automatic domain randomisation (OpenAI et al. 2019, arXiv:1910.07113, algorithm 1).

    Some episodes hold one parameter at one of its present bounds. Once a bound has enough of them,
    it moves a stage outwards if the agent copes there, and a stage inwards if it does not.
    """

    def __init__(self, draws: dict[str, Draw], settings: Curriculum) -> None:
        super().__init__(draws)
        self._settings, self._sign = settings, -1 if settings.lower_is_better else 1
        # A bound is an index into these lists: a parameter's low one, then its high one.
        self._names = [name for name in sorted(settings.start) for _ in range(2)]
        self._ladders = [
            _ladder(draws[name], start, end, settings.stages)
            for name, start in sorted(settings.start.items())
            for end in draws[name].ends
        ]
        self._stages = [0] * len(self._ladders)
        self._merits: list[list[float]] = [[] for _ in self._ladders]  # scores, higher is better
        known = [] if settings.untrained is None else [self._sign * settings.untrained]
        self._untrained: list[float] = known * _WINDOW
        self._latest: list[float] = []

    def point(self, seed: int) -> Point:
        present = {name: within(self._draws[name], *ends) for name, ends in self.ranges().items()}
        point, rng = _sample(self._draws | present, seed), np.random.default_rng([seed, 3])
        if rng.random() >= _PROBE_SHARE:
            return point
        probes = [{name: self._bound(index)} for index, name in enumerate(self._names)]
        probes += [self._settings.start] if self._settings.threshold is None else []
        return {**point, **probes[rng.integers(len(probes))]}

    def record(self, point: Point, score: float) -> None:
        """An episode at a bound that has moved since it began says nothing of the new one."""
        merit = self._sign * score
        if all(point[name] == value for name, value in self._settings.start.items()):
            self._untrained = [*self._untrained, merit][:_WINDOW]
            self._latest = [*self._latest, merit][-_WINDOW:]
        for index, name in enumerate(self._names):
            if point[name] == self._bound(index):
                self._merits[index].append(merit)
            if len(self._merits[index]) == self._settings.episodes:
                stage = self._stages[index] + (1 if self._copes(self._merits[index]) else -1)
                self._stages[index] = min(max(stage, 0), len(self._ladders[index]) - 1)
                self._merits[index] = []

    def ranges(self) -> Ranges:
        lows = range(0, len(self._names), 2)
        return {self._names[low]: (self._bound(low), self._bound(low + 1)) for low in lows}

    def state(self) -> dict[str, Any]:
        return copy.deepcopy(
            {
                "stages": self._stages,
                "merits": self._merits,
                "untrained": self._untrained,
                "latest": self._latest,
            }
        )

    def restore(self, state: dict[str, Any]) -> None:
        state = copy.deepcopy(state)
        self._stages, self._merits = state["stages"], state["merits"]
        self._untrained, self._latest = state["untrained"], state["latest"]

    def _bound(self, index: int) -> float:
        return self._ladders[index][self._stages[index]]

    def _copes(self, merits: list[float]) -> bool:
        if self._settings.threshold is not None:
            return fmean(merits) >= self._sign * self._settings.threshold
        if len(self._latest) < _WINDOW:
            return False
        floor = fmean(self._untrained)
        gain = fmean(self._latest) - floor
        error = ((variance(self._untrained) + variance(self._latest)) / _WINDOW) ** 0.5
        learned = gain > _STANDARD_ERRORS * error
        return learned and fmean(merits) - floor >= self._settings.min_ratio * gain


class DrawnEnv(InstanceEnv):
    """A Gymnasium environment with a new instance in each episode. `point` is the present one."""

    def __init__(self, world: World, draws: Draws, render_mode: str | None = None) -> None:
        super().__init__(world, draws.point(0), render_mode)
        self._draws = draws

    def next_episode(self, seed: int | None) -> tuple[Point, int]:
        _, seed = super().next_episode(seed)
        return self._draws.point(seed), seed


def draws_of(training: Training) -> Draws:
    if training.adaptive:
        return AdaptiveDraws(training.draws, training.adaptive)
    return Draws(training.draws, training.avoided)


def _sample(draws: dict[str, Draw], seed: int, avoided: Collection[frozenset] = ()) -> Point:
    rng = np.random.default_rng([seed, 1])  # not the numbers that the simulator gets from seed
    while True:
        point = {name: _value(draw, rng) for name, draw in sorted(draws.items())}
        if frozenset(point.items()) not in avoided:
            return point


def _value(draw: Draw, rng: np.random.Generator) -> Level:
    if not draw.uniform:
        return draw.choices[rng.integers(len(draw.choices))]
    if draw.log:
        return Axis(range=draw.uniform, log=True, whole=draw.whole).quantile(rng.random())
    return float(rng.uniform(*draw.uniform))


def _ladder(draw: Draw, start: float, end: float, stages: int) -> list[float]:
    """The values that a bound takes on its way from `start` to `end`."""
    between = (np.geomspace if draw.log else np.linspace)(start, end, stages + 1)[1:-1].tolist()
    if draw.uniform and not draw.whole:
        return list(dict.fromkeys(map(float, [start, *between, end])))
    return list(dict.fromkeys(map(round, [start, *between, end])))


def within(draw: Draw, low: float, high: float) -> Draw:
    if low == high:
        return Draw(choices=(low,))
    if draw.uniform:
        return draw.model_copy(update={"uniform": (low, high)})
    return Draw(choices=tuple(range(int(low), int(high) + 1)))
