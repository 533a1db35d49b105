"""One simulator for the episodes of many runs, and the simulators of many tasks side by side."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from gengap.simulators.base import Point, Simulator, Step, World
from gengap.training.native.lockstep import Request
from gengap.training.native.remote import Remote

Order = tuple[np.ndarray, np.ndarray]
"""One run's slots and their actions."""


class SharedSimulator:
    def __init__(self, world: World, runs: int, slots: int, remote: bool) -> None:
        """`slots` are each run's."""
        self.inner = Remote(world, runs * slots) if remote else world.simulator(runs * slots)
        self._slots = slots
        self._free = iter(np.arange(runs * slots).reshape(runs, slots))

    def take_share(self) -> "Share":
        return Share(self, next(self._free))

    def start(self, orders: list[Order]) -> Callable[[], Iterator[Step]]:
        """Begin a step, with ascending slots. What this returns gives each run its part."""
        joined = map(np.concatenate, zip(*orders, strict=True))
        if isinstance(self.inner, Remote):
            step = self.inner.start("step", *joined)
        else:
            step = partial(self.inner.step, *joined)
        shape = len(orders), self._slots
        return lambda: map(Step, *(each.reshape(*shape, *each.shape[1:]) for each in step()))


def _step_all(orders: list[tuple[SharedSimulator, Order]]) -> list[Step]:
    asked = defaultdict(list)
    for simulator, order in orders:
        asked[simulator].append(order)
    started = {simulator: simulator.start(some) for simulator, some in asked.items()}
    steps = {simulator: finish() for simulator, finish in started.items()}
    return [next(steps[simulator]) for simulator, _ in orders]


class Share(Simulator):
    """One run's slots, numbered from 0."""

    def __init__(self, shared: SharedSimulator, slots: np.ndarray) -> None:
        self._shared, self._slots, self._first = shared, slots, int(slots[0])

    def reset(self, slot: int, point: Point, seed: int) -> np.ndarray:
        return self._shared.inner.reset(self._first + slot, point, seed)

    def step(self, slots: np.ndarray, actions: np.ndarray) -> Step:
        return self._shared.inner.step(self._first + slots, actions)

    def score(self, slot: int, total_reward: float) -> float:
        return self._shared.inner.score(self._first + slot, total_reward)

    def request(self, actions: np.ndarray) -> Request:
        """For a step of all its slots, made in one call with those of the other runs."""
        return Request(_step_all, (self._shared, (self._slots, actions)))
