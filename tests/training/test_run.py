"""The loop around the engines, driven by a trainer whose results can be worked out by hand."""

import json
import os
import resource
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
import torch
import toys
from onnx import TensorProto, helper, numpy_helper
from tensorboard.backend.event_processing.event_multiplexer import EventMultiplexer

import gengap
from gengap.errors import DivergedError, GengapError
from gengap.spec.job import Training
from gengap.training.engine import Episode
from gengap.training.progress import Progress
from gengap.training.run import train

TRAINING = toys.training("Follow", "sac", "native", steps=100)
CURVE = "step,return,episodes\n" + "".join(f"{n},{n}.0,1\n" for n in range(10, 101, 10))


class Crash(Exception):
    pass


class Counter:
    """Takes 10 steps at a time and ends an episode that scores the step; `events` intervene."""

    def __init__(self, events):
        self.events, self.steps, self.weight = events, 0, 0.0
        self.advances, self.closed = 0, False

    def advance(self):
        self.events.get(self.steps, lambda _: None)(self)
        self.advances += 1
        self.steps += 10
        self.weight += self.steps
        return [Episode(self.steps, self.steps)]

    def state(self):
        return {"steps": self.steps, "weight": self.weight, "bulk": torch.zeros(10_000)}

    def restore(self, state):
        self.steps, self.weight = state["steps"], state["weight"]

    def export(self, path):
        graph = helper.make_graph(
            [helper.make_node("Mul", ["observation", "weight"], ["action"])],
            "counter",
            [helper.make_tensor_value_info("observation", TensorProto.FLOAT, ["batch", 1])],
            [helper.make_tensor_value_info("action", TensorProto.FLOAT, ["batch", 1])],
            [numpy_helper.from_array(np.float32([self.weight]), "weight")],
        )
        opsets = [helper.make_opsetid("", 17)]
        onnx.save(helper.make_model(graph, ir_version=8, opset_imports=opsets), path)

    def notes(self):
        return {"counted": True}

    def close(self):
        self.closed = True


def crash(_):
    raise Crash


def job(directory, events=None, training=TRAINING, ends_with=None, **options):
    """Run one job, which by default writes a checkpoint after every step, and give its trainer."""
    trainer = Counter(events or {})
    options = {"checkpoint_seconds": 0, "build_trainer": lambda *_: trainer} | options
    if ends_with:
        with pytest.raises(ends_with):
            train(training, directory, **options)
    else:
        assert train(training, directory, **options) == directory / "policy.onnx"
    return trainer


def stored(directory):
    return toys.stored({directory: TRAINING})[0]


def record(directory):
    return json.loads((directory / "run.json").read_text())


def checkpoints(directory):
    return sorted((directory / "checkpoints").iterdir())


def assert_whole(directory):
    assert gengap.load_policy(directory / "policy.onnx")(np.ones((1, 1))) == 550  # 10 + ... + 100
    assert (directory / "curve.csv").read_text() == CURVE
    assert record(directory)["status"] == "finished"
    assert {path.name for path in directory.iterdir()} - {"store", ".records", ".tensorboard"} == {
        "policy.onnx",
        "curve.csv",
        "run.json",
        "learner.pt",
    }


def test_a_run_leaves_its_four_files(tmp_path):
    assert job(tmp_path, threads=3, gpu=False).closed
    assert_whole(tmp_path)
    run = record(tmp_path)
    assert run["settings"]["learner"]["hyperparameters"]["gamma"] == 0.99
    assert run["versions"]["torch"] == torch.__version__
    expected = {"steps": 100, "device": "cpu", "threads": 3, "resumed_at": [], "warnings": []}
    assert {key: run[key] for key in expected} == expected
    assert run["notes"] == {"counted": True}


def test_crashed_jobs_are_resumed(tmp_path):
    assert job(tmp_path, {30: crash}, ends_with=Crash).closed
    assert not any(tmp_path.glob("[!.]*.*"))
    job(tmp_path, {70: crash}, ends_with=Crash)
    assert len(checkpoints(tmp_path)) == 2
    assert job(tmp_path).advances == 3
    assert_whole(tmp_path)
    assert record(tmp_path)["resumed_at"] == [30, 70]


def test_checkpoints_and_total_time_follow_the_clock(tmp_path, monkeypatch):
    clock = [0.0]
    monkeypatch.setattr("time.monotonic", lambda: clock[0])

    def a_minute_passes(_):
        clock[0] += 60

    events = dict.fromkeys(range(0, 100, 10), a_minute_passes)
    job(tmp_path, events | {80: crash}, ends_with=Crash, checkpoint_seconds=180)
    assert [int(path.stem[5:]) for path in checkpoints(tmp_path)] == [30, 60]
    progress = Progress.read(stored(tmp_path).work.progress)
    assert str(progress) == "80 of 100 steps, return 80, 2 min left"
    clock[0] += 10_000  # in the queue
    job(tmp_path, events, checkpoint_seconds=180)
    assert record(tmp_path)["seconds"] == 600


@pytest.mark.parametrize(
    ("signals", "ending"),
    [([signal.SIGTERM, signal.SIGTERM], SystemExit), ([signal.SIGINT], KeyboardInterrupt)],
)
def test_a_signal_loses_nothing(tmp_path, signals, ending):
    handler = signal.getsignal(signals[0])
    events = {40: lambda _: [signal.raise_signal(number) for number in signals]}
    first = job(tmp_path, events, ends_with=ending, checkpoint_seconds=1e9)
    assert first.closed
    assert signal.getsignal(signals[0]) == handler
    assert (first.advances, job(tmp_path).advances) == (5, 5)
    assert_whole(tmp_path)


def in_tensorboard(directory):
    board = EventMultiplexer().AddRunsFromDirectory(str(directory)).Reload()
    (run,) = board.Runs()
    return [(point.step, point.value) for point in board.Scalars(run, "return")]


def test_tensorboard_reads_the_curve_under_way_and_after_a_crash(tmp_path, monkeypatch):
    monkeypatch.setattr("gengap.training.progress.FILE_SECONDS", 0)
    seen = []
    events = {30: lambda _: seen.extend(in_tensorboard(tmp_path)), 70: crash}
    job(tmp_path, events, ends_with=Crash, checkpoint_seconds=1e9)
    assert seen == [(10, 10), (20, 20), (30, 30)]
    monkeypatch.undo()
    job(tmp_path)
    assert in_tensorboard(tmp_path) == [(n, n) for n in range(10, 101, 10)]


@pytest.mark.parametrize("number", [38, 524], ids=["Lustre", "Cray DVS"])
def test_a_file_system_without_locks_works(tmp_path, monkeypatch, number):
    def refuse(*_):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr("fcntl.flock", refuse)
    run = stored(tmp_path)
    job(tmp_path, {30: crash}, ends_with=Crash)
    assert run.is_under_way()
    os.utime(run.work.progress, (0, 0))
    assert not run.is_under_way()
    job(tmp_path)
    assert_whole(tmp_path)
    assert not run.is_under_way()


def test_a_second_ctrl_c_does_not_wait(tmp_path):
    events = {40: lambda _: [signal.raise_signal(signal.SIGINT) for _ in range(2)]}
    assert job(tmp_path, events, ends_with=KeyboardInterrupt).advances == 4


def flip_a_bit(data):
    return data[:20_000] + bytes([data[20_000] ^ 1]) + data[20_001:]


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-1], lambda data: data[:30], lambda _: b"", flip_a_bit]
)
def test_a_damaged_checkpoint_gives_way_to_the_one_before(tmp_path, caplog, damage):
    job(tmp_path, {50: crash}, ends_with=Crash)
    latest = checkpoints(tmp_path)[-1]
    latest.write_bytes(damage(latest.read_bytes()))
    job(tmp_path)
    assert f"{latest.name} is damaged" in caplog.text
    assert record(tmp_path)["resumed_at"] == [40]
    assert_whole(tmp_path)


def test_a_newer_checkpoint_format_is_refused_and_kept(tmp_path):
    job(tmp_path, {50: crash}, ends_with=Crash)
    latest = checkpoints(tmp_path)[-1]
    latest.write_bytes(b'{"format": 2}\n')
    job(tmp_path, ends_with=GengapError)
    assert latest.exists()


@pytest.mark.parametrize("change", [{"seed": 1}, {"gamma": 0.9}, {"arguments": {"gain": 2}}])
def test_other_settings_use_nothing_of_a_training_and_destroy_nothing(tmp_path, change):
    other = toys.training("Follow", "sac", "native", steps=100, **change)
    job(tmp_path, {50: crash}, training=other, ends_with=Crash)
    assert job(tmp_path).advances == 10
    assert job(tmp_path, {80: crash}, training=other, ends_with=Crash).advances == 3
    assert job(tmp_path).advances == 0
    assert_whole(tmp_path)


def test_nothing_from_before_an_edit_of_the_simulator_is_used(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source, directory = tmp_path / "edited_toy.py", tmp_path / "run"
    world = TRAINING.world.model_copy(update={"name": "edited_toy:Follow"})
    stated = {"world": world, "learner": TRAINING.learner, "seed": 0}
    source.write_text("from toys import Follow\n")
    job(directory, {50: crash}, Training(**stated), ends_with=Crash)
    for edit in ("A = 1\n", "B = 2\n"):  # after a checkpoint, and after a result
        source.write_text(source.read_text() + edit)
        assert job(directory, training=Training(**stated)).advances == 10
    source.write_text(source.read_text() + "# A remark.\n")
    assert job(directory, training=Training(**stated)).advances == 0


def test_a_refused_checkpoint_costs_nothing(tmp_path, caplog):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    events = {30: lambda _: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limits[1]))}
    try:
        first = job(tmp_path, events | {70: crash}, ends_with=Crash)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert first.advances == 7
    assert "Could not write the checkpoint of step 70" in caplog.text
    assert [int(path.stem[5:]) for path in checkpoints(tmp_path)] == [20, 30]
    job(tmp_path)
    assert_whole(tmp_path)


def test_a_second_job_waits_and_takes_the_first_ones_results(tmp_path, caplog):
    started, waiting = threading.Event(), threading.Event()

    def hold(_):
        started.set()
        assert waiting.wait(60)

    caplog.handler.addFilter(lambda entry: "waiting" not in entry.msg or not waiting.set())
    with ThreadPoolExecutor(2) as pool:
        first = pool.submit(job, tmp_path, {50: hold})
        assert started.wait(60)
        assert stored(tmp_path).is_under_way()
        second = pool.submit(job, tmp_path)
    assert (first.result().advances, second.result().advances) == (10, 0)
    assert not stored(tmp_path).is_under_way()
    assert_whole(tmp_path)


@pytest.mark.parametrize("place", [".", "store/train/*/1"])
@pytest.mark.parametrize(
    ("file", "content"), [("policy.onnx", None), ("policy.onnx", b"cut off"), ("curve.csv", None)]
)
def test_a_result_is_trained_again_only_if_the_store_has_lost_it(tmp_path, place, file, content):
    job(tmp_path)
    (path,) = tmp_path.glob(f"{place}/{file}")
    path.write_bytes(content) if content else path.unlink()
    assert job(tmp_path).advances == (0 if place == "." else 10)
    for kept in tmp_path.glob("*.kept"):
        assert kept.read_bytes() == content
        kept.unlink()
    assert_whole(tmp_path)


def diverge(_):
    raise DivergedError("unstable physics")


@pytest.mark.parametrize("toy", ["Follow", "Choose"])
@pytest.mark.parametrize(
    ("event", "cause"),
    [(diverge, "unstable physics"), (lambda t: setattr(t, "weight", np.nan), "NaN weights")],
)
def test_divergence_is_a_result(tmp_path, toy, event, cause):
    job(tmp_path, {90: event}, training=toys.training(toy, "ppo", "native", steps=100))
    assert (record(tmp_path)["status"], record(tmp_path)["cause"]) == ("diverged", cause)
    policy = gengap.load_policy(tmp_path / "policy.onnx")
    assert policy.metadata["diverged"] == cause
    assert np.isnan(policy(np.zeros((3, 2)))).all()
    assert CURVE.startswith((tmp_path / "curve.csv").read_text())


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a torch without a usable GPU")
@pytest.mark.parametrize(
    ("devices", "gpu", "warned"), [("0", True, True), ("0", False, False), ("", True, False)]
)
def test_an_unusable_gpu_is_reported(tmp_path, caplog, monkeypatch, devices, gpu, warned):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", devices)
    job(tmp_path, gpu=gpu)
    assert ("GPU NOT USED" in caplog.text) == warned
    assert ("GPU NOT USED" in " ".join(record(tmp_path)["warnings"])) == warned
