"""The runs of one job: each ends with the files and the record that it would have alone."""

import ctypes
import gc
import resource
import sys
from pathlib import Path

import pytest
from toys import stored

from gengap.pipeline.plan import resources
from gengap.processes import apart
from gengap.spec.job import Training
from gengap.spec.simulators import Effort
from gengap.training.attempt import Attempt
from gengap.training.directory import RunDirectory
from gengap.training.engine import Machine
from gengap.training.native import Population
from gengap.training.run import train, train_together

QUICK = {"hidden": [8], "envs": 2, "batch_size": 32, "rollout_steps": 64, "epochs": 1}
LEARNER = {"algorithm": "ppo", "engine": "native", "steps": 128, "hyperparameters": QUICK}
PENDULUM = {"kind": "gymnasium", "name": "Pendulum-v1", "targets": {"value": {"attribute": "dt"}}}
TABLED = '''
import functools, pathlib, toys

@functools.cache
def number(name):
    return float(pathlib.Path(name).read_text())

class Tabled(toys.Follow):
    """Reads each file once in a process, and which one depends on the instance."""

    def __init__(self, table=0):
        super().__init__(gain=number(f"{table:g}.txt"))
'''
SOLITARY = '''
import toys

class Solitary(toys.Follow):
    """All copies in a process have one cue."""

    cue = property(lambda _: Solitary.shared, lambda _, cue: setattr(Solitary, "shared", cue))
'''
WIDE = """
import gymnasium, numpy, toys

class Wide(toys.Follow):
    observation_space = gymnasium.spaces.Box(-9, 9, (2000,))

    cue = 0

    def _observe(self):
        return numpy.ones(2000, numpy.float32)
"""


@pytest.fixture(autouse=True)
def working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    yield
    sys.modules.pop("own_toy", None)


def runs_on(world, values, learner=LEARNER):
    """A run for each value of the world's parameter `value`."""
    return {
        Path(f"run-{seed}"): Training(
            world=world, draws={"value": {"choices": [value]}}, learner=learner, seed=seed
        )
        for seed, value in enumerate(values)
    }


def own_world(source, name, argument, **stated):
    Path("own_toy.py").write_text(source)
    targets = {"value": {"argument": argument}}
    return {"kind": "python", "name": f"own_toy:{name}", "targets": targets, **stated}


def record(folder):
    return RunDirectory(folder).read_facts()


def assert_as_alone(runs, *folders):
    for folder in folders:
        alone = train(runs[folder], "alone" / folder)
        assert (folder / "policy.onnx").read_bytes() == alone.read_bytes()


def test_a_divergence_and_a_failure_leave_the_rest_of_a_population_alone():
    runs = runs_on(PENDULUM, [0.05, 1e308, 0.1, 0.02, 0.08])
    _, diverging, refused, finished, _ = folders = list(runs)
    stored(runs)[2].begin()
    (refused / "checkpoints/step-00000000064.ckpt").write_text('{"format": 2}\n')
    train(runs[finished], finished)
    before = record(finished)

    errors = train_together(stored(runs))
    assert list(errors) == [refused]
    assert "upgrade gengap" in str(errors[refused])
    assert record(diverging)["status"] == "diverged"
    assert record(finished) == before
    assert record(folders[0])["notes"]["population"] == 5
    assert record(folders[0])["read"] == {}  # nothing of the other runs' folders
    assert_as_alone(runs, folders[0], folders[-1])


def test_each_run_records_the_files_that_it_read_and_no_others():
    runs = runs_on(own_world(TABLED, "Tabled", "table"), [1, 2, 3, 1])
    for name in ("0.txt", "1.txt", "2.txt"):
        Path(name).write_text("1")
    errors = train_together(stored(runs))
    assert list(errors) == [Path("run-2")]
    assert "3.txt" in str(errors[Path("run-2")])
    assert set(record("run-3")["read"]) == {"own_toy.py", "sys.path:toys.py", "0.txt", "1.txt"}
    Path("1.txt").write_text("2")
    kept = [run.folder.name for run in stored(runs) if not run.why_lacking()]
    assert kept == ["run-1"]


def test_copies_that_share_state_take_turns():
    runs = runs_on(own_world(SOLITARY, "Solitary", "gain", shares_state=True), [1.0, 0.5])
    assert not train_together(stored(runs))
    assert_as_alone(runs, *runs)


def test_a_missing_compiler_is_a_warning_of_each_run(monkeypatch):
    monkeypatch.setenv("GENGAP_CACHE", "cache")
    monkeypatch.setenv("CXX", "absent++")
    assert not train_together(stored(runs_on(PENDULUM, [0.05, 0.1])), study_runs=lambda _: 500)
    for folder in ("run-0", "run-1"):
        (warning,) = record(folder)["warnings"]
        assert "no C++ compiler (absent++)" in warning


def test_a_job_that_resumes_and_saves_stays_within_the_memory_that_it_asks_for():
    """Apart from the libraries, which are loaded already. Each replay buffer has 64 MB."""
    settings = {"hidden": [8], "envs": 64, "learning_starts": 4096}
    learner = LEARNER | {"algorithm": "sac", "steps": 4096, "hyperparameters": settings}
    runs = runs_on(own_world(WIDE, "Wide", "gain"), [1.0] * 4, learner)

    def peak_growth():
        gc.collect()
        ctypes.CDLL(None).malloc_trim(0)  # Memory that earlier tests freed would hide growth.
        Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        population = Population(list(runs.values()), Machine(), len(runs))
        attempts = [
            Attempt(run, population.add(run.training), Machine(), [], True) for run in stored(runs)
        ]
        while not attempts[0].has_ended:
            moments = population.advance([each.trainer for each in attempts])
            for attempt, moment in zip(attempts, moments, strict=True):
                attempt.take(moment, 0)
        attempts[0].save(), attempts[0].resume()
        return (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1000

    task, learner = Effort(0, 2000, action_size=1), runs[Path("run-0")].learner
    nothing = resources.training([], learner).mem_mb
    asked = resources.training([(task, len(runs))], learner).mem_mb - nothing
    assert asked / 2 < apart(peak_growth) < asked


@pytest.mark.parametrize(("study_runs", "compiled"), [(2, False), (500, True)])
def test_the_whole_study_decides_whether_compiling_pays(study_runs, compiled, monkeypatch):
    monkeypatch.setenv("GENGAP_CACHE", "cache")
    assert not train_together(
        stored(runs_on(PENDULUM, [0.05, 0.1])), study_runs=lambda _: study_runs
    )
    for folder in ("run-0", "run-1"):
        assert record(folder)["notes"]["compiled"] == compiled
        assert record(folder)["read"] == {}  # the cache is no file of the user's
