from gengap.evaluation.table import read_episodes, write_episodes
from gengap.model.run import Layout
from gengap.pipeline.logs import job_log
from gengap.pipeline.results import collect
from gengap.pipeline.scope import read_scope

with job_log(snakemake.log[0]), snakemake.params.result.making():
    layout = Layout(snakemake.params.name)
    tables = {layout.run_of(file): read_episodes(file) for file in snakemake.params.files}
    episodes, transfer = collect(tables, read_scope(snakemake.input.scope))
    write_episodes(episodes, snakemake.output.episodes)
    if transfer is not None:
        write_episodes(transfer, snakemake.output.transfer)
