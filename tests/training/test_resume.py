"""Real trainings that are killed and resumed, on both engines."""

import json
import multiprocessing
import random
import signal
import time

import pandas as pd
import pytest
import torch
import toys

from gengap.model.job import Training
from gengap.training.run import train

SMALL = {"hidden": [16], "batch_size": 32, "envs": 4}
OFF_POLICY = SMALL | {"learning_starts": 200, "updates_per_step": 0.02}


def latest_checkpoint(directory):
    return max((int(path.stem[5:]) for path in directory.glob("checkpoints/step-*")), default=-1)


def results(directory):
    return [(directory / name).read_bytes() for name in ("policy.onnx", "curve.csv")]


@pytest.mark.parametrize(
    ("algorithm", "hyperparameters"),
    [("sac", OFF_POLICY), ("ppo", SMALL | {"rollout_steps": 512, "epochs": 1})],
)
def test_a_native_run_killed_three_times_ends_with_the_same_policy(
    tmp_path, algorithm, hyperparameters
):
    steps = 14_000
    training = Training(
        world={
            "kind": "dm_control",
            "name": "cartpole-swingup",
            "targets": {"scale": {"argument": "scale"}},
        },
        draws={"scale": {"uniform": (0.5, 1.5)}},
        learner={
            "algorithm": algorithm,
            "engine": "native",
            "steps": steps,
            "hyperparameters": hyperparameters,
        },
        seed=3,
    )
    processes, chance = multiprocessing.get_context("forkserver"), random.Random(0)
    processes.set_forkserver_preload(
        [f"gengap.{name}" for name in ("training.run", "training.native", "families.dmc.world")]
    )
    killed, options = tmp_path / "killed", {"checkpoint_seconds": 0, "gpu": False}
    for _ in range(3):
        moment = latest_checkpoint(killed) + chance.uniform(0.02, 0.15) * steps
        job = processes.Process(target=train, args=(training, killed), kwargs=options)
        job.start()
        while job.is_alive() and latest_checkpoint(killed) < moment:
            time.sleep(0.005)
        time.sleep(chance.uniform(0, 0.05))  # to fall inside an update or a checkpoint
        job.kill()
        job.join()
        assert job.exitcode == -signal.SIGKILL
    train(training, killed, **options)
    train(training, tmp_path / "whole", gpu=False)

    assert len(json.loads((killed / "run.json").read_text())["resumed_at"]) == 3
    assert results(killed) == results(tmp_path / "whole")


def test_an_rllib_run_resumes_with_its_replay_and_its_curve(tmp_path):
    from gengap.training.rllib import build_trainer

    training = toys.training("Follow", "sac", "rllib", steps=4000, **OFF_POLICY)
    seen = []  # the steps and the replay buffer before each advance

    def build_watched(*arguments):
        trainer = build_trainer(*arguments)
        advance = trainer.advance

        def watched():
            seen.append((trainer.steps, trainer.state()["replay"]["rows"]))
            episodes = advance()
            if seen[-1][0] < 1500 <= trainer.steps:
                seen.append((trainer.steps, trainer.state()["replay"]["rows"]))
                signal.raise_signal(signal.SIGTERM)
            return episodes

        trainer.advance = watched
        return trainer

    with pytest.raises(SystemExit):
        train(training, tmp_path, build_trainer=build_watched, gpu=False)
    (steps, replay), advances = seen[-1], len(seen)
    train(training, tmp_path, build_trainer=build_watched, gpu=False)

    assert seen[advances][0] == steps
    assert len(replay) > 1400
    assert torch.equal(seen[advances][1], replay)
    assert json.loads((tmp_path / "run.json").read_text())["resumed_at"] == [steps]
    curve = pd.read_csv(tmp_path / "curve.csv")  # 4 episodes of 20 steps end every 80 steps
    assert curve["step"].tolist() == list(range(80, 4001, 80))
    assert set(curve["episodes"]) == {4}
