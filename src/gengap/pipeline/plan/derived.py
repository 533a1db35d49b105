"""The files that follow from a study's runs: its episodes, tables, figures, report and videos.

They are cheap, so they are not kept in the store, and an upgrade of gengap makes them anew.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from gengap.evaluation.stored import FILE as EPISODES
from gengap.evaluation.stored_choice import TRIALS
from gengap.evaluation.stored_search import FILE as SEARCH
from gengap.migrations.runs import unrecorded_outputs
from gengap.pipeline.plan.design import Design
from gengap.pipeline.plan.prepare import output_files
from gengap.pipeline.plan.runs import RUN_FILES, snapshot_file
from gengap.pipeline.plan.scope import scope_of
from gengap.spec.fields import fingerprint
from gengap.spec.revisions import REVISIONS, Stage
from gengap.spec.run import OutputFile, Run
from gengap.store import reads
from gengap.store.digests import own_code
from gengap.store.ownership import foreign_files, refuse_to_overwrite
from gengap.store.places import mark_of, name_of
from gengap.store.records import Result
from gengap.study import Study

SCOPE, TABLES = "scope.json", "tabulate"
CURVES = "learning_curves"
_UNRECORDED = ("analysis.json", "style.json")
"""In a folder with `scope.json`, these files are gengap's own even if no record says so."""
_NO_RESULT = {"label", "color", "gpu", "threads", "checkpoint_seconds", "runs_per_job"}
"""The keys of an agent that decide no result."""


def study_digests(study: Study) -> dict[str, str]:
    """Digests of what a study says about its runs and their analysis, and of gengap's mends."""
    idle = {
        "agents": {"__all__": {*_NO_RESULT, "member_of"}},
        "families": {"__all__": {"parameters": {"__all__": {"label", "unit"}}}},
        "evaluation": {"jobs", "threads"},
        **dict.fromkeys(["analysis", "figures", "runs_per_job"], True),
    }
    runs = study.model_dump(mode="json", exclude_defaults=True, exclude=idle)  # type: ignore[arg-type]
    mends = {name: revision.number for name, revision in REVISIONS.items()}
    selected = {"select": sorted(study.selected())} if study.selected() else {}
    parts = {"runs": runs, "analysis": study.analysis.stated() | selected, "mends": mends}
    return {name: fingerprint(part) for name, part in parts.items()}


@dataclass(frozen=True)
class Derived:
    """What one job makes from other results. Paths count from the results folder."""

    design: Design
    name: str
    """The name of its record."""
    outputs: tuple[str, ...]
    inputs: tuple[str, ...] = ()
    run_files: Mapping[str, Sequence[Run]] = field(default_factory=dict)
    """By the name of a file in a run's folder, the runs whose file it reads."""
    settings: object = None
    study: dict[str, str] | None = None
    read: reads.Files = field(default_factory=dict)

    @property
    def runs(self) -> dict[Stage, list[Run]]:
        """The runs that it needs, by stage."""
        found: dict[Stage, dict[Run, None]] = {}
        for file, runs in self.run_files.items():
            found.setdefault(RUN_FILES.get(file, "evaluate"), {}).update(dict.fromkeys(runs))
        return {stage: list(runs) for stage, runs in found.items()}

    def paths(self, names: Sequence[str]) -> list[str]:
        return [f"{self.design.layout.root}/{name}" for name in names]

    @cached_property
    def identity(self) -> str:
        code = own_code("spec", "analysis", "search", "report")
        return fingerprint([self.settings, self.read, self.study, code])

    def result(self) -> Result:
        of_runs = (f"runs/{x.path}/{file}" for file, runs in self.run_files.items() for x in runs)
        return Result(
            folder=self.design.layout.root,
            name=self.name,
            settings=self.identity,
            outputs=self.outputs,
            inputs=(*self.inputs, *of_runs),
            read=self.read,
            study=self.study,
        )


class DerivedFiles:
    """A `Derived` for each rule that makes such files, under the rule's name."""

    def __init__(self, design: Design) -> None:
        self.design, self.scope, study = design, scope_of(design), design.study
        self.files: dict[str, OutputFile] = {x.path: x for x in output_files(self.scope, study)}
        """The tables and figures that apply."""
        digests, analysis = study_digests(study), study.analysis.stated()
        style = [study.style().stated(), list(study.agents)]  # The agents' order decides colours.
        trainings = dict.fromkeys(["curve.csv", "run.json"], design.trained_runs)
        tables = filter(None, (study.definition(task).instances.csv for task in study.tasks))
        gathered = {
            EPISODES: True,
            "transfer.parquet": study.evaluation.transfer,
            "searches.parquet": study.explore,
            "snapshots.parquet": self.scope.snapshots,
            "sources.parquet": self.scope.sources,
        }
        evidence = (SCOPE, *(file for file, wanted in gathered.items() if wanted))
        figures = self._named("figures/", "")
        curves = self._named(f"figures/{CURVES}.", "")

        self.describe = Derived(
            design,
            SCOPE,
            (SCOPE,),
            settings=self.scope.unstyled_json(),
            read={name: mark_of(name) for name in map(name_of, tables)},
        )
        self.episodes = Derived(
            design,
            EPISODES,
            evidence[1:],
            (SCOPE,),
            self._played(),
            study={part: digests[part] for part in ("runs", "mends")},
        )
        csv = (*self._named("tables/", ".csv"), "analysis.json")
        tex = self._named("tables/", ".tex")
        self.tabulate = Derived(design, TABLES, csv, evidence, trainings, study=digests)
        self.latex = Derived(design, "latex", tex, evidence, trainings, [analysis, style])
        drawn = tuple(file for file in figures if file not in curves)
        self.figure = Derived(design, "figure", drawn, evidence, trainings, [analysis, style])
        self.learning_curves = (
            Derived(design, CURVES, curves, evidence, trainings, [analysis, style])
            if self.scope.selected  # The episodes decide whose curves a selected agent has.
            else Derived(design, CURVES, curves, (SCOPE,), trainings, style)
        )
        page, shown = ("report.html", "study.json"), (*evidence, *csv, *tex, *figures)
        self.report_page = Derived(design, page[0], page, shown, trainings, [study.stated(), style])

    def shown_videos(self, asked: bool) -> dict[tuple[str, str], Derived]:
        """By task and agent, the videos on the page: all if they were `asked` for, and otherwise
        those that were made before, which the page thus keeps up to date."""
        root, videos = self.design.layout.root, zip(self.design.groups, self.videos, strict=True)
        return {key: x for key, x in videos if asked or (root / x.outputs[0]).exists()}

    def video(self, task: str, agent: str) -> Derived:
        """A video shows the worst case of the first seed's search, or else of its evaluation."""
        runs = self.design.filmed_runs(task, agent)
        file = SEARCH if self.design.is_searched(runs[0]) else EPISODES
        output = f"videos/{task}/{agent}.gif"
        return Derived(self.design, f"video-{task}-{agent}", (output,), (SCOPE,), {file: runs})

    @cached_property
    def videos(self) -> list[Derived]:
        return [self.video(task, agent) for task, agent in self.design.groups]

    @property
    def all(self) -> list[Derived]:
        every = [each for each in vars(self).values() if isinstance(each, Derived)]
        return [each for each in (*every, *self.videos) if each.outputs]

    def refuse_foreign_files(self) -> None:
        """Snakemake deletes a job's outputs, so none of them may be a file of the user's."""
        root = self.design.layout.root
        if root.exists() and not unrecorded_outputs(root):
            names = [name for each in self.all for name in each.outputs if name not in _UNRECORDED]
            names += () if (root / SCOPE).exists() else _UNRECORDED
            files = [root / name for name in foreign_files(root, names, edited=False)]
            refuse_to_overwrite(files, "move them away, or give the study another name")

    def _named(self, start: str, end: str) -> tuple[str, ...]:
        return tuple(path for path in self.files if path.startswith(start) and path.endswith(end))

    def _played(self) -> dict[str, list[Run]]:
        design = self.design
        sources = [run for run in design.runs if run.k]
        files = {EPISODES: design.runs, SEARCH: design.searched_runs, TRIALS: sources}
        for (_, name), runs in design.groups.items():
            if steps := getattr(design.study.agents[name], "earlier_steps", ()):
                for file in ("run.json", *map(snapshot_file, steps)):
                    files[file] = [*files.get(file, ()), *runs]
        return files
