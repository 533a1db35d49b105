"""Snakemake declares the catalogue's files, so each must appear whatever became of the runs."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from made_up_results import HOSTILE, analyse, episodes, evidence, family, one_task
from matplotlib.colors import to_hex

from gengap.ingest.scores.instances import family_of
from gengap.model.outputs import CURVES, FIGURES, TABLES
from gengap.model.picks import Picks
from gengap.model.settings import AnalysisSettings, FigureSettings
from gengap.report import outputs
from gengap.report.figures import canvas
from gengap.report.figures.curves import learning_curves

pytestmark = pytest.mark.filterwarnings("error")

DRAWINGS = {name: figure.make for name, figure in FIGURES.items() if name != CURVES}
TABLE_FILES = {file.removeprefix("tables/") for table in TABLES.values() for file in table.files}
STYLE = FigureSettings(dpi=50)
SETTINGS = {"requirements": {"min_ratio": 0.5}}
LINE, GRID = family(4, scale=[0.5, 1, 1.5, 2]), family(4, x=[1, 1, 2, 2], y=[*HOSTILE[2:]] * 2)


def study(value):
    """Asks for every table and figure. A value of None leaves all runs missing."""
    agents, tasks = HOSTILE[1:], {HOSTILE[0]: family_of(LINE, 1)}
    tasks["grid"] = family_of(GRID, 1, plan=Picks.given([0, 1, 2]))
    rows = [[value and value * (i + 1 + seed) for i in range(4)] for seed in range(2)]
    table = pd.concat([episodes(dict.fromkeys(agents, rows), task) for task in tasks])
    table = table.query("task != 'grid' or instance < 3")
    train_on = {agents[0]: "each", agents[1]: "random"}
    ranges = {agents[1]: {HOSTILE[0]: {"scale": (1, 2)}}}
    missing = [(t, a, 0) for t in tasks for a in agents] if value is None else []
    own = table[table["agent"] == agents[0]]
    return evidence(
        table,
        tasks,
        train_on=train_on,
        ranges=ranges,
        missing=missing,
        transfer=own.assign(trained_on=own["instance"]),
        curves=True,
        recorded=("terminated",),
    )


def texts(drawing):
    figure = canvas.render(drawing, STYLE)
    return " ".join(
        " ".join(t.get_text().split()) for t in figure.findobj(lambda a: hasattr(a, "get_text"))
    )


def test_every_file_of_the_catalogue_is_written_with_hostile_names(tmp_path):
    results, settings = study(10), AnalysisSettings.model_validate(SETTINGS)
    curves = results.episodes.rename(columns={"instance": "step"})
    outputs.write_all(results, settings, STYLE, tmp_path, "title", {}, curves)
    assert {path.name for path in (tmp_path / "tables").iterdir()} == TABLE_FILES
    expected = {f"{name}.{kind}" for name in FIGURES for kind in ("png", "pdf")}
    assert {path.name for path in (tmp_path / "figures").iterdir()} == expected
    assert b"/Type3" not in (tmp_path / "figures/ratio.pdf").read_bytes()
    for path in (tmp_path / "tables").glob("*.csv"):
        cells = pd.read_csv(path, header=None, dtype=str).stack().dropna()
        assert len(cells) and not cells.str.startswith("=").any(), path
    for name in ("metrics.tex", "overall.tex"):
        tex = (tmp_path / "tables" / name).read_text()
        for escaped in (r"a\_b \& c", r"\$x\textasciicircum{}\$", r"\textless{}b\textgreater{}x"):
            assert escaped in tex


@pytest.mark.parametrize(("value", "word"), [(None, "missing"), (np.nan, "diverged")])
def test_with_no_usable_run_everything_still_appears_and_says_why(tmp_path, value, word):
    results, settings = study(value), AnalysisSettings.model_validate(SETTINGS)
    outputs.write_tables(results, settings, tmp_path)
    assert {path.name for path in (tmp_path / "tables").iterdir()} == TABLE_FILES
    assert not pd.read_csv(tmp_path / "tables/requirements.csv")["passed"].any()
    assert word in (tmp_path / "tables/metrics.tex").read_text()
    analysis = analyse(results, **SETTINGS)
    (tmp_path / "figures").mkdir()
    for name in FIGURES:
        assert name == CURVES or word in texts(DRAWINGS[name](analysis)), name
        (tmp_path / f"figures/{name}.png").touch()
    outputs.write_page(results, settings, tmp_path, "title", {})
    assert "There is no overall score" in (tmp_path / "report.html").read_text()
    outputs.write_curves(pd.DataFrame(), STYLE, results.scope, tmp_path)
    assert (tmp_path / f"figures/{CURVES}.pdf").exists()


def test_a_bare_table_gets_what_it_allows_and_is_told_the_rest(tmp_path):
    instances = family(3).set_axis(pd.Index(HOSTILE[1:], name="instance"))
    results = one_task({"a": [[-3, -1, -2]]}, instances, nominal=None, lower_is_better=True)
    earlier = [tmp_path / "tables/requirements.csv", tmp_path / "figures/ratio.pdf"]
    for path in (*earlier, tmp_path / "tables/mine.csv"):
        path.parent.mkdir(exist_ok=True)
        path.touch()
    outputs.write_all(results, AnalysisSettings(), STYLE, tmp_path, "title", {})
    assert not any(path.exists() for path in earlier) and (tmp_path / "tables/mine.csv").exists()
    assert not (tmp_path / "tables/metrics.csv").exists()
    overall = pd.read_csv(tmp_path / "tables/overall.csv").iloc[0]
    assert overall["overall"] == pytest.approx(-2)
    assert overall[["nominal", "low", "high", "nominal_rank"]].isna().all()
    page = (tmp_path / "report.html").read_text()
    for said in ("No nominal instance", "one seed only", "No parameter varies", "Lower is better"):
        assert said in page


def test_every_figure_from_a_budget_is_marked_as_an_estimate():
    analysis = analyse(study(10))
    for name in DRAWINGS.keys() - {"sigma", "approximation"}:
        titles = [panel.title for panel in DRAWINGS[name](analysis).panels]
        assert any("grid" in title for title in titles), name
        assert all(("(estimate)" in t) == (HOSTILE[0] not in t) for t in titles), name


def test_a_relative_figure_shows_r0_and_draws_the_ratio():
    results = one_task(
        {"a": [[200, 800, 400, 0]], "b": [[1, 2, 2, 2]]}, LINE, nominal=1, highest_return=1000
    )
    drawing = DRAWINGS["ratio"](analyse(results))
    assert "R0: a 800, b 2" in texts(drawing) and "seed 0 did not learn" in texts(drawing)
    line = canvas.render(drawing, STYLE).axes[0].lines[0]
    assert line.get_xydata().tolist() == [[0.5, 0.25], [1, 1], [1.5, 0.5], [2, 0]]


def test_a_heat_map_averages_by_weight_over_the_other_parameters():
    instances = family(5, [1, 3, 1, 1, 1], x=[0, 0, 1, 0, 1], y=[0, 0, 0, 1, 1], z=[0, 1, 0, 0, 0])
    drawing = DRAWINGS["heatmaps"](analyse(one_task({"a": [[0, 4, 10, 20, 30]]}, instances)))
    panel = next(each for each in drawing.panels if (each.xlabel, each.ylabel) == ("x", "y"))
    image = canvas.render(replace(drawing, panels=[panel]), STYLE).axes[0].images[0]
    np.testing.assert_allclose(image.get_array(), [[3, 10], [20, 30]])


def test_an_agent_keeps_its_colour_where_others_have_no_curve():
    results = one_task({"fixed": [[1, 2]], "learner": [[3, 4]]}, family(2, scale=[1, 2]))
    curves = pd.DataFrame(
        {"seed": [0, 0, 0, 1, 1], "step": [1, 1, 2, 1, 2], "return": [0, 2, 5, 3, 7]}
    )
    drawing = learning_curves(curves.assign(task="task", agent="learner"), results.scope)
    (curve,) = canvas.render(drawing, STYLE).axes[0].lines
    assert curve.get_xydata().tolist() == [[1, 2], [2, 6]]
    lines = canvas.render(DRAWINGS["returns"](analyse(results)), STYLE).axes[0].lines
    colors = {line.get_ydata()[0]: to_hex(line.get_color()) for line in lines}
    assert colors[3] == to_hex(curve.get_color()) != colors[1]


def test_a_scale_that_is_not_relative_to_nominal_has_no_sigma_axis():
    drawing = DRAWINGS["sigma"](analyse(one_task({"a": [[1, 2, 3, 4]]}, LINE, nominal=3)))
    assert not drawing.panels and "the nominal scale is not 1" in texts(drawing)


def test_a_panel_leaves_out_its_x_label_only_if_all_below_share_it():
    def shown(labels):
        panels = [canvas.Panel("", lambda axes: None, label) for label in labels]
        figure = canvas.render(canvas.Drawing(panels, columns=1), STYLE)
        return [axes.get_xlabel() for axes in figure.axes]

    assert shown("xxx") == ["", "", "x"]
    assert shown("xxy") == ["x", "x", "y"]
