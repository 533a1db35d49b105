"""What shows in passing while pre-flight plays a world for other ends."""

import numpy as np

from gengap.simulators.base import Point, Simulator, Step, World, WrappedSimulator, WrappedWorld
from gengap.simulators.recording import numbers_in


class Witness(WrappedWorld):
    def __init__(self, inner: World) -> None:
        super().__init__(inner.spec, inner)
        self.reported: set[str] = set()
        """The names of the numbers in any `info`."""
        self.saw_nan = False
        """Whether an observation was NaN or infinite."""

    def simulator(self, slots: int) -> Simulator:
        return _WitnessedSimulator(self.inner.simulator(slots), self)


class _WitnessedSimulator(WrappedSimulator):
    def __init__(self, inner: Simulator, witness: Witness) -> None:
        super().__init__(inner)
        self._witness = witness

    def reset(self, slot: int, point: Point, seed: int) -> np.ndarray:
        observation = self.inner.reset(slot, point, seed)
        self._witness.saw_nan |= not np.isfinite(observation).all()
        return observation

    def step(self, slots: np.ndarray, actions: np.ndarray) -> Step:
        step = self.inner.step(slots, actions)
        self._witness.saw_nan |= not np.isfinite(step.observation).all()
        for slot in slots.tolist():
            self._witness.reported.update(*map(numbers_in, self.inner.infos(slot)))
        return step
