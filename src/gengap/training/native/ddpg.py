"""DDPG (Lillicrap et al. 2016), and TD3 (Fujimoto et al. 2018) as a setting of it."""

from typing import NamedTuple

import numpy as np
from torch import Tensor

from gengap.spec import algorithms
from gengap.training import losses
from gengap.training.native.lockstep import Work
from gengap.training.native.off_policy import OffPolicyTrainer
from gengap.training.native.weights import Adam, Network
from gengap.training.networks import Critics, DeterministicActor
from gengap.training.replay import Batch


class Learned(NamedTuple):
    actor: Adam
    critics: Adam
    target_actor: Tensor
    target_critics: Tensor


class DDPG(OffPolicyTrainer):
    settings: algorithms.DDPG

    def build(self) -> Learned:
        sizes = self.observations, self.actions, self.settings
        self.actor = Network(DeterministicActor(*sizes))
        self.critics = Network(Critics(*sizes, count=1 + self.settings.twin_q))
        self.batches_per_update = self.settings.policy_delay
        actor, critics = self.actor.initial, self.critics.initial
        learned = Learned(Adam.at(actor), Adam.at(critics), actor.clone(), critics.clone())
        self.policy = self.actor.following(learned.actor.weights)
        return learned

    def explore(self, observation: np.ndarray) -> Work[np.ndarray]:
        noise = self.settings.exploration_noise * self.normal(len(observation), self.actions)
        action = yield from self.act.once(observation)
        return (action + noise).clip(-1, 1)

    def noises(self, updates: int) -> tuple[Tensor]:
        batches, size = self.settings.policy_delay, self.settings.batch_size
        return (self.noise(updates, batches, size, self.actions),)

    def update(
        self, old: Learned, rate: Tensor, mean: Tensor, std: Tensor, rows: Tensor, noise: Tensor
    ) -> Learned:
        """`policy_delay` steps of the critics, then one of the actor and the targets."""
        critics = old.critics
        for index, part in enumerate(rows.split(self.settings.batch_size)):
            batch = self.batch(part, mean, std)
            critics = self._train_critics(critics, old, batch, noise[index], rate)

        def actor_loss(weights: Tensor) -> Tensor:
            unsquashed = self.actor(weights).body(batch.observation)
            q = self.critics(critics.weights).first(batch.observation, unsquashed.tanh())
            return losses.saturation_loss(unsquashed, self.settings.saturation_penalty) - q.mean()

        actor, tau = old.actor.step(actor_loss, rate), self.settings.tau
        return Learned(
            actor,
            critics,
            old.target_actor.lerp(actor.weights, tau),
            old.target_critics.lerp(critics.weights, tau),
        )

    def _train_critics(
        self, critics: Adam, old: Learned, batch: Batch, noise: Tensor, rate: Tensor
    ) -> Adam:
        std, clip = self.settings.target_noise, self.settings.target_noise_clip
        action = self.actor(old.target_actor)(batch.next_observation)
        action = losses.smoothed_action(action, noise, std, clip)
        next_q = self.critics(old.target_critics)(batch.next_observation, action)
        target = losses.td_target(batch.reward, batch.discount, losses.lowest(next_q))

        def loss(weights: Tensor) -> Tensor:
            q = self.critics(weights)(batch.observation, batch.action)
            return losses.critic_loss(q, target)

        return critics.step(loss, rate)
