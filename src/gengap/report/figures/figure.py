"""How a figure is declared: `@figure(table, title, caption)` above the function that draws it.

A caption says what is measured and names no mark, because the legend does that.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import pandas as pd

from gengap.analysis.core.conditions import Condition, always
from gengap.analysis.core.table import Place, Table
from gengap.report.figures.plot import Panel
from gengap.report.view import View
from gengap.spec.scope import Scope
from gengap.spec.settings import AnalysisSettings

Panels = Callable[[View, pd.DataFrame], Iterator[Panel]]
"""A figure's function. It gets one task's view, and that task's rows of the figure's table."""


@dataclass(frozen=True)
class Figure:
    panels: Panels
    table: Table
    title: str
    caption: str
    when: Condition
    """What the figure needs besides its table."""
    answers: str
    """The heading of the question under which the page shows it."""
    place: Place | Callable[[Scope], Place]
    """Where the page shows it otherwise: if that question is not asked, or has a better figure."""
    category: str
    """The section of Snakemake's own report."""
    whole: bool
    """Whether `panels` is called once, with the study's view and the whole table."""

    @property
    def name(self) -> str:
        return self.panels.__name__

    @property
    def files(self) -> list[str]:
        return [f"figures/{self.name}.png", f"figures/{self.name}.pdf"]

    def place_in(self, scope: Scope) -> Place:
        return self.place(scope) if callable(self.place) else self.place

    def applies(self, scope: Scope, settings: AnalysisSettings) -> bool:
        return self.table.applies(scope, settings) and self.when(scope, settings)


DECLARED: list[Figure] = []
"""The figures of the modules imported so far. `catalog.py` has them all."""


def figure(
    table: Table,
    title: str,
    caption: str,
    *,
    when: Condition = always,
    answers: str = "",
    place: Place | Callable[[Scope], Place] = "detail",
    category: str = "Family",
    whole: bool = False,
) -> Callable[[Panels], Panels]:
    def declare(panels: Panels) -> Panels:
        DECLARED.append(
            Figure(panels, table, title, caption, when, answers, place, category, whole)
        )
        return panels

    return declare
