from pathlib import Path

from gengap.files import write_json
from gengap.pipeline.logs import job_log
from gengap.pipeline.provenance import provenance
from gengap.pipeline.results import read_results
from gengap.report.outputs import write_page
from gengap.study import Study

with job_log(snakemake.log[0]), snakemake.params.result.making():
    study, files = Study.model_validate_json(snakemake.params.study), snakemake.input
    resolved = study.model_dump(mode="json")
    write_json(snakemake.output.study, resolved)
    write_page(
        read_results(files.scope, files.episodes, files.get("transfer")),
        study.analysis,
        Path(snakemake.output.page).parent,
        study.name,
        provenance(resolved, [Path(record).parent for record in snakemake.params.files]),
    )
