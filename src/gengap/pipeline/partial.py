"""Tables, figures and the report from the runs that have finished."""

import logging
import shutil
from dataclasses import replace

from gengap.analysis.tables import Analysis
from gengap.pipeline.design import Design
from gengap.pipeline.ledger import Ledger
from gengap.pipeline.provenance import provenance
from gengap.pipeline.results import finished_results, read_curves
from gengap.report.outputs import write_all

log = logging.getLogger(__name__)


def write_partial(design: Design, command: str | None = None) -> None:
    """Into `partial/`, so that they are never taken for the study's results."""
    study, layout = design.study, design.layout
    ledger = Ledger(design)
    results = finished_results(ledger)
    for task, agent, seed in results.missing:
        log.warning("missing: %s, %s, seed %d", task, agent, seed)
    trained = {
        run: ledger.folder(run) for run in design.trained_runs if not ledger.why_untrained(run)
    }
    directory = layout.root / "partial"
    shutil.rmtree(directory, ignore_errors=True)
    analysis = Analysis(replace(results, curves=read_curves(trained.items())), study.analysis)
    facts = provenance(study, trained.values(), command)
    write_all(analysis, study.style(), directory, f"{study.name} (partial)", facts)
