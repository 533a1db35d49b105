import json
import sys
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import gengap

FOLLOW = {"python": "toys:Follow", "parameters": {"gain": {"values": [-1.0, 1.0]}}}
AGENT = {
    "algorithm": "ppo",
    "engine": "native",
    "steps": 6000,
    "hyperparameters": {
        "gamma": 0.5,
        "learning_rate": 0.01,
        "rollout_steps": 250,
        "batch_size": 50,
    },
}


def scores(policy, **options):
    episodes = gengap.evaluate(policy, FOLLOW, episodes=10, **options)
    return episodes.groupby("gain")["return"].mean().tolist()


def test_a_policy_is_good_where_it_was_trained_and_sampling_is_seeded(tmp_path):
    policy = gengap.train(FOLLOW, AGENT, seed=0, directory=tmp_path)
    reversed_gain, nominal = scores(policy)
    assert reversed_gain < 5 < 17 < nominal
    assert scores(gengap.load_policy(tmp_path / "policy.onnx")) == [reversed_gain, nominal]
    assert policy(np.zeros((7, 2), np.float32)).shape == (7, 1)
    assert json.loads((tmp_path / "run.json").read_text())["status"] == "finished"

    sampled = scores(policy, sampled=True)
    assert sampled == scores(policy, sampled=True, workers=2)
    assert sampled[1] < nominal


def test_train_on_each_learns_the_named_instance(tmp_path):
    policy = gengap.train(FOLLOW, AGENT | {"train_on": "each"}, directory=tmp_path, instance=1)
    reversed_gain, nominal = scores(policy)
    assert nominal < 5 < 17 < reversed_gain


def test_training_leaves_other_files_alone_and_its_policy_knows_its_action_repeat(tmp_path):
    (tmp_path / "checkpoints").mkdir()
    (tmp_path / "checkpoints/step-5.ckpt").write_text("mine")
    agent = AGENT | {"steps": 600, "action_repeat": 5, "checkpoint_seconds": 1e-6}
    policy = gengap.train(FOLLOW, agent, directory=tmp_path)
    assert [path.name for path in (tmp_path / "checkpoints").iterdir()] == ["step-5.ckpt"]

    with pytest.raises(gengap.GengapError, match="trained with action_repeat 5"):
        gengap.evaluate(policy, FOLLOW)
    episodes = gengap.evaluate(policy.path, FOLLOW, episodes=1, action_repeat=5)
    assert episodes[["length", "weight", "scale"]].to_numpy().tolist() == [
        [4, 0.5, -1],
        [4, 0.5, 1],
    ]


def test_mistakes_are_named(tmp_path):
    with pytest.raises(gengap.GengapError, match="did you mean 'walker-walk'"):
        gengap.make("walker-wlak")
    with pytest.raises(gengap.GengapError, match="did you mean 'scale'"):
        gengap.make("walker-walk", scal=0.5)
    with pytest.raises(gengap.GengapError, match="did you mean 'steps'"):
        gengap.train("walker-walk", {"algorithm": "ppo", "step": 5}, directory=tmp_path)


def test_instances_are_played_row_by_row_with_text_and_switches(monkeypatch):
    class Road(gym.Env):
        observation_space = action_space = gym.spaces.Box(-1, 1, (1,))

        def __init__(self, surface="dry", brakes=True, load=1.0):
            assert isinstance(brakes, bool)
            self.reward = {"dry": 10, "icy": 20}[surface] + 100 * brakes + load

        def reset(self, seed=None, options=None):
            return np.zeros(1, np.float32), {}

        def step(self, action):
            return np.zeros(1, np.float32), self.reward, True, False, {}

    monkeypatch.setitem(sys.modules, "road", SimpleNamespace(Road=Road))
    parameters = {
        "surface": {"values": ["dry", "icy"]},
        "brakes": {"values": [True, False]},
        "load": {"range": [0.1, 10], "log": True},
    }
    rows = pd.DataFrame({"surface": ["icy", "dry"], "brakes": [False, True], "load": [0.25, 1]})
    task = {"python": "road:Road", "parameters": parameters}
    played = gengap.evaluate(np.zeros_like, task, episodes=1, instances=rows)
    pd.testing.assert_frame_equal(played[list(rows)], rows)
    assert played[["instance", "return", "nominal"]].to_numpy().tolist() == [
        [1, 20.25, False],
        [2, 111, True],
    ]


def test_make_draws_from_ranges_and_repeats_actions():
    env = gengap.make(FOLLOW, ranges={"gain": (0.25, 0.5)}, action_repeat=4)
    gains = []
    for seed in (*range(30), 0):
        env.reset(seed=seed)
        gains.append(env.unwrapped.point["gain"])
    assert np.quantile(gains, [0, 1]) == pytest.approx([0.25, 0.5], abs=0.03)
    assert gains[0] == gains[-1]
    assert [env.step([3.0])[3] for _ in range(5)] == [False] * 4 + [True]  # 20 control steps
    with pytest.raises(gengap.GengapError, match="did you mean 'gain'"):
        gengap.make(FOLLOW, ranges={"gian": (0, 1)})
