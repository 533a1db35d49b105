"""What the engine's algorithms share: training steps that move flat arrays, not episode objects."""

import copy
from collections.abc import Callable
from functools import partial
from operator import methodcaller
from typing import Any

import numpy as np
import torch
from ray.rllib.core import DEFAULT_MODULE_ID
from ray.rllib.core.columns import Columns
from ray.rllib.policy.sample_batch import SampleBatch
from ray.rllib.utils.metrics import NUM_ENV_STEPS_SAMPLED_LIFETIME, TD_ERROR_KEY
from torch import Tensor

from gengap.errors import DivergedError, GengapError
from gengap.spec.agent import Learner
from gengap.spec.job import Training
from gengap.spec.rllib_only import ReplayBuffer
from gengap.training.engine import Episode
from gengap.training.normalizer import Normalizer
from gengap.training.rllib.internals import OpenAlgorithm
from gengap.training.rllib.learners import LeanLearner
from gengap.training.rllib.modules import Tensors
from gengap.training.rllib.replay import PrioritizedReplay, UniformReplay
from gengap.training.rllib.runner import BatchedEnvRunner, Fragment, acting_tensors

# The most that one off-policy training step does.
_STEPS, _UPDATES = 1024, 128


# Settings of the study that RLlib's config gets in another form than the stated one.
_REWORKED = {
    "lr",
    "actor_lr",
    "critic_lr",
    "alpha_lr",
    "replay_buffer_config",
    "exploration_config",
}


def rate(learner: Learner, name: str) -> Any:
    """The learning rate or schedule that RLlib calls `name`."""
    common, stated = learner.hyperparameters, learner.rllib
    value = stated.get(name, stated.get("lr", common.learning_rate))
    return [[0, value], [learner.steps, 0.0]] if common.anneal_learning_rate else value


class FlatAlgorithm(OpenAlgorithm):
    """Without remote env runners it has no `EnvRunnerGroup`, which alone needs Ray's daemons."""

    config_class: type
    module_class: type
    learner_class: type

    @classmethod
    def translate(cls, learner: Learner, action_space: Any) -> dict[str, Any]:
        """The common hyperparameters by RLlib's names, with the native engine's behaviour."""
        return {"gamma": learner.hyperparameters.gamma, "grad_clip_by": "global_norm"}

    @classmethod
    def resolved_settings(cls, learner: Learner, action_space: Any) -> dict[str, Any]:
        """All that RLlib's config is told."""
        stated = {name: value for name, value in learner.rllib.items() if name not in _REWORKED}
        return cls.translate(learner, action_space) | stated

    def setup(self, config: Any) -> None:
        self._own_runner: BatchedEnvRunner | None = None
        super().setup(config)
        if not self.config.is_online:
            self._own_runner = BatchedEnvRunner(config=self.config)
        training: Training = self.config.env_config["training"]
        self.settings: Any = training.learner.hyperparameters
        self.total_steps, self.slots = training.learner.steps, sum(self.config.env_config["slots"])
        self.learner: LeanLearner = self.local_learner()
        self.module = self.learner.module[DEFAULT_MODULE_ID]
        self.normalizer = Normalizer(self.module.observations).to(self.learner.device)
        self._acting = acting_tensors(self.module.actor, self.normalizer)
        self.steps = self._first_stream = 0
        self.episodes: list[Episode] = []
        self.each_runner("start", 0)
        self._runner_states = self.each_runner("state")

    def step(self) -> dict[str, Any]:
        results = super().step()
        # Fetched now, so that a checkpoint can be written even when the runners are gone.
        self._runner_states = self.each_runner("state")
        return results

    def each_runner(self, method: str, *args: Any, **kwargs: Any) -> list[Any]:
        call = methodcaller(method, *args, **kwargs)
        if self._own_runner:
            return [call(self._own_runner)]
        results = self.env_runner_group.foreach_env_runner(partial(_result_or_error, call))
        for result in results:
            if isinstance(result, Exception):
                raise result
        return results

    def collect(self, agent_steps: int, random_until: int = 0) -> Fragment:
        """Step all slots together until `agent_steps` more are done, or the run's last."""
        steps = range(self.steps, min(self.steps + agent_steps, self.total_steps), self.slots)
        fragments = self.each_runner(
            "sample",
            weights=[tensor.cpu().numpy() for tensor in self._acting],
            steps=steps,
            random_until=random_until,
            seed=int(torch.randint(2**31, ())),
        )
        fragment = Fragment.side_by_side(fragments)
        ranges = self._own_runner.ranges() if self._own_runner else {}
        for time, slot in np.argwhere(fragment.terminated | fragment.truncated):
            self.episodes.append(
                Episode(steps[time] + self.slots, float(fragment.score[time, slot]), ranges)
            )
        self.steps = steps[-1] + self.slots
        return fragment

    def tensor(self, values: np.ndarray) -> Tensor:
        """(time, slot, ...) as rows on the learner's device."""
        rows = torch.from_numpy(values).flatten(0, 1)
        return (rows.float() if rows.is_floating_point() else rows).to(self.learner.device)

    def seen(self, observation: Tensor) -> Tensor:
        return self.normalizer(observation) if self.settings.normalize_observations else observation

    def learn(self, columns: Tensors, **epochs: int) -> dict[Any, Any]:
        timesteps = {NUM_ENV_STEPS_SAMPLED_LIFETIME: self.steps}
        return self.learner_group.update(batch=SampleBatch(columns), timesteps=timesteps, **epochs)[
            0
        ]

    def state(self) -> dict[str, Any]:
        state = {
            "steps": self.steps,
            "learner": self.learner.state(),
            "normalizer": self.normalizer.state_dict(),
            "first_stream": self._first_stream,
            "runners": self._runner_states,
        }
        return copy.deepcopy(state)

    def resume(self, state: dict[str, Any]) -> bool:
        """Whether the episodes go on too. Under another number of runners, new ones start."""
        self.steps, self._first_stream = state["steps"], state["first_stream"]
        self.learner.restore(copy.deepcopy(state["learner"]))
        self.normalizer.load_state_dict(state["normalizer"])
        runners = state["runners"]
        same_runners = len(runners) == len(self._runner_states)
        if not same_runners:
            self._first_stream, runners = self._first_stream + len(runners), []
        self.each_runner("start", self._first_stream, runners)
        self._runner_states = self.each_runner("state")
        return same_runners

    def cleanup(self) -> None:
        """Remote runners end with Ray: asking them first would hang if it is gone already."""
        if self._own_runner:
            self._own_runner.stop()


def _result_or_error(call: Callable[[BatchedEnvRunner], Any], runner: BatchedEnvRunner) -> Any:
    """RLlib ends a remote runner that raises, and the cause would be lost."""
    try:
        return call(runner)
    except (DivergedError, GengapError) as error:
        return error


class OffPolicy(FlatAlgorithm):
    @classmethod
    def translate(cls, learner: Learner, action_space: Any) -> dict[str, Any]:
        common: Any = learner.hyperparameters
        buffer = ReplayBuffer.model_validate(learner.rllib.get("replay_buffer_config", {}))
        return super().translate(learner, action_space) | {
            "train_batch_size_per_learner": common.batch_size,
            "num_steps_sampled_before_learning_starts": common.learning_starts,
            "replay_buffer_config": buffer.plain() | {"capacity": common.buffer_size},
            "n_step": common.n_step,
            "tau": common.tau,
            "target_network_update_freq": 0,
            "rollout_fragment_length": 1,
            "grad_clip": None,
        }

    def make_replay(self, config: Any) -> UniformReplay:
        buffer, training = config.replay_buffer_config, config.env_config["training"]
        arguments = (
            config.observation_space.shape[0],
            (config.action_space.shape or (1,))[0],
            training.replay_capacity(sum(config.env_config["slots"])),
            training.learner.hyperparameters,
            config.learner_config_dict["device"],
        )
        if buffer["type"] == "PrioritizedEpisodeReplayBuffer":
            return PrioritizedReplay(*arguments, buffer["alpha"], buffer["beta"])
        return UniformReplay(*arguments)

    def training_step(self) -> None:
        settings, replay = self.settings, self.local_replay_buffer
        generator = torch.Generator(self.learner.device).manual_seed(int(torch.randint(2**31, ())))
        warm_up = settings.learning_starts - self.steps
        length = min(_STEPS, warm_up if warm_up > 0 else _UPDATES / settings.updates_per_step)
        stride = length if warm_up > 0 else self.config.env_config["fragment"] * self.slots
        end, observations = min(self.steps + length, self.total_steps), []
        random_until = 0 if self.config.env_config["training"].start else settings.learning_starts
        while self.steps < end:
            fragment = self.collect(stride, random_until)
            for step in zip(*fragment[:-1], strict=True):
                replay.add(*step)
            observations.append(fragment.observation)
            while warm_up <= 0 and len(replay) and self._update_is_due():
                self._update(replay, generator)
        self.normalizer.update(self.tensor(np.concatenate(observations)))

    def _update_is_due(self) -> bool:
        return self.learner.updates < self.settings.updates_in(self.steps)

    def _update(self, replay: UniformReplay, generator: torch.Generator) -> None:
        batch, weights = replay.draw(self.config.train_batch_size_per_learner, generator)
        results = self.learn(
            {
                Columns.OBS: self.seen(batch.observation),
                Columns.ACTIONS: batch.action[:, 0] if self.module.discrete else batch.action,
                Columns.REWARDS: batch.reward,
                Columns.NEXT_OBS: self.seen(batch.next_observation),
                # RLlib discounts by (1 - terminateds) gamma^n_step. Replay holds that product.
                Columns.TERMINATEDS: 1 - batch.discount,
                "n_step": torch.zeros_like(weights),
                "weights": weights,
            }
        )
        replay.reprioritize(results[DEFAULT_MODULE_ID, TD_ERROR_KEY])

    def state(self) -> dict[str, Any]:
        return super().state() | {"replay": self.local_replay_buffer.state()}

    def resume(self, state: dict[str, Any]) -> bool:
        self.local_replay_buffer.restore(state["replay"])
        if not (same_runners := super().resume(state)):
            self.local_replay_buffer.drop_unfinished()
        return same_runners
