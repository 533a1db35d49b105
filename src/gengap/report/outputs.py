"""Write `tables/`, `figures/` and `report.html` under a directory.

Matplotlib is imported only by the functions that draw.
"""

from collections.abc import Mapping
from pathlib import Path
from pkgutil import resolve_name

import pandas as pd

from gengap.analysis.tables import Analysis
from gengap.files import write_text
from gengap.model.evidence import Evidence
from gengap.model.outputs import CURVES, FIGURES, figures_of, obsolete_files, tables_of
from gengap.model.scope import Scope
from gengap.model.settings import AnalysisSettings, FigureSettings
from gengap.report.page import render_page
from gengap.report.spreadsheet import write_csv


def write_tables(evidence: Evidence, settings: AnalysisSettings, directory: str | Path) -> None:
    _write_tables(Analysis(evidence, settings), Path(directory))


def write_figure(
    name: str,
    evidence: Evidence,
    settings: AnalysisSettings,
    style: FigureSettings,
    directory: str | Path,
) -> None:
    """Any figure of the catalogue but the learning curves."""
    _write_figure(name, Analysis(evidence, settings), style, Path(directory))


def write_curves(
    curves: pd.DataFrame, style: FigureSettings, scope: Scope, directory: str | Path
) -> None:
    """`curves` has the columns task, agent, seed, step and return."""
    from gengap.report.figures.canvas import save
    from gengap.report.figures.curves import learning_curves

    save(learning_curves(curves, scope), style, Path(directory, "figures", CURVES))


def write_page(
    evidence: Evidence,
    settings: AnalysisSettings,
    directory: str | Path,
    title: str,
    provenance: Mapping[str, str],
) -> None:
    """The figures must be there already: the page embeds them."""
    _write_page(Analysis(evidence, settings), Path(directory), title, provenance)


def write_all(
    evidence: Evidence,
    settings: AnalysisSettings,
    style: FigureSettings,
    directory: str | Path,
    title: str,
    provenance: Mapping[str, str],
    curves: pd.DataFrame | None = None,
) -> None:
    """Everything that the results allow, in place of what an earlier analysis left there."""
    analysis, directory = Analysis(evidence, settings), Path(directory)
    for file in obsolete_files(evidence.scope, settings):
        (directory / file).unlink(missing_ok=True)
    _write_tables(analysis, directory)
    for name in [figure.name for figure in figures_of(evidence.scope, settings)]:
        if name != CURVES:
            _write_figure(name, analysis, style, directory)
    if curves is not None:
        write_curves(curves, style, evidence.scope, directory)
    _write_page(analysis, directory, title, provenance)


def _write_tables(analysis: Analysis, directory: Path) -> None:
    for table in tables_of(analysis.scope, analysis.settings):
        frame = analysis.tables[table.name]
        write_csv(frame, directory / table.files[0])
        if table.latex:
            write_text(directory / table.files[1], resolve_name(table.latex)(frame))


def _write_figure(name: str, analysis: Analysis, style: FigureSettings, directory: Path) -> None:
    from gengap.report.figures.canvas import save

    save(FIGURES[name].make(analysis), style, directory / "figures" / name)


def _write_page(
    analysis: Analysis, directory: Path, title: str, provenance: Mapping[str, str]
) -> None:
    page = render_page(analysis, directory / "figures", title, provenance)
    write_text(directory / "report.html", page)
