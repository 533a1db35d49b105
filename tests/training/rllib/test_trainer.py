import io
import json

import numpy as np
import psutil
import pytest
import ray
import torch
from rllib_toys import finish, trained, training, weights

import gengap
from gengap.errors import DivergedError, GengapError
from gengap.simulators.build import build_world
from gengap.simulators.rollout import play
from gengap.training.engine import Machine
from gengap.training.rllib import build_trainer
from gengap.training.rllib.runner import BatchedEnvRunner

PRIORITIZED = {"type": "PrioritizedEpisodeReplayBuffer"}


def through_a_file(state):
    file = io.BytesIO()
    torch.save(state, file)
    file.seek(0)
    return torch.load(file, weights_only=True)


@pytest.mark.parametrize(
    ("toy", "algorithm", "steps"),
    [
        ("Follow", "ppo", 5000),
        ("Choose", "ppo", 3000),
        ("Follow", "sac", 1200),
        ("Follow", "ddpg", 1200),
        ("Follow", "td3", 1200),
        ("Choose", "dqn", 1200),
    ],
)
def test_learns_a_toy_and_exports_what_it_learned(toy, algorithm, steps, tmp_path):
    """The cue lies around 50 and the actions in [1, 5]; ignoring the cue earns 10 at most."""
    job = training(toy, algorithm, steps, arguments={"offset": 50})
    trainer, world = trained(job), build_world(job.world)
    trainer.export(tmp_path / "policy.onnx")
    policy = gengap.load_policy(tmp_path / "policy.onnx")
    assert play(world, world.simulator(20), policy, {}, range(20)).score.mean() > 17

    observation = np.random.default_rng(0).normal([50, 0], 2, (200, 2)).astype(np.float32)
    seen = trainer.algorithm.normalizer(torch.tensor(observation))
    action = trainer.algorithm.module.forward_inference({"obs": seen})["actions"].numpy()
    expected = action if toy == "Choose" else np.clip(3 + 2 * action, 1, 5)
    np.testing.assert_allclose(policy(observation), expected, atol=1e-4)


@pytest.mark.parametrize("algorithm", ["ppo", "sac", "ddpg", "dqn"])
@pytest.mark.parametrize(("terminates", "expected"), [(False, 2), (True, 1)])
def test_a_time_limit_bootstraps_and_a_true_end_does_not(algorithm, terminates, expected):
    """One step with reward 1 is worth 1 / (1 - gamma) = 2 if only the clock ended the episode."""
    arguments = {"length": 1, "terminates": terminates, "discrete": algorithm == "dqn"}
    more = {
        "ppo": {"rollout_steps": 64},
        "sac": {"initial_temperature": 1e-6, "tau": 0.5},
    }.get(algorithm, {"tau": 0.5})
    job = training(
        "Steady", algorithm, 600, arguments=arguments, normalize_observations=False, **more
    )
    module, one = trained(job).algorithm.module, torch.ones(1, 1)
    if algorithm == "ppo":
        value = module.returns.mean + module.returns.std * module.critic(one)
    else:
        value = module.actor(one) if algorithm == "dqn" else module.critics(one, 0 * one)
    assert value.mean().item() == pytest.approx(expected, abs=0.15)


@pytest.mark.parametrize(
    ("toy", "algorithm", "more"),
    [
        ("Follow", "ppo", {"kl_target": 1e-5, "entropy_coeff": [[0, 0.1], [900, 0]]}),
        ("Follow", "sac", {"n_step": 3, "target_network_update_freq": 40}),
        ("Follow", "td3", {"replay_buffer_config": PRIORITIZED, "exploration_config": {}}),
        ("Choose", "dqn", {"buffer_size": 200}),
    ],
)
def test_a_resumed_run_equals_an_uninterrupted_one(toy, algorithm, more):
    job = training(toy, algorithm, 900, **more)
    first = build_trainer(job, Machine())
    finish(first, 300)
    steps, state = first.steps, first.state()
    rest = finish(first, 900)  # must leave `state` as it was

    second = build_trainer(job, Machine())
    second.restore(through_a_file(state))
    assert 300 <= second.steps == steps < 900
    if algorithm != "ppo":
        waiting = 8 * (more.get("n_step", 1) - 1)
        assert len(second.algorithm.local_replay_buffer) == more.get("buffer_size", steps - waiting)
    assert finish(second, 900) == rest
    assert torch.equal(weights(first), weights(second))


def test_a_checkpoint_of_more_runners_keeps_its_replay_and_starts_new_episodes():
    job = training("Follow", "sac", 300, n_step=3)
    first = build_trainer(job, Machine())
    first.advance()
    state = first.state()
    second = build_trainer(job, Machine())
    second.restore(state | {"runners": state["runners"] * 2})
    assert second.state()["first_stream"] == 2
    episodes = finish(second, 300)
    assert [episode.step for episode in episodes] == [128 + 20 * 8] * 8
    assert len(second.algorithm.local_replay_buffer) == second.steps - 2 * (2 * 8)


def test_one_seed_gives_one_policy_and_leaves_the_process_as_it_was():
    before, children = torch.get_rng_state(), psutil.Process().children()
    first, again, other = (trained(training("Follow", "sac", 160, seed)) for seed in (1, 1, 2))
    assert torch.equal(weights(first), weights(again))
    assert not torch.equal(weights(first), weights(other))
    assert torch.equal(before, torch.get_rng_state())
    assert psutil.Process().children() == children


def test_rllib_cannot_start_ray_by_itself(monkeypatch):
    monkeypatch.setattr(ray, "init", lambda: pytest.fail("Ray was started"))
    trained(training("Follow", "ppo", 64))
    with pytest.raises(ray.exceptions.RaySystemError, match="not been started"):
        ray.put(1)  # which would otherwise call ray.init()


def test_runners_play_other_episodes_with_other_noise():
    algorithm = build_trainer(training("Follow", "ppo", 64), Machine()).algorithm
    config = algorithm.config.copy(copy_frozen=False).environment(env_config={"slots": [4, 4]})
    now = [tensor.numpy() for tensor in algorithm._acting]
    fragments = []
    for index in (1, 2):
        runner = BatchedEnvRunner(config=config, worker_index=index)
        runner.start(0)
        fragments.append(runner.sample(weights=now, steps=range(5), random_until=5, seed=0))
    assert not np.isin(fragments[0].observation, fragments[1].observation).any()
    assert not np.isin(fragments[0].action, fragments[1].action).any()


@pytest.mark.parametrize(
    ("algorithm", "more", "updates"),
    [
        ("ppo", {"epochs": 2}, 8 + 1),  # rollouts of 256 and 48 steps
        ("sac", {"updates_per_step": 0.05}, 8),  # (304 - 128) / 20
        ("td3", {"updates_per_step": 0.25, "rollout_fragment_length": 5}, 44),
    ],
)
def test_stops_at_its_steps_with_the_updates_that_are_due(algorithm, more, updates):
    trainer = build_trainer(training("Follow", algorithm, 300, **more), Machine())
    episodes = finish(trainer, 300)
    assert trainer.steps == 304  # the next multiple of 8 episodes side by side
    assert [episode.step for episode in episodes] == [20 * 8] * 8
    assert json.loads(json.dumps(trainer.notes(), allow_nan=False))["updates"] == updates


@pytest.mark.parametrize("algorithm", ["ppo", "sac", "ddpg"])
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_nan_is_reported(algorithm):
    more = {} if algorithm == "ppo" else {"replay_buffer_config": PRIORITIZED}
    with pytest.raises(DivergedError):
        trained(training("Follow", algorithm, 600, learning_rate=1e30, **more))


def test_dqn_trains_the_users_network():
    job = training("Choose", "dqn", 160, network="rllib_toys:linear_q")
    actor = trained(job).algorithm.module.actor
    assert isinstance(actor[0], torch.nn.Dropout)
    assert not actor.training


@pytest.mark.parametrize(("toy", "algorithm"), [("Choose", "sac"), ("Follow", "dqn")])
def test_the_wrong_kind_of_action_is_refused(toy, algorithm):
    with pytest.raises(GengapError, match=f"{algorithm} cannot take"):
        build_trainer(training(toy, algorithm, 100), Machine())
