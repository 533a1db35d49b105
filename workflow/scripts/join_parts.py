from gengap.pipeline.jobs import join_parts
from gengap.pipeline.logs import job_log

with job_log(snakemake.log[0]):
    join_parts(snakemake.params.members[0], snakemake.params.parts)
