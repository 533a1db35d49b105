"""A study that trains nothing, run in this process without Snakemake."""

import logging
import warnings
from pathlib import Path

import pandas as pd

from gengap.analysis.core.analysis import Analysis
from gengap.errors import GengapError
from gengap.evaluation.run import evaluate
from gengap.evaluation.table import empty_table
from gengap.pipeline.jobs.videos import write_worst_case
from gengap.pipeline.plan.derived import SCOPE
from gengap.pipeline.plan.design import Design
from gengap.pipeline.plan.preflight import checked_family
from gengap.pipeline.plan.prepare import tried
from gengap.pipeline.plan.runs import StoredRun
from gengap.pipeline.plan.scope import scope_of
from gengap.pipeline.results.evidence import collect
from gengap.pipeline.results.folder import ResultsFolder, read_scope
from gengap.pipeline.results.provenance import provenance
from gengap.report.findings import answer
from gengap.report.findings.caveats import MISMATCH
from gengap.report.view import View
from gengap.simulators.build import build_world
from gengap.simulators.probe.effects import check_effect
from gengap.spec.evidence import Evidence
from gengap.spec.family import Family
from gengap.store import places, reads
from gengap.store.entries import STORE, Store
from gengap.store.records import Result, remove_result
from gengap.study import Study
from gengap.study.definition import FamilyDefinition


def checked_design(study: Study, *, agents: bool = True) -> Design:
    """The study's design, after the workflow's pre-flight checks were made in this process."""
    families = {task: checked_family(study, task, agents=agents) for task in study.tasks}
    design = Design(study, families)
    for warning in design.warnings:
        warnings.warn(warning, stacklevel=4)
    return design


def check_new_parameters(definition: FamilyDefinition, tried: Family, family: Family) -> None:
    """Check the effect of each parameter that varies in `family`, and did not in `tried`."""
    for name in family.varying():
        if name not in tried.varying() and definition.parameters[name].verify:
            for warning in check_effect(build_world(family.world), family, name):
                warnings.warn(warning, stacklevel=3)


def evaluate_directly(study: Study, directory: Path, workers: int) -> list[str]:
    """Evaluate the study and write its folder. Returns the report's doubts about the results."""
    with reads.watching():
        design = checked_design(study)
        jobs = {run: design.evaluation(run) for run in design.runs}
        reads.note_named([job.deciding() for job in jobs.values()])
        with reads.unwatched():
            scope, sources = scope_of(design), _files(reads.seen())
            ResultsFolder(directory, sources).check(scope, study.analysis, ["episodes"])
            directory.mkdir(parents=True, exist_ok=True)  # This fails before the work, not after.
        tables = {run: evaluate(job, workers=workers) for run, job in jobs.items()}
        folder = ResultsFolder(directory, _files(reads.seen()))
    episodes, _ = collect(tables, scope)
    analysis = Analysis(Evidence(scope, episodes), study.analysis)
    folder.write(analysis, study.style(), study.name, provenance(study))
    return answer(View(analysis, study.style())).doubts


def _files(read: reads.Files) -> list[Path]:
    return [places.path_of(name) for name in read if not name.startswith(places.GLOB)]


def explore_directly(study: Study, directory: Path, workers: int, video: bool) -> str:
    """Search one policy's family, and play nothing else. Returns the answer in words."""
    if (directory / SCOPE).exists() and read_scope(directory / SCOPE).scored:
        raise GengapError(f"{directory} holds other results, which a search would replace")
    (task,) = study.tasks
    # Pre-flight has its own process, or the search would not be seen to import the user's modules.
    design = Design(study, {task: (family := tried(study, task).family)})
    for warning in design.warnings:
        warnings.warn(warning, stacklevel=2)
    if video:
        design.check_filmable(task)
    (run,) = design.runs
    folder, film = ResultsFolder(directory), f"videos/{task}/{run.agent}.gif"
    scope = scope_of(design).model_copy(update={"scored": False})
    folder.check(scope, study.analysis, ["episodes", "searches"], [film] * video)
    search = StoredRun(design, run, Store(directory / STORE), directory / "runs" / run.path).search
    search.complete(workers, judged=True)
    search.publish()
    analysis = Analysis(Evidence(scope, empty_table(), searches=search.read()), study.analysis)
    facts = {name: text for name, text in provenance(study).items() if name != "Evaluation"}
    remove_result(directory, "video")
    videos = {}
    try:
        if video:
            with Result(folder=directory, name="video", outputs=(film,)).making():
                write_worst_case(directory / film, family, search)
            videos[task, run.agent] = film
    finally:  # The answers do not depend on OpenGL.
        folder.write(analysis, study.style(), study.name, facts, videos)
    return str(answer(View(analysis, study.style())))


def warn_if_no_better_than_nothing(episodes: pd.DataFrame, family: Family) -> None:
    """This stands in for screening where one policy's episodes get no analysis."""
    mean = episodes.loc[episodes["nominal"], "return"].mean()
    if family.floor is not None and family.sign * (mean - family.floor) <= 0:
        logging.getLogger(__name__).warning(
            "The policy does no better than doing nothing: its nominal return is %.4g, and that of "
            "zero or random actions %.4g. %s",
            *(mean, family.floor, MISMATCH),
        )
