import io
import json
import os
import re
import socket
import traceback
from dataclasses import asdict
from pathlib import Path

import pytest

from gengap.evaluation.table import empty_table
from gengap.files import write_json, write_text
from gengap.pipeline.monitor import status
from gengap.pipeline.monitor.console import watch_study
from gengap.pipeline.monitor.cost import Job, Work
from gengap.pipeline.monitor.overview import Monitor
from gengap.pipeline.monitor.owners import Owners
from gengap.pipeline.monitor.status import MAX_LISTED, report
from gengap.pipeline.monitor.view import LiveView, headline
from gengap.pipeline.plan.prepare import CACHE, prepare
from gengap.pipeline.plan.runs import StoredStudy
from gengap.store.records import Record
from gengap.study.loading import parse_study
from gengap.training.progress import Progress


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def design_of(steps=1000, seeds=8, **keys):
    agents = {"ppo": {"algorithm": "ppo", "steps": steps}}
    study = {"name": "s", "tasks": "walker-walk", "seeds": list(range(seeds)), "agents": agents}
    return prepare(parse_study(study | keys))


def finish(design, run, evaluated=False, **entries):
    record = {"status": "finished", "warnings": []} | entries
    files = {
        "policy.onnx": run.path.encode(),
        "curve.csv": b"",
        "run.json": json.dumps(record).encode(),
    }
    StoredStudy(design)[run].policy.add(files, [], {})
    if evaluated:
        episodes = StoredStudy(design)[run].episodes
        episodes.add(empty_table(), Record(episodes.key, outputs={"episodes.parquet": None}))
        episodes.publish()


def standing(design, run):
    return status.standing(StoredStudy(design), run)


def advance(design, run):
    policy = StoredStudy(design)[run].policy
    write_json(policy.work.progress, asdict(Progress(250, 1000, seconds_left=7200, score=12.5)))
    return policy.store.locked(policy.key)


def printed(error):
    try:
        raise error
    except BaseException:
        return traceback.format_exc()


def test_every_state_is_counted_and_explained():
    design = design_of()
    done, trained, running, killed, crashed, unevaluable, diverged, _ = design.runs
    finish(design, done, evaluated=True, warnings=["GPU NOT USED"])
    finish(design, trained)
    advance(design, killed)
    advance(design, crashed)
    write_text(design.layout.log("train", crashed), printed(OSError("disk on fire")))
    finish(design, unevaluable)
    write_text(design.layout.log("evaluate", unevaluable), "Error: wrong shape\n")
    finish(design, diverged, status="diverged", cause="NaN weights", steps=1200)
    with advance(design, running):
        text = report(design)

    assert text == (
        "s: 1 of 8 runs done\n\n"
        "task         agent  done  to evaluate  under way  interrupted  failed  diverged  waiting\n"
        "walker-walk  ppo       1            1          1            1       2         1        1\n"
        "\nUnder way:\n"
        "  walker-walk/ppo/seed-2: 250 of 1,000 steps, return 12.5, 2.0 h left\n"
        "\nInterrupted:\n"
        "  walker-walk/ppo/seed-3: at 250 of 1,000 steps\n"
        "\nFailed:\n"
        "  walker-walk/ppo/seed-4: OSError: disk on fire "
        "(see results/s/logs/train/walker-walk/ppo/seed-4.log)\n"
        "  walker-walk/ppo/seed-5: Error: wrong shape "
        "(see results/s/logs/evaluate/walker-walk/ppo/seed-5.log)\n"
        "\nDiverged:\n"
        "  walker-walk/ppo/seed-6: NaN weights at step 1,200\n"
        "\nWarnings:\n"
        "  walker-walk/ppo/seed-0: GPU NOT USED"
    )


def test_work_under_other_settings_does_not_count():
    design = design_of()
    done, interrupted = design.runs[:2]
    finish(design, done, evaluated=True)
    advance(design, interrupted)
    assert standing(design_of(evaluation={"episodes": 5}), done).state == "to evaluate"
    assert standing(design_of(steps=2000), done).state == "waiting"
    assert standing(design_of(steps=2000), interrupted).state == "waiting"


def test_damaged_episodes_are_named():
    design = design_of()
    finish(design, run := design.runs[0], evaluated=True)
    (file,) = Path("results/s/store/evaluate").rglob("*.parquet")
    file.write_text("PAR1 cut off")
    assert standing(design, run)[:2] == ("to evaluate", f"{file} is damaged")


class Odd(Exception):
    pass


@pytest.mark.parametrize(
    ("log", "error"),
    [
        (printed(KeyError("a")) + printed(Odd("last\nof two lines")) + "bye\n", "Odd: last (see"),
        ("x" * 100_000 + "\n" + printed(MemoryError()), "MemoryError (see"),
        (printed(KeyboardInterrupt()), None),
        ("WARNING Could not write the checkpoint of step 5: [Errno 28] No space left\n", None),
    ],
    ids=["the last", "after a long log", "Ctrl-C", "a warning"],
)
def test_the_error_is_found_in_the_log(log, error):
    design = design_of()
    advance(design, run := design.runs[0])
    write_text(design.layout.log("train", run), log)
    state, detail, *_ = standing(design, run)
    assert state == ("failed" if error else "interrupted")
    assert (error or "") in detail


def test_a_failed_part_of_a_split_evaluation_is_found():
    design = design_of(evaluation={"jobs": 3})
    finish(design, run := design.runs[0])
    write_text("results/s/logs/evaluate/walker-walk/ppo/seed-0.2-of-3.log", "Error: no\n")
    assert standing(design, run).state == "failed"


def test_long_lists_are_cut():
    design = design_of(seeds=MAX_LISTED + 4)
    for run in design.runs:
        advance(design, run)
    assert report(design).endswith("steps\n  and 4 more")


def monitor_of(design, **options):
    """Each training is taken to cost 100 s, and each evaluation 10 s."""
    costs = {"train": 100, "evaluate": 10}
    jobs = [Job(stage, (run,), costs[stage]) for stage in costs for run in design.runs]
    return Monitor(design, Work(jobs), **options)


def test_the_time_left_follows_the_estimate_and_then_the_pace(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr("time.monotonic", lambda: clock[0])
    monitor = monitor_of(design := design_of(), places=2)
    assert monitor.look().seconds_left == 8 * 110 / 2
    clock[0] = 200  # jobs that have reported nothing yet show no pace
    assert monitor.look().seconds_left == 8 * 110 / 2
    for run in design.runs[:4]:
        finish(design, run, evaluated=True)
    clock[0] = 60_000
    assert monitor.look().seconds_left == pytest.approx(60_000, rel=0.25)
    assert monitor_of(design).look().seconds_left is None  # on a cluster, all are queued


def test_one_training_s_speed_corrects_those_that_wait():
    """The first run needs 7,200 s for its last three quarters, where 75 s were expected."""
    monitor = monitor_of(design := design_of(), places=2)
    with advance(design, design.runs[0]):
        assert monitor.look().seconds_left == (7200 + 7 * 9600 + 8 * 10) / 2


def test_the_time_left_is_at_least_the_longest_job_and_includes_the_report():
    (run,) = (design := design_of(seeds=1)).runs
    work = Work([Job("train", (run,), 100), Job("evaluate", (run,), 8, 4)], closing_seconds=5)
    assert Monitor(design, work, places=16).look().seconds_left == 105


def test_the_view_ignores_an_earlier_failure():
    design = design_of(seeds=2)
    done, failed = design.runs
    finish(design, done, evaluated=True)
    write_text(log := design.layout.log("train", failed), "Error: no\n")
    monitor = monitor_of(design, since=log.stat().st_mtime + 1)
    assert monitor.look().states == {"done": 1, "waiting": 1}


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_the_view_on_a_terminal_and_off_it(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    design = design_of(seeds=3)
    done, running, failed = design.runs
    finish(design, done, evaluated=True)
    write_text(design.layout.log("train", failed), "Error: no\n")
    plain, terminal = io.StringIO(), Terminal()
    with advance(design, running):
        for file in (plain, terminal):
            LiveView(file).show(monitor_of(design), until=lambda overview: True)
        assert headline(monitor_of(design).look()).endswith("about 2.0 h left")
    line = "s: 1 of 3 runs done, 1 under way, 1 failed"
    assert plain.getvalue() == f"{line}; returns: walker-walk/ppo 12.5\n"
    assert line in terminal.getvalue()
    assert re.search(r"walker-walk +ppo .*━.* 1/3 +1 .*1.* 12\.5", terminal.getvalue())


def test_watching_ends_when_nothing_can_change(capsys):
    design = design_of(seeds=2)
    finish(design, design.runs[0], evaluated=True)
    write_text(design.layout.log("train", design.runs[1]), "Error: no\n")
    watch_study(design)
    assert capsys.readouterr().out == "s: 1 of 2 runs done, 1 failed\n"


def test_a_head_on_another_machine_is_never_taken_for_dead():
    owners, folder = Owners("s"), CACHE / "heads" / "s"
    assert not owners.have_died()
    write_text(folder / f"{socket.gethostname()} {os.getpid()} an-earlier-process", "")
    assert owners.have_died()
    write_text(folder / "elsewhere 1 any", "")
    assert not owners.have_died()
