from gengap.pipeline.logs import job_log
from gengap.pipeline.results import stored_view
from gengap.report.outputs import write_latex

with job_log(snakemake.log[0]), snakemake.params.result.making():
    design = snakemake.params.design
    write_latex(stored_view(design), design.layout.root)
