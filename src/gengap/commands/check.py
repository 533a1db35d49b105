"""`gengap check`."""

import sys
from pathlib import Path

import click

from gengap.commands.status import default_study
from gengap.errors import GengapError


@click.command()
@click.argument("source", metavar="[STUDY]", type=click.Path(path_type=Path), required=False)
def check(source: Path | None) -> None:
    """Judge a STUDY's requirements. Exit with 0 if all hold, and with 1 if one fails.

    It judges the episodes on disk by the study file as it is now; a run that is not evaluated
    under the present settings fails. Given a results folder, it reads the verdicts there.
    """
    from gengap.analysis.tables import Analysis
    from gengap.ingest.tabular import read_table
    from gengap.pipeline.prepare import prepare
    from gengap.pipeline.results import finished_results
    from gengap.study import load_study

    source = source or Path(default_study())
    if source.is_dir():
        verdicts = read_table(source / "tables" / "requirements.csv").fillna("")
        verdicts["passed"] = verdicts["passed"] == "True"
    else:
        study = load_study(source)
        verdicts = Analysis(finished_results(prepare(study)), study.analysis).requirements
    if verdicts.empty:
        raise GengapError(f"{source} states no requirement: add one under analysis.requirements")
    for row in verdicts.itertuples():
        verdict, why = ("PASS", "") if row.passed else ("FAIL", f" ({row.reason})")
        click.echo(f"{verdict}  {row.task}  {row.agent}  {row.requirement}{why}")
    sys.exit(0 if verdicts["passed"].all() else 1)
