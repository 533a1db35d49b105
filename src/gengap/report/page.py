"""`report.html`: one file that needs no network."""

import base64
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from gengap.analysis.tables import Analysis
from gengap.model.outputs import FIGURES, Outline, figure_names, table_files
from gengap.report import findings
from gengap.report.words import number

MAX_ROWS = 2000

_TABLES = {
    "requirements": ("Requirements", "mass is the probability on which the bound holds."),
    "overall": (
        "Overall score",
        "The weighted mean score over the family with its 95% interval, beside the score on the "
        "nominal instance.",
    ),
    "metrics": (
        "Difference, ratio and decibel",
        "Over seeds and instances, the nominal one left out. r0 is the nominal return; floored "
        "counts the decibel values stopped at -30.",
    ),
    "comparisons": ("Pairs of agents", "By how much agent leads other, with 95% intervals."),
    "screening": ("Screening", "Who did not learn, and who varies too much over seeds."),
    "regimes": ("Interpolation and extrapolation", "Inside and outside the training ranges."),
    "risk": ("Worst case and CVaR", "cvar is the mean score over the worst level of probability."),
    "iqm": ("Interquartile mean", "With a 95% stratified bootstrap interval."),
    "improvement": ("Probability of improvement", "That a run of agent beats a run of other."),
    "plan": ("Planned instances", "pick numbers the instances that were run."),
    "instances": ("Every instance", "Means over seeds; min and max are over seeds too."),
    "runs": ("Every run", "A run that is missing or diverged is in none of the numbers."),
}


@dataclass(frozen=True)
class Cell:
    text: str
    order: float | None = None
    """What a number sorts by: its text is rounded."""


def render_page(
    analysis: Analysis, outline: Outline, figures: Path, title: str, provenance: Mapping[str, str]
) -> str:
    files = table_files(outline)
    environment = Environment(
        loader=PackageLoader("gengap.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("page.html").render(
        title=title,
        summary=findings.summary(analysis),
        absences=findings.absences(analysis),
        tasks=findings.by_task(analysis),
        limits=list(findings.limits(analysis)),
        tables=[_table(analysis, name) for name in _TABLES if f"{name}.csv" in files],
        files=files,
        figures=[
            (name, FIGURES[name], base64.b64encode((figures / f"{name}.png").read_bytes()).decode())
            for name in figure_names(outline)
        ],
        provenance=provenance,
    )


def _table(analysis: Analysis, name: str) -> dict[str, Any]:
    whole: pd.DataFrame = getattr(analysis, name)
    table = whole.head(MAX_ROWS)
    blank = table.isna() | table.isin([""])
    unused = [c for c in table if blank[c].all() or (c == "estimated" and not table[c].any())]
    table = table.drop(columns=unused)
    numeric = table.select_dtypes("number").columns
    return {
        "name": name,
        "title": _TABLES[name][0],
        "caption": _TABLES[name][1],
        "total": len(whole),
        "columns": [(column, column in numeric) for column in table],
        "rows": [[_cell(value) for value in row] for row in table.astype(object).to_numpy()],
    }


def _cell(value: Any) -> Cell:
    if isinstance(value, bool):
        return Cell("yes" if value else "no")
    if pd.isna(value):
        return Cell("")
    if isinstance(value, int | float):
        return Cell(number(value, 4) if isinstance(value, float) else str(value), value)
    return Cell(str(value))
