"""A results folder keeps what its tables were made from, so that it can be opened again.

That is `scope.json`, a Parquet file for each table of the `Evidence`, and `analysis.json`.
"""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Literal

import pandas as pd
from pydantic import ValidationError

from gengap.analysis.core.analysis import Analysis
from gengap.errors import GengapError
from gengap.evaluation.stored import FILE as EPISODES
from gengap.evaluation.table import empty_table, read_episodes, write_episodes
from gengap.files import write_text
from gengap.migrations.folders import upgraded_scope, written_earlier
from gengap.pipeline.plan.derived import SCOPE, TABLES
from gengap.pipeline.plan.design import Design
from gengap.pipeline.results.evidence import read_curves
from gengap.report.outputs import STYLE_FILE, output_files, view_in, write_all
from gengap.report.view import View
from gengap.spec.evidence import Evidence
from gengap.spec.fields import Section
from gengap.spec.run import Run
from gengap.spec.scope import UNKNOWN, Scope
from gengap.spec.settings import AnalysisSettings
from gengap.spec.style import Style
from gengap.store.ownership import foreign_files, refuse_to_overwrite
from gengap.store.reads import Files
from gengap.store.records import Record, Result

ANALYSIS_FILE = "analysis.json"
FRAMES = {
    each.name: f"{each.name}.parquet" for each in fields(Evidence) if "DataFrame" in str(each.type)
}
"""The file of each table of the `Evidence`."""


class AnalysisFile(Section):
    """`analysis.json`: how the folder's tables were made."""

    format: Literal[1] = 1
    settings: AnalysisSettings = AnalysisSettings()
    missing: Sequence[tuple[str, str, int]] = ()
    place: Literal["", "evidence"] = ""
    """The subfolder with the evidence. The results of a score table use one, since that table may
    itself be this folder's `episodes.parquet`."""

    @classmethod
    def read(cls, directory: Path) -> "AnalysisFile | None":
        if not (path := directory / ANALYSIS_FILE).exists():
            return None
        try:
            return cls.model_validate_json(path.read_bytes())
        except ValidationError:
            raise GengapError(f"{path} is damaged, or is that of a newer gengap") from None

    def write(self, directory: Path) -> None:
        write_text(directory / ANALYSIS_FILE, self.model_dump_json(indent=2))


@dataclass(frozen=True)
class ResultsFolder:
    """A folder that is written at once, such as that of `--out`, with the workflow's records."""

    path: Path
    sources: Iterable[str | Path] = ()
    """The folder's tables go stale when one of these files changes. Its episodes do not."""
    place: Literal["", "evidence"] = ""
    read: Files = field(default_factory=dict)
    """The folder's episodes go stale when one of these files changes, or when `study` does."""
    study: dict[str, str] | None = None

    def check(
        self,
        scope: Scope,
        settings: AnalysisSettings,
        frames: Iterable[str],
        also: Sequence[str] = (),
    ) -> None:
        """Refuse to go on if writing these `frames`, their analysis and the files `also` would
        overwrite a source, or a file that gengap did not write."""
        gathered, *others = self._results(scope, settings, frames)
        names = [*also, *(name for each in others for name in each.outputs)]
        planned = {self.path: names}
        # Without a `place`, the evidence lies in the same folder as the rest.
        planned[gathered.folder] = [*gathered.outputs, *planned.get(gathered.folder, [])]
        sources = {Path(file).resolve() for file in self.sources}
        for path in (folder / name for folder, names in planned.items() for name in names):
            if path.resolve() in sources:
                raise GengapError(f"this would overwrite its own input {path}: name another folder")
        earlier = written_earlier(self.path, names)
        foreign = [x / name for x, names in planned.items() for name in foreign_files(x, names)]
        refuse_to_overwrite({*foreign} - earlier, "move them away, or name another folder")

    def write(
        self,
        analysis: Analysis,
        style: Style,
        title: str,
        provenance: Mapping[str, str],
        videos: Mapping[tuple[str, str], str] | None = None,
    ) -> None:
        evidence = analysis.given
        frames = {name: x for name in FRAMES if (x := getattr(evidence, name)) is not None}
        self.check(analysis.scope, analysis.settings, frames)
        gathered, tables, report = self._results(analysis.scope, analysis.settings, frames)
        # The earlier tables must not pass as current if this write is cut short.
        if earlier := Record.load(self.path, TABLES):
            earlier.withdrawn(f"{self.path} was not written to its end").save(self.path, TABLES)
        with gathered.making():
            write_text(gathered.folder / SCOPE, evidence.scope.model_dump_json())
            for name, frame in frames.items():
                write_episodes(frame, gathered.folder / FRAMES[name])
        with tables.making(), report.making():
            stated = {"settings": analysis.settings, "missing": evidence.missing}
            AnalysisFile(**stated, place=self.place).write(self.path)  # type: ignore[arg-type]
            write_all(analysis, style, self.path, title, provenance, videos)

    def _results(
        self, scope: Scope, settings: AnalysisSettings, frames: Iterable[str]
    ) -> tuple[Result, Result, Result]:
        files = [each.path for each in output_files(scope, settings)]
        tables = (*(file for file in files if file.endswith(".csv")), ANALYSIS_FILE)
        shown = (*(file for file in files if file not in tables), STYLE_FILE, "report.html")
        present = (path.resolve() for path in map(Path, self.sources) if path.exists())
        sources = [os.path.relpath(path, self.path.resolve()) for path in present]
        return (
            Result(
                folder=self.path / self.place,
                name=EPISODES,
                outputs=(SCOPE, *(FRAMES[name] for name in frames)),
                read=self.read,
                study=self.study,
            ),
            Result(
                folder=self.path,
                name=TABLES,
                outputs=tables,
                inputs=(str(Path(self.place, EPISODES)), *sources),
                study=self.study,
            ),
            Result(folder=self.path, name="report.html", outputs=shown),
        )


def read_scope(path: Path) -> Scope:
    try:
        return upgraded_scope(path.read_bytes())
    except (ValueError, KeyError, TypeError):
        raise GengapError(f"{path} is damaged, or is that of a newer gengap") from None


def read_evidence(home: Path) -> Evidence:
    """Read a folder that has `scope.json`. A file that is not as it was written is refused."""
    if record := Record.load(home, EPISODES):
        own = replace(record, inputs={k: x for k, x in record.inputs.items() if k == SCOPE})
        if problem := record.why_withdrawn or own.why_altered(home):
            raise GengapError(f"{problem}: make these results again")
    scope = read_scope(home / SCOPE)
    frames = {name: read_episodes(home / x) for name, x in FRAMES.items() if (home / x).exists()}
    if "curves" not in frames:  # A study has them in its runs' folders, which a copy may lack.
        runs = _trained_runs(frames["episodes"], scope)
        frames["curves"] = read_curves((run, home / "runs" / run.path) for run in runs)
        scope = scope.model_copy(update={"curves": not frames["curves"].empty})
    return Evidence(scope, **frames)


def gathered_analysis(design: Design, *, evaluated: bool = True) -> Analysis:
    """Analyse what the workflow has gathered. Without `evaluated`, only the trainings count."""
    root, scope = design.layout.root, read_scope(design.layout.root / SCOPE)
    curves = read_curves((run, design.layout.directory(run)) for run in design.trained_runs)
    if not evaluated:  # The study's score may need episodes, and training has only returns.
        return Analysis(Evidence(scope, empty_table(), curves=curves), AnalysisSettings())
    gathered = record.outputs if (record := Record.load(root, EPISODES)) else ()
    frames = {name: read_episodes(root / file) for name, file in FRAMES.items() if file in gathered}
    return Analysis(Evidence(scope, **frames, curves=curves), design.study.analysis)


def gathered_view(design: Design, *, evaluated: bool = True) -> View:
    analysis = gathered_analysis(design, evaluated=evaluated)
    return view_in(design.layout.root, analysis, design.study.style())


def _trained_runs(episodes: pd.DataFrame, scope: Scope) -> list[Run]:
    train_on = scope.train_on
    cells = episodes[["task", "agent", "seed", "instance"]].drop_duplicates()
    runs = {
        Run(task, agent, seed, instance if train_on[agent] == "each" else None, k or None)
        for task, agent, seed, instance in cells.itertuples(index=False)
        if train_on[agent] != UNKNOWN
        for k in (range(1, scope.sources[agent] + 1) if agent in scope.sources else [0])
    }
    return sorted(runs)
