"""A study that trains nothing, run here and now without Snakemake."""

from pathlib import Path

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


def evaluate_directly(study: Study, directory: Path, workers: int) -> None:
    design = Design(study, {task: checked_family(study, task) for task in study.tasks})
    directory.mkdir(parents=True, exist_ok=True)  # fail before the work, not after it
    scope = scope_of(design)
    tables = {run: evaluate(design.evaluation(run), workers=workers) for run in design.runs}
    episodes, _ = collect(tables, scope)
    write_episodes(episodes, directory / "episodes.parquet")
    facts = provenance(study.model_dump(mode="json"))
    write_all(
        Evidence(scope, episodes), study.analysis, study.figures, directory, study.name, facts
    )
