"""An endless, resumable supply of training episodes."""

from typing import Any

import numpy as np
import torch

from gengap.errors import DivergedError
from gengap.simulators.base import Point, Simulator, Step, World
from gengap.simulators.seeds import training_seed
from gengap.spec.job import Training
from gengap.training.draws import draws_of


def check_finite(values: np.ndarray, name: str) -> None:
    if np.count_nonzero(np.isfinite(values)) < values.size:  # quicker than `all` on few values
        raise DivergedError(f"NaN or infinite {name}")


def in_bounds(action: np.ndarray, space: Any) -> np.ndarray:
    """A continuous action on the scale [-1, 1], in the bounds of the world's `space`."""
    low, high = space.low, space.high
    return np.minimum(np.maximum((high + low) / 2 + (high - low) / 2 * action, low), high)


class EpisodeStream:
    """Slots that start a new episode, on a newly drawn instance, as soon as one ends.

    Its state is the actions of the episodes under way. Playing them again restores any simulator
    exactly, without knowing anything of its insides.
    """

    def __init__(
        self,
        world: World,
        training: Training,
        slots: int,
        stream: int = 0,
        simulator: Simulator | None = None,
    ) -> None:
        """Streams of one run that differ in `stream` share no episode.

        Without a `simulator`, it makes its own.
        """
        self.size = min(slots, world.max_slots or slots)
        self._training, self._stream = training, stream
        self.draws = draws_of(training)
        self._points: dict[int, Point] = {}  # by slot
        self._simulator = simulator or world.simulator(self.size)
        self._slots = np.arange(self.size)
        self._numbers = np.arange(self.size)  # which episode of the stream each slot plays
        self._lengths = np.zeros(self.size, np.int64)
        self._totals = np.zeros(self.size)
        self._history: list[np.ndarray] = []  # the latest action batches
        self._scores: list[float] = []
        self.observation = np.stack([self._start(slot) for slot in range(self.size)])

    def step(self, actions: np.ndarray) -> Step:
        """Step every slot with actions in the world's own bounds.

        The result holds what the actions led to. `observation` is what to act on next: they differ
        where an episode ended.
        """
        check_finite(actions, "action")
        return self.take(actions, self._simulator.step(self._slots, actions))

    def take(self, actions: np.ndarray, step: Step) -> Step:
        """The rest of `step`, for a caller that has stepped the simulator itself."""
        self._history.append(actions.copy())
        self._totals += step.reward
        self._lengths += 1
        self.observation = step.observation
        if np.count_nonzero(ended := step.terminated | step.truncated):
            if not np.isfinite(self._totals).all():
                raise DivergedError("unstable physics")
            self.observation = step.observation.copy()
            for slot in np.flatnonzero(ended).tolist():
                self._scores.append(float(self._simulator.score(slot, self._totals[slot])))
                self.draws.record(self._points[slot], self._scores[-1])
                self._numbers[slot] = self._numbers.max() + 1
                self.observation[slot] = self._start(slot)
            del self._history[: len(self._history) - self._lengths.max()]
            check_finite(self.observation, "observation")
        check_finite(step.observation, "observation")
        return step

    def take_scores(self) -> list[float]:
        """The scores of the episodes that ended since the last call."""
        scores, self._scores = self._scores, []
        return scores

    def state(self) -> dict[str, Any]:
        return {
            "numbers": self._numbers.tolist(),
            "points": dict(self._points),
            "draws": self.draws.state(),
            "lengths": self._lengths.tolist(),
            "history": torch.from_numpy(np.array(self._history)),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self._numbers = np.array(state["numbers"])
        self.draws.restore(state.get("draws", {}))
        points = state.get("points", {})  # gengap 0.1 stored none: its draws never changed
        self.observation = np.stack([self._start(n, points.get(n)) for n in range(self.size)])
        self._lengths = np.array(state["lengths"])
        self._history = list(state["history"].cpu().numpy())
        for age, actions in zip(range(len(self._history), 0, -1), self._history, strict=True):
            slots = np.flatnonzero(self._lengths >= age)
            step = self._simulator.step(slots, actions[slots])
            self.observation[slots] = step.observation
            self._totals[slots] += step.reward

    def close(self) -> None:
        self._simulator.close()

    def _start(self, slot: int, point: Point | None = None) -> np.ndarray:
        number = self._training.first_episode + int(self._numbers[slot])
        seed = training_seed(self._training.seed, self._stream, number)
        self._totals[slot] = self._lengths[slot] = 0
        self._points[slot] = point or self.draws.point(seed)
        return self._simulator.reset(slot, self._points[slot], seed)
