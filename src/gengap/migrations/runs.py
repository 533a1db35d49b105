"""Bring into the store the runs that lie only in their own folders.

Releases 0.1 and 0.2 had no store. Release 0.2 kept a record beside each result, whose digest of the
settings is still the key. Release 0.1 kept none, so its results are recognised only while the study
has their settings; the others wait in `store/older/`. The same code rebuilds a store that was lost.
"""

import json
import shutil
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol, Self

from gengap.evaluation.stored import FILE as EPISODES
from gengap.evaluation.stored_choice import TRIALS
from gengap.evaluation.stored_search import FILE as SEARCH
from gengap.files import atomic
from gengap.migrations import fingerprints_0_1
from gengap.spec.agent import PolicySource
from gengap.spec.family import Family
from gengap.spec.fields import fingerprint
from gengap.spec.job import Evaluation, Training
from gengap.spec.run import Run
from gengap.spec.simulators import SIMULATORS
from gengap.store import places, reads
from gengap.store.digests import digest
from gengap.store.entries import LAST_RUN, STORE, Entry, Store
from gengap.store.records import RECORDS, Record, digests, record_path
from gengap.store.stored import copy_file
from gengap.training.directory import CHECKPOINTS, RunDirectory
from gengap.training.stored import enclose

OLDER = "older"
CLAIM = "earlier-release"
"""The name of the record that says which files of a run's folder an earlier release wrote."""
_POLICIES = ("policy.onnx", "policy.json")
_ABOUT_TRAINING = ("curve.csv", "run.json")


class Designed(Protocol):
    """What a migration needs of a study's `Design`."""

    families: dict[str, Family]

    @property
    def groups(self) -> dict[tuple[str, str], list[Run]]: ...
    @property
    def trained_runs(self) -> list[Run]: ...
    def training(self, run: Run) -> Training: ...
    def evaluation(self, run: Run) -> Evaluation: ...
    def files_tried(self, run: Run) -> reads.Files: ...


class OldRuns:
    """The runs that earlier releases left. Nothing changes until `move_in`, as a dry run needs."""

    def __init__(self, store: Store, folders: Mapping[Path, Run], study: Designed) -> None:
        self._store, self._folders, self._study = store, folders, study

    @classmethod
    def of_study(cls, root: Path, study: Designed) -> Self:
        homes = [root / STORE / OLDER] + ([] if (root / LAST_RUN).exists() else [root / "runs"])
        folders = {
            folder: Run.parse(*str(folder.relative_to(home)).split("/", 2))
            for home in filter(Path.exists, homes)
            for pattern in ("*/*/seed-*", "*/*/seed-*/instance-*", "*/*/seed-*/source-*")
            for folder in sorted(home.glob(pattern))
            if folder.name.partition("-")[2].isdigit()
        }
        # Release 0.2 set aside the runs whose instances had left the study.
        aside = [x for home in homes[1:] for x in sorted(home.glob("*/*/seed-*/.aside/*"))]
        return cls(Store(root / STORE), folders | {x: folders[x.parents[1]] for x in aside}, study)

    def __bool__(self) -> bool:
        return bool(self.entries or self._work)

    def unused(self) -> dict[Path, str]:
        """The folder of the runs that wait for other settings, with words for the user."""
        older = self._store.root / OLDER
        unused = older.exists() and not self
        return {older: "runs of gengap 0.1 with other settings"} if unused else {}

    @cached_property
    def entries(self) -> dict[str, list[Entry]]:
        """By key, the finished results that the store does not have yet."""
        found = defaultdict(list)
        for folder in self._folders:
            for key, record in (*self._training(folder), *self._evaluations(folder)):
                known = {_made(each.record) for each in self._store.all_entries(key)}
                if _made(record) not in known:
                    found[key].append(
                        Entry(folder, replace(record, settings=key, note=str(folder)))
                    )
        return found

    def move_in(self) -> None:
        """Copy the results into the store, and move unfinished work there."""
        for key, entries in self.entries.items():
            for folder, record in entries:
                own = RunDirectory(folder).trainer if "policy.json" in record.outputs else None
                with self._store.draft(key) as draft:
                    for name in (x for x in record.outputs if ".." not in Path(x).parts):
                        copy_file(folder / name, draft / name)
                    if "policy.onnx" in record.outputs:
                        for path in (RunDirectory(folder).learner, RunDirectory(folder).replay):
                            if path.exists():
                                copy_file(path, draft / path.name)
                    if own and own.is_dir():
                        shutil.copytree(own, draft / own.name, dirs_exist_ok=True)
                    outputs = dict.fromkeys(enclose(draft, record.outputs, folder))
                    self._store.add(key, draft, replace(record, outputs=outputs))
        for folder, (key, header) in self._work.items():
            _move_work(folder, self._store.unfinished(key), header)
        for folder, run in self._folders.items():
            if not folder.is_relative_to(self._store.root) and not Record.load(folder, CLAIM):
                self._claim(folder, run)

    def _training(self, folder: Path) -> Iterator[tuple[str, Record]]:
        facts = RunDirectory(folder).read_facts()
        name = next((x for x in _POLICIES if (folder / x).exists()), None)
        if not (facts and name and RunDirectory(folder).curve.exists()):
            return
        if record := Record.load(folder, name):
            key = record.key if record.format > 1 else f"train/{record.settings}"
            if record.why_withdrawn or record.why_altered(folder):
                return
            read, names = record.read, [x for x, mark in record.outputs.items() if mark]
        elif "read" in facts:  # Its record is lost, and `run.json` says the same.
            snapshots = [path.name for path in folder.glob(f"snapshot-*{Path(name).suffix}")]
            key, read, names = f"train/{facts['fingerprint']}", facts["read"], [name, *snapshots]
        elif run := self._by_0_1_fingerprint.get(facts.get("fingerprint")):
            key, read, names = self._key(run), self._declared(run), [name]
        else:
            return
        # Releases 0.1 and 0.2 missed some files that a run read. Those of pre-flight stand in.
        if not record or record.format == 1:
            read = _without_packages(self._study.files_tried(self._folders[folder])) | read
        yield key, Record(key, read=read, outputs=digests(folder, [*names, *_ABOUT_TRAINING]))

    def _evaluations(self, folder: Path) -> Iterator[tuple[str, Record]]:
        if not self._is_of_study(folder):
            return
        tried = self._study.files_tried(self._folders[folder])
        for path in sorted(
            [*folder.glob(EPISODES), *folder.glob("snapshot-*.parquet"), *folder.glob(TRIALS)]
        ):
            record = Record.load(folder, path.name) or self._as_0_2_would_record(path)
            if not record or record.why_withdrawn or replace(record, inputs={}).why_altered(folder):
                continue
            if record.format > 1:
                yield record.key, Record(record.key, read=record.read, outputs=record.outputs)
                continue
            # Release 0.2 did not see files outside the working folder, so those may have changed.
            if _paths(_without_packages(tried)) - _paths(record.read):
                continue
            policy = next(iter(record.inputs.values()), None)
            key = f"evaluate/{fingerprint([record.settings, policy])}"
            read = tried | self._packages(folder) | record.read
            yield key, Record(key, read=read, outputs=record.outputs)

    def _packages(self, folder: Path) -> reads.Files:
        """Earlier releases did not note an evaluation's packages. The versions of its training
        stand in for them, or else today's."""
        family = self._study.families.get(self._folders[folder].task)
        kinds = [family.world.simulator] if family else SIMULATORS.values()
        trained = RunDirectory(folder).read_facts().get("versions", {})
        names = {package: places.PACKAGE + package for kind in kinds for package in kind.packages}
        marks = {name: places.mark_of(name) for name in names.values()}
        return {x: trained.get(package, marks[x]) for package, x in names.items() if marks[x]}

    def _as_0_2_would_record(self, path: Path) -> Record | None:
        """A record for an episode table of 0.1, or None if the study no longer has its settings."""
        folder, place = path.parent, self._folders[path.parent]
        runs = [run for run in self._study.groups.get(place[:2], ()) if run.seed == place.seed]
        if not runs:
            return None
        job, facts = self._study.evaluation(runs[0]), RunDirectory(folder).read_facts()
        if facts:
            policy = self._store.root.parent / "runs" / place.path / _POLICIES[0]
            job = job.model_copy(update={"source": PolicySource(policy=str(policy))})
        if not fingerprints_0_1.made_table(path, job, facts.get("fingerprint")):
            return None
        unplaced = job.model_copy(update={"source": PolicySource()}) if facts else job
        return Record(
            unplaced.fingerprint,
            read=self._declared(runs[0]) | _without_packages(self._study.files_tried(runs[0])),
            inputs=digests(folder, _POLICIES[:1] if facts else ()),
            outputs=digests(folder, [path.name]),
            format=1,
        )

    @cached_property
    def _work(self) -> dict[Path, tuple[str, dict[str, Any]]]:
        """By the folder of an unfinished training: its key, and what its checkpoints must say."""
        found: dict[Path, tuple[str, dict[str, Any]]] = {}
        for folder in self._folders:
            files = RunDirectory(folder)
            begun = Record.load(folder, files.trainer.name)
            if begun and not begun.why_withdrawn and files.trainer.is_dir():
                found[folder] = f"train/{begun.settings}", {}
            for header in map(_header, _checkpoints(folder)):
                if "read" in header:
                    found[folder] = f"train/{header['fingerprint']}", {}
                elif run := self._by_0_1_fingerprint.get(header.get("fingerprint")):
                    read = self._declared(run) | _without_packages(self._study.files_tried(run))
                    found[folder] = self._key(run), {"read": read}
        return {
            x: work for x, work in found.items() if not self._store.unfinished(work[0]).exists()
        }

    def _claim(self, folder: Path, run: Run) -> None:
        """Record the folder's results as gengap's own, and keep those of 0.1 that fit no run."""
        files, patterns = RunDirectory(folder), []
        if "fingerprint" in files.read_facts():
            patterns += [*_POLICIES, *_ABOUT_TRAINING, "snapshot-*", f"{files.trainer.name}/**/*"]
        if self._is_of_study(folder):
            patterns += [EPISODES, SEARCH]
        paths = [path for pattern in patterns for path in folder.glob(pattern) if path.is_file()]
        if not (folder / RECORDS).exists():
            adopted = {
                name
                for entries in self.entries.values()
                for entry in entries
                if entry.folder == folder
                for name in entry.record.outputs
            }
            if any(path.name not in adopted for path in paths) or _checkpoints(folder):
                for path in (*paths, *_checkpoints(folder)):
                    copy_file(path, self._store.root / OLDER / run.path / path.relative_to(folder))
                _remove_checkpoints(folder)
        if paths and all(record.format == 1 for record in Record.all_in(folder).values()):
            outputs = {str(path.relative_to(folder)): digest(path) for path in paths}
            Record(CLAIM, outputs=outputs).save(folder, CLAIM)

    @cached_property
    def _by_0_1_fingerprint(self) -> dict[str | None, Run]:
        runs = self._study.trained_runs
        found = {fingerprints_0_1.of_training(self._study.training(run)): run for run in runs}
        return {mark: run for mark, run in found.items() if mark}

    def _is_of_study(self, folder: Path) -> bool:
        """The directory of `gengap.train` has its store inside it, and holds no evaluation."""
        return folder != self._store.root.parent

    def _key(self, run: Run) -> str:
        """The key leaves out revisions, so that a result which needs a later mend is not found."""
        return f"train/{self._study.training(run).fingerprint}"

    def _declared(self, run: Run) -> reads.Files:
        globs = self._study.evaluation(run).depends_on
        return {name: places.mark_of(name) for name in reads.matching(globs)}


def unrecorded_outputs(root: Path) -> bool:
    """Whether this is a study's folder of 0.1, whose tables and figures have no records."""
    try:
        return json.loads((root / "scope.json").read_bytes())["format"] == 1
    except (OSError, ValueError, KeyError, TypeError):
        return False


def claim_outputs(root: Path, outputs: Mapping[str, Sequence[str]]) -> None:
    """Record as gengap's own the files of a study's folder that 0.1 wrote without a record.
    `outputs` has the files by the name of their record."""
    for name, files in outputs.items() if unrecorded_outputs(root) else ():
        if present := [file for file in files if (root / file).exists()]:
            claim = Record("", outputs=dict.fromkeys(present))
            claim.withdrawn("gengap 0.1 made it").save(root, name)


def _made(record: Record) -> object:
    """A value that tells two results of one key apart. `run.json` has the time of a training."""
    return record.outputs.get("run.json") or frozenset(record.outputs.values())


def _without_packages(files: reads.Files) -> reads.Files:
    return {name: mark for name, mark in files.items() if not name.startswith(places.PACKAGE)}


def _paths(names: Iterable[str]) -> set[Path]:
    """The named files that lie outside the working folder."""
    paths = (places.absolute(places.path_of(name)) for name in names)
    return {path for path in paths if not path.is_relative_to(Path.cwd())}


def _checkpoints(folder: Path) -> list[Path]:
    place = RunDirectory(folder).checkpoints
    return [] if place.is_symlink() else sorted(place.glob(CHECKPOINTS))


def _remove_checkpoints(folder: Path) -> None:
    for path in (paths := _checkpoints(folder)):
        path.unlink()
    if paths and not any(paths[0].parent.iterdir()):
        paths[0].parent.rmdir()


def _header(checkpoint: Path) -> dict[str, Any]:
    with checkpoint.open("rb") as file:
        try:
            return dict(json.loads(file.readline()))
        except (ValueError, TypeError):
            return {}


def _move_work(folder: Path, target: Path, header: dict[str, Any]) -> None:
    old, new = RunDirectory(folder), RunDirectory(target)
    for path in _checkpoints(folder):
        if stated := _header(path):
            with path.open("rb") as file, atomic(new.checkpoints / path.name) as temporary:
                file.readline()
                temporary.write_bytes(json.dumps(stated | header).encode() + b"\n" + file.read())
    _remove_checkpoints(folder)
    if (begun := Record.load(folder, old.trainer.name)) and not begun.why_withdrawn:
        begun.save(target, old.trainer.name)
        for path in (old.trainer, *folder.glob(".journal-*")):
            shutil.move(path, target / path.name)
        record_path(folder, old.trainer.name).unlink()
    old.progress.unlink(missing_ok=True)
