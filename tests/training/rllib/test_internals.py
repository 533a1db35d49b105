"""What the engine assumes of the private names of RLlib and Ray."""

import inspect

import pytest
import torch
from rllib_toys import trained, training

from gengap.training.rllib import internals, runtime
from gengap.training.rllib.replay import UniformReplay

OVERRIDES = [
    (kind, name)
    for kind in (internals.ModelDefaults, internals.OpenAlgorithm, internals.OpenLearner)
    for name, value in vars(kind).items()
    if name.startswith("_") and isinstance(value, property | staticmethod | type(trained))
]


@pytest.mark.parametrize(("kind", "name"), OVERRIDES)
def test_rllib_still_has_what_is_overridden(kind, name):
    ours, theirs = getattr(kind, name), getattr(kind.__base__, name)
    if isinstance(ours, property):
        assert isinstance(theirs, property)
    else:
        named = inspect.signature(ours).parameters.keys() - {"kwargs"}
        assert named <= inspect.signature(theirs).parameters.keys()


@pytest.mark.parametrize("name", ["_is_online", "_dont_auto_sync_env_runner_states"])
def test_rllibs_config_still_has_what_is_set(name):
    assert hasattr(internals.AlgorithmConfig(), name)


def test_the_overrides_take_effect(tmp_path, monkeypatch):
    monkeypatch.setattr("ray.tune.trainable.trainable.DEFAULT_STORAGE_PATH", str(tmp_path))
    algorithm = trained(training("Follow", "sac", 160)).algorithm
    learner = algorithm.local_learner()
    assert algorithm.env_runner_group is None
    assert isinstance(algorithm.local_replay_buffer, UniformReplay)
    assert not list(tmp_path.iterdir())
    assert learner.device == torch.device("cpu")
    # Checkpoints are keyed by these names.
    assert list(learner.optimizers()) == [f"default_policy_{x}" for x in ("policy", "qf", "alpha")]
    groups = [each.param_groups[0] for each in learner.optimizers().values()]
    assert [len(each["params"]) for each in groups] == [*map(len, learner.weights_by_optimizer())]
    assert all(type(each["lr"]) is float for each in groups)


def test_ray_still_reads_the_switches_that_keep_it_offline():
    """`stay_offline` would set them without complaint under any name."""
    assert "if enable_auto_connect" in inspect.getsource(runtime.auto_init_hook)
    assert "ENABLE_RAY_CLUSTER =" in inspect.getsource(runtime.ray_constants)
