"""What SimBa has of its own. The tests of all algorithms, in the other files, include it too."""

from functools import partial

import numpy as np
import pytest
import torch
from native_toys import (
    STACKED,
    assert_learned_alike,
    draw_on_the_host,
    exported,
    finish,
    mean_return,
    together,
    trained,
    training,
    weights,
)
from studies import carry_out, design_of
from torch.nn import functional

from gengap.analysis.catalog import Tables
from gengap.pipeline.jobs.partial import finished_analysis
from gengap.pipeline.plan.runs import StoredStudy
from gengap.spec.agent import Learner
from gengap.spec.algorithms import Simba
from gengap.spec.job import Start
from gengap.training.engine import Machine
from gengap.training.losses import histogram_loss
from gengap.training.native import build_trainer
from gengap.training.native.simba import Block, RewardLift, RewardScale, lifted
from gengap.training.networks import seeded


def test_its_engine_is_native_and_the_others_keep_theirs():
    assert Learner(algorithm="SimBa", steps=1) == Learner(
        algorithm="simba", engine="native", steps=1
    )
    assert Learner(algorithm="sac", steps=1).engine == "rllib"
    with pytest.raises(ValueError, match="simba needs engine: native"):
        Learner(algorithm="simba", engine="rllib", steps=1)


def test_its_entropy():
    assert (Simba().entropy_for(6), Simba(target_entropy=0).entropy_for(6)) == (-3, 0)


def test_a_block_adds_a_network_of_its_normalised_input():
    with seeded(0):
        block, x = Block(8, Simba(expansion=4)), 5 + 3 * torch.randn(4, 8)
    hidden = functional.linear(functional.layer_norm(x, [8]), block.expand).relu()
    assert hidden.shape == (4, 32)
    torch.testing.assert_close(block(x), x + functional.linear(hidden, block.contract.T))


def test_the_reward_scale_on_worked_numbers():
    scale = RewardScale(gamma=0.5)
    scale.add(np.array([0, 1e-60]), np.array([False, False]))
    assert np.float32(scale.value()) > 0
    scale.add(np.array([4.0, -8.0]), np.array([False, True]))
    scale.add(np.array([4.0, 2.0]), np.array([False, False]))
    assert scale.value() == pytest.approx(np.std([0, 0, 4, -8, 4 + 0.5 * 4, 2]))

    steady = RewardScale(gamma=0.0)  # These returns have no spread, so the largest one decides.
    steady.add(np.array([-30.0, -30.0]), np.array([False, False]))
    assert steady.value() == 30 / 5


def lift_after(rewards, total_steps=10**9, terminated=False, **stated):
    """Each of `rewards` is a step of one episode, or a row with a step of several."""
    lift = RewardLift(Simba(**stated), total_steps, on=True)
    for reward in map(np.atleast_1d, rewards):
        lift.add(reward, np.full(len(reward), terminated))
    return lift


def test_the_lift_on_worked_numbers():
    rewards = torch.tensor([0, 4e-8, 1, 4])
    assert lifted(rewards, 4, 0.5).tolist() == pytest.approx([0, 4e-4, 2, 4], rel=1e-5)
    assert torch.equal(lifted(rewards - 2, 1e-30, 1), rewards - 2)

    step = [1, np.exp(-16) / 4, 0]  # The positive ones' mean is e^8 times their geometric mean.
    powers = [lift_after([step], total_steps).power for total_steps in (10**9, 12, 6, 3)]
    assert powers == pytest.approx([2 / 8, 1 / 2, 1, 1])


@pytest.mark.parametrize(
    ("rewards", "terminated"),
    [
        ([0, 0], False),
        ([0, 1, 2], False),
        (np.linspace(0, 1, 101), False),
        ([1e-20, 1, -1e-3, 1e-20], False),
        ([1e-3] * 199 + [100], True),
    ],
    ids=["none", "sparse", "even", "with a cost", "with a goal"],
)
def test_ordinary_rewards_are_not_lifted(rewards, terminated):
    lift = lift_after(rewards, terminated=terminated)
    assert (lift.power, lift.scale) == (1, 0)


@pytest.mark.parametrize("n_step", [1, 3, 10])
def test_lifted_values_fit_the_bins_and_their_scale_fades(n_step):
    period = [1] + [1e-12] * max(2, n_step - 1)
    lift, discounts = lift_after(period * 300, n_step=n_step), 0.99 ** np.arange(n_step)
    sums = torch.tensor([np.roll(period, -k)[:n_step] @ discounts for k in range(len(period))])
    value = lifted(sums, lift.top, lift.power).mean() / (1 - 0.99**n_step)
    assert lift.power < 0.2
    assert value / lift.scale == pytest.approx(5, rel=0.05)
    assert lift_after(period * 300, 300 * len(period), n_step=n_step).scale < 0.02 * lift.scale


@pytest.mark.parametrize("stacked", [False, True])
def test_lifted_updates_are_the_same_compiled_or_stacked(stacked, monkeypatch):
    draw_on_the_host(monkeypatch)
    run = partial(training, "Faint", "simba", 1000, n_step=3, updates_per_step=0.03)
    if stacked:
        trainer = together([run(seed=1, arguments={"size": 9}), run()], STACKED)[0][1]
    else:
        trainer = trained(run(compile=True))
    assert_learned_alike(trainer, run())
    assert not torch.allclose(weights(trainer), weights(trained(run(lift_rewards=False))))


def test_a_run_that_starts_from_another_is_not_lifted():
    parent = trained(training("Faint", "simba", 400))
    parent.lift.power = 0.5
    run = training("Faint", "simba", 4000)
    child = build_trainer(run.model_copy(update={"start": Start(folder="", steps=400)}), Machine())
    child.lift.restore(parent.lift.state())
    child.advance()
    assert (child.lift.power, child.lift.scale) == (1, 0)


@pytest.mark.parametrize(("lift", "learns"), [(True, True), (False, False)])
def test_lifted_rewards_show_the_way_where_all_others_round_to_nothing(lift, learns, tmp_path):
    run = training("Faint", "simba", 12_000, compile=True, lift_rewards=lift, target_entropy=-24)
    earned = mean_return(exported(trained(run), tmp_path), run)  # The first step pays 1.
    assert earned > 3 if learns else earned < 1.5


def test_the_size_of_rewards_changes_nothing_that_it_learns():
    """Powers of two scale without rounding, so the weights agree in every bit."""

    def learned(size, toy="Paid", steps=280, **stated):
        return weights(trained(training(toy, "simba", steps, arguments={"size": size}, **stated)))

    assert torch.equal(learned(2.0**40), learned(2.0**-40))
    assert torch.equal(learned(2.0**20, "Faint", 800), learned(1.0, "Faint", 800))
    unscaled = {"scale_rewards": False, "bins": None}
    assert not torch.equal(learned(2.0, **unscaled), learned(1.0, **unscaled))


@pytest.mark.parametrize(("target", "mean"), [(-1.234, -1.234), (0.05, 0.05), (1e6, 4.935)])
def test_the_histogram_that_the_loss_asks_for_has_the_target_as_its_mean(target, mean):
    """Beyond the last bin it is half a Gaussian, whose mean is a third of a bin from the end."""
    centers, logits = torch.linspace(-5, 5, 51), torch.zeros(1, 1, 51, requires_grad=True)
    histogram_loss(logits, torch.tensor([target]), centers).backward()
    wanted = 1 / 51 - logits.grad  # The gradient is the softmax less the wanted shares.
    assert (wanted * centers).sum().item() == pytest.approx(mean, abs=5e-3)


@pytest.mark.parametrize("bins", [51, None])
def test_learns_with_every_option(bins, tmp_path):
    stated = {"bins": bins, "twin_q": True, "expansion": 4, "recency": 0}
    run = training("Follow", "simba", 4000, compile=True, **stated)
    assert mean_return(exported(trained(run), tmp_path), run) > 17


def test_the_policy_file_samples_as_training_does(tmp_path):
    trainer = trained(training("Follow", "simba", 240))
    observation = np.float32([[0.5, 1], [-0.5, 0]])
    noise = np.float32([np.random.default_rng(n).standard_normal(1) for n in range(2)])
    policy = exported(trainer, tmp_path)
    sampled = policy.sample(observation, [np.random.default_rng(n) for n in range(2)])
    np.testing.assert_allclose(sampled, 3 + 2 * trainer.act(observation, noise), atol=1e-5)
    assert not np.allclose(sampled, policy(observation), atol=1e-4)


@pytest.mark.parametrize(("toy", "steps", "n_step"), [("Ragged", 2000, 1), ("Faint", 4000, 3)])
def test_a_compiled_run_at_its_default_sizes_resumes_exactly(toy, steps, n_step):
    sizes = Simba().model_dump(include={"hidden", "actor_hidden", "batch_size"})
    run = training(toy, "simba", steps, compile=True, updates_per_step=0.01, n_step=n_step, **sizes)
    alone = build_trainer(run, Machine())
    alone.advance(), alone.advance()
    state = alone.state()
    assert 0 < state["updates"] < 18
    assert (alone.lift.power < 1) == (toy == "Faint")
    finish(alone)
    resumed = together([run], states=[state])[0][0]
    assert resumed.notes()["compiled"]
    assert torch.equal(weights(resumed), weights(alone))


def test_a_study_takes_every_protocol_with_history_context_and_snapshots(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    small = {"hidden": 8, "actor_hidden": 8, "batch_size": 8, "envs": 2, "learning_starts": 100}
    agent = {"algorithm": "simba", "steps": 120, "snapshots": [100], "hyperparameters": small}
    agent["observe"] = {"history": 2, "context": "gain"}
    protocols = ["adaptive", "each", "nominal", "random"]
    study = {
        "name": "s",
        "tasks": "follow",
        "families": {
            "follow": {"python": "toys:Follow", "parameters": {"gain": {"values": [1, 2]}}}
        },
        "agents": {name: agent | {"train_on": name} for name in protocols},
        "evaluation": {"episodes": 2, "actions": "sampled"},
    }
    carry_out(study)
    tables = Tables(finished_analysis(StoredStudy(design_of(study))))
    scores = tables["snapshots"].pivot_table("overall", "agent", "step")
    assert list(scores.index) == protocols
    assert (scores[120] - scores[100]).abs().gt(0).all()
    assert tables["runs"]["training_return"].between(-60, 20).tolist() == [True] * 4
