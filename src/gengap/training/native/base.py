"""What every algorithm of the engine shares: episodes, normalisation, checkpoints and export."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn

from gengap.errors import DivergedError
from gengap.model.algorithms import Hyperparameters
from gengap.model.job import Training
from gengap.policies.export import export_policy
from gengap.simulators.base import Step
from gengap.simulators.build import build_world
from gengap.simulators.probe import check_algorithm
from gengap.training.engine import Episode
from gengap.training.episodes import EpisodeStream
from gengap.training.native.update import Update
from gengap.training.normalizer import Normalizer

COMPILE_FROM = 10_000
"""Updates in a run from which compiling for the CPU repays its time, even with a cold cache."""


@contextmanager
def one_thread() -> Iterator[None]:
    """Small networks gain nothing from more, and sums would depend on how many there are."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


class NativeTrainer(ABC):
    """An algorithm builds its networks, says what an update is, and collects for it."""

    settings: Hyperparameters
    policy: nn.Module
    """The actor with its present weights."""
    policy_noise: str | None = None

    def __init__(self, training: Training, device: str) -> None:
        learner, world = training.learner, build_world(training.world)
        self.space = world.action_space
        self.discrete = isinstance(self.space, spaces.Discrete)
        check_algorithm(learner.algorithm, self.space)
        self.observations = world.observation_space.shape[0]
        self.actions = int(self.space.n if hasattr(self.space, "n") else self.space.shape[0])
        self.settings, self.device = learner.hyperparameters, device
        self.total_steps, self._seed = learner.steps, training.seed
        self.steps = self.updates = 0
        self.generator = torch.Generator(device)
        self.normalizer = Normalizer(self.observations).to(device)
        self._rate = torch.zeros((), device=device)
        self._episodes: list[Episode] = []

        self.learned = self.build()
        given = [self._rate, self.normalizer.mean, self.normalizer.std]
        self.apply_update = Update(self.update, self.learned, given, self._why_not_compile())
        self.stream = EpisodeStream(world, training, self.settings.envs)

    @abstractmethod
    def build(self) -> Any:
        """Make the networks and `policy`. Return all the tensors that updates change."""

    @abstractmethod
    def update(self, learned: Any, rate: Tensor, mean: Tensor, std: Tensor, *inputs: Any) -> Any:
        """The next `learned`, as a pure function. `mean` and `std` are the normaliser's."""

    @abstractmethod
    def train(self) -> None:
        """Collect and learn for a moment."""

    def advance(self) -> list[Episode]:
        # Seeded afresh each time, so a checkpoint needs no generator and fits any device.
        (seed,) = np.random.SeedSequence([2, self._seed, self.steps]).generate_state(1)
        self.generator.manual_seed(int(seed))
        self._rate.fill_(self.settings.learning_rate_at(self.steps / self.total_steps))
        with one_thread(), torch.no_grad():
            self.train()
            if not all(tensor.isfinite().all() for tensor in self.apply_update.tensors):
                raise DivergedError("NaN or infinite weights")
        episodes, self._episodes = self._episodes, []
        return episodes

    def play(self, action: np.ndarray) -> Step:
        """One step of every episode. Continuous actions come on the scale [-1, 1]."""
        if isinstance(self.space, spaces.Box):
            low, high = self.space.low, self.space.high
            action = ((high + low) / 2 + (high - low) / 2 * action).clip(low, high)
        step = self.stream.step(action)
        self.steps += self.stream.size
        for score in self.stream.take_scores():
            self._episodes.append(Episode(self.steps, score, self.stream.draws.ranges()))
        return step

    def stream_steps(self, agent_steps: int) -> int:
        """How many steps of the stream make up `agent_steps`, or the rest of the run if less."""
        return -(-min(agent_steps, self.total_steps - self.steps) // self.stream.size)

    def seen(self, observation: np.ndarray) -> Tensor:
        """Observations as the networks take them."""
        tensor = torch.tensor(observation, device=self.device)
        return self.normalizer(tensor) if self.settings.normalize_observations else tensor

    def observe(self, observation: np.ndarray) -> None:
        if self.settings.normalize_observations:
            self.normalizer.update(torch.tensor(observation))

    def normal(self, *shape: int) -> Tensor:
        return torch.randn(shape, generator=self.generator, device=self.device)

    def uniform(self, *shape: int) -> Tensor:
        return torch.rand(shape, generator=self.generator, device=self.device)

    def state(self) -> dict[str, Any]:
        return {
            "steps": self.steps,
            "updates": self.updates,
            "learned": [tensor.to("cpu", copy=True) for tensor in self.apply_update.tensors],
            "normalizer": snapshot(self.normalizer),
            "stream": self.stream.state(),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.steps, self.updates = state["steps"], state["updates"]
        for tensor, saved in zip(self.apply_update.tensors, state["learned"], strict=True):
            tensor.copy_(saved)
        self.normalizer.load_state_dict(state["normalizer"])
        self.stream.restore(state["stream"])

    def export(self, path: Path) -> None:
        normalizer = self.normalizer if self.settings.normalize_observations else None
        size, noise = self.observations, self.policy_noise
        export_policy(path, self.policy, size, self.space, normalizer=normalizer, noise=noise)

    def notes(self) -> dict[str, Any]:
        return self.apply_update.notes | {"envs": self.stream.size, "updates": self.updates}

    def close(self) -> None:
        self.stream.close()

    def _why_not_compile(self) -> str | None:
        """From the settings alone, so that a resumed run decides alike."""
        if self.settings.compile is not None:
            return None if self.settings.compile else "compile is set to false"
        updates = self.settings.updates_in(self.total_steps)
        if self.device == "cpu" and updates < COMPILE_FROM:
            return f"{updates:,} updates would not repay compiling"
        return None


def snapshot(module: nn.Module) -> dict[str, Tensor]:
    return {name: value.to("cpu", copy=True) for name, value in module.state_dict().items()}
