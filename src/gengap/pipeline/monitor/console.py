"""What `gengap run` and `gengap status --watch` put on the screen.

`run` has Snakemake in its own process, so that a signal to the command is one to the head.
"""

import html
import logging
import os
import re
import signal
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TextIO

from gengap.pipeline.head import Head, run_snakemake
from gengap.pipeline.monitor.cost import work_of
from gengap.pipeline.monitor.overview import Monitor, Overview
from gengap.pipeline.monitor.owners import Owners
from gengap.pipeline.monitor.session import Session
from gengap.pipeline.monitor.status import FINISHED, last_error
from gengap.pipeline.monitor.view import LiveView
from gengap.pipeline.plan.design import Design
from gengap.pipeline.plan.jobs import STAGES, JobPlan
from snakemake_executor_plugin_gengap_slurm import notices

MAX_NAMED = 5
"""The most failures or warnings that are listed at the end."""
_FINDING = re.compile(r'<meta name="description" content="([^"]*)"')


def run_study(arguments: Sequence[str], command: str, *, verbose: bool) -> int:
    """Run Snakemake and return its exit status. `command` is what resumes the study."""
    streams, slurm = _Streams(), _SlurmNotices()
    notices.log.addHandler(slurm)

    def open_view(plan: JobPlan) -> LiveView:
        view = slurm.view = LiveView(streams.divert_to(_log_of(plan)))
        for warning in plan.design.warnings:
            view.say(f"Warning: {warning}")
        return view

    if not verbose:
        streams.hold()
        Session.open_view = open_view
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # `Session.start` replaces it.
    stopped_by: int | None = None
    try:
        status = run_snakemake(arguments)
    except KeyboardInterrupt:
        status, stopped_by = 1, signal.SIGINT
    finally:
        if session := Session.latest:
            session.end()
        held = streams.restore()
    if stopped_by := (session and session.stopped_by) or stopped_by:
        print(f"Stopped. To resume: {command}")
        return 128 + stopped_by
    # After a dry run, a listing or a mistake in the study, the user needs Snakemake's own output.
    if not session or not (session.view or (session.head.has_executed and status == 0)):
        sys.stderr.write(held)
        return status
    if not session.view and not verbose:
        print("Nothing to be done.")
    for line in _failures(session, slurm.causes, verbose) if status else _results(session):
        print(line)
    return status


def watch_study(design: Design) -> None:
    """Show the live view until Ctrl-C, or until each run is done or has failed for good."""
    packer = JobPlan(design, Head.imagined()).packer
    for stage in STAGES:
        packer.packs(stage, design.runs)
    owners, view = Owners(design.study.name), LiveView(sys.stdout)

    def has_ended(overview: Overview) -> bool:
        unfinished = overview.states.keys() - set(FINISHED)
        return not unfinished or (unfinished == {"failed"} and not owners.may_be_alive())

    with suppress(KeyboardInterrupt):
        view.show(Monitor(design, work_of(packer)), has_ended)


def _results(session: Session) -> Iterator[str]:
    standings = session.monitor.look().standings if session.monitor else {}
    warnings = {text: run for run, found in standings.items() for text in found.warnings}
    yield from _some([f"Warning: {run.path}: {text}" for text, run in warnings.items()])
    root = session.plan.design.layout.root
    if not session.head.was_asked_for(report := root / "report.html"):
        yield f"Results: {root}"
        return
    with report.open(encoding="utf-8") as page:
        if finding := _FINDING.search(page.read(100_000)):
            yield html.unescape(finding[1])
    yield f"Report: {report}"


def _failures(session: Session, causes: dict[int | str, str], verbose: bool) -> Iterator[str]:
    standings = session.monitor.look().standings if session.monitor else {}
    runs = {run: found for run, found in standings.items() if found.state == "failed"}
    lines = [f"Failed: {run.path}: {found.detail}" for run, found in runs.items()]
    explained = {(run.task, run.agent) for run in runs}
    for job in session.head.failures():
        if (job.wildcards.get("task"), job.wildcards.get("agent")) not in explained:
            known = causes.get(job.jobid, "its process ended without an error message")
            cause = next(filter(None, map(last_error, job.logs)), known)
            lines.append(f"Failed: {' '.join([job.rule, *job.wildcards.values()])}: {cause}")
    yield from _some(lines)
    log = "" if verbose else f" Snakemake's log is {_log_of(session.plan)}."
    yield f"The study is not complete; the same command tries the rest again.{log}"


def _some(lines: list[str]) -> list[str]:
    more = [f"and {len(lines) - MAX_NAMED:,} more"] if len(lines) > MAX_NAMED else []
    return lines[:MAX_NAMED] + more


def _log_of(plan: JobPlan) -> Path:
    return plan.design.layout.root / "logs" / "snakemake.log"


class _SlurmNotices(logging.Handler):
    """Shows the Slurm executor's warnings in the live view, and keeps why its jobs failed."""

    def __init__(self) -> None:
        super().__init__()
        self.view: LiveView | None = None
        self.causes: dict[int | str, str] = {}

    def emit(self, record: logging.LogRecord) -> None:
        if hasattr(record, "jobid"):
            self.causes[record.jobid] = record.getMessage()
        elif self.view:
            self.view.say(record.getMessage())


class _Streams:
    """Standard output and error of this process and its children.

    Until the first job it is not known whether there will be any, so errors are only held back.
    """

    def __init__(self) -> None:
        self._own = {number: os.dup(number) for number in (1, 2)}
        self._held = tempfile.TemporaryFile("a+", errors="replace")  # noqa: SIM115

    def hold(self) -> None:
        _point(2, self._held.fileno())

    def divert_to(self, log: Path) -> TextIO:
        """Send both streams to the log, and return a file that still reaches the user."""
        log.parent.mkdir(parents=True, exist_ok=True)
        with log.open("a") as file:
            file.write(self._take_held())
            for number in self._own:
                _point(number, file.fileno())
        return open(self._own[1], "w", errors="replace", closefd=False)

    def restore(self) -> str:
        """Give both streams back to the user, and return the errors that were held back."""
        for number, own in self._own.items():
            _point(number, own)
        return self._take_held()

    def _take_held(self) -> str:
        sys.stderr.flush()
        self._held.seek(0)
        text = self._held.read()
        self._held.truncate(0)
        return text


def _point(number: int, at: int) -> None:
    sys.stdout.flush()
    sys.stderr.flush()
    os.dup2(at, number)
