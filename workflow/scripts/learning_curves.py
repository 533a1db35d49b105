from gengap.model.run import Layout
from gengap.model.settings import FigureSettings
from gengap.pipeline.logs import job_log
from gengap.pipeline.results import read_curves
from gengap.pipeline.scope import read_scope
from gengap.report.outputs import write_curves

with job_log(snakemake.log[0]), snakemake.params.result.making():
    layout = Layout(snakemake.params.name)
    runs = map(layout.run_of, snakemake.params.files)
    write_curves(
        read_curves((run, layout.directory(run)) for run in runs),
        FigureSettings.model_validate_json(snakemake.params.style),
        read_scope(snakemake.input.scope),
        layout.root,
    )
