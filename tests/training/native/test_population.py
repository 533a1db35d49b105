"""Runs that share a process: none can tell."""

import copy

import pytest
import torch
from native_toys import (
    CASES,
    STACKED,
    assert_learned_alike,
    draw_on_the_host,
    finish,
    together,
    trained,
    training,
    weights,
)

from gengap.errors import DivergedError
from gengap.simulators.build import build_world
from gengap.simulators.gym.world import GymWorld
from gengap.spec.job import Draw
from gengap.spec.world import Target
from gengap.training.engine import Machine
from gengap.training.native import Population, build_trainer


@pytest.fixture(autouse=True)
def toys_share_a_simulator(monkeypatch):
    def build(spec, threads):
        world = copy.copy(original := build_world(spec, threads))
        world.steps_together, world.simulator = True, original.simulator
        return world

    monkeypatch.setattr("gengap.training.native.population.build_world", build)


def varied(toy, algorithm, steps, gains, **stated):
    """A run per gain, each with a seed of its own."""
    runs = [training(toy, algorithm, steps, seed, **stated) for seed in range(len(gains))]
    world = runs[0].world.model_copy(update={"targets": {"gain": Target(argument="gain")}})
    return [
        run.model_copy(update={"world": world, "draws": {"gain": Draw(choices=(gain,))}})
        for run, gain in zip(runs, gains, strict=True)
    ]


@pytest.mark.parametrize(("toy", "algorithm"), [*CASES, ("Ragged", "sac")])
def test_a_run_ends_the_same_alone_in_company_and_resumed_in_other_company(toy, algorithm):
    runs = varied(toy, algorithm, 400, [1.0, 0.5, -1.0])
    alone = [build_trainer(run, Machine()) for run in runs]
    first_episodes = alone[2].advance()
    state = alone[2].state()
    episodes = [finish(each) for each in alone]

    trainers, results = together(runs)
    assert results == [episodes[0], episodes[1], first_episodes + episodes[2]]
    for trainer, expected in zip(trainers, alone, strict=True):
        assert torch.equal(weights(trainer), weights(expected))

    trainers, results = together([runs[2], runs[0]], states=[state])  # they are out of step
    assert results == [episodes[2], episodes[0]]
    for trainer, expected in zip(trainers, [alone[2], alone[0]], strict=True):
        assert torch.equal(weights(trainer), weights(expected))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("machine", [Machine(), STACKED])
@pytest.mark.parametrize("algorithm", ["ppo", "sac"])
def test_a_run_that_diverges_or_raises_leaves_the_others_as_they_were(
    algorithm, machine, monkeypatch
):
    draw_on_the_host(monkeypatch)
    runs = varied("Brittle", algorithm, 400, [1.0, 1e300, 13.0, 0.5])
    trainers, results = together(runs, machine)
    assert isinstance(results[1], DivergedError)
    assert "unlucky" in str(results[2])
    for index in (0, 3):
        if machine == STACKED:
            assert_learned_alike(trainers[index], runs[index])
        else:
            assert torch.equal(weights(trainers[index]), weights(trained(runs[index])))


def test_runs_share_one_call_of_the_simulator():
    runs = [training("Follow", "ppo", 64, seed) for seed in range(3)]
    population, rows = Population(runs, Machine(), 3), []
    trainers = [population.add(run) for run in runs]
    (simulator,) = (each.inner for each in population._simulators.values())
    step = simulator.step
    simulator.step = lambda slots, actions: rows.append(len(slots)) or step(slots, actions)
    population.advance(trainers)
    assert rows == [3 * 8] * 8


@pytest.mark.parametrize("machine", [Machine(), STACKED])
def test_a_simulator_that_must_be_alone_gets_no_company(machine, monkeypatch):
    monkeypatch.setattr(GymWorld, "max_slots", 1)
    assert Population(5 * [training("Follow", "ppo", 64)], machine, 5).size == 1
