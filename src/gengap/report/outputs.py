"""Write `tables/`, `figures/` and `report.html` under a directory.

Matplotlib is imported only by the functions that draw.
"""

from collections.abc import Mapping
from itertools import product
from pathlib import Path

import pandas as pd

from gengap.analysis.results import Protocol, Results
from gengap.analysis.runs import agent_names
from gengap.analysis.tables import Analysis
from gengap.files import write_text
from gengap.model.outputs import (
    CURVES,
    FIGURES,
    TABLES,
    Outline,
    TaskOutline,
    figure_names,
    table_files,
)
from gengap.model.settings import AnalysisSettings, FigureSettings
from gengap.report import latex
from gengap.report.page import render_page
from gengap.report.spreadsheet import write_csv

_LATEX = {"metrics": latex.metrics_tex, "overall": latex.overall_tex}


def write_tables(
    results: Results, settings: AnalysisSettings, outline: Outline, directory: str | Path
) -> None:
    _write_tables(Analysis(results, settings), outline, Path(directory))


def write_figure(
    name: str,
    results: Results,
    settings: AnalysisSettings,
    style: FigureSettings,
    directory: str | Path,
) -> None:
    """Any figure of the catalogue but the learning curves."""
    _write_figure(name, Analysis(results, settings), style, Path(directory))


def write_curves(
    curves: pd.DataFrame, style: FigureSettings, outline: Outline, directory: str | Path
) -> None:
    """`curves` has the columns task, agent, seed, step and return."""
    from gengap.report.figures.canvas import save
    from gengap.report.figures.curves import learning_curves

    save(learning_curves(curves, outline), style, Path(directory, "figures", CURVES))


def write_page(
    results: Results,
    settings: AnalysisSettings,
    outline: Outline,
    directory: str | Path,
    title: str,
    provenance: Mapping[str, str],
) -> None:
    """The outline's figures must be there already: the page embeds them."""
    _write_page(Analysis(results, settings), outline, Path(directory), title, provenance)


def write_all(
    results: Results,
    settings: AnalysisSettings,
    style: FigureSettings,
    directory: str | Path,
    title: str,
    provenance: Mapping[str, str],
    curves: pd.DataFrame | None = None,
) -> None:
    """Everything that the results allow, in place of what an earlier analysis left there."""
    analysis, directory = Analysis(results, settings), Path(directory)
    outline = outline_of(results, settings, curves=curves is not None)
    for file in TABLES.keys() - table_files(outline):
        (directory / "tables" / file).unlink(missing_ok=True)
    for name, suffix in product(FIGURES.keys() - figure_names(outline), ("png", "pdf")):
        (directory / "figures" / f"{name}.{suffix}").unlink(missing_ok=True)
    _write_tables(analysis, outline, directory)
    for name in figure_names(outline):
        if name != CURVES:
            _write_figure(name, analysis, style, directory)
    if curves is not None:
        write_curves(curves, style, outline, directory)
    _write_page(analysis, outline, directory, title, provenance)


def outline_of(results: Results, settings: AnalysisSettings, curves: bool = False) -> Outline:
    tasks = {
        name: TaskOutline(
            tuple(task.parameters),
            task.nominal is not None,
            task.plan is not None,
            task.lower_is_better,
        )
        for name, task in results.tasks.items()
    }
    agents = {a: results.protocols.get(a, Protocol()).train_on for a in agent_names(results)}
    return Outline(tasks, agents, curves, results.transfer is not None, bool(settings.requirements))


def _write_tables(analysis: Analysis, outline: Outline, directory: Path) -> None:
    for file in table_files(outline):
        path = directory / "tables" / file
        table = getattr(analysis, path.stem)
        if path.suffix == ".tex":
            write_text(path, _LATEX[path.stem](table))
        else:
            write_csv(table, path)


def _write_figure(name: str, analysis: Analysis, style: FigureSettings, directory: Path) -> None:
    from gengap.report.figures import DRAWINGS
    from gengap.report.figures.canvas import save

    save(DRAWINGS[name](analysis), style, directory / "figures" / name)


def _write_page(
    analysis: Analysis, outline: Outline, directory: Path, title: str, provenance: Mapping[str, str]
) -> None:
    page = render_page(analysis, outline, directory / "figures", title, provenance)
    write_text(directory / "report.html", page)
