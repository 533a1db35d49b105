"""`gengap check`."""

import sys
from pathlib import Path

import click

from gengap.commands.status import default_study
from gengap.errors import GengapError

MAX_CAUSES = 5


@click.command()
@click.argument("source", metavar="[STUDY]", type=click.Path(path_type=Path), required=False)
def check(source: Path | None) -> None:
    """Judge a STUDY's requirements. Exit with 0 if all hold, and with 1 if one fails.

    A bound that is met by less than the noise of the episodes is undecided, and exits with 2.

    It judges the episodes on disk by the study file as it is now; a run that is missing or
    stale fails. Given a results folder, it judges the episodes there, and fails if they are stale.
    """
    from gengap.analysis.core.analysis import Analysis
    from gengap.analysis.core.standings import FAIL
    from gengap.analysis.tables.requirements import requirements_table
    from gengap.api.results import load
    from gengap.pipeline.plan.prepare import prepare
    from gengap.pipeline.plan.runs import StoredStudy
    from gengap.pipeline.results.current import why_stale
    from gengap.pipeline.results.evidence import finished_evidence
    from gengap.study import load_study

    source = source or Path(default_study())
    no_requirement = f"{source} states no requirement: add one under analysis.requirements"
    stale: dict[str, None] = {}
    if source.is_dir():
        if problem := why_stale(source):
            click.echo(f"FAIL  {source} is stale ({problem}): make it again")
            sys.exit(1)
        if not (source / "tables" / "requirements.csv").exists():
            raise GengapError(f"{source} has no verdicts: add analysis.requirements, and run it")
        verdicts = requirements_table(load(source).analysis)
    else:
        if not (study := load_study(source)).analysis.requirements:
            raise GengapError(no_requirement)
        stored = StoredStudy(prepare(study))
        verdicts = requirements_table(Analysis(finished_evidence(stored), study.analysis))
        stale = dict.fromkeys(
            filter(None, (stored.why_lacking("evaluate", x) for x in stored.design.runs))
        )
    if verdicts.empty:
        raise GengapError(no_requirement)
    for row in verdicts.itertuples():
        why = "" if row.passed else f" ({row.reason})"
        click.echo(f"{row.verdict.upper()}  {row.task}  {row.agent}  {row.requirement}{why}")
    for problem in list(stale)[:MAX_CAUSES]:
        click.echo(f"A run does not count: {problem}.")
    sys.exit(1 if FAIL in set(verdicts["verdict"]) else 0 if verdicts["passed"].all() else 2)
