from pathlib import Path

from gengap.model.settings import AnalysisSettings, FigureSettings
from gengap.pipeline.logs import job_log
from gengap.pipeline.results import read_results
from gengap.report.outputs import write_figure

with job_log(snakemake.log[0]), snakemake.params.result.making():
    write_figure(
        snakemake.wildcards.figure,
        read_results(*snakemake.input),
        AnalysisSettings.model_validate_json(snakemake.params.settings),
        FigureSettings.model_validate_json(snakemake.params.style),
        Path(snakemake.input.scope).parent,
    )
