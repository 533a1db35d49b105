"""One training, on either engine, from wherever it stands to its three result files."""

import json
import logging
import socket
import tempfile
import time
from collections.abc import Callable, Mapping
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import onnx

from gengap.errors import DivergedError
from gengap.identity import reads
from gengap.model.job import Training
from gengap.model.world import WorldSpec
from gengap.policies.needs import metadata_for
from gengap.training.checkpoint import Checkpoints
from gengap.training.curve import Curve
from gengap.training.directory import RunDirectory
from gengap.training.diverged import diverged_policy, has_nan
from gengap.training.engine import Machine, Trainer
from gengap.training.machine import choose_device, versions
from gengap.training.progress import Progress, Reporter
from gengap.training.signals import StopRequest

FORMAT = 1

log = logging.getLogger(__name__)


def train_together(
    runs: Mapping[Path, Training],
    *,
    checkpoint_seconds: float = 300,
    threads: int = 1,
    gpu: bool = True,
    study_runs: int = 1,
) -> dict[Path, Exception]:
    """Train runs of one agent and task, each in its folder, and return the errors of those that
    failed. `study_runs` is how many such runs the whole study has."""
    errors = {}
    for path, training in runs.items():
        try:
            train(training, path, checkpoint_seconds=checkpoint_seconds, threads=threads, gpu=gpu)
        except Exception as error:
            errors[path] = error
    return errors


def train(
    training: Training,
    directory: str | Path,
    *,
    checkpoint_seconds: float = 300,
    threads: int = 1,
    gpu: bool = True,
    build_trainer: Callable[[Training, Machine], Trainer] | None = None,
) -> Path:
    """Train, or resume, and return the policy file. Results of the same settings are kept.

    `build_trainer` stands in for the learner's engine.
    """
    folder = RunDirectory(directory)
    with folder.locked(), reads.watching():
        if folder.holds(training):
            log.info("%s is already trained with these settings.", folder.policy)
        else:
            folder.clear_results()
            reads.note_named(training.deciding())
            reads.note_matching(training.depends_on)
            device, warning = choose_device(gpu)
            if warning:
                log.warning("%s\n%s\n%s", "!" * 80, warning, "!" * 80)
            build = build_trainer or resolve_name(
                f"gengap.training.{training.learner.engine}:build_trainer"
            )
            job = _Job(training, folder, Machine(device, threads))
            job.warnings += [warning] if warning else []
            # Signals are taken over after the engine has started, because Ray claims SIGTERM.
            with closing(build(training, job.machine)) as trainer, StopRequest() as stop:
                job.run(trainer, checkpoint_seconds, stop)
        folder.clear_work()
    return folder.policy


class _Job:
    """One process's share of a training."""

    def __init__(self, training: Training, folder: RunDirectory, machine: Machine) -> None:
        self.training, self.folder, self.machine = training, folder, machine
        self.checkpoints = Checkpoints(folder.checkpoints, training)
        self.curve = Curve(training.learner.steps)
        self.warnings: list[str] = []
        self.resumed_at: list[int] = []
        self.started = time.monotonic()  # moved back by the time of earlier jobs

    def run(self, trainer: Trainer, interval: float, stop: StopRequest) -> None:
        self._resume(trainer)
        try:
            self._advance(trainer, interval, stop)
            if stop.signal:
                log.warning("Stopped by %s at step %d.", stop.signal.name, trainer.steps)
                self._save(trainer)
                return
            policy, cause = _export(trainer, self.training.world), None
            if trainer.notes().get("updates") == 0:
                self.warnings.append("The run was too short for any update: it is untrained.")
                log.warning(self.warnings[-1])
        except DivergedError as error:
            if stop.signal:  # the simulator's processes may have been ended under it
                raise
            cause = str(error) or "unknown cause"
            log.warning("Training diverged at step %d: %s", trainer.steps, cause)
            policy = diverged_policy(self.training.world, cause)
        read = reads.seen(outside=self.folder.path)
        record = (
            json.dumps(self._record(trainer, cause) | {"read": read}, indent=2, default=str) + "\n"
        )
        contents = {
            self.folder.policy.name: policy,
            self.folder.curve.name: self.curve.csv().encode(),
            self.folder.record.name: record.encode(),
        }
        self.folder.publish(contents)
        self.folder.result(self.training).adopt(read)
        log.info("Wrote %s after %d steps.", self.folder.policy, trainer.steps)

    def _advance(self, trainer: Trainer, interval: float, stop: StopRequest) -> None:
        total, saved = self.training.learner.steps, time.monotonic()
        start = Progress(self.training.fingerprint, trainer.steps, total)
        with closing(Reporter(self.folder.progress, start)) as reporter:
            while trainer.steps < total and not stop.signal:
                if time.monotonic() - saved >= interval:
                    self._save(trainer)
                    saved = time.monotonic()
                self.curve.add(trainer.advance())
                reporter.update(trainer.steps, self.curve.latest(), last=bool(stop.signal))

    def _save(self, trainer: Trainer) -> None:
        state = {
            "trainer": trainer.state(),
            "curve": self.curve.bins,
            "ranges": self.curve.ranges,
            "seconds": time.monotonic() - self.started,
            "resumed_at": self.resumed_at,
            "warnings": self.warnings,
        }
        self.checkpoints.save(trainer.steps, state)

    def _resume(self, trainer: Trainer) -> None:
        if (state := self.checkpoints.load()) is None:
            log.info("Training from the start, on %s.", self.machine.device)
            return
        trainer.restore(state["trainer"])
        self.curve.bins, self.curve.ranges = state["curve"], state.get("ranges", {})
        self.started -= state["seconds"]
        self.resumed_at = [*state["resumed_at"], int(trainer.steps)]
        self.warnings = list(dict.fromkeys(state["warnings"] + self.warnings))
        log.info("Resuming from step %d, on %s.", trainer.steps, self.machine.device)

    def _record(self, trainer: Trainer, cause: str | None) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "status": "diverged" if cause else "finished",
            "cause": cause,
            "warnings": self.warnings,
            "steps": int(trainer.steps),
            "seconds": round(time.monotonic() - self.started, 2),
            "resumed_at": self.resumed_at,
            "ended": datetime.now(UTC).isoformat(timespec="seconds"),
            "host": socket.gethostname(),
            "device": self.machine.device,
            "threads": self.machine.threads,
            "notes": trainer.notes(),
            "fingerprint": self.training.fingerprint,
            "settings": self.training.plain(),
            "versions": versions(),
        }


def _export(trainer: Trainer, world: WorldSpec) -> bytes:
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "policy.onnx")
        trainer.export(path)
        policy = onnx.load(path)
    if has_nan(policy):
        raise DivergedError("NaN weights")
    stated = {each.key: each.value for each in policy.metadata_props}
    onnx.helper.set_model_props(policy, stated | metadata_for(world))
    return policy.SerializeToString()
