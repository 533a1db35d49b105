import json

import pytest
import torch
from native_toys import (
    assert_learned_alike,
    assert_moves_between,
    draw_on_the_host,
    every_case,
    exported,
    finish,
    mean_return,
    of_two_tasks,
    steps_to_learn,
    through_disk,
    together,
    trained,
    training,
    weights,
)

from gengap.policies.outside import load_policy
from gengap.training.engine import Machine
from gengap.training.native import build_trainer
from gengap.training.run import train

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@every_case
def test_captured_and_uncaptured_updates_agree(toy, algorithm, stated):
    plain, captured = (
        trained(training(toy, algorithm, 600, compile=each, **stated), device="cuda")
        for each in (False, None)
    )
    assert captured.notes()["compiled_as"] == "CUDA graph"
    assert not plain.notes()["compiled"]
    torch.testing.assert_close(weights(captured), weights(plain))


@every_case
def test_a_stacked_update_equals_the_plain_one(toy, algorithm, stated, monkeypatch):
    draw_on_the_host(monkeypatch)
    runs = [training(toy, algorithm, 472, seed, **stated) for seed in range(3)]
    for run, trainer in zip(runs, together(runs, Machine("cuda"))[0], strict=True):
        assert trainer.notes()["compiled_as"] == "CUDA graph"
        assert_learned_alike(trainer, run)


def test_runs_of_different_tasks_share_a_card(monkeypatch):
    draw_on_the_host(monkeypatch)
    runs = of_two_tasks()
    for run, trainer in zip(runs, together(runs, Machine("cuda"))[0], strict=True):
        assert all(each.is_cuda for each in trainer.tensors())
        assert_learned_alike(trainer, run)


@every_case
def test_learns_and_exports(toy, algorithm, stated, tmp_path):
    run = training(toy, algorithm, steps_to_learn(algorithm), arguments={"offset": 100}, **stated)
    assert mean_return(exported(trained(run, device="cuda"), tmp_path), run) > 17


@every_case
def test_resumes(toy, algorithm, stated):
    run = training(toy, algorithm, 3000, **stated)
    first, second = (build_trainer(run, Machine("cuda")) for _ in range(2))
    first.advance(), first.advance()
    second.restore(through_disk(first.state()))
    assert second.steps < 3000
    finish(first), finish(second)
    torch.testing.assert_close(weights(second), weights(first))


@pytest.mark.parametrize("devices", [("cuda", "cpu"), ("cpu", "cuda")])
@pytest.mark.parametrize("algorithm", ["sac", "ppo"])
def test_a_checkpoint_moves_between_devices(algorithm, devices, tmp_path):
    assert_moves_between(devices, algorithm, tmp_path)


def test_a_whole_run_uses_the_gpu(tmp_path, monkeypatch):
    monkeypatch.setattr("gengap.training.run.seconds_for", lambda *_: 1e9)  # The cores are slow.
    run = training("Follow", "sac", 4000)
    assert mean_return(load_policy(train(run, tmp_path, checkpoint_seconds=0.1)), run) > 17
    record = json.loads((tmp_path / "run.json").read_text())
    assert "cuda" in str(record["device"])
    assert record["notes"]["compiled_as"] == "CUDA graph"
