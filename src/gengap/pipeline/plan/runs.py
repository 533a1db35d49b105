"""What the store has of each of a study's runs. The workflow and every command ask here."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from gengap.errors import GengapError
from gengap.evaluation.stored import FILE as EPISODES
from gengap.evaluation.stored import StoredEpisodes
from gengap.evaluation.stored_choice import CHOICE, TRIALS, StoredChoice
from gengap.evaluation.stored_search import FILE as SEARCH
from gengap.evaluation.stored_search import StoredSearch
from gengap.migrations.runs import OldRuns
from gengap.pipeline.plan.design import Design
from gengap.spec.agent import PolicySource
from gengap.spec.job import Evaluation, Start
from gengap.spec.revisions import Stage
from gengap.spec.run import Run
from gengap.store.entries import STORE, Store
from gengap.store.records import MISSING
from gengap.store.stored import Stored
from gengap.training import kept
from gengap.training.stored import StoredTraining

if TYPE_CHECKING:
    import pandas as pd

RUN_FILES: dict[str, Stage] = {
    "policy.onnx": "train",
    "policy.json": "train",
    "curve.csv": "train",
    "run.json": "train",
    EPISODES: "evaluate",
    SEARCH: "explore",
}
"""The files of a run's folder that can be targets, with the stage that makes each."""


def snapshot_file(step: int) -> str:
    return f"snapshot-{step}.parquet"


@dataclass(frozen=True)
class StoredRun:
    """One run's results. The store is read once, so make a new one to look again. Its episodes and
    its search may be asked for only once it is trained."""

    design: Design
    run: Run
    store: Store
    folder: Path
    parent: "StoredRun | None" = None
    previous: "StoredRun | None" = None
    """These are the earlier runs that `Design` has under the same names."""

    @cached_property
    def policy(self) -> StoredTraining | None:
        """None if the study does not train this run."""
        if not self.design.is_trained(self.run):
            return None
        run, blocked = self.run, self._why_early
        if run.k and not blocked and not (blocked := self.choice.why_lacking()):
            run = run._replace(instance=self.choice.instance)
        training = self.design.training(run)
        if self.parent and not blocked:
            try:
                training = training.model_copy(update={"start": self._start(self.parent)})
            except GengapError as error:
                blocked = f"it cannot start from {self.parent.run.path}: {error}"
        stored = StoredTraining.of(training.canonical(), self.store, self.folder)
        return replace(stored, blocked=blocked) if blocked else stored

    def check_start(self) -> None:
        """Refuse to train from a parent that has no learner to give. It must be trained."""
        if not (self.parent and self.parent.policy):
            return
        try:
            kept.check_files(self._start(self.parent))
        except GengapError as error:
            file, facts = self.parent.folder / self.parent.policy.name, self.parent.policy.finished
            remedy = f"To train it again, run once with --forcerun {file}"
            if facts.read_facts()["status"] == "diverged":
                remedy = f"Give {self.parent.run.agent} settings with which it does not"
            raise GengapError(
                f"{self.run.path} cannot start from {self.parent.run.path}: {error}. {remedy}"
            ) from None

    def _start(self, parent: "StoredRun") -> Start:
        assert parent.policy
        agent, other = (self.design.trained(each.run.agent) for each in (self, parent))
        return kept.start_at(parent.policy.finished, replay=agent.takes_replay(other))

    @cached_property
    def _why_early(self) -> str | None:
        """None if the store has the earlier runs that this one's training follows from."""
        earlier = {each.run: each for each in (self.parent, self.previous) if each}
        for stage, run in self.design.before("train", self.run):
            if earlier[run].why_lacking(stage):
                anew = f"{run.path}, which it follows from, is to be made again"
                return anew if self.folder.exists() else MISSING
        return None

    @cached_property
    def sources(self) -> list["StoredRun"]:
        """Under `train_on: sources`: the seed's runs up to this one."""
        return [*(self.previous.sources if self.previous else ()), self]

    @cached_property
    def choice(self) -> StoredChoice:
        """The instance that this source trains on. The sources before it must be evaluated."""
        return StoredChoice(
            store=self.store,
            folder=self.folder,
            name=CHOICE,
            family=self.design.families[self.run.task],
            candidates=self.design.candidates(self.run.task, self.run.agent),
            by_gain=self.design.trained(self.run.agent).choose_by == "gain",
            earlier=[(each.choice.instance, each.trials) for each in self.sources[:-1]],
        )

    @cached_property
    def trials(self) -> StoredEpisodes:
        """A source's episodes for choosing. They are not reported, and play no test instance."""
        job, seen = self.design.evaluation(self.run), self.choice.candidates
        changes = {"instances": {each: job.instances[each] for each in seen}, "for_choice": True}
        return StoredEpisodes(name=TRIALS, **self._playing(job.model_copy(update=changes)))

    def played_by_sources(self) -> "pd.DataFrame":
        """The episodes of the sources up to this one, as in `Evidence.sources`."""
        import pandas as pd

        trained_on = [each.choice.instance for each in self.sources]
        takes_over = self.choice.takeovers([each.trials for each in self.sources])
        tables = [each.episodes.read() for each in self.sources]
        return pd.concat(
            table.assign(
                source_number=k, trained_on=instance, takes_over=table["instance"].isin(taken)
            )
            for k, (table, instance, taken) in enumerate(
                zip(tables, trained_on, takes_over, strict=True), 1
            )
        )

    @cached_property
    def episodes(self) -> StoredEpisodes:
        return StoredEpisodes(name=EPISODES, **self._playing(self.design.evaluation(self.run)))

    @cached_property
    def snapshots(self) -> dict[int, StoredEpisodes]:
        """By step, the episodes of its earlier policies. They are played where it is scored."""
        if not (steps := getattr(self.design.study.agents[self.run.agent], "earlier_steps", ())):
            return {}
        job = self.design.evaluation(self.run).only(self.run.instance)
        return {x: StoredEpisodes(name=snapshot_file(x), **self._playing(job, x)) for x in steps}

    @cached_property
    def search(self) -> StoredSearch:
        search = self.design.search(self.run)
        playing = self._playing(search.evaluation)
        search = search.model_copy(update={"evaluation": playing["job"]})
        return StoredSearch(name=SEARCH, search=search, **playing)

    @property
    def evaluations(self) -> list[StoredEpisodes]:
        return [self.episodes, *self.snapshots.values(), *([self.trials] if self.run.k else [])]

    def results(self, stage: Stage) -> list[Stored]:
        if stage == "train":
            choice = [self.choice] if self.run.k and not self._why_early else []
            return [*choice, self.policy] if self.policy else []
        if stage == "evaluate":
            return [*self.evaluations]
        return [self.search] if self.design.is_searched(self.run) else []

    def withdraw(self, stage: Stage, why: str) -> None:
        """Have the stage's results made again, except the episodes that are its parent's too."""
        parent = self.parent if stage == "evaluate" else None
        for result in self.results(stage):
            if not (parent and result.key == parent.episodes.key):
                result.withdraw(why)

    def why_lacking(self, stage: Stage) -> str | None:
        """None if the store has all that this stage would make, and all that it follows from."""
        if stage != "train" and (problem := self.why_lacking("train")):
            return problem
        return next(filter(None, (each.why_lacking() for each in self.results(stage))), None)

    def _playing(self, job: Evaluation, step: int | None = None) -> dict:
        """The fields of a `StoredPlay`. A trained policy is played from its entry in the store."""
        fields = {"store": self.store, "folder": self.folder, "depends_on": job.depends_on}
        if not self.policy:
            return fields | {"job": job.canonical()}
        if step == 0 and self.parent:
            return self.parent._playing(job) | {"folder": self.folder, "made_from": ()}
        entry, name = self.policy.entries[0], self.policy.training.learner.policy_file(step)
        job = job.model_copy(update={"source": PolicySource(policy=str(entry.folder / name))})
        trained = {"trained": entry.record.outputs[name], "made_from": (name,)}
        return fields | trained | {"job": job.canonical()}


class StoredStudy:
    """A `StoredRun` for each run. It writes nothing, and does not see later changes."""

    def __init__(self, design: Design) -> None:
        self.design, self.root = design, design.layout.root
        self.old = OldRuns.of_study(self.root, design)
        """What an earlier release left in the results folder."""
        self.store = Store(self.root / STORE, self.old.entries)
        self.is_new = not self.root.exists()
        self._runs: dict[Run, StoredRun] = {}
        self._lacking: dict[tuple[Stage, Run], str | None] = {}

    def __getitem__(self, run: Run) -> StoredRun:
        if run not in self._runs:
            earlier = (x and self[x] for x in (self.design.parent(run), self.design.previous(run)))
            folder = self.root / "runs" / run.path
            self._runs[run] = StoredRun(self.design, run, self.store, folder, *earlier)
        return self._runs[run]

    def why_lacking(self, stage: Stage, run: Run) -> str | None:
        """None if the stage has nothing to do for the run."""
        if not self.design.has_stage(stage, run):
            return None
        if (stage, run) not in self._lacking:
            self._lacking[stage, run] = MISSING if self.is_new else self[run].why_lacking(stage)
        return self._lacking[stage, run]
