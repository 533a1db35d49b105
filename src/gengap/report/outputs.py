"""Write `tables/`, `figures/` and `report.html` under a directory.

The figures are imported only by the functions that need them, because matplotlib is slow to load.
"""

from collections.abc import Iterable, Mapping
from pathlib import Path

from gengap.analysis.catalog import tables_of
from gengap.analysis.core.analysis import Analysis
from gengap.files import write_text
from gengap.report.latex import LATEX, table_files
from gengap.report.spreadsheet import write_csv
from gengap.report.view import View
from gengap.spec.run import OutputFile
from gengap.spec.scope import Scope
from gengap.spec.settings import AnalysisSettings
from gengap.spec.style import Style

STYLE_FILE = "style.json"


def output_files(scope: Scope, settings: AnalysisSettings) -> list[OutputFile]:
    """The files of the tables and figures that apply."""
    from gengap.report.figures.catalog import figures_of

    scope = scope.reported()
    tables = [(each, table_files(each), "Tables") for each in tables_of(scope, settings)]
    figures = [(each, each.files, each.category) for each in figures_of(scope, settings)]
    return [
        OutputFile(path, each.title, each.caption, category)
        for each, paths, category in tables + figures
        for path in paths
    ]


def figure_names(scope: Scope, settings: AnalysisSettings) -> list[str]:
    paths = [Path(file.path) for file in output_files(scope, settings)]
    return [path.stem for path in paths if path.suffix == ".png"]


def write_all(
    analysis: Analysis,
    style: Style,
    directory: Path,
    title: str,
    provenance: Mapping[str, str],
    videos: Mapping[tuple[str, str], str] | None = None,
) -> None:
    """Write all the tables and figures that apply, and the page."""
    write_tables(analysis, directory)
    study = view_in(directory, analysis, style)
    write_latex(study, directory)
    write_figures(study, directory, figure_names(study.scope, study.settings))
    write_page(study, directory, title, provenance, videos or {})


def write_tables(analysis: Analysis, directory: Path) -> None:
    """The CSV files, which no style changes."""
    for table in tables_of(analysis.scope, analysis.settings):
        write_csv(table(analysis), directory / table_files(table)[0])


def view_in(directory: Path, analysis: Analysis, style: Style) -> View:
    """A view whose agents keep the colours that they had in `directory`. It stores the style."""
    study = View(analysis, style.model_copy(update={"palette": stored_style(directory).palette}))
    kept = style.model_copy(update={"palette": study.palette})
    write_text(directory / STYLE_FILE, kept.model_dump_json(indent=2, exclude_none=True))
    return study


def stored_style(directory: Path) -> Style:
    """The style of the last drawing, or the default if there was none."""
    path = directory / STYLE_FILE
    return Style.model_validate_json(path.read_bytes()) if path.exists() else Style()


def write_latex(study: View, directory: Path) -> None:
    for table in tables_of(study.scope, study.settings):
        if table in LATEX:
            write_text(directory / table_files(table)[1], LATEX[table](study))


def write_figures(study: View, directory: Path, names: Iterable[str]) -> None:
    from gengap.report.figures import canvas

    for name in names:
        canvas.save(canvas.plot(name, study), study.style.figures, directory / "figures" / name)


def write_page(
    study: View,
    directory: Path,
    title: str,
    provenance: Mapping[str, str],
    videos: Mapping[tuple[str, str], str],
) -> None:
    """The tables, the figures and the `videos`, by task and agent, must be there already."""
    from gengap.report.page import render_page

    write_text(directory / "report.html", render_page(study, directory, title, provenance, videos))
