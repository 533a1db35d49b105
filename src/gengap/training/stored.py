"""A run's training in the store. Light imports only: every dry run asks for each."""

import json
import os
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from gengap.files import atomic
from gengap.spec.job import Training
from gengap.store import reads
from gengap.store.digests import digest
from gengap.store.entries import Entry, Store, key_of
from gengap.store.places import name_of
from gengap.store.records import Record, remove_result
from gengap.store.stored import Stored, copy_file
from gengap.training.directory import RunDirectory

SILENT_SECONDS = 60
"""Where there are no locks, a job that has not reported for so long is taken to have ended."""


@dataclass(frozen=True, kw_only=True)
class StoredTraining(Stored):
    training: Training
    blocked: str | None = None
    """Why the training is not known yet: it follows from an earlier run that the store lacks."""

    @classmethod
    def of(cls, training: Training, store: Store, folder: Path) -> Self:
        name, globs = training.learner.policy_file(), training.depends_on
        return cls(store=store, folder=folder, name=name, depends_on=globs, training=training)

    @cached_property
    def key(self) -> str:
        if self.blocked:
            return "train/unknown"  # Nothing is ever stored under this key.
        return key_of("train", self.training, self.training.fingerprint)

    @property
    def entries(self) -> list[Entry]:
        """A run has one policy: that which its folder has already, or else the oldest."""
        if len(current := super().entries) < 2:
            return current
        own = digest(RunDirectory(self.folder).facts)
        return [min(current, key=lambda entry: entry.record.outputs["run.json"] != own)]

    @property
    def finished(self) -> RunDirectory:
        """The entry's files. The training must not be lacking."""
        return RunDirectory(self.entries[0].folder)

    @property
    def work(self) -> RunDirectory:
        """Where the training is done. The folder becomes an entry when it ends."""
        return RunDirectory(self.store.unfinished(self.key))

    @property
    def board(self) -> Path:
        """The events lie in the run's folder, whose path TensorBoard shows as their name."""
        return self.folder / ".tensorboard"

    def why_unusable(self, entry: Entry) -> str | None:
        """What is kept is not part of the key, so an entry may have more or less than is wanted."""
        lacking = [name for name in self.training.policy_files if name not in entry.record.outputs]
        facts = RunDirectory(entry.folder).read_facts() if self.training.keep_replay else {}
        if facts.get("status") == "finished" and "replay" not in facts.get("kept", {}):
            lacking.append("its replay")
        return f"it did not keep {lacking[0]}" if lacking else super().why_unusable(entry)

    def why_lacking(self) -> str | None:
        return self.blocked or super().why_lacking()

    def is_complete(self) -> bool:
        return True

    def is_under_way(self) -> bool:
        if (locked := self.store.is_locked(self.key)) is not None:
            return locked
        with suppress(OSError):
            return time.time() - self.work.progress.stat().st_mtime < SILENT_SECONDS
        return False

    def begin(self) -> None:
        """Make the folder to work in, and link its parts from the run's folder."""
        part = self.work.trainer if self.training.learner.trainer else self.work.checkpoints
        for folder in (part, self.folder):
            folder.mkdir(parents=True, exist_ok=True)
        self._unlink_work()
        with suppress(OSError):  # The name may be taken, and not every file system has links.
            (self.folder / part.name).symlink_to(os.path.relpath(part, self.folder))

    def add(self, contents: Mapping[str, bytes], also: Sequence[str], read: reads.Files) -> None:
        """End the training with these files. `also` are the files to which its policies refer."""
        for name, content in contents.items():
            with atomic(self.work.path / name) as temporary:
                temporary.write_bytes(content)
        if events := max(self.board.glob("events.out.*"), default=None):
            copy_file(events, self.work.events)  # A restored run gets its curve back.
        # A file that a library wrote for the trainer looks like an input when it is returned.
        made = {name_of(x) for name in also if reads.is_new(x := self.work.path / name)}
        read = {name: mark for name, mark in read.items() if name not in made}
        outputs = dict.fromkeys(enclose(self.work.path, [*contents, *also], self.work.path))
        note = f"{self.folder}, {self.training.learner.steps:,} steps"
        record = Record(self.key, read=read, outputs=outputs, note=note)
        with reads.unwatched():
            entry = self.store.add(self.key, self.work.path, record)
        RunDirectory(entry.folder).clear_work()
        self.take(entry)
        self.publish()

    def files(self) -> list[str]:
        return list(self.entries[0].record.outputs)

    def further_files(self) -> list[str]:
        """The learner, or all else that a trainer of the user's left."""
        entry = self.finished
        paths = (entry.learner, entry.replay, *entry.trainer.rglob("*"))
        left = (str(path.relative_to(entry.path)) for path in paths if path.is_file())
        return sorted({*left} - {*self.files()})

    def publish(self) -> None:
        self._unlink_work()
        other = "policy.onnx" if self.training.learner.trainer else "policy.json"
        remove_result(self.folder, other)  # The agent may have had a trainer before, or none.
        super().publish()

    def write_files(self) -> None:
        """The last policy is written last, so that whoever sees it can rely on the rest."""
        for name in sorted([*self.further_files(), *self.files()], key=self.name.__eq__):
            copy_file(self.finished.path / name, self.folder / name)
        events = self.finished.events
        shown = max(self.board.glob("events.out.*"), default=None)
        if events.exists() and not (shown and digest(shown) == digest(events)):
            copy_file(events, self.board / f"events.out.tfevents.{time.time_ns()}.gengap")

    def _unlink_work(self) -> None:
        for link in (
            self.folder / part.name for part in (self.work.checkpoints, self.work.trainer)
        ):
            if link.is_symlink() and link.readlink().parent.name == self.work.path.name:
                link.unlink()


def enclose(folder: Path, names: Iterable[str], origin: Path) -> list[str]:
    """A trainer may return files that lie outside its folder, where its next run could overwrite
    them. Copy those into `folder`, point its policies at the copies, and return all the new names.

    `names` are the training's results, and count from `origin`.
    """
    outside = {
        x: Path(os.path.normpath(origin.absolute() / x)) for x in names if x.startswith("..")
    }
    moved = {}
    for name, path in outside.items():
        common = os.path.commonpath([each.parent for each in outside.values()])
        target = RunDirectory(folder).trainer / "returned" / path.relative_to(common)
        copy_file(path, target)
        moved[name] = str(target.relative_to(folder))
    for policy in (*folder.glob("policy.json"), *folder.glob("snapshot-*.json")) if moved else ():
        text = policy.read_text()
        for old, new in moved.items():
            text = text.replace(json.dumps(old, ensure_ascii=False), json.dumps(new))
        policy.write_text(text)
    return [moved.get(name, name) for name in names]
