"""A trainer's process as a `Trainer`, and an `Attempt` that leaves the checkpoints to it."""

import json
import os
import pickle
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from gengap.errors import DivergedError, GengapError
from gengap.policies.trainer_file import TrainerFile
from gengap.spec.job import Training
from gengap.spec.private import hide_in_message
from gengap.store import reads
from gengap.store.records import Record
from gengap.training import attempt, kept
from gengap.training.diverged import diverged_policy
from gengap.training.engine import Episode, Machine
from gengap.training.own import process
from gengap.training.own.journal import Follower, Journal

_LOOK_SECONDS = 0.25
_GRACE_SECONDS = 20
"""How long a trainer may take to end after SIGTERM, or after it has returned. Slurm allows 30."""
_TOLERATED = 0.1
"""The share by which the steps that a trainer takes may differ from those it was asked for."""


class OwnTrainer:
    """The user's function saves its own state and exports its own network."""

    def __init__(self, training: Training, machine: Machine) -> None:
        self._training, self._machine = training, machine
        self._scratch = tempfile.TemporaryDirectory()
        self._answer = Path(self._scratch.name, "answer.json")
        self._process: subprocess.Popen[bytes] | None = None
        self.steps = 0
        """This count reaches the learner's steps only once the function has returned."""
        self.policies: dict[str, str] = {}

    def start(self, folder: Path) -> None:
        (journal := Journal(folder)).begin()
        self.follower = Follower(journal, self._training)
        limits = {"OMP_NUM_THREADS": str(self._machine.threads)}
        limits |= {"CUDA_VISIBLE_DEVICES": ""} if self._machine.device == "cpu" else {}
        # The process gets a group of its own, so that its workers can be ended with it.
        self._process = subprocess.Popen(
            [sys.executable, "-u", "-P", "-m", process.__name__],
            stdin=subprocess.PIPE,
            bufsize=0,
            env=os.environ | limits,
            process_group=0,
        )
        assert self._process.stdin
        order = process.Order(self._training, folder.absolute(), self._answer, sys.path)
        self._process.stdin.write(pickle.dumps(order))

    def advance(self) -> list[Episode]:
        ended = self._wait(_LOOK_SECONDS) or self._answer.exists()
        if ended:
            self._wait(_GRACE_SECONDS)
        episodes, total = self.follower.read(), self._training.learner.steps
        self.steps = min(self.follower.steps, total - 1)
        if ended:
            self.policies, self.steps = self._policies(), total
        return episodes

    def notes(self) -> dict[str, Any]:
        return {"environment_steps": self.follower.steps}

    def close(self) -> None:
        if self._process and self._process.stdin:
            self._process.terminate()
            self._wait(_GRACE_SECONDS)
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.stdin.close()
            self._process.wait()
            self._process = None
        self._scratch.cleanup()

    def _wait(self, seconds: float) -> bool:
        """Whether the process has ended by then."""
        assert self._process
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(seconds)
        return self._process.returncode is not None

    def _policies(self) -> dict[str, str]:
        assert self._process
        if self._answer.exists():
            answer = json.loads(self._answer.read_bytes())
        else:
            code = self._process.returncode
            cause = signal.strsignal(-code) if code < 0 else f"exit status {code}"
            answer = {"error": f"its process ended abruptly ({cause})"}
        if "policies" in answer:
            return answer["policies"]
        if cause := answer.get("diverged") or next(iter(self.follower.faults), None):
            # The report names the cause, which the user's trainer may have worded.
            raise DivergedError(hide_in_message(cause, self._training.model_dump(mode="json")))
        raise GengapError(f"the trainer {self._training.learner.trainer} failed: {answer['error']}")


class Attempt(attempt.Attempt):
    trainer: OwnTrainer  # type: ignore[assignment]

    def resume(self) -> None:
        """What an earlier job left stays for the trainer only if the user's files are still the
        same. Otherwise the trainer would resume another training."""
        work = self.folder.trainer
        with reads.unwatched():
            begun = Record.load(self.folder.path, work.name)
            changed = begun and reads.why_changed(begun.read, self.run.depends_on)
        if begun and not changed:
            reads.resume(begun.read)
            self.log.info("Calling the trainer again, with %s as it was left.", work)
        else:
            Journal(self.folder.path).remove()
            if any(work.glob("*")):
                shutil.rmtree(old := work.with_suffix(".old"), ignore_errors=True)
                work.rename(old)
                self.log.info("Starting afresh. The trainer's earlier files are now in %s.", old)
        work.mkdir(exist_ok=True)
        if self.training.start:
            kept.copy_files(self.training.start, self.folder.parent)
        self._read: reads.Files | None = None
        self.save()
        self.trainer.start(self.folder.path)
        self._begin_reporting()

    def take(self, moment: list[Episode] | Exception, seconds: float) -> None:
        self.save()
        super().take(moment, seconds)

    def _keep_snapshots(self) -> None:
        """A trainer returns its snapshots when it ends."""

    def _keep_learner(self) -> dict[str, Any]:
        """The trainer's own files are its learner."""
        return {}

    def save(self) -> None:
        """Keep the record of the trainer's folder up to date: the job may be killed at any time."""
        if (read := reads.seen(outside=self.run.store.root)) != self._read:
            Record(self.run.key, read=read).save(self.folder.path, self.folder.trainer.name)
            self._read = read

    def finish(self) -> None:
        self.trainer.close()
        self.resumed_at = self.trainer.follower.resumed_at
        taken, asked = self.trainer.follower.steps, self.training.learner.steps
        if not self.divergence and abs(taken - asked) > _TOLERATED * asked:
            advice = " One that resumes must call make_env.resume(step)." * (taken < asked)
            self._warn(f"The trainer took {taken:,} steps, and was asked for {asked:,}.{advice}")
        Journal(self.folder.path).remove()
        super().finish()

    def _policies(self) -> tuple[dict[str, bytes], list[str]]:
        texts, folder = self.trainer.policies, self.folder
        if self.divergence:
            self._log_divergence()
            stand_in = folder.trainer / "diverged.onnx"
            stand_in.write_bytes(diverged_policy(self.training.world, self.divergence))
            stated = TrainerFile.of(folder.path, stand_in, None, {}, {"diverged": self.divergence})
            texts = dict.fromkeys(self.training.policy_files, stated.model_dump_json(indent=2))
        files = {name for text in texts.values() for name in TrainerFile.parse(text).files}
        if not any(Path(name).is_relative_to(folder.parent.name) for name in files):
            shutil.rmtree(folder.parent, ignore_errors=True)
        return {name: text.encode() for name, text in texts.items()}, sorted(files)


build_trainer = OwnTrainer
