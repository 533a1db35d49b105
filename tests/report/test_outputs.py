"""Snakemake declares the catalogue's files, so each must appear whatever became of the runs."""

import importlib
import pkgutil

import numpy as np
import pandas as pd
import pytest
from made_up_results import HOSTILE, analyse, family, one_task
from matplotlib.figure import Figure

import gengap.analysis.tables
import gengap.report.figures
from gengap.analysis.catalog import TABLES
from gengap.analysis.core import table
from gengap.report import outputs
from gengap.report.figures import canvas, figure
from gengap.report.figures.catalog import FIGURES
from gengap.report.findings import answer
from gengap.report.view import View
from gengap.spec.settings import AnalysisSettings
from gengap.spec.style import FigureSettings, Style

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize(("unit", "word"), [(None, "missing"), (np.nan, "diverged")])
def test_with_no_usable_run_everything_still_draws_and_says_why(everything, tmp_path, unit, word):
    analysis = everything(unit)
    study = View(analysis)
    outputs.write_tables(analysis, tmp_path)
    outputs.write_latex(study, tmp_path)
    assert {path.stem for path in (tmp_path / "tables").iterdir()} == set(TABLES)
    assert not pd.read_csv(tmp_path / "tables/requirements.csv")["passed"].any()
    assert word in (tmp_path / "tables/metrics.tex").read_text()
    for declared in FIGURES.values():
        for part in canvas.parts_of(declared, study)[:1]:
            canvas.draw(Figure(), part, part.panels[0], 3, FigureSettings())
            if declared.table.name in ("overall", "by_parameter", "risk"):
                assert word in " ".join(part.notes), declared.name
    assert all(answer(view).headline for view in [study, *study.tasks])


def test_a_bare_table_gets_what_it_allows(tmp_path):
    instances = family(3).set_axis(pd.Index(HOSTILE[1:], name="instance"))
    results = one_task({"a": [[-3, -1, -2]]}, instances, nominal=None, lower_is_better=True)
    style = Style(figures=FigureSettings(dpi=50))
    outputs.write_all(analyse(results), style, tmp_path, "title", {})
    assert not (tmp_path / "tables/metrics.csv").exists()
    listed = {
        tmp_path / file.path for file in outputs.output_files(results.scope, AnalysisSettings())
    }
    assert listed == set(tmp_path.glob("*/*"))
    page = (tmp_path / "report.html").read_text()
    assert "a has a mean cost of -2 over the family." in page and "Lower is better" in page


def test_every_figure_from_a_budget_is_marked_as_an_estimate(everything):
    study = View(everything())
    of_a_search = {"sensitivity", "responses", "safe_ranges", "boundary"}  # needs no instances
    on_one_task = {"sigma", "regimes", "approximation", "adaptive_ranges"}
    for name in FIGURES.keys() - of_a_search - on_one_task:
        parts = canvas.parts_of(FIGURES[name], study)
        assert any(part.estimated for part in parts), name
        assert all(part.estimated == (part.view.task != "walker-walk") for part in parts), name


def test_the_catalogues_have_every_declaration():
    for package in (gengap.analysis.tables, gengap.report.figures):
        for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
            importlib.import_module(module.name)
    assert sorted(each.name for each in table.DECLARED) == sorted(TABLES)
    assert sorted(each.name for each in figure.DECLARED) == sorted(FIGURES)
