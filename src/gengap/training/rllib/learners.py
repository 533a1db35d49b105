"""RLlib's learners and losses, without the bookkeeping that costs more than a small network."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import torch
from ray.rllib.core import DEFAULT_MODULE_ID
from ray.rllib.core.learner.torch.torch_learner import TorchLearner
from ray.rllib.policy.sample_batch import SampleBatch
from ray.rllib.utils.metrics import NUM_ENV_STEPS_SAMPLED_LIFETIME
from torch import Tensor

from gengap.training.rllib.internals import OpenLearner
from gengap.training.rllib.modules import Tensors
from gengap.training.torch_internals import lerp_all


class LatestValues(dict):
    """Stands in for a learner's `MetricsLogger`, which takes as long as the update it logs."""

    def log_value(self, key: Any, value: Any, **how: Any) -> None:
        self[key] = value

    def log_dict(self, values: dict, *, key: Any = None, **how: Any) -> None:
        self.update({(key, name): value for name, value in values.items()})

    peek = dict.__getitem__

    def reduce(self) -> "LatestValues":
        return self


class LeanLearner(OpenLearner):
    """One module, trained on flat tensors that are on its device already."""

    updates = 0

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.metrics = LatestValues()

    def configure_optimizers_for_module(self, module_id: str, config: Any = None) -> None:
        for name, (weights, rate) in self._weights_and_rates(self.module[module_id]).items():
            self.register_optimizer(
                module_id=module_id,
                optimizer_name=name,
                optimizer=torch.optim.Adam(weights, fused=True),
                params=weights,
                lr_or_lr_schedule=rate,
            )

    def _weights_and_rates(self, module: Any) -> dict[str, tuple[list[Tensor], Any]]:
        return {"default_optimizer": (list(module.parameters()), self.config.lr)}

    def minibatches(self, columns: SampleBatch, epochs: int, size: int) -> Iterator[SampleBatch]:
        """Whole minibatches from epochs laid end to end, as RLlib's, but drawn by torch."""
        order = torch.cat([torch.randperm(len(columns)) for _ in range(epochs)])
        for rows in order.to(self.device).split(size):
            if len(rows) == size:
                yield SampleBatch({name: values[rows] for name, values in columns.items()})

    def postprocess_gradients(self, gradients_dict: dict[Any, Tensor]) -> dict[Any, Tensor]:
        """Clip as RLlib does, per optimiser, but by one call where the norm is the global one."""
        if self.config.grad_clip_by != "global_norm":
            return super().postprocess_gradients(gradients_dict)
        if self.config.grad_clip:
            for weights in self.weights_by_optimizer():
                torch.nn.utils.clip_grad_norm_(weights, self.config.grad_clip, foreach=True)
        return gradients_dict

    def apply_gradients(self, gradients_dict: dict[Any, Tensor]) -> None:
        """RLlib would zero a NaN gradient. Here it reaches the weights, and is reported."""
        for weight, gradient in gradients_dict.items():
            weight.grad = gradient
        for optimizer in self.optimizers().values():
            optimizer.step()
        self.updates += 1

    def variables(self) -> Tensors:
        """What is learned outside the module."""
        return {}

    def state(self) -> dict[str, Any]:
        optimizers = self.optimizers()
        return {
            "module": self.module[DEFAULT_MODULE_ID].state_dict(),
            "optimizers": {name: each.state_dict() for name, each in optimizers.items()},
            "variables": {name: each.detach() for name, each in self.variables().items()},
            "updates": self.updates,
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.module[DEFAULT_MODULE_ID].load_state_dict(state["module"])
        for name, optimizer in self.optimizers().items():
            optimizer.load_state_dict(state["optimizers"][name])
        self.updates = state["updates"]
        for name, variable in self.variables().items():
            variable.data.copy_(state["variables"][name])


class OffPolicyLearner(LeanLearner):
    _targets_moved_at = 0

    @cached_property
    def _targets_and_sources(self) -> tuple[list[Tensor], list[Tensor]]:
        pairs = self.module[DEFAULT_MODULE_ID].get_target_network_pairs()
        return (
            [weight for _, target in pairs for weight in target.parameters()],
            [weight.detach() for source, _ in pairs for weight in source.parameters()],
        )

    def after_gradient_based_update(self, *, timesteps: dict[str, int]) -> None:
        """As RLlib's, with all target weights moved by one call."""
        TorchLearner.after_gradient_based_update(self, timesteps=timesteps)
        step = timesteps[NUM_ENV_STEPS_SAMPLED_LIFETIME]
        due = step - self._targets_moved_at >= self.config.target_network_update_freq
        if due and self.updates % self.config.get("policy_delay", 1) == 0:
            lerp_all(*self._targets_and_sources, self.config.tau)
            self._targets_moved_at = step

    def state(self) -> dict[str, Any]:
        return super().state() | {"targets_moved_at": self._targets_moved_at}

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self._targets_moved_at = state["targets_moved_at"]
