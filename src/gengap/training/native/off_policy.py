"""The loop of SAC, DDPG and DQN: step the episodes, store, then run the updates that are due."""

import math
from abc import abstractmethod
from typing import Any

import numpy as np
import torch
from torch import Tensor

from gengap.model import algorithms
from gengap.model.job import Training
from gengap.training.native.base import NativeTrainer
from gengap.training.normalizer import normalize
from gengap.training.replay import Batch, Replay

# Collecting and updating take turns in rounds: in strict alternation, each would push the other's
# code and data out of the CPU's caches.
_UPDATES_PER_ROUND, _MOST_STEPS = 32, 256
_ROUNDS = 4  # in one call of `train`


class OffPolicyTrainer(NativeTrainer):
    settings: algorithms.OffPolicy
    batches_per_update = 1

    def __init__(self, training: Training, device: str) -> None:
        super().__init__(training, device)
        capacity = min(self.settings.buffer_size, self.total_steps + self.stream.size)
        columns = 1 if self.discrete else self.actions
        self.replay = Replay(self.observations, columns, capacity, self.settings, device)

    @abstractmethod
    def explore(self, observation: Tensor) -> Tensor:
        """The actions to collect with."""

    @abstractmethod
    def noises(self) -> tuple[Tensor, ...]:
        """The random numbers of one update."""

    def train(self) -> None:
        if (warm_up := self.settings.learning_starts - self.steps) > 0:
            self.observe(self._collect(min(warm_up, _MOST_STEPS), random=True))
            return
        steps = min(math.ceil(_UPDATES_PER_ROUND / self.settings.updates_per_step), _MOST_STEPS)
        observations: list[np.ndarray] = []
        while len(observations) < _ROUNDS and self.steps < self.total_steps:
            observations.append(self._collect(steps, random=False))
            self._catch_up()
        self.observe(np.concatenate(observations))

    @torch.inference_mode()
    def _collect(self, steps: int, random: bool) -> np.ndarray:
        """Add `steps` agent steps to the replay, and return their observations."""
        observations = []
        for _ in range(self.stream_steps(steps)):
            observation = self.stream.observation
            chosen = self.random_actions() if random else self.explore(self.seen(observation))
            action = chosen.cpu().numpy()
            step = self.play(action)
            self.replay.add(
                observation, action, step.reward, step.observation, step.terminated, step.truncated
            )
            observations.append(observation)
        return np.concatenate(observations)

    def _catch_up(self) -> None:
        batches, due = self.batches_per_update, self.settings.updates_in(self.steps)
        while len(self.replay) and self.updates + batches <= due:
            rows = self.replay.sample(batches * self.settings.batch_size, self.generator)
            self.apply_update(rows, *self.noises())
            self.updates += batches

    def random_actions(self) -> Tensor:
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
