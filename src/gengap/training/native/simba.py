"""Soft actor-critic with residual networks: SimBa (Lee et al. 2025, arXiv:2410.09754).

The networks, AdamW and the single critic are SimBa's. The scaled rewards are those of SimbaV2
(Lee et al. 2025, arXiv:2502.15280). Two more of its ideas are settings, in a simpler form: a critic
that classifies the value into `bins`, and `normalize_weights`.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from gengap.simulators.base import Step
from gengap.spec import algorithms
from gengap.spec.algorithms import EXPANSION
from gengap.training import losses
from gengap.training.native.lockstep import Work
from gengap.training.native.off_policy import OffPolicyTrainer
from gengap.training.native.weights import Adam, Network
from gengap.training.networks import ACTIVATIONS, SquashedActor, linear

LARGEST_VALUE = 5.0
"""Rewards are scaled so that no discounted return so far lies beyond plus or minus this."""
_LEAST_SCALE = 1e-30  # Every reward so far may be zero, or too small for single precision.
_LOWEST_LOG_STD, _HIGHEST_LOG_STD = -10.0, 2.0


class Block(nn.Module):
    """x + MLP(LayerNorm(x)), with He's initial weights.

    Both matrices have a row for each hidden unit. The compiler can then skip the units that a
    ReLU has set to zero, in the forward and the backward pass.
    """

    def __init__(self, width: int, activation: str) -> None:
        super().__init__()
        units = EXPANSION * width
        self.norm, self.activation = nn.LayerNorm(width), ACTIVATIONS[activation]()
        self.expand = nn.Parameter(torch.randn(units, width) * math.sqrt(2 / width))
        self.expand_bias = nn.Parameter(torch.zeros(units))
        self.contract = nn.Parameter(torch.randn(units, width) * math.sqrt(2 / units))
        self.contract_bias = nn.Parameter(torch.zeros(width))

    def forward(self, x: Tensor) -> Tensor:
        hidden = self.activation(self.norm(x) @ self.expand.T + self.expand_bias)
        return x + hidden @ self.contract + self.contract_bias


def residual(inputs: int, outputs: int, widths: tuple[int, ...], activation: str) -> nn.Module:
    width, blocks = widths[0], [Block(each, activation) for each in widths]
    return nn.Sequential(
        linear(inputs, width), *blocks, nn.LayerNorm(width), linear(width, outputs)
    )


class Actor(SquashedActor):
    def bounded(self, log_std: Tensor) -> Tensor:
        return _LOWEST_LOG_STD + (_HIGHEST_LOG_STD - _LOWEST_LOG_STD) / 2 * (1 + log_std.tanh())


class Critics(nn.Module):
    """One estimate of Q(s, a), or two. Each is a number, or the mean of a histogram."""

    centers: Tensor

    def __init__(self, observations: int, actions: int, settings: algorithms.Simba) -> None:
        super().__init__()
        self.bins = settings.bins
        sizes = observations + actions, self.bins or 1, settings.hidden, settings.activation
        self.members = nn.ModuleList(residual(*sizes) for _ in range(1 + settings.twin_q))
        centers = torch.linspace(-LARGEST_VALUE, LARGEST_VALUE, self.bins or 0)
        self.register_buffer("centers", centers)

    def forward(self, observation: Tensor, action: Tensor) -> Tensor:
        """The values, as (critics, batch)."""
        outputs = self._outputs(observation, action)
        if self.bins:
            return (outputs.log_softmax(-1).exp() * self.centers).sum(-1)
        return outputs.squeeze(-1)

    def loss(self, observation: Tensor, action: Tensor, target: Tensor) -> Tensor:
        if self.bins:
            return losses.histogram_loss(self._outputs(observation, action), target, self.centers)
        return losses.critic_loss(self(observation, action), target)

    def _outputs(self, observation: Tensor, action: Tensor) -> Tensor:
        both = torch.cat([observation, action], -1)
        return torch.stack([member(both) for member in self.members])


class RewardScale:
    """What rewards are divided by: the spread of the discounted return G = r + gamma G, or more
    if the largest G would then exceed `LARGEST_VALUE`. A time limit does not end G."""

    def __init__(self, gamma: float) -> None:
        self._gamma = gamma
        self._returns = np.zeros(1)  # There is one for each episode from the first step on.
        self._sums = np.zeros(3)  # These are the sums of 1, G and G^2.
        self._largest = 0.0

    def add(self, reward: np.ndarray, terminated: np.ndarray) -> None:
        # A training that starts from this one may have another number of episodes.
        returns = reward + self._gamma * np.resize(self._returns, len(reward))
        self._sums += len(returns), returns.sum(), (returns**2).sum()
        self._largest = max(self._largest, float(np.abs(returns).max()))
        self._returns = np.where(terminated, 0, returns)

    def value(self) -> float:
        _, mean, square = self._sums / max(self._sums[0], 1)
        spread = math.sqrt(max(square - mean**2, 0))
        return max(spread, self._largest / LARGEST_VALUE, _LEAST_SCALE)

    def state(self) -> list[Any]:
        return [self._returns.tolist(), self._sums.tolist(), self._largest]

    def restore(self, state: list[Any]) -> None:
        self._returns, self._sums, self._largest = np.array(state[0]), np.array(state[1]), state[2]


class Learned(NamedTuple):
    actor: Adam
    critics: Adam
    target_critics: Tensor
    log_temperature: Adam


class Simba(OffPolicyTrainer):
    settings: algorithms.Simba
    policy_noise = Actor.noise
    wide = True

    def build(self) -> Learned:
        settings, observations, actions = self.settings, self.observations, self.actions
        body = residual(observations, 2 * actions, settings.actor_hidden, settings.activation)
        self.actor = Network(Actor(body))
        self.critics = Network(Critics(observations, actions, settings))
        self.reward_scale = RewardScale(settings.gamma)
        actor, critics = (self._constrained(x, x.initial) for x in (self.actor, self.critics))
        log_temperature = torch.tensor([math.log(settings.initial_temperature)])
        learned = Learned(
            Adam.at(actor), Adam.at(critics), critics.clone(), Adam.at(log_temperature)
        )
        self.policy = self.actor.following(learned.actor.weights)
        return learned

    def explore(self, observation: np.ndarray) -> Work[np.ndarray]:
        return self.act.once(observation, self.normal(len(observation), self.actions))

    def play(self, action: np.ndarray) -> Work[Step]:
        step = yield from super().play(action)
        self.reward_scale.add(step.reward, step.terminated)
        return step

    def noises(self, updates: int) -> tuple[Tensor, np.ndarray]:
        """For each update: the noise of its two samples of the policy, and the rewards' scale."""
        noise = self.noise(updates, 2, self.settings.batch_size, self.actions)
        scale = self.reward_scale.value() if self.settings.scale_rewards else 1
        return noise, np.full((updates, 1), scale, np.float32)

    def update(
        self,
        old: Learned,
        rate: Tensor,
        mean: Tensor,
        std: Tensor,
        rows: Tensor,
        noise: Tensor,
        reward_scale: Tensor,
    ) -> Learned:
        batch = self.batch(rows, mean, std)
        temperature = old.log_temperature.weights.exp()

        action, log_p = self.actor(old.actor.weights).sample(batch.next_observation, noise[0])
        next_q = self.critics(old.target_critics)(batch.next_observation, action)
        next_value = losses.soft_value(next_q, log_p, temperature)
        target = losses.td_target(batch.reward / reward_scale, batch.discount, next_value)

        def critic_loss(weights: Tensor) -> Tensor:
            return self.critics(weights).loss(batch.observation, batch.action, target)

        critics = self._step(self.critics, old.critics, critic_loss, rate)

        def actor_loss(weights: Tensor) -> Tensor:
            nonlocal log_p
            first = slice(self.settings.actor_batch_size())
            action, log_p = self.actor(weights).sample(batch.observation[first], noise[1, first])
            q = self.critics(critics.weights)(batch.observation[first], action)
            return -losses.soft_value(q, log_p, temperature).mean()

        actor = self._step(self.actor, old.actor, actor_loss, rate)

        entropy = self.settings.entropy_for(self.actions)
        log_temperature = old.log_temperature.step(
            lambda weights: losses.temperature_loss(weights, log_p, entropy), rate
        )
        target_critics = old.target_critics.lerp(critics.weights, self.settings.tau)
        return Learned(actor, critics, target_critics, log_temperature)

    def _step(
        self, network: Network, old: Adam, loss: Callable[[Tensor], Tensor], rate: Tensor
    ) -> Adam:
        new = old.step(loss, rate, decay=self.settings.weight_decay)
        return new._replace(weights=self._constrained(network, new.weights))

    def _constrained(self, network: Network, weights: Tensor) -> Tensor:
        """With `normalize_weights`, what leads into each unit of a block has length 1."""
        if not self.settings.normalize_weights:
            return weights
        parts = []
        for name, part in network.named(weights):
            if (axis := {"expand": 1, "contract": 0}.get(name)) is not None:
                part = part / (part**2).sum(axis, keepdim=True).sqrt()
            parts.append(part.flatten())
        return torch.cat(parts)

    def state(self) -> dict[str, Any]:
        return super().state() | {"reward_scale": self.reward_scale.state()}

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self.reward_scale.restore(state["reward_scale"])
