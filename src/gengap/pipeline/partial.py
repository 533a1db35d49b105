"""Tables, figures and the report from the runs that have finished."""

import logging
import shutil

from gengap.pipeline.design import Design
from gengap.pipeline.ledger import Ledger
from gengap.pipeline.provenance import provenance
from gengap.pipeline.results import finished_results, read_curves
from gengap.report.outputs import write_all

log = logging.getLogger(__name__)


def write_partial(design: Design) -> None:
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
    write_all(
        results,
        study.analysis,
        study.figures,
        directory,
        f"{study.name} (partial)",
        provenance(study.model_dump(mode="json"), trained.values()),
        read_curves(trained.items()) if trained else None,
    )
