"""What every algorithm of the engine shares: episodes, normalisation, checkpoints and export."""

import copy
from abc import ABC, abstractmethod
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn

from gengap.errors import DivergedError
from gengap.policies.export import export_policy
from gengap.simulators.base import Step
from gengap.spec.algorithms import Hyperparameters
from gengap.spec.job import Training
from gengap.training.engine import Episode
from gengap.training.episodes import EpisodeStream, check_finite, in_bounds
from gengap.training.machine import on_host
from gengap.training.native.lockstep import Work
from gengap.training.native.routines import Routine
from gengap.training.normalizer import Normalizer
from gengap.training.torch_internals import tensors_in

if TYPE_CHECKING:
    from gengap.training.native.population import Population

_NUMBERS_AT_ONCE = 2**19
"""In the batches that are gathered for a row of updates."""


class NativeTrainer(ABC):
    """One run. An algorithm builds its networks, says what an update is, and collects for it."""

    settings: Hyperparameters
    policy: nn.Module
    """The actor with its present weights."""
    policy_noise: str | None = None
    wide = False
    """Whether the compiler also takes on layer norms and large products, which it otherwise leaves
    to torch. That changes how they round, and so what a seed learns."""

    def __init__(self, training: Training, population: "Population") -> None:
        learner, world = training.learner, population.world(training.world)
        self.space = world.action_space
        self.discrete = isinstance(self.space, spaces.Discrete)
        self.observations, self.actions = (
            world.observation_space.shape[0],
            spaces.flatdim(self.space),
        )
        self.settings, self._population = learner.hyperparameters, population
        self.total_steps, self._seed = learner.steps, training.seed
        self.steps = self.updates = 0
        self.device = population.device
        self.generator = torch.Generator()
        self.update_generator = torch.Generator(self.device) if population.card else self.generator
        """Draws the batches and the noise of updates, on the device."""
        self.normalizer = Normalizer(self.observations)
        self._rate = torch.zeros(())
        self._episodes: list[Episode] = []

        self.learned = self.build()
        self._set_routines(population.uncompiled)
        self._share = population.share(training.world)
        self.stream = EpisodeStream(world, training, self.settings.envs, simulator=self._share)

    @abstractmethod
    def build(self) -> Any:
        """Make the networks and `policy`. Return all the tensors that updates change."""

    @abstractmethod
    def update(self, learned: Any, rate: Tensor, mean: Tensor, std: Tensor, *inputs: Any) -> Any:
        """The next `learned`, as a pure function. `mean` and `std` are the normaliser's.

        It has no `steps` or `updates` to read: whatever varies must come through `inputs`.
        """

    @abstractmethod
    def example(self) -> list[Tensor]:
        """Tensors on the host with the shapes of an update's `inputs`."""

    @abstractmethod
    def train(self) -> Work[None]:
        """Collect and learn for a moment, by `yield from` of `play` and of the routines."""

    def advance(self) -> list[Episode]:
        (outcome,) = self._population.advance([self])
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def moment(self) -> Work[list[Episode]]:
        # Seeded afresh each time, so that a checkpoint needs no generator.
        seeds = np.random.SeedSequence([2, self._seed, self.steps]).generate_state(2).tolist()
        self.update_generator.manual_seed(seeds[1])
        self.generator.manual_seed(seeds[0])  # On a CPU the two are one.
        self._rate.fill_(self.settings.learning_rate_at(self.steps / self.total_steps))
        yield from self.train()
        extremes = [each for tensor in tensors_in(self.learned) for each in tensor.aminmax()]
        if not torch.stack(extremes).isfinite().all():
            raise DivergedError("NaN or infinite weights")
        episodes, self._episodes = self._episodes, []
        return episodes

    def play(self, action: np.ndarray) -> Work[Step]:
        """One step of every episode. Continuous actions come on the scale [-1, 1]."""
        if not self.discrete:
            action = in_bounds(action, self.space)
        outcome = None
        if self._share:
            check_finite(action, "action")
            try:
                outcome = yield self._share.request(action)
            except Exception:
                # Any run may have caused the error, and it left all episodes in mid-step. So this
                # run plays its episodes again up to here, and then steps them alone.
                self.stream.restore(self.stream.state())
        step = self.stream.step(action) if outcome is None else self.stream.take(action, outcome)
        self.steps += self.stream.size
        for score in self.stream.take_scores():
            self._episodes.append(Episode(self.steps, score, self.stream.draws.ranges()))
        return step

    def stream_steps(self, agent_steps: int) -> int:
        """How many steps of the stream make up `agent_steps`, or the rest of the run if less."""
        return -(-min(agent_steps, self.total_steps - self.steps) // self.stream.size)

    def chunks(self, updates: int, numbers: int) -> list[slice]:
        """The updates, each with so many `numbers` of input, in rows that are small in memory."""
        most = max(1, _NUMBERS_AT_ONCE // numbers)
        return [slice(start, min(start + most, updates)) for start in range(0, updates, most)]

    def sent(self, array: np.ndarray) -> Tensor:
        """A copy on the device."""
        return torch.tensor(array).to(self.device)

    def seen(self, observation: np.ndarray) -> Tensor:
        """Observations as the networks take them."""
        return self._normalized(self.sent(observation))

    def observe(self, observation: np.ndarray) -> None:
        if self.settings.normalize_observations:
            self.normalizer.update(self.sent(observation))

    def normal(self, *shape: int) -> np.ndarray:
        return torch.randn(shape, generator=self.generator).numpy()

    def uniform(self, *shape: int) -> np.ndarray:
        return torch.rand(shape, generator=self.generator).numpy()

    def noise(self, *shape: int) -> Tensor:
        """Standard normal numbers for updates. Those for acting are `normal` and `uniform`."""
        return torch.randn(shape, generator=self.update_generator, device=self.device)

    def tensors(self) -> list[Tensor]:
        """Those that belong on the device, besides a replay, which is made there."""
        modules = [each for each in vars(self).values() if isinstance(each, nn.Module)]
        held = [each for module in modules for each in (*module.parameters(), *module.buffers())]
        return [*tensors_in(self.learned), self._rate, *held]

    def routines_with_examples(self) -> list[tuple[Routine, list[Tensor]]]:
        noise = [torch.zeros(self.stream.size, self.actions)] if self.policy_noise else []
        acting = [torch.zeros(self.stream.size, self.observations), *noise]
        return [(self.act, acting), (self.apply_update, self.example())]

    def state(self) -> dict[str, Any]:
        return {
            "steps": self.steps,
            "updates": self.updates,
            "learned": [on_host(tensor) for tensor in tensors_in(self.learned)],
            "uncompiled": self._uncompiled,
            "normalizer": snapshot(self.normalizer),
            "stream": self.stream.state(),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.steps, self.updates = state["steps"], state["updates"]
        for tensor, saved in zip(tensors_in(self.learned), state["learned"], strict=True):
            tensor.copy_(saved)
        self.normalizer.load_state_dict(state["normalizer"])
        self.stream.restore(state["stream"])
        # Compiled sums round differently, so a run goes on as it began though its study grew.
        if not self.act.seat:
            self._set_routines(state.get("uncompiled", self._uncompiled))

    def export(self, path: Path) -> None:
        normalizer = self.normalizer if self.settings.normalize_observations else None
        size, noise = self.observations, self.policy_noise
        export_policy(path, self.policy, size, self.space, normalizer=normalizer, noise=noise)

    def notes(self) -> dict[str, Any]:
        counts = {"envs": self.stream.size, "updates": self.updates}
        shared = {"population": self._population.size, "warnings": self._population.warnings}
        return self.apply_update.notes | counts | shared

    def close(self) -> None:
        self.stream.close()

    def _set_routines(self, uncompiled: str | None) -> None:
        self._uncompiled = uncompiled
        self.act = Routine(self._act, self._population, uncompiled, self.wide)
        """`act(observation, *noise)`: the policy's actions for the stream's raw observations."""
        self.apply_update = Routine(self._apply_update, self._population, uncompiled, self.wide)

    def _act(self, observation: Tensor, *noise: Tensor) -> Tensor:
        output = self.policy(self._normalized(observation), *noise)
        return output.argmax(1) if self.discrete else output

    def _apply_update(self, *inputs: Tensor) -> None:
        # An update is traced once, so a counter that it read would silently stand still.
        timeless = copy.copy(self)
        del timeless.steps, timeless.updates
        new = timeless.update(
            self.learned, self._rate, self.normalizer.mean, self.normalizer.std, *inputs
        )
        for tensor, value in zip(tensors_in(self.learned), tensors_in(new), strict=True):
            tensor.copy_(value)

    def _normalized(self, observation: Tensor) -> Tensor:
        return self.normalizer(observation) if self.settings.normalize_observations else observation


def snapshot(module: nn.Module) -> dict[str, Tensor]:
    return {name: on_host(value) for name, value in module.state_dict().items()}
