from gengap.evaluation.table import join_parts
from gengap.model.job import Evaluation
from gengap.pipeline.logs import job_log

with job_log(snakemake.log[0]):
    job = Evaluation.model_validate_json(snakemake.params.evaluation)
    join_parts(snakemake.input, snakemake.output[0], job)
