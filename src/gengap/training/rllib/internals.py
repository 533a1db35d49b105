"""Every private name of RLlib that the engine uses, each behind a public one of ours.

tests/training/rllib/test_internals.py fails when an upgrade of RLlib drops or changes one.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import torch
from ray.rllib.algorithms import Algorithm, AlgorithmConfig
from ray.rllib.core.learner.torch.torch_learner import TorchLearner
from ray.rllib.policy.sample_batch import MultiAgentBatch, SampleBatch
from torch import Tensor


def drive_runners_directly(config: AlgorithmConfig) -> None:
    """RLlib builds env runners only if they are remote, and leaves their states to us."""
    config._is_online = config.num_env_runners > 0
    config._dont_auto_sync_env_runner_states = True


class ModelDefaults(AlgorithmConfig):
    """A config that hands some of its settings to its RLModule."""

    def model_defaults(self) -> dict[str, Any]:
        raise NotImplementedError

    @property
    def _model_config_auto_includes(self) -> dict[str, Any]:
        return self.model_defaults()


class OpenAlgorithm(Algorithm):
    def make_replay(self, config: Any) -> Any:
        """What becomes `local_replay_buffer`."""

    def local_learner(self) -> Any:
        return self.learner_group._learner

    def _create_local_replay_buffer_if_necessary(self, config: Any) -> Any:
        return self.make_replay(config)

    def _setup_logdir(self) -> None:
        """RLlib would leave an empty folder under ~/ray_results."""


class OpenLearner(TorchLearner):
    """It works on the `device` of its `learner_config_dict`."""

    def minibatches(self, columns: SampleBatch, epochs: int, size: int) -> Iterator[SampleBatch]:
        raise NotImplementedError

    def optimizers(self) -> dict[str, torch.optim.Optimizer]:
        return self._named_optimizers

    def weights_by_optimizer(self) -> Iterable[list[Tensor]]:
        return self._optimizer_parameters.values()

    def _make_module(self) -> Any:
        # `num_gpus_per_learner` would pick the same device, but only by asking Ray's daemons.
        self._device = torch.device(self.config.learner_config_dict["device"])
        return super()._make_module()

    @staticmethod
    def _set_optimizer_lr(optimizer: torch.optim.Optimizer, lr: Any) -> None:
        TorchLearner._set_optimizer_lr(optimizer, float(lr))  # a schedule starts with a tensor

    def _create_iterator_if_necessary(
        self, *, training_data: Any, num_epochs: int, minibatch_size: int | None, **kwargs: Any
    ) -> Iterator[MultiAgentBatch]:
        whole = training_data.batch
        batches = self.minibatches(whole, num_epochs, minibatch_size) if minibatch_size else [whole]
        return (batch.as_multi_agent() for batch in batches)
