"""`gengap compare`."""

import sys
from pathlib import Path
from typing import Any

import click

from gengap.commands.table_options import note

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
def compare(old: Path, new: Path, max_drop: float) -> None:
    """Exit with 1 if an overall score in NEW is worse than in OLD, and with 2 on an error.

    Each is the folder of a study, of `evaluate` or of `analyze`, or a study file. A regression is
    a drop by more than --max-drop that is also beyond noise. Stale results in NEW are an error.
    """
    from gengap.results import comparison

    table, remarks = comparison(old, new, max_drop)
    for row in table.itertuples():
        click.echo("\n      ".join(filter(None, [_verdict(row), _noise(row), row.where, row.note])))
    for text in remarks:
        note(text)
    count = table["regression"].sum()
    together = " The intervals hold all together at 95%." * (len(table) > 1)
    click.echo(
        f"{count or 'No'} regression{'s' * (int(count) > 1)} in {len(table)} compared, with a drop "
        f"of up to {100 * max_drop:g}% allowed.{together}"
    )
    sys.exit(1 if count else 0)


def _verdict(row: Any) -> str:
    share = f", {100 * abs(row.drop):.3g}% {'worse' if row.drop > 0 else 'better'}"
    return (
        f"{'FAIL' if row.regression else 'PASS'}  {row.task}  {row.agent}  "
        f"{'estimated ' * row.estimated}{row.score} {row.old:.6g} to {row.new:.6g}"
        + share
        * (abs(row.drop) > 0)
    )


def _noise(row: Any) -> str:
    if not row.low <= row.high:
        return f"change {row.change:+.4g}, with too few episodes to tell its noise"
    verdict = "within" if row.low <= 0 <= row.high else "beyond"
    return (
        f"change {row.change:+.4g} (interval {row.low:+.4g} to {row.high:+.4g}): "
        f"{verdict} the noise of {row.basis}"
    )
