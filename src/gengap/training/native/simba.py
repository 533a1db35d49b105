"""Soft actor-critic with residual networks: SimBa (Lee et al. 2025, arXiv:2410.09754).

The blocks, AdamW and the single critic are SimBa's. The scaled rewards are those of SimbaV2
(Lee et al. 2025, arXiv:2502.15280), and so is the idea of a critic that classifies the value into
`bins`. For a CPU's few updates we add deep and narrow networks, a replay that favours its latest
transitions, and `RewardLift`.
"""

import math
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from gengap.simulators.base import Step
from gengap.spec import algorithms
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

    def __init__(self, width: int, settings: algorithms.Simba) -> None:
        super().__init__()
        units = settings.expansion * width
        self.norm, self.activation = nn.LayerNorm(width), ACTIVATIONS[settings.activation]()
        self.expand = nn.Parameter(torch.randn(units, width) * math.sqrt(2 / width))
        self.expand_bias = nn.Parameter(torch.zeros(units))
        self.contract = nn.Parameter(torch.randn(units, width) * math.sqrt(2 / units))
        self.contract_bias = nn.Parameter(torch.zeros(width))

    def forward(self, x: Tensor) -> Tensor:
        hidden = self.activation(self.norm(x) @ self.expand.T + self.expand_bias)
        return x + hidden @ self.contract + self.contract_bias


def residual(
    inputs: int, outputs: int, widths: tuple[int, ...], settings: algorithms.Simba
) -> nn.Module:
    width, blocks = widths[0], [Block(each, settings) for each in widths]
    # Each unit of the first layer starts with a spread of 1 from the inputs and 1 from its bias.
    # Without that bias, the layer norms would see the direction of the inputs and not their size.
    first = linear(inputs, width, gain=math.sqrt(max(1, width / inputs)))
    nn.init.normal_(first.bias)
    return nn.Sequential(first, *blocks, nn.LayerNorm(width), linear(width, outputs))


class Actor(SquashedActor):
    def bounded(self, log_std: Tensor) -> Tensor:
        return _LOWEST_LOG_STD + (_HIGHEST_LOG_STD - _LOWEST_LOG_STD) / 2 * (1 + log_std.tanh())


class Critics(nn.Module):
    """One estimate of Q(s, a), or two. Each is a number, or the mean of a histogram."""

    centers: Tensor

    def __init__(self, observations: int, actions: int, settings: algorithms.Simba) -> None:
        super().__init__()
        self.bins = settings.bins
        sizes = observations + actions, self.bins or 1, settings.hidden, settings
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


class RewardLift:
    """Raises n-step rewards r to top (r / top)^power while the policy is still poor.

    A humanoid earns 1e-14 on its back and 1e-4 once it sits up, and a critic takes both for zero.
    The power is 1, which changes nothing, unless the positive rewards span so many orders of
    magnitude that their mean is over e^2 times their geometric mean. It returns to 1 by the middle
    of the run, so that the policy ends up maximising the task's own rewards.
    """

    def __init__(self, settings: algorithms.Simba, total_steps: int, on: bool) -> None:
        self._settings, self._total_steps, self._on = settings, total_steps, on
        self._sums = np.zeros(4)  # These are the steps, and the positive rewards' 1, r and log r.
        self._latest: list[np.ndarray] = []  # These are the rewards of the last n steps.
        self._returns = np.zeros(1)
        self.top, self.power = _LEAST_SCALE, 1.0
        self.scale = 0.0
        """It brings the recent discounted returns of lifted rewards within `LARGEST_VALUE`."""

    def add(self, reward: np.ndarray, terminated: np.ndarray) -> None:
        # Lifted rewards could outweigh a cost, or make it pay to avoid a goal that ends an episode.
        if not self._on or terminated.any() or reward.min() < 0:
            self._on, self.power, self.scale = False, 1.0, 0.0
            return
        n, positive = self._settings.n_step, reward[reward > 0].astype(float)
        self._sums += len(reward), len(positive), positive.sum(), np.log(positive).sum()
        steps, count, total, logs = self._sums.tolist()
        gap = math.log(total / count) - logs / count if count else 0
        self.power = (2 / max(gap, 2)) ** max(0, 1 - 2 * steps / self._total_steps)
        self.top = max(self.top, n * float(positive.max(initial=0)))
        self.scale *= math.exp(-10 * len(reward) / self._total_steps)
        if self.power < 1:
            self._latest = [*self._latest, reward.astype(float)][-n:]
            sums = lifted(torch.tensor(np.sum(self._latest, 0)), self.top, self.power).numpy()
            self._returns = sums / n + self._settings.gamma * self._returns
            self.scale = max(self.scale, float(self._returns.max()) / LARGEST_VALUE)

    def state(self) -> list[Any]:
        arrays = self._sums, self._returns, *self._latest
        return [self._on, self.top, self.power, self.scale, *(each.tolist() for each in arrays)]

    def restore(self, state: list[Any]) -> None:
        if self._on:
            self._on, self.top, self.power, self.scale = state[:4]
            self._sums, self._returns, *self._latest = map(np.array, state[4:])


def lifted(reward: Tensor, top: Tensor | float, power: Tensor | float) -> Tensor:
    """top (reward / top)^power, in a form that returns any reward exactly at a power of 1."""
    return reward * ((reward / top).clamp(1e-36, 1).log() * (power - 1)).exp()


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
        body = residual(observations, 2 * actions, settings.actor_hidden, settings)
        self.actor = Network(Actor(body))
        self.critics = Network(Critics(observations, actions, settings))
        self.reward_scale = RewardScale(settings.gamma)
        # A critic that an earlier training left has learned the rewards as they are.
        self.lift = RewardLift(settings, self.total_steps, settings.lift_rewards and self.untrained)
        self.recency = settings.recency
        actor, critics = self.actor.initial, self.critics.initial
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
        self.lift.add(step.reward, step.terminated)
        return step

    def noises(self, updates: int) -> tuple[Tensor, np.ndarray]:
        """For each update: the noise of its two samples of the policy, and its `shaping`."""
        noise = self.noise(updates, 2, self.settings.batch_size, self.actions)
        scale = max(self.reward_scale.value(), self.lift.scale)
        shaping = self.lift.top, self.lift.power, scale if self.settings.scale_rewards else 1
        return noise, np.full((updates, 3), shaping, np.float32)

    def update(
        self,
        old: Learned,
        rate: Tensor,
        mean: Tensor,
        std: Tensor,
        rows: Tensor,
        noise: Tensor,
        shaping: Tensor,
    ) -> Learned:
        batch, decay = self.batch(rows, mean, std), self.settings.weight_decay
        reward = lifted(batch.reward, top=shaping[0], power=shaping[1]) / shaping[2]
        temperature = old.log_temperature.weights.exp()

        action, log_p = self.actor(old.actor.weights).sample(batch.next_observation, noise[0])
        next_q = self.critics(old.target_critics)(batch.next_observation, action)
        next_value = losses.soft_value(next_q, log_p, temperature)
        target = losses.td_target(reward, batch.discount, next_value)

        def critic_loss(weights: Tensor) -> Tensor:
            return self.critics(weights).loss(batch.observation, batch.action, target)

        critics = old.critics.step(critic_loss, rate, decay=decay)

        def actor_loss(weights: Tensor) -> Tensor:
            nonlocal log_p
            action, log_p = self.actor(weights).sample(batch.observation, noise[1])
            q = self.critics(critics.weights)(batch.observation, action)
            return -losses.soft_value(q, log_p, temperature).mean()

        actor = old.actor.step(actor_loss, rate, decay=decay)

        entropy = self.settings.entropy_for(self.actions)
        log_temperature = old.log_temperature.step(
            lambda weights: losses.temperature_loss(weights, log_p, entropy), rate
        )
        target_critics = old.target_critics.lerp(critics.weights, self.settings.tau)
        return Learned(actor, critics, target_critics, log_temperature)

    def state(self) -> dict[str, Any]:
        rewards = {"reward_scale": self.reward_scale.state(), "lift": self.lift.state()}
        return super().state() | rewards

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self.reward_scale.restore(state["reward_scale"])
        self.lift.restore(state["lift"])
