"""A kept learner, and a training that starts from it, on both engines."""

import json
from importlib import import_module

import numpy as np
import pytest
import torch
import toys

import gengap
from gengap.errors import GengapError
from gengap.spec.job import Training
from gengap.training import kept
from gengap.training.attempt import Attempt
from gengap.training.directory import RunDirectory
from gengap.training.engine import Machine
from gengap.training.run import train

OFF = {"learning_starts": 64, "batch_size": 16, "envs": 4, "hidden": 8}
ON = {"rollout_steps": 64, "batch_size": 32, "epochs": 1, "envs": 4, "hidden": 8}
CASES = [
    ("native", "sac", "Follow", OFF),
    ("native", "td3", "Follow", OFF),
    ("native", "simba", "Follow", OFF | {"actor_hidden": 8}),
    ("native", "dqn", "Choose", OFF),
    ("native", "ppo", "Follow", ON),
    ("rllib", "sac", "Follow", OFF),
    ("rllib", "ddpg", "Follow", OFF),
    ("rllib", "dqn", "Choose", OFF),
    ("rllib", "ppo", "Choose", ON),
]
FOLLOW = {"python": "toys:Follow", "parameters": {"gain": {"values": [-1.0, 1.0]}}}


def started(training: Training, folder, replay=False):
    """A trainer that has been handed the learner in `folder`."""
    start = kept.start_at(RunDirectory(folder), replay=replay)
    training = training.model_copy(update={"start": start})
    trainer = import_module(f"gengap.training.{training.learner.engine}").build_trainer(
        training, Machine()
    )
    kept.hand_over(training, trainer)
    return trainer


def tensors(state):
    if isinstance(state, dict | list):
        values = state.values() if isinstance(state, dict) else state
        return [tensor for value in values for tensor in tensors(value)]
    return [state] if isinstance(state, torch.Tensor) else []


@pytest.mark.parametrize(("engine", "algorithm", "toy", "settings"), CASES)
def test_a_training_begins_with_all_that_was_learned_and_learns_on(
    tmp_path, engine, algorithm, toy, settings
):
    first = toys.training(toy, algorithm, engine, 192, arguments={"offset": 3}, **settings)
    policy = train(first, tmp_path / "first")
    # The first run's rate has fallen to 0, which must not stop the second, whose rate is constant.
    changed = settings | {"envs": 2, "anneal_learning_rate": False}
    trainer = started(toys.training(toy, algorithm, engine, 128, seed=1, **changed), policy.parent)
    stored = torch.load(policy.with_name("learner.pt"), weights_only=True)
    assert stored["format"] == 1 and trainer.steps == trainer.notes()["updates"] == 0
    held = tensors({key: trainer.state()[key] for key in stored["state"]})
    assert all(map(torch.equal, held, tensors(stored["state"])))
    assert len(held) == len(tensors(stored["state"]))

    seen = np.random.default_rng(0).normal(3, 1, (50, 2)).astype(np.float32)
    trainer.export(tmp_path / "zero.onnx")
    acts = [gengap.load_policy(path)(seen) for path in (policy, tmp_path / "zero.onnx")]
    assert np.array_equal(*acts)
    weights = [each.clone() for each in held[:1]]
    while trainer.steps < 128:
        trainer.advance()
    after = tensors({key: trainer.state()[key] for key in stored["state"]})
    assert (after[0] - weights[0]).abs().max() > 1e-3
    trainer.close()


@pytest.mark.parametrize("engine", ["native", "rllib"])
def test_replay_is_kept_only_where_asked_and_the_latest_rows_are_handed_over(tmp_path, engine):
    plain = toys.training("Follow", "sac", engine, 192, n_step=1, **OFF)
    assert not train(plain, tmp_path / "all").with_name("replay.pt").exists()
    rows = {}
    for name, size in (("all", 1000), ("few", 100)):
        # With `learning_starts` beyond the end, the size of the replay changes no action.
        settings = OFF | {"learning_starts": 999, "buffer_size": size, "n_step": 1}
        training = toys.training("Follow", "sac", engine, 192, **settings)
        train(training.model_copy(update={"keep_replay": True}), tmp_path / name)
        rows[name] = torch.load(tmp_path / name / "replay.pt")["rows"]
    assert len(rows["all"]) == 192 and torch.equal(rows["few"], rows["all"][-100:])
    for size, expected in ((1000, 192), (50, 50)):
        short = toys.training("Follow", "sac", engine, 8, n_step=1, buffer_size=size, **OFF)
        trainer = started(short, tmp_path / "all", replay=True)
        assert torch.equal(trainer.state()["replay"]["rows"], rows["all"][-expected:])
        trainer.advance()
        assert len(trainer.state()["replay"]["rows"]) == min(size, 200)
        trainer.close()


@pytest.mark.parametrize("engine", ["native", "rllib"])
def test_a_training_with_a_start_resumes_to_the_same_policy(tmp_path, monkeypatch, engine):
    agent = {"algorithm": "sac", "engine": engine, "steps": 128, "hyperparameters": OFF}
    parent = gengap.train(FOLLOW, agent | {"keep_replay": True}, directory=tmp_path / "parent")
    heir = {"start_from": parent, "steps": 320, "checkpoint_seconds": 1e-9}
    whole = gengap.train(FOLLOW, heir, directory=tmp_path / "whole")
    with monkeypatch.context() as patch:
        patch.setattr(Attempt, "finish", lambda self: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            gengap.train(FOLLOW, heir, directory=tmp_path / "broken")
    resumed = gengap.train(FOLLOW, heir, directory=tmp_path / "broken")
    facts = RunDirectory(tmp_path / "broken").read_facts()
    assert facts["resumed_at"] == [256] and facts["settings"]["start"]["transitions"] > 100
    assert resumed.path.read_bytes() == whole.path.read_bytes() != parent.path.read_bytes()


@pytest.fixture(scope="module")
def skilled(tmp_path_factory):
    settings = {"gamma": 0.5, "learning_starts": 200, "updates_per_step": 0.25, "hidden": 16}
    settings |= {"batch_size": 32, "learning_rate": 0.01, "compile": False}
    agent = {"algorithm": "sac", "engine": "native", "steps": 2000, "hyperparameters": settings}
    return gengap.train(FOLLOW, agent, directory=tmp_path_factory.mktemp("skilled"))


def test_a_skilled_learner_plays_well_from_its_first_episode_and_repeats_none(skilled, tmp_path):
    agent = {"start_from": skilled, "steps": 320, "hyperparameters": {"learning_starts": 999}}
    policy = gengap.train(FOLLOW, agent, directory=tmp_path)
    (_, row), facts = (tmp_path / "curve.csv").read_text().split(), RunDirectory(tmp_path)
    assert float(row.split(",")[1]) > 13  # Random actions earn about -2.
    settings = facts.read_facts()["settings"]
    assert settings["learner"]["hyperparameters"]["hidden"] == [16]
    assert Training.model_validate(settings).first_episode >= 2000
    gengap.train(FOLLOW, {"start_from": policy.path, "steps": 16}, directory=tmp_path / "third")
    start = json.loads((tmp_path / "third/run.json").read_text())["settings"]["start"]
    assert start["steps"] == settings["start"]["steps"] + 320


@pytest.mark.parametrize(
    ("task", "keys", "message"),
    [
        (FOLLOW | {"python": "toys:Steer"}, {}, r"its actions are Box\(1.0, 5.0"),
        (FOLLOW, {"hyperparameters": {"hidden": 32}}, r"has hidden \(16,\), and not \(32,\)"),
        (FOLLOW, {"start_from": "nowhere"}, "nowhere holds no run"),
        (FOLLOW, {"action_repeat": 3}, "action_repeat 1, and not 3"),
    ],
)
def test_python_refuses_a_start_that_does_not_fit(skilled, task, keys, message):
    with pytest.raises(GengapError, match=message):
        gengap.train(task, {"start_from": skilled, "steps": 16} | keys)
