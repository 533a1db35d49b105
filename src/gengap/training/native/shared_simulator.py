"""One simulator for the episodes of many runs."""

import numpy as np

from gengap.simulators.base import Point, Simulator, Step, World
from gengap.training.native.lockstep import Request


class SharedSimulator:
    def __init__(self, world: World, runs: int, slots: int) -> None:
        """`slots` are each run's."""
        self.inner, self._slots = world.simulator(runs * slots), slots
        self._free = iter(np.arange(runs * slots).reshape(runs, slots))

    def take_share(self) -> "Share":
        return Share(self, next(self._free))

    def step_all(self, orders: list[tuple[np.ndarray, np.ndarray]]) -> list[Step]:
        """Orders are (slots, actions), with ascending slots."""
        step = self.inner.step(*map(np.concatenate, zip(*orders, strict=True)))
        by_run = (each.reshape(len(orders), self._slots, *each.shape[1:]) for each in step)
        return list(map(Step, *by_run))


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
        return Request(self._shared.step_all, (self._slots, actions))
