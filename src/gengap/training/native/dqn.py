"""Double DQN (van Hasselt et al. 2016) with a target network that follows gradually."""

from typing import NamedTuple

import numpy as np
from torch import Tensor

from gengap.spec import algorithms
from gengap.training import losses
from gengap.training.native.lockstep import Work
from gengap.training.native.off_policy import OffPolicyTrainer
from gengap.training.native.weights import Adam, Network
from gengap.training.networks import q_network


class Learned(NamedTuple):
    q: Adam
    target_q: Tensor


class DQN(OffPolicyTrainer):
    settings: algorithms.DQN

    def build(self) -> Learned:
        self.q = Network(q_network(self.observations, self.actions, self.settings))
        learned = Learned(Adam.at(self.q.initial), self.q.initial.clone())
        self.policy = self.q.following(learned.q.weights)
        return learned

    def explore(self, observation: np.ndarray) -> Work[np.ndarray]:
        epsilon = self.settings.epsilon_at(self.steps / self.total_steps)
        explores = self.uniform(len(observation)) < epsilon
        best = yield from self.act.once(observation)
        return np.where(explores, self.random_actions(), best)

    def update(
        self, old: Learned, rate: Tensor, mean: Tensor, std: Tensor, rows: Tensor
    ) -> Learned:
        batch = self.batch(rows, mean, std)
        next_value = losses.double_q_value(
            self.q(old.q.weights)(batch.next_observation),
            self.q(old.target_q)(batch.next_observation),
        )
        target = losses.td_target(batch.reward, batch.discount, next_value)

        def loss(weights: Tensor) -> Tensor:
            return losses.q_loss(self.q(weights)(batch.observation), batch.action, target)

        q = old.q.step(loss, rate)
        return Learned(q, old.target_q.lerp(q.weights, self.settings.tau))
