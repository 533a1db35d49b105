"""`gengap analyze`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from gengap.commands.table_options import note, table_options

if TYPE_CHECKING:
    from gengap.spec.family import Family

_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command()
@click.argument("table", type=_FILE)
@click.option("--out", required=True, type=click.Path(file_okay=False, path_type=Path))
@click.option("--lower-is-better", is_flag=True, default=None, help="Scores are costs.")
@click.option("--lowest-return", type=float, help="Ratios of negative returns need it.")
@click.option("--highest-return", type=float, help="For telling what did not learn.")
@click.option(
    "--built-in-floors",
    is_flag=True,
    help="Screen dm_control's tasks against doing nothing, as a study does.",
)
@click.option("--instances", type=_FILE, help="The whole family or its plan, for partial scores.")
@click.option("--partial", is_flag=True, help="Estimate for agents that lack some instances.")
@click.option("--baseline", metavar="AGENT", help="Divide scores by this agent's.")
@click.option(
    "--require",
    metavar="KEYS",
    multiple=True,
    help="A requirement as in a study, such as 'min_ratio: 0.95, mass: 0.9'.",
)
@click.option(
    "--select",
    metavar="NAME=AGENTS",
    multiple=True,
    help="Report a sweep as one agent, free of the winner's luck: 'tuned=lr*'.",
)
@click.option(
    "--settings", type=_FILE, help="YAML with a study's `analysis:`, `figures:` and labels."
)
@click.option("--record", metavar="NAME", multiple=True, help="A column such as is_success.")
@click.option(
    "--at",
    type=float,
    metavar="STEP",
    help="Where to read learning curves.  [default: the last step that all runs reached]",
)
@click.option("--title", help="Of the report.  [default: the table's name]")
@table_options
def analyze(table: Path, out: Path, **options: Any) -> None:
    """Write tables, figures and a report from a TABLE of scores.

    TABLE is CSV, TSV, Parquet, xlsx, JSON or npz. It needs a column score (or return), and may
    have task, agent, seed, instance, episode, step, weight, nominal, split and parameters.
    """
    from gengap.pipeline.scores import Scored

    scored = Scored.read(table, **options)
    for name, family in scored.analysis.given.scope.families.items():
        click.echo(f"{name}: {_summary(family)}")
    for text in scored.notes:
        note(text)
    scored.write(out)
    click.echo(f"Wrote {out / 'report.html'}")


def _summary(family: "Family") -> str:
    """Say in one line how the table was understood."""
    return "; ".join(
        [
            f"{len(family.points)} instance{'s' * (len(family.points) > 1)}"
            + f", of which {len(family.validation)} are for validation" * bool(family.validation),
            f"parameters: {', '.join(family.varying()) or 'none'}",
            "equal weights" if len(set(family.weights.values())) == 1 else "weighted",
            "no nominal instance" if family.nominal is None else f"nominal: {family.nominal}",
            f"{'lower' if family.lower_is_better else 'higher'} is better",
        ]
    )
