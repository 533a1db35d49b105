"""An env runner that steps a batch of episodes at once and hands back flat arrays."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from gymnasium import spaces
from ray.rllib.core import DEFAULT_MODULE_ID
from ray.rllib.core.columns import Columns
from ray.rllib.env import INPUT_ENV_SINGLE_SPACES
from ray.rllib.env.env_runner import EnvRunner
from torch import Tensor, nn

from gengap.simulators.build import build_world
from gengap.training.engine import Ranges
from gengap.training.episodes import EpisodeStream, in_bounds
from gengap.training.normalizer import Normalizer


class Fragment(NamedTuple):
    """Arrays of (time, slot, ...). Observations are raw; continuous actions are the actor's."""

    observation: np.ndarray
    action: np.ndarray
    reward: np.ndarray
    next_observation: np.ndarray  # what the action led to, also where the episode ended
    terminated: np.ndarray
    truncated: np.ndarray
    score: np.ndarray  # of the episode that ended there

    @classmethod
    def side_by_side(cls, fragments: Sequence["Fragment"]) -> "Fragment":
        return cls(*(np.concatenate(arrays, axis=1) for arrays in zip(*fragments, strict=True)))


def acting_tensors(actor: nn.Module, normalizer: Normalizer) -> list[Tensor]:
    """Views of all that a runner needs from the learner."""
    return [*actor.state_dict().values(), normalizer.mean, normalizer.std]


class BatchedEnvRunner(EnvRunner):
    """`env_config` holds the `training`, and how many `slots` each runner has."""

    def __init__(self, *, config: Any, worker_index: int = 0, **kwargs: Any) -> None:
        super().__init__(config=config, worker_index=worker_index, **kwargs)
        self._index = max(worker_index - 1, 0)  # remote runners count from 1
        self._training = config.env_config["training"]
        self._world = build_world(self._training.world)
        self._stream: EpisodeStream | None = None
        spec = config.get_multi_rl_module_spec(inference_only=True)
        self.module = spec.rl_module_specs[DEFAULT_MODULE_ID].build()
        self._normalizer = Normalizer(self.module.observations)
        self._tensors = acting_tensors(self.module.actor, self._normalizer)

    def start(self, first_stream: int, states: Sequence[dict[str, Any]] = ()) -> None:
        """Open this runner's own stream of episodes, or go on from its entry in `states`."""
        self.stop()
        stream = first_stream + self._index
        slots = self.config.env_config["slots"][self._index]
        self._stream = EpisodeStream(self._world, self._training, slots, stream)
        if states:
            state = states[self._index]
            self._stream.restore(state["episodes"])
            self.module.drift = state["drift"]

    def state(self) -> dict[str, Any]:
        assert self._stream is not None
        return {"episodes": self._stream.state(), "drift": self.module.drift}

    def ranges(self) -> Ranges:
        assert self._stream is not None
        return self._stream.draws.ranges()

    @torch.no_grad()
    def sample(
        self, *, weights: list[np.ndarray], steps: range, random_until: int, seed: int
    ) -> Fragment:
        """One step of every slot for each of `steps`, which count the whole run's agent steps."""
        assert self._stream is not None
        for tensor, values in zip(self._tensors, weights, strict=True):
            np.copyto(tensor.numpy(), values)
        torch.default_generator.manual_seed(seed + self._index)
        stream, rows = self._stream, []
        for now in steps:
            observation = stream.observation
            action = self._choose(observation, now, now < random_until)
            step = stream.step(self._in_bounds(action))
            score = np.zeros(stream.size)
            score[step.terminated | step.truncated] = stream.take_scores()
            ends = step.terminated, step.truncated
            rows.append((observation, action, step.reward, step.observation, *ends, score))
        return Fragment(*map(np.array, zip(*rows, strict=True)))

    def _choose(self, observation: np.ndarray, now: int, at_random: bool) -> np.ndarray:
        if at_random:
            return self.module.random_actions(len(observation)).numpy()
        seen = torch.from_numpy(observation)
        if self._training.learner.hyperparameters.normalize_observations:
            seen = self._normalizer(seen)
        return self.module.forward_exploration({Columns.OBS: seen}, t=now)[Columns.ACTIONS].numpy()

    def _in_bounds(self, action: np.ndarray) -> np.ndarray:
        space = self._world.action_space
        return action if isinstance(space, spaces.Discrete) else in_bounds(action, space)

    def get_spaces(self) -> dict[str, tuple[spaces.Space, spaces.Space]]:
        both = self._world.observation_space, self._world.action_space
        return {INPUT_ENV_SINGLE_SPACES: both, DEFAULT_MODULE_ID: both}

    def assert_healthy(self) -> None:
        assert self.module is not None

    def stop(self) -> None:
        if self._stream is not None:
            self._stream.close()
            self._stream = None
