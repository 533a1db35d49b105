"""A study that trains nothing, run here and now without Snakemake."""

import logging
import warnings
from pathlib import Path

import pandas as pd

from gengap.analysis.tables import Analysis
from gengap.evaluation.run import evaluate
from gengap.evaluation.table import write_episodes
from gengap.model.evidence import Evidence
from gengap.model.family import Family
from gengap.pipeline.design import Design
from gengap.pipeline.preflight import checked_family
from gengap.pipeline.provenance import provenance
from gengap.pipeline.results import collect
from gengap.pipeline.scope import scope_of
from gengap.report.findings.caveats import MISMATCH, no_better_than_nothing
from gengap.report.outputs import write_all
from gengap.report.view import View
from gengap.study import Study


def checked_design(study: Study, *, agents: bool = True) -> Design:
    """With the workflow's pre-flight checks, made in this process."""
    families = {task: checked_family(study, task, agents=agents) for task in study.tasks}
    design = Design(study, families)
    for warning in design.warnings:
        warnings.warn(warning, stacklevel=4)
    return design


def evaluate_directly(study: Study, directory: Path, workers: int) -> list[str]:
    """Returns what must be said before any result."""
    design = checked_design(study)
    directory.mkdir(parents=True, exist_ok=True)  # fail before the work, not after it
    scope = scope_of(design)
    tables = {run: evaluate(design.evaluation(run), workers=workers) for run in design.runs}
    episodes, _ = collect(tables, scope)
    write_episodes(episodes, directory / "episodes.parquet")
    analysis = Analysis(Evidence(scope, episodes), study.analysis)
    write_all(analysis, study.style(), directory, study.name, provenance(study))
    tasks = View(analysis, study.style()).tasks
    doubts = [text for task in tasks for text in no_better_than_nothing(task)]
    return [*doubts, MISMATCH] if doubts else []


def warn_if_no_better_than_nothing(episodes: pd.DataFrame, family: Family) -> None:
    """For one policy's episodes that get no analysis, and so no screening."""
    mean = episodes.loc[episodes["nominal"], "return"].mean()
    if family.floor is not None and family.sign * (mean - family.floor) <= 0:
        logging.getLogger(__name__).warning(
            "The policy does no better than doing nothing: its nominal return is %.4g, and that of "
            "zero or random actions %.4g. %s",
            *(mean, family.floor, MISMATCH),
        )
