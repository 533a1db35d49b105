"""One process's part of one training: from its latest checkpoint to its next, or to its results."""

import json
import logging
import socket
import tempfile
from collections.abc import Container
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import onnx

from gengap.errors import DivergedError
from gengap.policies.needs import metadata_for
from gengap.spec.world import WorldSpec
from gengap.store import reads
from gengap.training import kept
from gengap.training.checkpoint import Checkpoints
from gengap.training.curve import Curve
from gengap.training.diverged import diverged_policy, has_nan
from gengap.training.engine import Episode, Machine, Trainer
from gengap.training.machine import versions
from gengap.training.progress import Progress, Reporter
from gengap.training.stored import StoredTraining

FORMAT = 1


class Attempt:
    def __init__(
        self,
        run: StoredTraining,
        trainer: Trainer,
        machine: Machine,
        warnings: list[str],
        shares_log: bool,
    ) -> None:
        self.run, self.trainer, self.machine = run, trainer, machine
        self.training, self.folder = run.training, run.work
        self.log = _Prefixed(f"{run.folder}: " if shares_log else "")
        self.checkpoints = Checkpoints(run, self.log)
        self.curve = Curve(self.training.learner.steps)
        self.warnings = list(warnings)
        self.resumed_at: list[int] = []
        self.seconds = 0.0
        """The time of earlier jobs is included. Runs that train together each count a share."""
        self.divergence: str | None = None
        self.snapshots: dict[int, tuple[int, bytes]] = {}
        """By the step that was asked for: the step at which it could be taken, and the policy."""
        self._reporter: Reporter | None = None

    @property
    def has_ended(self) -> bool:
        return bool(self.divergence) or self.trainer.steps >= self.training.learner.steps

    def resume(self) -> None:
        """Go on from the latest checkpoint, if there is one."""
        trainer, device, state = self.trainer, self.machine.device, self.checkpoints.load()
        if state and (missed := self._due(state.get("steps", 0), state.get("snapshots", {}))):
            self.log.warning("The checkpoint lies beyond step %d, a new snapshot.", missed[0])
            self.folder.clear_work()
            state = None
        if state is None:
            self.log.info("Training from the start, on %s.", device)
            if self.training.start:
                kept.hand_over(self.training, trainer)
            self._keep_snapshots()
        else:
            trainer.restore(state["trainer"])
            self.curve.bins, self.curve.ranges = state["curve"], state.get("ranges", {})
            self.seconds, self.snapshots = state["seconds"], state.get("snapshots", {})
            self.resumed_at = [*state["resumed_at"], int(trainer.steps)]
            self.warnings = list(dict.fromkeys(state["warnings"] + self.warnings))
            self.log.info("Resuming from step %d, on %s.", trainer.steps, device)
        self._begin_reporting()

    def take(self, moment: list[Episode] | Exception, seconds: float) -> None:
        """Hear how a moment of training went. An error other than a divergence is raised."""
        self.seconds += seconds
        if isinstance(moment, DivergedError):
            self.divergence = str(moment) or "unknown cause"
        elif isinstance(moment, Exception):
            raise moment
        else:
            self.curve.add(moment)
            self._keep_snapshots()
            self._report()

    def save(self) -> None:
        state = {
            "trainer": self.trainer.state(),
            "steps": int(self.trainer.steps),
            "snapshots": self.snapshots,
            "curve": self.curve.bins,
            "ranges": self.curve.ranges,
            "seconds": self.seconds,
            "resumed_at": self.resumed_at,
            "warnings": self.warnings,
        }
        self.checkpoints.save(self.trainer.steps, state)

    def pause(self, signal: str) -> None:
        self.log.warning("Stopped by %s at step %d.", signal, self.trainer.steps)
        self._report(last=True)
        self.save()

    def finish(self) -> None:
        """Add the results to the store."""
        (policies, also), read = self._policies(), reads.seen(outside=self.run.store.root)
        further = {"kept": {} if self.divergence else self._keep_learner(), "read": read}
        facts = json.dumps(self._facts() | further, indent=2, default=str) + "\n"
        contents = {
            self.folder.curve.name: self.curve.csv().encode(),
            self.folder.facts.name: facts.encode(),
        }
        if self._reporter:
            self._reporter.finish()
        self.run.add(contents | policies, also, read)
        self.log.info("Wrote %s after %d steps.", self.run.name, self.trainer.steps)

    def close(self) -> None:
        if self._reporter:
            self._reporter.close()

    def _begin_reporting(self) -> None:
        start = Progress(self.trainer.steps, self.training.learner.steps)
        self._reporter = Reporter(self.run, start, self.curve, self.log)

    def _report(self, *, last: bool = False) -> None:
        if self._reporter:
            self._reporter.update(self.trainer.steps, last=last)

    def _keep_learner(self) -> dict[str, Any]:
        return kept.keep(self.folder, self.trainer, replay=self.training.keep_replay)

    def _due(self, steps: int, taken: Container[int]) -> list[int]:
        return [step for step in self.training.snapshots if step <= steps and step not in taken]

    def _keep_snapshots(self) -> None:
        """Snapshots are taken between moments, since cutting one short would change the run."""
        due = self._due(steps := int(self.trainer.steps), self.snapshots)
        if due and (policy := self._present_policy()):
            self.snapshots |= dict.fromkeys(due, (steps, policy))

    def _present_policy(self) -> bytes | None:
        """None once the training has diverged."""
        if not self.divergence:
            try:
                return _export(self.trainer, self.training.world)
            except DivergedError as error:
                self.divergence = str(error)
        return None

    def _policies(self) -> tuple[dict[str, bytes], list[str]]:
        """Their contents by file name, and the files to which they refer."""
        if not (last := self._present_policy()):
            self._log_divergence()
            last = diverged_policy(self.training.world, str(self.divergence))
        elif self.trainer.notes().get("updates") == 0:
            what = "as it began" if self.training.start else "untrained"
            self._warn(f"The run was too short for any update: it is {what}.")
        name = self.training.learner.policy_file
        earlier = {name(step): policy for step, (_, policy) in self.snapshots.items()}
        return dict.fromkeys(self.training.policy_files, last) | earlier, []

    def _log_divergence(self) -> None:
        self.log.warning("Training diverged at step %d: %s", self.trainer.steps, self.divergence)

    def _warn(self, warning: str) -> None:
        self.warnings.append(warning)
        self.log.warning(warning)

    def _facts(self) -> dict[str, Any]:
        notes = self.trainer.notes()
        warnings = list(dict.fromkeys([*self.warnings, *notes.pop("warnings", ())]))
        return {
            "format": FORMAT,
            "status": "diverged" if self.divergence else "finished",
            "cause": self.divergence,
            "warnings": warnings,
            "steps": int(self.trainer.steps),
            "seconds": round(self.seconds, 2),
            "resumed_at": self.resumed_at,
            "snapshots": {step: taken for step, (taken, _) in self.snapshots.items()},
            "ended": datetime.now(UTC).isoformat(timespec="seconds"),
            "host": socket.gethostname(),
            "device": self.machine.device,
            "threads": self.machine.threads,
            "notes": notes,
            "fingerprint": self.training.fingerprint,
            "settings": self.training.plain(),
            "versions": versions(),
        }


class _Prefixed(logging.LoggerAdapter):
    def __init__(self, prefix: str) -> None:
        super().__init__(logging.getLogger(__name__))
        self._prefix = prefix

    def log(self, level: int, msg: object, *args: object, **kwargs: Any) -> None:
        super().log(level, "%s%s", self._prefix, str(msg) % args if args else msg, **kwargs)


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
