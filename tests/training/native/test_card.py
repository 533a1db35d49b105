"""The engine on a device. All but the capture is the code that a GPU runs."""

import gc
import os
import signal
from contextlib import closing
from pathlib import Path
from unittest.mock import MagicMock

import pytest
import torch
from native_toys import (
    STACKED,
    assert_learned_alike,
    assert_moves_between,
    draw_on_the_host,
    every_case,
    finish,
    of_two_tasks,
    through_disk,
    together,
    training,
    weights,
)
from strict_device import is_on_device, strict_device

from gengap.spec.world import WorldSpec
from gengap.training.engine import Machine
from gengap.training.native import Population, build_trainer, capture
from gengap.training.native.stacked import Stack


@pytest.mark.filterwarnings("error")  # vmap warns where it would loop over the runs
@every_case
def test_stacked_runs_learn_what_each_would_alone(toy, algorithm, stated, monkeypatch):
    draw_on_the_host(monkeypatch)
    runs = [training(toy, algorithm, 472, seed, **stated) for seed in range(2)]
    trainers, _ = together(runs, STACKED)
    assert trainers[0].apply_update.seat.stack is trainers[1].apply_update.seat.stack
    assert_learned_alike(trainers[1], runs[1])


def test_runs_of_different_tasks_share_a_card_and_those_of_one_shape_a_stack(monkeypatch):
    draw_on_the_host(monkeypatch)
    runs = of_two_tasks()
    trainers, _ = together(runs, STACKED)
    stacks = [each.act.seat.stack for each in trainers]
    assert stacks[0] is stacks[2] is not stacks[1]
    assert stacks[0].stream is not stacks[1].stream
    for trainer, run in zip(trainers, runs, strict=True):
        assert_learned_alike(trainer, run)


def test_runs_that_are_out_of_step_end_as_they_do_in_step():
    """One resumes half-way, so it ends while the other still updates."""
    runs = [training("Ragged", "sac", 1400, seed, updates_per_step=1 / 128) for seed in range(2)]
    early = build_trainer(runs[0], STACKED)
    early.advance(), early.advance()
    assert 0 < early.updates < runs[0].learner.hyperparameters.updates_in(early.steps)
    resumed, _ = together(runs, STACKED, [early.state()])
    straight, _ = together(runs, STACKED)
    for one, other in zip(resumed, straight, strict=True):
        assert one.updates == (1400 - 200) // 128
        torch.testing.assert_close(weights(one), weights(other))


@every_case
def test_the_learner_stays_on_the_device_and_only_the_episodes_cross(toy, algorithm, stated):
    def crossings(**sizes):
        few = {"learning_starts": 8, "updates_per_step": 1 / 16}
        few = {"rollout_steps": 32, "epochs": 1} if algorithm == "ppo" else few
        with strict_device() as crossed:
            trainer = build_trainer(training(toy, algorithm, 64, **stated | few | sizes), STACKED)
            trainer.advance()
            trainer.act.seat.stack._checked = trainer.apply_update.seat.stack._checked = True
            crossed.clear()
            trainer.advance()
            seen = list(crossed)
            trainer.restore(through_disk(state := trainer.state()))
        assert trainer.updates and all(map(is_on_device, trainer.tensors()))
        assert not any(map(is_on_device, [*state["learned"], *state["normalizer"].values()]))
        return seen

    assert crossings(hidden=4, batch_size=16) == crossings(hidden=8, batch_size=32) != []


@every_case
def test_the_routines_keep_nothing_of_the_host(toy, algorithm, stated):
    """The meta device refuses the CPU's tensors, and has no values that a graph could miss."""
    trainer = build_trainer(training(toy, algorithm, 64, **stated), STACKED)
    with torch.no_grad():
        for routine, inputs in trainer.routines_with_examples():
            recipe, held = routine.recipe(inputs)
            assert all(x.is_meta for x in recipe.follow(*(x.to("meta") for x in inputs + held)))


def test_the_physics_steps_before_anything_waits_for_the_updates(monkeypatch):
    run = training("Follow", "ddpg", 200 + 2 * 32, updates_per_step=1 / 8, envs=32)
    monkeypatch.setattr("gengap.training.native.off_policy._MOST_STEPS", 32)
    with strict_device() as events:
        trainer = build_trainer(run, STACKED)
        while trainer.steps < 200:
            trainer.advance()
        stack, step = trainer.apply_update.seat.stack, trainer.stream.step
        stack._checked, stack._call = True, lambda: events.append("update") or []
        trainer.stream.step = lambda action: events.append("physics") or step(action)
        trainer.advance()
    last = len(events) - events[::-1].index("physics")
    assert events[last - 5 : last] == 4 * ["update"] + ["physics"]


def test_all_stacks_start_on_their_own_streams_before_any_is_waited_for(monkeypatch):
    runs, backend = of_two_tasks()[:2], MagicMock()
    backend.Stream.side_effect = [backend.first, backend.second]
    backend.current_stream.return_value = main = backend.main
    monkeypatch.setattr(torch, "get_device_module", lambda _: backend)
    monkeypatch.setattr(Stack, "run", lambda stack, _: stack.stream.run() and [])
    population = Population(runs, STACKED, 1)
    trainers = [population.add(run) for run in runs]
    with torch.no_grad():
        population.card.admit(trainers)
    population.card.serve([each.apply_update.seat.request([()]).order for each in trainers])
    calls = [(name, *args) for name, args, _ in backend.mock_calls if "__" not in name]
    assert calls[calls.index(("current_stream",)) + 1 :] == [
        ("first.wait_stream", main),
        ("stream", backend.first),
        ("first.run",),
        ("second.wait_stream", main),
        ("stream", backend.second),
        ("second.run",),
        ("main.wait_stream", backend.first),
        ("main.wait_stream", backend.second),
    ]


def test_a_capture_leaves_the_weights_as_they_were(monkeypatch):
    """Its warm-up makes a real update, on inputs that are all zero."""

    def warmed_up(function, _stream):
        function()
        return function

    run = training("Follow", "simba", 240)
    expected = weights(together([run], STACKED)[0][0])
    monkeypatch.setattr("gengap.training.native.stacked.captured", warmed_up)
    population = Population([run], STACKED, 1)
    population.card._captures, trainer = True, population.add(run)
    trainer.advance(), trainer.advance()
    assert trainer.notes()["compiled_as"] == "CUDA graph"
    assert torch.equal(weights(trainer), expected)


def test_no_garbage_is_collected_while_a_graph_is_captured(monkeypatch):
    """Collecting could free an earlier graph, which CUDA does not permit then."""
    collecting = []
    monkeypatch.setattr(torch, "cuda", MagicMock())
    capture.captured(lambda: collecting.append(gc.isenabled()), MagicMock())
    assert collecting == [True, False]  # The first call only warms the libraries up.
    assert gc.isenabled()


@pytest.mark.parametrize("error", [1.01, float("nan")])
def test_a_device_that_disagrees_with_the_cpu_is_refused(error):
    runs = [training("Follow", "ppo", 256, seed) for seed in range(2)]
    population = Population(runs, STACKED, 1)
    trainers = [population.add(run) for run in runs]
    with torch.no_grad():
        population.card.admit(trainers)
    stack, last = trainers[1].apply_update.seat.stack, trainers[1].learned
    update = stack._call
    stack._call = lambda: (update(), last.weights.mul_(error))[0]
    assert all("other numbers than the CPU" in str(x) for x in population.advance(trainers))


def test_a_checkpoint_from_a_device_goes_on_to_learn_on_a_cpu(tmp_path):
    assert_moves_between([STACKED.device, "cpu"], "ppo", tmp_path)


@pytest.mark.parametrize("machines", [(STACKED, Machine()), (Machine(), STACKED)])
def test_a_run_that_moves_keeps_its_replay_and_makes_each_update_once(machines):
    run = training("Follow", "ddpg", 1400, updates_per_step=1 / 128)
    first, second = (build_trainer(run, each) for each in machines)
    first.advance(), first.advance()
    second.restore(state := through_disk(first.state()))
    assert torch.equal(weights(second), weights(first))
    finish(second)
    assert second.updates == (1400 - 200) // 128
    assert torch.equal(second.state()["replay"]["rows"][: first.steps], state["replay"]["rows"])


def on_dm_control(*names):
    run = training("Follow", "ppo", 64, envs=2)
    worlds = (WorldSpec(kind="dm_control", name=name) for name in names)
    return [run.model_copy(update={"world": x, "seed": n}) for n, x in enumerate(worlds)]


def test_a_tasks_physics_takes_the_jobs_cores_and_changes_no_number():
    runs = on_dm_control("cartpole-swingup", "cartpole-swingup")
    one, two = (together(runs, Machine(STACKED.device, threads))[0][1] for threads in (1, 2))
    (simulator,) = two._population._simulators.values()
    assert simulator.inner._scene.nthread == 2
    assert torch.equal(weights(one), weights(two))


def test_several_tasks_step_in_processes_that_outlast_a_signal_and_end_with_the_population():
    runs = on_dm_control("cartpole-swingup", "pendulum-swingup")
    population = Population(runs, Machine(STACKED.device, 2), 1)
    trainers = [population.add(run) for run in runs]
    processes = [each.inner._pid for each in population._simulators.values()]
    os.kill(processes[0], signal.SIGTERM)
    assert population.advance(trainers) == [[], []]
    population.close()
    assert not any(Path(f"/proc/{each}").exists() for each in processes)
    for trainer, expected in zip(trainers, together(runs, STACKED)[0], strict=True):
        assert torch.equal(weights(trainer), weights(expected))


def test_the_death_of_one_tasks_process_leaves_the_others_as_they_were():
    runs = on_dm_control("cartpole-swingup", "pendulum-swingup")
    with closing(Population(runs, Machine(STACKED.device, 2), 1)) as population:
        trainers = [population.add(run) for run in runs]
        first, second = (each.inner for each in population._simulators.values())
        start = second.start  # The first dies once the second has been asked for a step.

        def start_and_kill(*call):
            os.kill(first._pid, signal.SIGKILL)
            return start(*call)

        second.start = start_and_kill
        failure, episodes = population.advance(trainers)
    assert isinstance(failure, Exception) and episodes == []
    assert torch.equal(weights(trainers[1]), weights(together(runs, STACKED)[0][1]))
