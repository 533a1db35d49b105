from gengap.evaluation.run import evaluate
from gengap.evaluation.table import write_episodes
from gengap.model.job import Evaluation
from gengap.pipeline.logs import job_log

with job_log(snakemake.log[0]):
    job = Evaluation.model_validate_json(snakemake.params.evaluation)
    write_episodes(evaluate(job, workers=snakemake.threads), snakemake.output[0], job)
