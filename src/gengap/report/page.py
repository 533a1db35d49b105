"""`report.html`: one file that needs no network."""

import base64
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from gengap.analysis.tables import Analysis
from gengap.model.outputs import TABLES, figures_of, tables_of
from gengap.report import findings
from gengap.report.words import number

MAX_ROWS = 2000

_SHOWN = "requirements overall metrics comparisons screening regimes risk iqm improvement"
_SHOWN += " plan instances runs"


@dataclass(frozen=True)
class Cell:
    text: str
    order: float | None = None
    """What a number sorts by: its text is rounded."""


def render_page(
    analysis: Analysis, figures: Path, title: str, provenance: Mapping[str, str]
) -> str:
    scope, settings = analysis.scope, analysis.settings
    files = [Path(file).name for table in tables_of(scope, settings) for file in table.files]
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
        tables=[_table(analysis, name) for name in _SHOWN.split() if name in analysis.tables],
        files=files,
        figures=[
            (
                each.name,
                each,
                base64.b64encode((figures / f"{each.name}.png").read_bytes()).decode(),
            )
            for each in figures_of(scope, settings)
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
        "title": TABLES[name].title,
        "caption": TABLES[name].caption,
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
