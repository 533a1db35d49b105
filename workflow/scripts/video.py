from pathlib import Path

from gengap.pipeline.logs import job_log
from gengap.pipeline.videos import write_comparison

with job_log(snakemake.log[0]), snakemake.params.result.making():
    write_comparison(Path(snakemake.output[0]), snakemake.params.family, snakemake.params.jobs)
