"""Results in Python: `gengap.load`, `gengap.analyze` and `gengap.compare`."""

import io
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import pandas as pd

from gengap.analysis.catalog import Tables
from gengap.analysis.compare.counterparts import counterparts
from gengap.analysis.compare.regression import regression_table, require_verdict
from gengap.analysis.core.analysis import Analysis
from gengap.analysis.core.measured import measured
from gengap.analysis.core.starts import UNPAIRED
from gengap.errors import GengapError, name_seeds, unknown
from gengap.evaluation.stored import FILE as EPISODES
from gengap.evaluation.table import recorded_in, scale_columns
from gengap.ingest.scores import Options
from gengap.migrations import folders as earlier
from gengap.pipeline.plan.derived import SCOPE, TABLES
from gengap.pipeline.plan.origin import Origin
from gengap.pipeline.results.current import why_stale
from gengap.pipeline.results.folder import AnalysisFile, read_evidence
from gengap.pipeline.scores import Scored
from gengap.report.outputs import figure_names, stored_style
from gengap.report.summary import Summary
from gengap.report.view import View
from gengap.spec.family import SCALE
from gengap.spec.split import SPLIT
from gengap.spec.style import Style

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PLURALS = {"column": "columns", "parameter": "parameters"}
_REPEATED = ("require", "columns", "parameters", "ignore", "record", "where", "select")


@dataclass(frozen=True, repr=False, eq=False)
class Results:
    """The episodes of a study or of a score table, and every table and figure of its report."""

    title: str
    _analysis: Analysis | dict[str, pd.DataFrame]
    """A dict holds the finished tables of an old folder that kept no scores."""
    _style: Style
    notes: tuple[str, ...] = ()
    """What the analysis left out or assumed."""
    stale: str | None = None
    """Why the study would not give these results now, as found when they were loaded."""

    @property
    def episodes(self) -> pd.DataFrame:
        """A row per episode, or per row of a score table, whose score is called `return`."""
        evidence = self.analysis.given
        scales = {task: scale_columns(each) for task, each in evidence.scope.families.items()}
        episodes = evidence.episodes.drop(columns=SCALE, errors="ignore")
        episodes = episodes.join(pd.DataFrame.from_dict(scales, "index"), on="task")
        if "weight" in episodes:
            return episodes
        instances = pd.concat(  # the parameters of a score table are kept once, in its families
            pd.DataFrame(family.columns())
            .assign(task=task, nominal=[label == family.nominal for label in family.points])
            .assign(**{SPLIT: list(family.sides().values())} if family.validation else {})
            for task, family in evidence.scope.families.items()
        )
        return episodes.merge(instances, "left", ["task", "instance"], suffixes=("", "_parameter"))

    @property
    def tables(self) -> Mapping[str, pd.DataFrame]:
        """The tables, named as their files in `tables/`. Each is computed when first asked for."""
        return self._analysis if isinstance(self._analysis, dict) else Tables(self._analysis)

    @property
    def figures(self) -> list[str]:
        """The names that `plot` takes."""
        return figure_names(self.analysis.scope, self.analysis.settings)

    def plot(self, name: str = "returns") -> "Figure":
        """The figure that is saved as `figures/NAME.pdf`."""
        from gengap.report.figures import canvas

        if name not in self.figures:
            raise GengapError(f"no figure {name!r} here; choose from: {', '.join(self.figures)}")
        figure = canvas.plot(name, self._view)

        def png() -> bytes:
            figure.savefig(buffer := io.BytesIO(), format="png")
            return buffer.getvalue()

        vars(figure)["_repr_png_"] = png  # A notebook then shows it without pyplot.
        return figure

    @property
    def analysis(self) -> Analysis:
        if isinstance(self._analysis, dict):
            raise GengapError(earlier.NO_SCORES.format(self.title))
        return self._analysis

    def __repr__(self) -> str:
        return str(self._summary)

    def _repr_html_(self) -> str:
        return self._summary.html()

    @cached_property
    def _view(self) -> View:
        return View(self.analysis, self._style)

    @cached_property
    def _summary(self) -> Summary:
        notes = [f"These results are stale: {self.stale}"] * bool(self.stale) + list(self.notes)
        view = None if isinstance(self._analysis, dict) else self._view
        return Summary.of(self.title, self.tables, view, notes)


Source: TypeAlias = Results | pd.DataFrame | str | Path


def load(folder: str | Path) -> Results:
    """The folder of a study, of `gengap evaluate` or of `gengap analyze`. Warns if it is stale."""
    results = _open(Path(folder))
    if results.stale:
        warnings.warn(f"{folder} is stale: {results.stale}", stacklevel=2)
    return results


def analyze(
    table: pd.DataFrame | str | Path, *, out: str | Path | None = None, **options: Any
) -> Results:
    """Analyse a table of scores, and with `out` write its folder too.

    The keywords are the options of `gengap analyze`: lower_is_better, lowest_return,
    highest_return, built_in_floors, nominal, instances, partial, baseline, require, settings,
    select, title, column, parameter, ignore, record, where, at, decimal and sheet. A repeated
    option takes a list, `instances` may be a DataFrame, and `column`, `where`, `select`, `require`
    and `settings` dicts.
    """
    options = {_PLURALS.get(key, key): x for key, x in options.items() if x is not None}
    valid = {"settings", "baseline", "require", "title", *(x.name for x in fields(Options))}
    for key in options.keys() - (valid - {"note"}):
        raise unknown("option", key, valid - {"note"})
    for key in options.keys() & _REPEATED:
        one = isinstance(options[key], str | Mapping if key == "require" else str)
        options[key] = [options[key]] if one else options[key]
    scored = Scored.read(table, **options)
    if out is not None:
        scored.write(Path(out), "gengap.analyze, in Python")
    return Results(scored.title, scored.analysis, scored.style, tuple(scored.notes))


def compare(
    old: Source, new: Source, max_drop: float = 0.0, *, allow_missing: bool = False
) -> pd.DataFrame:
    """A row per task and agent: the `change` of the overall score, its interval from `low` to
    `high`, and whether it is a `regression`: new faults, or a drop by more than the share
    `max_drop` that is beyond noise.

    Each side is `Results`, a folder, or the episodes of `gengap.evaluate`. It raises
    `GengapError` if there is no regression but too little evidence for a pass, and unless
    `allow_missing` if the new results lack a task or an agent of the old.
    """
    table, remarks = comparison(old, new, max_drop, allow_missing)
    for text in remarks:
        warnings.warn(text, stacklevel=2)
    require_verdict(table)
    return table


def comparison(
    old: Source, new: Source, max_drop: float, allow_missing: bool
) -> tuple[pd.DataFrame, list[str]]:
    """The old results stand for the day they were made. The new ones must be current."""
    if not 0 <= max_drop < float("inf"):
        raise GengapError(f"the largest drop is a share from 0 up, such as 0.02, not {max_drop}")
    before, after = _side(old), _side(new)
    if after.stale:
        raise GengapError(f"the new results are stale ({after.stale}): run the study again")
    if isinstance(new, str | Path) and (change := why_stale(Path(new))):
        raise GengapError(f"the new results are stale ({change}): make {new} again")
    for side, results in (("old", before), ("new", after)):
        for task, agent, seed in results.analysis.returns.missing:
            raise GengapError(
                f"the {side} results lack {name_seeds([seed])} of {agent} on {task}, which is "
                "unfinished or stale: run the study to its end"
            )
        if results.analysis.returns.episodes.empty:
            raise GengapError(
                f"the {side} results have no overall score, and a search gives none: "
                "compare folders of `gengap evaluate`"
            )
    score = after.analysis.settings.score
    if score and score.value not in before.analysis.returns.episodes:
        raise GengapError(f"the score is {score.value}, which the old results did not record")
    earlier, later = (measured(side.analysis.returns, score) for side in (before, after))
    pairs, remarks = counterparts(earlier, later, allow_missing)
    table = regression_table(pairs, max_drop)
    remarks += [
        f"the episodes of {row.agent} on {row.task} start differently, which hides small changes: "
        "use the same seeds and number of episodes"
        for row in table[table["basis"] == UNPAIRED].itertuples()
    ]
    return table.assign(score=score.value if score else "return"), remarks


def _side(source: Source) -> Results:
    if isinstance(source, pd.DataFrame):
        return analyze(source, record=recorded_in(source))
    return source if isinstance(source, Results) else _open(Path(source))


def _open(path: Path) -> Results:
    if not path.is_dir():
        advice = "; a study's is results/NAME, and `analyze` makes a table's" * path.exists()
        raise GengapError(f"{path} is not a folder of results{advice}")
    title, style, manifest = path.resolve().name, stored_style(path), AnalysisFile.read(path)
    home = path / manifest.place if manifest else path
    if not (home / EPISODES).exists():
        if not manifest and not (path / SCOPE).exists() and (kept := earlier.stored_tables(path)):
            return Results(title, kept, style, (earlier.UNCORRECTED,))
        raise GengapError(f"{home} has no {EPISODES}: it holds no results, or no finished ones")
    if manifest:
        evidence = replace(read_evidence(home), missing=manifest.missing)
        analysis = Analysis(evidence, manifest.settings)
    else:
        evidence = read_evidence(home) if (home / SCOPE).exists() else earlier.evaluated(home)
        analysis = Analysis(*earlier.with_study(evidence, home))
    return Results(
        title, analysis, style, stale=why_stale(home, TABLES if Origin.load(home) else EPISODES)
    )
