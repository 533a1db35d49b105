"""A study that trains nothing, run here and now without Snakemake."""

import warnings
from pathlib import Path

from gengap.analysis.tables import Analysis
from gengap.evaluation.run import evaluate
from gengap.evaluation.table import write_episodes
from gengap.model.evidence import Evidence
from gengap.pipeline.design import Design
from gengap.pipeline.preflight import checked_family
from gengap.pipeline.provenance import provenance
from gengap.pipeline.results import collect
from gengap.pipeline.scope import scope_of
from gengap.report.outputs import write_all
from gengap.study import Study


def checked_design(study: Study, *, agents: bool = True) -> Design:
    """With the workflow's pre-flight checks, made in this process."""
    families = {task: checked_family(study, task, agents=agents) for task in study.tasks}
    design = Design(study, families)
    for warning in design.warnings:
        warnings.warn(warning, stacklevel=4)
    return design


def evaluate_directly(study: Study, directory: Path, workers: int) -> None:
    design = checked_design(study)
    directory.mkdir(parents=True, exist_ok=True)  # fail before the work, not after it
    scope = scope_of(design)
    tables = {run: evaluate(design.evaluation(run), workers=workers) for run in design.runs}
    episodes, _ = collect(tables, scope)
    write_episodes(episodes, directory / "episodes.parquet")
    analysis = Analysis(Evidence(scope, episodes), study.analysis)
    write_all(analysis, study.style(), directory, study.name, provenance(study))
