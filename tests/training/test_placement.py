"""A job that holds a GPU keeps it only if that pays, and otherwise trains on all its cores."""

import os
import select
import signal
from pathlib import Path

import pytest
import torch
from native_toys import STACKED, training
from toys import stored

from gengap.spec.job import Training
from gengap.training import kept, pace, run
from gengap.training.directory import RunDirectory
from gengap.training.native.card import Card
from gengap.training.run import train, train_together

QUICK = {"hidden": [8], "envs": 8, "batch_size": 32, "rollout_steps": 32, "epochs": 1}
LEARNER = {"algorithm": "ppo", "engine": "native", "steps": 160, "hyperparameters": QUICK}
RUNS = {
    Path(name): Training(world={"kind": "gymnasium", "name": name}, learner=LEARNER, seed=0)
    for name in ("Pendulum-v1", "CartPole-v1")
}


@pytest.fixture(scope="module")
def on_a_cpu(tmp_path_factory):
    root = tmp_path_factory.mktemp("cpu")
    return {x: train(RUNS[x], root / x, gpu=False).read_bytes() for x in RUNS}


@pytest.fixture(autouse=True)
def holds_a_gpu(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(run, "choose_device", lambda gpu: (STACKED.device if gpu else "cpu", None))
    monkeypatch.setattr(run, "seconds_for", lambda *_: 1e9)


def facts(**options):
    assert not train_together(stored(RUNS), threads=2, **options)
    return [RunDirectory(folder).read_facts() for folder in RUNS]


def test_two_tasks_train_together_on_a_gpu_that_is_faster():
    for each in facts():
        assert (each["device"], each["warnings"]) == (STACKED.device, [])
        assert each["notes"]["population"] == 2


def test_runs_on_a_gpu_start_from_a_parent_and_keep_their_own_learners():
    def learned(folder):
        return torch.load(folder / "learner.pt")["state"]["learned"]

    def replay(folder):
        return torch.load(folder / "replay.pt")["rows"]

    first = training("Follow", "sac", 240).model_copy(update={"keep_replay": True})
    parent = train(first, "parent").parent
    further = {"start": kept.start_at(RunDirectory(parent), replay=True), "snapshots": (0,)}
    heirs = {Path(f"heir{n}"): first.model_copy(update=further | {"seed": n}) for n in (1, 2)}
    assert not train_together(stored(heirs))
    for heir in heirs:
        record = RunDirectory(heir).read_facts()
        assert (record["device"], record["notes"]["population"]) == (STACKED.device, 2)
        assert (heir / "snapshot-0.onnx").read_bytes() == (parent / "policy.onnx").read_bytes()
        assert len(replay(heir)) == 480 and torch.equal(replay(heir)[:240], replay(parent))
        # Adam's correction of its bias counts the updates: five of the parent's, and five more.
        assert learned(heir)[3][0] == pytest.approx(1 - 0.9**10)
        assert learned(heir)[0].untyped_storage().nbytes() == learned(heir)[0].nbytes
    assert not torch.equal(*(learned(heir)[0] for heir in heirs))


def exhausted(*_):
    raise torch.OutOfMemoryError("CUDA out of memory.\nA page of advice follows.")


FAULTS = {
    "the cores need only 0 s": [(run, "seconds_for", pace.seconds_for)],
    "steps a second, and the job's cores 320,000,000.": [
        (run, "seconds_for", lambda *_: 1e-6),
        (run, "WORTH_A_GPU_SECONDS", 0),
    ],
    "CUDA out of memory. The run": [(Card, "admit", exhausted)],
    "OutOfMemoryError: CUDA out of memory. The run": [(Card, "serve", exhausted)],
    "ended abruptly": [(Card, "serve", lambda *_: os.kill(os.getpid(), signal.SIGKILL))],
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_job_that_leaves_its_gpu_says_why_and_learns_as_on_a_cpu(cause, on_a_cpu, monkeypatch):
    for patch in FAULTS[cause]:
        monkeypatch.setattr(*patch)
    for folder, each in zip(RUNS, facts(), strict=True):
        (warning,) = each["warnings"]
        assert warning.startswith("GPU NOT USED") and cause in warning
        assert each["device"] == "cpu"
        assert (folder / "policy.onnx").read_bytes() == on_a_cpu[folder]


def test_a_lone_run_goes_on_from_its_checkpoint_when_the_gpu_fails(monkeypatch):
    admit = Card.admit
    monkeypatch.setattr(Card, "admit", lambda c, x: (exhausted if x[0].steps > 64 else admit)(c, x))
    train(RUNS[Path("CartPole-v1")], "lone", checkpoint_seconds=0)
    record = RunDirectory(Path("lone")).read_facts()
    assert (record["resumed_at"], record["steps"], record["device"]) == ([96], 160, "cpu")
    assert "out of memory" in record["warnings"][0]


def test_the_cores_of_a_job_train_at_the_same_time(monkeypatch):
    """Each run waits in its first moment until the other has come to its own."""
    pipes, advance = [os.pipe(), os.pipe()], run._advance

    def meeting(population, attempts, *rest):
        me = list(RUNS).index(attempts[0].run.folder)
        os.write(pipes[1 - me][1], b"!")
        assert select.select([pipes[me][0]], [], [], 60)[0]
        return advance(population, attempts, *rest)

    monkeypatch.setattr(run, "_advance", meeting)
    assert [each["warnings"] for each in facts(gpu=False)] == [[], []]


def test_a_trial_foresees_the_whole_runs_from_their_fastest_moment_with_updates(monkeypatch):
    """The clock advances only here: 10 s for a moment that compiles, and 2 s for 100 steps."""

    class Scripted:
        size, steps, updates, clock = 1, 0, 0, 0
        script = iter([(0.1, 0), (10, 5), (2, 5), (3, 5)])

        def add(self, _):
            return self

        def advance(self, _):
            seconds, updates = next(self.script)
            self.clock, self.steps = self.clock + seconds, self.steps + 100
            self.updates += updates
            return [[]]

        def close(self): ...

    scripted = Scripted()
    monkeypatch.setattr(pace, "perf_counter", lambda: scripted.clock)
    long = Training(**dict(RUNS[Path("CartPole-v1")]) | {"learner": LEARNER | {"steps": 5000}})
    assert pace.seconds_for([long, long], lambda _: scripted) == pytest.approx(2 * 50 * 2)
