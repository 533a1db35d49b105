from gengap.pipeline.logs import job_log
from gengap.pipeline.partial import write_partial

with job_log(snakemake.log[0]):
    write_partial(snakemake.params.design, snakemake.params.command)
