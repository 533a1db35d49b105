"""The off-policy loop: step the episodes, store, then run the updates that are due."""

import math
from abc import abstractmethod
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
import torch
from torch import Tensor

from gengap.spec import algorithms
from gengap.spec.job import Training
from gengap.training.machine import on_host
from gengap.training.native.base import NativeTrainer
from gengap.training.native.lockstep import Work
from gengap.training.native.population import Population
from gengap.training.native.stacked import Inputs
from gengap.training.normalizer import normalize
from gengap.training.replay import Batch, Replay

# Collecting and updating take turns in rounds: in strict alternation, each would push the other's
# code and data out of the CPU's caches.
_UPDATES_PER_ROUND, _MOST_STEPS = 32, 256
_ROUNDS = 4  # in one call of `train`


class OffPolicyTrainer(NativeTrainer):
    settings: algorithms.OffPolicy
    batches_per_update = 1
    recency = 0.0
    """How strongly the replay favours its latest transitions."""

    def __init__(self, training: Training, population: Population) -> None:
        self.untrained = not training.start
        super().__init__(training, population)
        capacity = training.replay_capacity(self.stream.size)
        columns = 1 if self.discrete else self.actions
        self.replay = Replay(self.observations, columns, capacity, self.settings, self.device)

    @abstractmethod
    def explore(self, observation: np.ndarray) -> Work[np.ndarray]:
        """The actions to collect with, from `act.once` and this run's random numbers."""

    def noises(self, updates: int) -> tuple[Tensor | np.ndarray, ...]:
        """What `update` takes after its rows: random numbers or a schedule, a row per update."""
        return ()

    def example(self) -> list[Tensor]:
        rows = torch.zeros(self.batches_per_update * self.settings.batch_size, self.replay.width)
        return [rows, *(on_host(torch.as_tensor(each[0])) for each in self.noises(1))]

    def train(self) -> Work[None]:
        if (warm_up := self.settings.learning_starts - self.steps) > 0:
            self.observe((yield from self._collect(min(warm_up, _MOST_STEPS), self.untrained)))
            return
        steps = min(math.ceil(_UPDATES_PER_ROUND / self.settings.updates_per_step), _MOST_STEPS)
        observations: list[np.ndarray] = []
        while len(observations) < _ROUNDS and self.steps < self.total_steps:
            observations.append((yield from self._collect(steps, random=False)))
            if not self._population.overlaps or self.steps >= self.total_steps:
                yield from self.apply_update.repeat(self._draw(self._due()))
        self.observe(np.concatenate(observations))

    def _collect(self, steps: int, random: bool) -> Work[np.ndarray]:
        """Add `steps` agent steps to the replay, and return their observations.

        Beside a device, the updates that the last round made due are spread over this one's steps.
        """
        count, transitions = self.stream_steps(steps), []
        due = self._due() if self._population.overlaps else 0
        updates = self._draw(due)
        for _ in range(count):
            observation = self.stream.observation
            action = self.random_actions() if random else (yield from self.explore(observation))
            if due:
                yield from self.apply_update.repeat(islice(updates, math.ceil(due / count)))
            after, reward, terminated, truncated = yield from self.play(action)
            transitions.append((observation, action, reward, after, terminated, truncated))
        self.replay.extend(transitions)
        return np.concatenate([each[0] for each in transitions])

    def _due(self) -> int:
        """How many calls of `update` the steps so far still ask for."""
        missing = max(0, self.settings.updates_in(self.steps) - self.updates)
        return missing // self.batches_per_update if len(self.replay) else 0

    def _draw(self, due: int) -> Iterator[Inputs]:
        """The inputs of so many calls of `update`. They count as made once they are drawn."""
        size = self.batches_per_update * self.settings.batch_size
        for chunk in self.chunks(due, size * self.replay.width):
            count = chunk.stop - chunk.start
            rows = self.replay.sample(count * size, self.update_generator, self.recency)
            self.updates += count * self.batches_per_update
            yield from self.apply_update.calls(rows.view(count, size, -1), *self.noises(count))

    def random_actions(self) -> np.ndarray:
        if self.discrete:
            return self.uniform(self.stream.size, self.actions).argmax(1)
        return 2 * self.uniform(self.stream.size, self.actions) - 1

    def batch(self, rows: Tensor, mean: Tensor, std: Tensor) -> Batch:
        """Replay holds raw observations, so old ones follow the normaliser too."""
        batch = self.replay.unpack(rows)
        if not self.settings.normalize_observations:
            return batch
        return batch._replace(
            observation=normalize(batch.observation, mean, std),
            next_observation=normalize(batch.next_observation, mean, std),
        )

    def state(self) -> dict[str, Any]:
        return super().state() | {"replay": self.replay.state()}

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self.replay.restore(state["replay"])
