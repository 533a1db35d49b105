"""RLModules over the shared networks, with the outputs that RLlib's own losses read."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

import torch
from gymnasium import spaces
from ray.rllib.algorithms.dqn import dqn_learner
from ray.rllib.algorithms.sac import sac_learner
from ray.rllib.core.columns import Columns
from ray.rllib.core.learner.utils import make_target_network
from ray.rllib.core.rl_module.apis import QNetAPI, TargetNetworkAPI, ValueFunctionAPI
from ray.rllib.core.rl_module.torch import TorchRLModule
from ray.rllib.utils.schedules import PiecewiseSchedule
from torch import Tensor, nn

from gengap.model.algorithms import Hyperparameters
from gengap.training import networks
from gengap.training.losses import lowest
from gengap.training.normalizer import Normalizer

Tensors = dict[str, Tensor]


class ActorModule(TorchRLModule):
    """A module whose `actor` is all that acting needs, in the form that `export_policy` takes.

    Its model config has either our `hyperparameters`, or `fcnet_hiddens` and `fcnet_activation`.
    """

    actor: nn.Module

    def setup(self) -> None:
        space = self.action_space
        self.discrete = isinstance(space, spaces.Discrete)
        self.observations = self.observation_space.shape[0]
        self.actions = int(space.n) if self.discrete else space.shape[0]
        self.hyperparameters = self.model_config.get("hyperparameters") or Hyperparameters(
            hidden=self.model_config["fcnet_hiddens"],
            activation=self.model_config["fcnet_activation"],
        )
        self.noise: str | None = None  # the distribution of the actor's second argument
        self.drift = torch.zeros(0)  # what exploration remembers from step to step

    def train(self, mode: bool = True) -> Self:
        """Our networks have no modes to switch on each call, and a user's stays in eval mode."""
        return self

    def network(self, kind: Any, *more: Any) -> Any:
        return kind(self.observations, self.actions, self.hyperparameters, *more)

    def random_actions(self, count: int) -> Tensor:
        if self.discrete:
            return torch.randint(self.actions, (count,))
        return torch.rand(count, self.actions) * 2 - 1

    def draw_noise(self, observation: Tensor) -> Tensor:
        noise = observation.new_empty(len(observation), self.actions)
        return -noise.exponential_().log() if self.noise == "gumbel" else noise.normal_()

    def _act(self, observation: Tensor, *noise: Tensor) -> Tensor:
        output = self.actor(observation, *noise)
        return output.argmax(-1) if self.discrete else output

    def _forward_inference(self, batch: Tensors, **kwargs: Any) -> Tensors:
        observation = batch[Columns.OBS]
        noise = [observation.new_zeros(1, self.actions)] if self.noise else []
        return {Columns.ACTIONS: self._act(observation, *noise).detach()}

    def _forward_exploration(self, batch: Tensors, **kwargs: Any) -> Tensors:
        observation = batch[Columns.OBS]
        return {Columns.ACTIONS: self._act(observation, self.draw_noise(observation)).detach()}


class PPOModule(ActorModule, ValueFunctionAPI):
    def setup(self) -> None:
        super().setup()
        kind = networks.CategoricalActor if self.discrete else networks.GaussianActor
        self.actor, self.noise = self.network(kind), kind.noise
        if not self.inference_only:
            self.critic = networks.mlp(self.observations, 1, self.hyperparameters)
            self.returns = Normalizer(1)  # the scale on which the critic learns

    def _forward_train(self, batch: Tensors, **kwargs: Any) -> Tensors:
        actor: Any = self.actor
        if self.discrete:
            return {Columns.ACTION_DIST_INPUTS: actor.logits(batch[Columns.OBS])}
        mean = actor.mean(batch[Columns.OBS])
        return {Columns.ACTION_DIST_INPUTS: torch.cat([mean, actor.log_std.expand_as(mean)], -1)}

    def compute_values(self, batch: Tensors, embeddings: Any = None) -> Tensor:
        return self.critic(batch[Columns.OBS]).squeeze(-1)


class SACModule(ActorModule, TargetNetworkAPI):
    actor: networks.SquashedActor

    def setup(self) -> None:
        super().setup()
        self.actor, self.noise = self.network(networks.SquashedActor), networks.SquashedActor.noise
        if not self.inference_only:
            self.critics = self.network(networks.Critics, 1 + self.model_config["twin_q"])

    def _forward_train(self, batch: Tensors, **kwargs: Any) -> Tensors:
        observation, following = batch[Columns.OBS], batch[Columns.NEXT_OBS]
        with torch.no_grad():
            next_action, next_log_p = self.actor.sample(following, self.draw_noise(following))
            next_q = self.forward_target({Columns.OBS: following, Columns.ACTIONS: next_action})
        action, log_p = self.actor.sample(observation, self.draw_noise(observation))
        with frozen(self.critics):
            q_of_policy = lowest(self.critics(observation, action))
        q = self.critics(observation, batch[Columns.ACTIONS])
        return {
            sac_learner.QF_PREDS: q[0],
            sac_learner.QF_TWIN_PREDS: q[-1],
            sac_learner.QF_TARGET_NEXT: next_q,
            "q_curr": q_of_policy,
            "logp_resampled": log_p,
            "logp_next_resampled": next_log_p,
        }

    def make_target_networks(self) -> None:
        self.target_critics = make_target_network(self.critics)

    def get_target_network_pairs(self) -> list[tuple[nn.Module, nn.Module]]:
        return [(self.critics, self.target_critics)]

    def forward_target(self, batch: Tensors) -> Any:
        return lowest(self.target_critics(batch[Columns.OBS], batch[Columns.ACTIONS]))


class DQNModule(ActorModule, QNetAPI, TargetNetworkAPI):
    def setup(self) -> None:
        super().setup()
        self.actor = self.network(networks.q_network)
        self._epsilon = schedule(self.model_config["epsilon"])

    def _forward_exploration(self, batch: Tensors, t: int = 0, **kwargs: Any) -> Tensors:
        greedy = self._act(batch[Columns.OBS])
        explores = torch.rand(len(greedy)) < self._epsilon.value(t)
        return {Columns.ACTIONS: torch.where(explores, self.random_actions(len(greedy)), greedy)}

    def _forward_train(self, batch: Tensors, **kwargs: Any) -> Tensors:
        following = {Columns.OBS: batch[Columns.NEXT_OBS]}
        with torch.no_grad():
            ahead = {
                dqn_learner.QF_NEXT_PREDS: self.compute_q_values(following)[dqn_learner.QF_PREDS],
                dqn_learner.QF_TARGET_NEXT_PREDS: self.forward_target(following),
            }
        return self.compute_q_values(batch) | ahead

    def compute_q_values(self, batch: Tensors) -> Tensors:
        return {dqn_learner.QF_PREDS: self.actor(batch[Columns.OBS])}

    def make_target_networks(self) -> None:
        self.target_actor = make_target_network(self.actor)

    def get_target_network_pairs(self) -> list[tuple[nn.Module, nn.Module]]:
        return [(self.actor, self.target_actor)]

    def forward_target(self, batch: Tensors) -> Any:
        return self.target_actor(batch[Columns.OBS])


def schedule(points: Any) -> PiecewiseSchedule:
    """Linear between the (step, value) points, and constant after the last."""
    return PiecewiseSchedule(points, framework=None, outside_value=points[-1][1])


@contextmanager
def frozen(network: nn.Module) -> Iterator[None]:
    """Gradients pass through `network` in this block, but not into its weights."""
    weights = list(network.parameters())
    for weight in weights:
        weight.requires_grad = False
    yield
    for weight in weights:
        weight.requires_grad = True
