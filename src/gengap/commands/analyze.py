"""`gengap analyze`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from gengap.commands.table_options import note, table_options
from gengap.errors import GengapError

if TYPE_CHECKING:
    from gengap.model.family import Family
    from gengap.model.settings import AnalysisSettings
    from gengap.model.style import FigureSettings

_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command()
@click.argument("table", type=_FILE)
@click.option("--out", required=True, type=click.Path(file_okay=False, path_type=Path))
@click.option("--lower-is-better", is_flag=True, help="Scores are costs.")
@click.option("--lowest-return", type=float, help="Ratios of negative returns need it.")
@click.option("--highest-return", type=float, help="For telling what did not learn.")
@click.option("--instances", type=_FILE, help="The whole family or its plan, for partial scores.")
@click.option("--partial", is_flag=True, help="Estimate for agents that lack some instances.")
@click.option("--baseline", metavar="AGENT", help="Divide scores by this agent's.")
@click.option(
    "--require",
    metavar="KEYS",
    multiple=True,
    help="A requirement as in a study, such as 'min_ratio: 0.95, mass: 0.9'.",
)
@click.option("--settings", type=_FILE, help="YAML with a study's `analysis:` and `figures:`.")
@click.option("--title", help="Of the report.  [default: the table's name]")
@table_options
def analyze(
    table: Path,
    out: Path,
    baseline: str | None,
    require: tuple[str, ...],
    settings: Path | None,
    title: str | None,
    **reading: Any,
) -> None:
    """Write tables, figures and a report from a TABLE of scores (CSV, TSV, Parquet or xlsx).

    It needs the columns agent, instance and score (or return), and may have task, seed, episode,
    weight, nominal and parameters.
    """
    from gengap.ingest.scores import Options, read_scores

    analysis, figures = _settings(settings, baseline, require)
    notes: list[str] = []
    evidence = read_scores(table, Options(**reading, note=notes.append))
    analysis.check(evidence.scope.families, evidence.scope.train_on, evidence.scope.recorded)
    for name, family in evidence.scope.families.items():
        click.echo(f"{name}: {_summary(family)}")
    for text in notes:
        note(text)

    from gengap.analysis.tables import Analysis
    from gengap.model.style import Style
    from gengap.pipeline.provenance import written
    from gengap.report.outputs import write_all

    out.mkdir(parents=True, exist_ok=True)  # fail before the work, not after it
    provenance = written() | {"Scores": table.name}
    if reading["instances"]:
        provenance["Instances"] = reading["instances"].name
    if notes:
        provenance["Notes"] = ". ".join(notes)
    style = Style(figures=figures)
    write_all(Analysis(evidence, analysis), style, out, title or table.stem, provenance)
    click.echo(f"Wrote {out / 'report.html'}")


def _settings(
    path: Path | None, baseline: str | None, requirements: tuple[str, ...]
) -> tuple["AnalysisSettings", "FigureSettings"]:
    import yaml

    from gengap.errors import unknown
    from gengap.model.settings import AnalysisSettings, Normalization, Requirement
    from gengap.model.style import FigureSettings
    from gengap.study.loading import plain_errors, read_yaml
    from gengap.study.schema import Study

    stated = read_yaml(path) if path else {}
    for key in stated.keys() - Study.model_fields.keys():
        raise GengapError(f"{path}: {unknown('key', key, Study.model_fields)}")
    with plain_errors(path):
        analysis = AnalysisSettings.model_validate(stated.get("analysis"))
        figures = FigureSettings.model_validate(stated.get("figures"))
    changes: dict[str, Any] = {"requirements": analysis.requirements}
    if baseline is not None:
        changes["normalize"] = Normalization(baseline=baseline)
    for text in requirements:
        try:
            keys = yaml.safe_load(f"{{{text}}}")
        except yaml.YAMLError:
            raise GengapError(f"--require {text!r} is not like 'min_ratio: 0.95'") from None
        with plain_errors("--require"):
            changes["requirements"] += (Requirement.model_validate(keys),)
    return analysis.model_copy(update=changes), figures


def _summary(family: "Family") -> str:
    """How the table was understood."""
    return "; ".join(
        [
            f"{len(family.points)} instances",
            f"parameters: {', '.join(family.varying()) or 'none'}",
            "equal weights" if len(set(family.weights.values())) == 1 else "weighted",
            "no nominal instance" if family.nominal is None else f"nominal: {family.nominal}",
            f"{'lower' if family.lower_is_better else 'higher'} is better",
        ]
    )
