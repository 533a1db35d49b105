"""Proximal policy optimisation (Schulman et al. 2017), for continuous and discrete actions."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from gengap.simulators.base import Step
from gengap.spec import algorithms
from gengap.training import losses
from gengap.training.machine import on_host
from gengap.training.native.base import NativeTrainer, snapshot
from gengap.training.native.lockstep import Work
from gengap.training.native.weights import Adam, Network
from gengap.training.networks import CategoricalActor, GaussianActor, mlp
from gengap.training.normalizer import Normalizer


class PPO(NativeTrainer):
    settings: algorithms.PPO
    policy: GaussianActor | CategoricalActor

    def build(self) -> Adam:
        kind = CategoricalActor if self.discrete else GaussianActor
        actor = kind(self.observations, self.actions, self.settings)
        critic = mlp(self.observations, 1, self.settings)
        self.networks = Network(nn.ModuleList([actor, critic]))
        learned = Adam.at(self.networks.initial)
        self.policy, self.critic = self.networks.following(learned.weights)
        self.policy_noise = kind.noise
        # The critic learns standardised returns, so one setting fits rewards of any scale.
        self.returns = Normalizer(1)
        return learned

    def train(self) -> Work[None]:
        """One rollout, then its epochs of updates."""
        observation, action, steps = yield from self._collect()
        log_p, _ = self.policy.assess(self.seen(observation), action)
        self.observe(observation)
        advantage, returns = self._estimate(observation, steps)
        self.returns.update(returns)
        advantage = (advantage - advantage.mean()) / (advantage.std(correction=0) + 1e-8)
        target = (returns - self.returns.mean) / self.returns.std
        rows = torch.cat([self.seen(observation), action, log_p[:, None], advantage, target], 1)

        epochs, size = self.settings.epochs, self.settings.batch_size
        order = torch.cat([self._shuffled(len(rows)) for _ in range(epochs)])
        batches = order[: len(order) // size * size].view(-1, size)
        for chunk in self.chunks(len(batches), size * rows.shape[1]):
            drawn = rows.index_select(0, batches[chunk].flatten()).unflatten(0, (-1, size))
            yield from self.apply_update.repeat(self.apply_update.calls(drawn))
        self.updates += len(batches)

    def example(self) -> list[Tensor]:
        actions = 1 if self.discrete else self.actions
        return [torch.zeros(self.settings.batch_size, self.observations + actions + 3)]

    def update(self, old: Adam, rate: Tensor, _mean: Tensor, _std: Tensor, rows: Tensor) -> Adam:
        settings = self.settings
        observation, action = rows[:, : self.observations], rows[:, self.observations : -3]
        old_log_p, advantage, target = rows[:, -3:].unbind(1)

        def loss(weights: Tensor) -> Tensor:
            actor, critic = self.networks(weights)
            log_p, entropy = actor.assess(observation, action)
            return (
                losses.clipped_surrogate_loss(log_p - old_log_p, advantage, settings.clip)
                + settings.value_weight * ((critic(observation).squeeze(1) - target) ** 2).mean()
                - settings.entropy_weight * entropy
            )

        return old.step(loss, rate, settings.max_grad_norm)

    def value(self, observation: np.ndarray) -> np.ndarray:
        standardized = self.critic(self.seen(observation))
        return on_host(self.returns.mean + self.returns.std * standardized).numpy()[:, 0]

    def _collect(self) -> Work[tuple[np.ndarray, Tensor, Step]]:
        """Observations and actions as rows, and what they led to as (time, slot) arrays."""
        shape = self.stream_steps(self.settings.rollout_steps), self.stream.size, self.actions
        noises = self._gumbel(shape) if self.discrete else self.normal(*shape)
        observations, actions, steps = [], [], []
        for noise in noises:
            observations.append(self.stream.observation)
            actions.append((yield from self.act.once(observations[-1], noise)))
            steps.append((yield from self.play(actions[-1])))
        action = self.sent(np.concatenate(actions)).view(shape[0] * shape[1], -1).float()
        return np.concatenate(observations), action, Step(*map(np.array, zip(*steps, strict=True)))

    def _estimate(self, observation: np.ndarray, steps: Step) -> tuple[Tensor, Tensor]:
        """Advantages and returns, as columns. At a time limit the next value still counts."""
        gamma, shape = self.settings.gamma, steps.reward.shape
        value = self.value(observation).reshape(shape)
        next_value, unseen = np.roll(value, -1, axis=0), steps.truncated.copy()
        unseen[-1] = True  # elsewhere the next observation is the next row's, or does not count
        next_value[unseen] = self.value(steps.observation[unseen])
        td_error = steps.reward + gamma * ~steps.terminated * next_value - value
        ended = steps.terminated | steps.truncated
        advantage = losses.advantages(td_error, ended, gamma * self.settings.gae_lambda)
        both = np.stack([advantage, advantage + value]).reshape(2, -1, 1)
        columns = self.sent(both.astype(np.float32))
        return columns[0], columns[1]

    def _gumbel(self, shape: tuple[int, ...]) -> np.ndarray:
        return (-(-torch.rand(shape, generator=self.generator).log()).log()).numpy()

    def _shuffled(self, count: int) -> Tensor:
        return torch.randperm(count, generator=self.update_generator, device=self.device)

    def state(self) -> dict[str, Any]:
        return super().state() | {"returns": snapshot(self.returns)}

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self.returns.load_state_dict(state["returns"])
