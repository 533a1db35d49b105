"""`gengap compare`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from gengap.commands.table_options import note

if TYPE_CHECKING:
    from gengap.api.results import Results

_SOURCE = click.Path(exists=True, path_type=Path)


@click.command()
@click.argument("old", type=_SOURCE)
@click.argument("new", type=_SOURCE)
@click.option(
    "--max-drop",
    default=0.0,
    show_default=True,
    help="The share of the old score that may be lost, such as 0.02.",
)
@click.option(
    "--allow-missing", is_flag=True, help="Let a task or an agent of OLD be absent from NEW."
)
def compare(old: Path, new: Path, max_drop: float, allow_missing: bool) -> None:
    """Exit with 1 if NEW is worse than OLD, and with 2 on an error or too little evidence.

    Each is the folder of a study, of `evaluate` or of `analyze`, or a study file. NEW is worse if
    it has new faults, or if an overall score drops by more than --max-drop and beyond noise. Stale
    results in NEW are an error.
    """
    from gengap.analysis.compare.regression import require_verdict
    from gengap.api.results import comparison

    table, remarks = comparison(_opened(old), _opened(new), max_drop, allow_missing)
    for row in table.itertuples():
        lines = [_verdict(row), _noise(row), row.reason, row.where, row.note]
        click.echo("\n      ".join(filter(None, lines)))
    for text in remarks:
        note(text)
    require_verdict(table)
    count = int(table["regression"].sum())
    together = " The intervals allow for that many." * (len(table) > 1)
    limit = f" of more than {100 * max_drop:g}%" * (max_drop > 0)
    found = f"{count or 'No'} regression{'s' * (count > 1)}{limit}"
    click.echo(f"{found} in {len(table)} compared.{together}")
    sys.exit(1 if count else 0)


def _opened(path: Path) -> "Results | Path":
    """A study file stands for the runs that are finished under the study as it is now."""
    from gengap.api.results import Results
    from gengap.pipeline.jobs.partial import finished_analysis
    from gengap.pipeline.plan.prepare import prepare
    from gengap.pipeline.plan.runs import StoredStudy
    from gengap.study import load_study

    if path.is_dir() or path.suffix not in (".yaml", ".yml"):
        return path
    study = load_study(path)
    return Results(study.name, finished_analysis(StoredStudy(prepare(study))), study.style())


def _verdict(row: Any) -> str:
    words = f"{row.verdict.upper()}  {row.task}  {row.agent}"
    if not row.basis:
        return words
    words += f"  {'estimated ' * row.estimated}{row.score} {row.old:.6g} to {row.new:.6g}"
    if abs(row.drop) > 0:
        words += f", {100 * abs(row.drop):.3g}% {'worse' if row.drop > 0 else 'better'}"
    return words


def _noise(row: Any) -> str:
    if not row.basis:
        return ""
    if not row.low <= row.high:
        return f"change {row.change:+.4g}, with too few trials to tell its noise"
    verdict = "within" if row.low <= 0 <= row.high else "beyond"
    return (
        f"change {row.change:+.4g} (interval {row.low:+.4g} to {row.high:+.4g}): "
        f"{verdict} the noise of {row.basis}"
    )
