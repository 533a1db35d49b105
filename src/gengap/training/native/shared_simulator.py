"""One simulator for the episodes of many runs, and the simulators of many tasks side by side."""

from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np

from gengap.simulators.base import Point, Simulator, Step, World
from gengap.training.native.lockstep import Request


class SharedSimulator:
    def __init__(self, world: World, runs: int, slots: int) -> None:
        """`slots` are each run's."""
        self.inner, self._slots = world.simulator(runs * slots), slots
        self.free = iter(np.arange(runs * slots).reshape(runs, slots))
        """The slots of the runs that are still to come."""

    def step_all(self, orders: list[tuple[np.ndarray, np.ndarray]]) -> list[Step]:
        """Orders are (slots, actions), with ascending slots."""
        step = self.inner.step(*map(np.concatenate, zip(*orders, strict=True)))
        by_run = (each.reshape(len(orders), self._slots, *each.shape[1:]) for each in step)
        return list(map(Step, *by_run))


class Physics:
    """Steps each simulator in a thread of its own. MuJoCo releases Python's lock while it steps."""

    def __init__(self, simulators: int) -> None:
        self._threads = ThreadPoolExecutor(simulators)  # It starts none until it is used.

    def step_all(self, orders: list[tuple[SharedSimulator, tuple]]) -> list[Step]:
        asked = defaultdict(list)
        for simulator, order in orders:
            asked[simulator].append(order)
        if len(asked) == 1:
            return simulator.step_all(asked[simulator])
        started = {each: self._threads.submit(each.step_all, some) for each, some in asked.items()}
        wait(started.values())  # No error may be raised while another simulator is still stepping.
        steps = {each: iter(future.result()) for each, future in started.items()}
        return [next(steps[simulator]) for simulator, _ in orders]

    def close(self) -> None:
        self._threads.shutdown()


class Share(Simulator):
    """One run's slots, numbered from 0."""

    def __init__(self, shared: SharedSimulator, physics: Physics) -> None:
        self._shared, self._physics, self._slots = shared, physics, next(shared.free)
        self._first = int(self._slots[0])

    def reset(self, slot: int, point: Point, seed: int) -> np.ndarray:
        return self._shared.inner.reset(self._first + slot, point, seed)

    def step(self, slots: np.ndarray, actions: np.ndarray) -> Step:
        return self._shared.inner.step(self._first + slots, actions)

    def score(self, slot: int, total_reward: float) -> float:
        return self._shared.inner.score(self._first + slot, total_reward)

    def request(self, actions: np.ndarray) -> Request:
        """For a step of all its slots, made in one call with those of the other runs."""
        return Request(self._physics.step_all, (self._shared, (self._slots, actions)))
