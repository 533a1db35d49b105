"""Which job serves each run, and what each job's inputs are.

Snakemake cannot see that a module was edited, and without `.snakemake/` it cannot see that a
setting changed. So every job has one further input, `changes.txt`, which lists such changes. For a
job whose results still hold, that input is marked `ancient`. For any other job the file is written
anew, and Snakemake runs that job and all that follows from it by its ordinary rules.
"""

import os
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import get_args

from snakemake.io import ancient

from gengap.errors import GengapError
from gengap.migrations.runs import claim_outputs
from gengap.pipeline.head import Head
from gengap.pipeline.plan import manifests
from gengap.pipeline.plan.derived import Derived, DerivedFiles
from gengap.pipeline.plan.design import Design
from gengap.pipeline.plan.origin import Origin
from gengap.pipeline.plan.packing import Pack, Packer, in_reach
from gengap.pipeline.plan.prepare import CACHE
from gengap.pipeline.plan.runs import RUN_FILES, StoredStudy
from gengap.pipeline.plan.site import Site
from gengap.spec.fields import fingerprint
from gengap.spec.revisions import Stage
from gengap.spec.run import Run
from gengap.store.records import MISSING

STAGES: tuple[Stage, ...] = get_args(Stage)


class JobPlan:
    """A run's job at a stage is *due* if the store lacks its results or the user has forced it,
    *finished* if its manifest holds, and otherwise one that *restores* it from the store."""

    def __init__(self, design: Design, head: Head, origin: Origin | None = None) -> None:
        self.design, self.head, self.root, self._origin = design, head, design.layout.root, origin
        self.site = Site(head, design.study)
        self.packer = Packer(design, self._is_due, self.site.room, self.site.gpu_cores)
        self._changes = _Changes(CACHE / design.study.name / "changes.txt", self._outputs)
        self._named: dict[tuple[str, str, str], Pack] = {}
        self._served: dict[tuple[Stage, str, str, int | None], dict[Run, Pack]] = {}
        self._due: dict[tuple[Stage, Run], bool] = {}
        self._finished: set[tuple[Stage, Pack]] = set()

    @cached_property
    def derived(self) -> DerivedFiles:
        return DerivedFiles(self.design)

    @cached_property
    def stored(self) -> StoredStudy:
        """The study's store. If jobs are to run, old runs move in and the origin is saved first."""
        if self._origin and self.head.executes:
            claim_outputs(self.root, {each.name: each.outputs for each in self.derived.all})
            if old := StoredStudy(self.design).old:
                self._refuse_if_running("take over the runs of an earlier release")
            old.move_in()
            self._origin.save(self.root)
        return StoredStudy(self.design)

    def manifests(self, stage: Stage, runs: Iterable[Run]) -> list[str]:
        """The inputs of a job that needs this stage's results of these runs."""
        if not self.head.decides:
            return []
        runs = [run for run in runs if self.design.has_stage(stage, run)]
        packs = {*self.packer.packs(stage, runs), *(self._job_of(stage, run) for run in runs)}
        return sorted(manifests.path_of(self.root, stage, pack.path) for pack in packs if pack)

    def inputs(self, stage: Stage, pack: Pack) -> list[str]:
        """The inputs of the job that serves these runs."""
        if not self.head.decides:
            return []
        earlier = self.design.needed_by(stage, pack.runs).items()
        before = [path for each, runs in earlier for path in self.manifests(each, runs)]
        problem: str | None = "the store has it"
        if not self._job_of(stage, pack.runs[0]):
            problem = self.stored.why_lacking(stage, pack.runs[0]) or "it is forced"
            self._withdraw_forced(stage, pack)
            for run in pack.runs if stage == "train" else ():
                if (parent := self.design.parent(run)) and not self._is_due("train", parent):
                    self.stored[run].check_start()
        elif (stage, pack) in self._finished:
            problem = None
        return [self._changes.input_for(f"{stage} {pack.path}", problem), *before]

    def derived_inputs(self, derived: Derived) -> list[str]:
        if not self.head.decides:
            return []
        problem = MISSING if self.stored.is_new else derived.result().why_stale()
        needed = {x for stage, runs in derived.runs.items() for x in self.manifests(stage, runs)}
        return [self._changes.input_for(derived.name, problem), *sorted(needed)]

    def restores(self, stage: Stage, pack: Pack) -> bool:
        if not self.head.decides:
            return False
        return self._job_of(stage, pack.runs[0]) == pack and (stage, pack) not in self._finished

    def identity(self, stage: Stage, pack: Pack) -> str:
        """A digest of the job's settings, for Snakemake's own records and its `params` trigger."""
        if stage == "train":
            return fingerprint([self.design.training(run).fingerprint for run in pack.runs])
        job = self.design.search if stage == "explore" else self.design.evaluation
        return fingerprint([job(run).stated() for run in pack.runs])

    def pack(self, task: str, agent: str, name: str) -> Pack:
        if (task, agent, name) not in self._named:
            self._named[task, agent, name] = Pack.named(self.design, task, agent, name)
        return self._named[task, agent, name]

    def _job_of(self, stage: Stage, run: Run) -> Pack | None:
        """The finished or restoring job that serves the run. None if it is due."""
        if (key := (stage, run.task, run.agent, run.k)) not in self._served:
            self._served[key] = {} if self.stored.is_new else self._serve(*key)
        return self._served[key].get(run)

    def _serve(self, stage: Stage, task: str, agent: str, k: int | None) -> dict[Run, Pack]:
        every = self.design.groups[task, agent]
        group = [run for run in every if run.k == k and self.design.has_stage(stage, run)]
        waiting = dict.fromkeys(run for run in group if not self._is_due(stage, run))
        served: dict[Run, Pack] = {}
        for pack in manifests.finished_packs(self.stored, stage, task, agent, waiting):
            if served.keys().isdisjoint(pack.runs) and self._follows_its_inputs(stage, pack):
                served |= dict.fromkeys(pack.runs, pack)
                self._finished.add((stage, pack))
        for runs in in_reach(self.design, [run for run in waiting if run not in served]):
            served |= dict.fromkeys(runs, Pack.of(self.design, runs))
        return served

    def _follows_its_inputs(self, stage: Stage, pack: Pack) -> bool:
        """Whether its manifest is newer than those of earlier jobs, which are finished. Otherwise
        Snakemake would queue the job again, where `restore` does the same on the head."""

        def written(stage: Stage, pack: Pack) -> int:
            return Path(manifests.path_of(self.root, stage, pack.path)).stat().st_mtime_ns

        needed = self.design.needed_by(stage, pack.runs).items()
        jobs = {(earlier, self._job_of(earlier, run)) for earlier, runs in needed for run in runs}
        return all(
            job
            and (earlier, job) in self._finished
            and written(earlier, job) <= written(stage, pack)
            for earlier, job in jobs
        )

    def _is_due(self, stage: Stage, run: Run) -> bool:
        if not self.design.has_stage(stage, run):
            return False
        if (stage, run) not in self._due:
            self._due[stage, run] = (
                bool(self.stored.why_lacking(stage, run))
                or self._is_forced(stage, run)
                or any(self._is_due(*earlier) for earlier in self.design.before(stage, run))
            )
        return self._due[stage, run]

    def _is_forced(self, stage: Stage, run: Run) -> bool:
        forced = (stage, None) in self._forced or (stage, run) in self._forced
        return forced and self.design.has_stage(stage, run)

    @cached_property
    def _forced(self) -> set[tuple[Stage, Run | None]]:
        """The stages that the user forced, each with a run or with None for all runs."""
        forced: set[tuple[Stage, Run | None]] = {(x, None) for x in STAGES if self.head.forces(x)}
        for file in map(Path, self.head.forced_files):
            if file.is_relative_to(self.root / "runs") and file.name in RUN_FILES:
                task, agent, *run = file.parent.relative_to(self.root / "runs").parts
                forced.add((RUN_FILES[file.name], self.design.run(task, agent, "/".join(run))))
            elif file.is_relative_to(jobs := manifests.folder_of(self.root)):
                stage, *pack = str(file.relative_to(jobs).with_suffix("")).split("/", 3)
                forced |= {(STAGES[STAGES.index(stage)], run) for run in self.pack(*pack).runs}
        return forced

    def _withdraw_forced(self, stage: Stage, pack: Pack) -> None:
        """Withdraw forced results before any job starts, so that no stop can leave them current."""
        for run in pack.runs if self._forced and self.head.executes else ():
            if self._is_forced(stage, run) and not self.stored.why_lacking("train", run):
                self._refuse_if_running("force runs")
                self.stored[run].withdraw(stage, "forced")

    def _refuse_if_running(self, action: str) -> None:
        """Snakemake looks at its locks only after it has asked for the inputs."""
        if self.head.locks_within(self.root):
            raise GengapError(
                f"cannot {action} while the study is locked: stop it, or use --unlock"
            )

    def _outputs(self) -> list[Path]:
        derived = (path for each in self.derived.all for path in each.paths(each.outputs))
        return [*manifests.folder_of(self.root).rglob("*.json"), *map(Path, derived)]


class _Changes:
    def __init__(self, path: Path, outputs: Callable[[], Iterable[Path]]) -> None:
        self._path, self._outputs, self._listed = path, outputs, set[str]()

    def input_for(self, job: str, problem: str | None) -> str:
        """With a `problem`, the file is newer than the job's outputs, and names it."""
        if not self._listed and (problem or not self._path.exists()):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            # Snakemake passes over a newer input whose content is the same, so the time is in it.
            self._path.write_text(f"Found at {time.time()}:\n")
            self._backdate()
        if not problem:
            return ancient(str(self._path))
        if job not in self._listed and problem != MISSING:
            with self._path.open("a") as file:
                file.write(f"{job}: {problem}\n")
        self._listed.add(job)
        return str(self._path)

    def _backdate(self) -> None:
        """An output from the future, as after unpacking in another time zone, would never rerun."""
        now = self._path.stat().st_mtime_ns
        for path in self._outputs():
            with suppress(OSError):
                if path.stat().st_mtime_ns >= now:
                    os.utime(path, ns=(now, now - 10**9))
