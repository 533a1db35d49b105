"""Soft actor-critic with a tuned temperature (Haarnoja et al. 2018, arXiv:1812.05905)."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from gengap.spec import algorithms
from gengap.training import losses
from gengap.training.native.lockstep import Work
from gengap.training.native.off_policy import OffPolicyTrainer
from gengap.training.native.weights import Adam, Network
from gengap.training.networks import Critics, SquashedActor


class Learned(NamedTuple):
    actor: Adam
    critics: Adam
    target_critics: Tensor
    log_temperature: Adam


class SAC(OffPolicyTrainer):
    settings: algorithms.SAC
    policy_noise = SquashedActor.noise

    def build(self) -> Learned:
        sizes = self.observations, self.actions, self.settings
        self.actor = Network(SquashedActor.plain(*sizes))
        self.critics = Network(Critics(*sizes, count=2))
        log_temperature = math.log(self.settings.initial_temperature)
        learned = Learned(
            Adam.at(self.actor.initial),
            Adam.at(self.critics.initial),
            self.critics.initial.clone(),
            Adam.at(torch.tensor([log_temperature])),
        )
        self.policy = self.actor.following(learned.actor.weights)
        return learned

    def explore(self, observation: np.ndarray) -> Work[np.ndarray]:
        return self.act.once(observation, self.normal(len(observation), self.actions))

    def noises(self, updates: int) -> tuple[Tensor]:
        return (self.noise(updates, 2, self.settings.batch_size, self.actions),)

    def update(
        self, old: Learned, rate: Tensor, mean: Tensor, std: Tensor, rows: Tensor, noise: Tensor
    ) -> Learned:
        batch = self.batch(rows, mean, std)
        temperature = old.log_temperature.weights.exp()

        action, log_p = self.actor(old.actor.weights).sample(batch.next_observation, noise[0])
        next_q = self.critics(old.target_critics)(batch.next_observation, action)
        next_value = losses.soft_value(next_q, log_p, temperature)
        target = losses.td_target(batch.reward, batch.discount, next_value)

        def critic_loss(weights: Tensor) -> Tensor:
            q = self.critics(weights)(batch.observation, batch.action)
            return losses.critic_loss(q, target)

        critics = old.critics.step(critic_loss, rate)

        def actor_loss(weights: Tensor) -> Tensor:
            nonlocal log_p
            action, log_p = self.actor(weights).sample(batch.observation, noise[1])
            q = self.critics(critics.weights)(batch.observation, action)
            return -losses.soft_value(q, log_p, temperature).mean()

        actor = old.actor.step(actor_loss, rate)

        entropy = self.settings.entropy_for(self.actions)
        log_temperature = old.log_temperature.step(
            lambda weights: losses.temperature_loss(weights, log_p, entropy), rate
        )
        target_critics = old.target_critics.lerp(critics.weights, self.settings.tau)
        return Learned(actor, critics, target_critics, log_temperature)
