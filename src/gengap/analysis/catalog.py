"""Every table, by name."""

from collections.abc import Iterator, Mapping

import pandas as pd

from gengap.analysis.core.analysis import Analysis
from gengap.analysis.core.table import DECLARED, Table
from gengap.analysis.tables import (
    adaptation,
    bootstrap,
    budgets,
    comparisons,
    efficiency,
    family,
    instances,
    limits,
    marginals,
    metrics,
    overall,
    recorded,
    requirements,
    screening,
    searches,
    selection,
    sensitivity,
    sources,
    training,
)
from gengap.spec.scope import Scope
from gengap.spec.settings import AnalysisSettings

_MODULES = (
    requirements,
    overall,
    metrics,
    comparisons,
    selection,
    adaptation,
    sources,
    searches,
    sensitivity,
    limits,
    recorded,
    screening,
    instances,
    family,
    bootstrap,
    budgets,
    marginals,
    efficiency,
    training,
)
"""In the order of the report."""

TABLES = {
    each.name: each
    for module in _MODULES
    for each in DECLARED
    if each.function.__module__ == module.__name__
}


def tables_of(scope: Scope, settings: AnalysisSettings) -> list[Table]:
    return [each for each in TABLES.values() if each.applies(scope, settings)]


class Tables(Mapping[str, pd.DataFrame]):
    """The tables that apply to an analysis. Each is computed when it is first asked for."""

    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis
        self._names = [each.name for each in tables_of(analysis.scope, analysis.settings)]

    def __getitem__(self, name: str) -> pd.DataFrame:
        if name not in self._names:
            raise KeyError(f"no table {name!r} here; choose from: {', '.join(self._names)}")
        return TABLES[name](self._analysis)

    def __repr__(self) -> str:
        return f"<tables: {', '.join(self._names)}>"

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)
