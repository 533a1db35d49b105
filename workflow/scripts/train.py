from pathlib import Path

from gengap.model.job import Training
from gengap.pipeline.logs import job_log
from gengap.training.directory import RunDirectory
from gengap.training.requeue import requeue_before_time_limit

with job_log(snakemake.log[0]):
    from gengap.training.run import train  # here, so that a broken torch shows in the log

    agent, folder = snakemake.params.agent, RunDirectory(Path(snakemake.output.policy).parent)
    interval = agent.checkpoint_seconds
    if snakemake.params.submitted:
        interval = min(interval, requeue_before_time_limit(folder) / 3)
    train(
        Training.model_validate_json(snakemake.params.training),
        folder.path,
        checkpoint_seconds=interval,
        threads=snakemake.threads,
        gpu=agent.gpu,
        spare=True,
    )
