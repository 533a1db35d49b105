# Snakemake takes a file without a record of its settings for up to date, and results that were
# copied from elsewhere have none. These input functions force the jobs of such files if stale.

from snakemake.io import IOFile

from gengap.model.agent import TrainedAgent
from gengap.training.directory import RunDirectory


def force_if_unrecorded(path, is_current):
    if path.exists() and not workflow.persistence.metadata(IOFile(str(path))) and not is_current():
        workflow.dag.forcefiles.add(str(path))


def training_inputs(wildcards):
    run = run_of(wildcards)
    folder = RunDirectory(DESIGN.layout.directory(run))
    force_if_unrecorded(folder.policy, lambda: folder.holds(DESIGN.training(run).fingerprint))
    return []


def evaluation_inputs(wildcards):
    run = run_of(wildcards)
    path = DESIGN.layout.directory(run) / "episodes.parquet"

    def is_current():
        from gengap.evaluation.table import made_by  # pandas, which most dry runs do without

        return made_by(path, DESIGN.evaluation(run))

    force_if_unrecorded(path, is_current)
    trained = isinstance(STUDY.agents[run.agent], TrainedAgent)
    return run_files([run] if trained else [], "policy.onnx")


def scope_inputs(wildcards):
    """All analysis follows from this file, and is cheap."""
    force_if_unrecorded(ROOT / "scope.json", lambda: False)
    return []
