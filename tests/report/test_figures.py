"""What the figures draw, read back from matplotlib."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from made_up_results import analyse, episodes, evidence, family, family_of, one_task
from matplotlib.colors import to_hex
from matplotlib.image import imread
from matplotlib.text import Text

from gengap.report import latex, outputs
from gengap.report.figures.canvas import plot, save, styled
from gengap.report.view import View
from gengap.spec.axis import Axis
from gengap.spec.style import Look, Style

pytestmark = pytest.mark.filterwarnings("error")

LINE = family(4, scale=[0.5, 1, 1.5, 2])
NOISE = np.array([[-1], [0], [1]])


def drawn(name, results, style=None, **settings):
    return plot(name, View(analyse(results, **settings), style))


def texts(figure):
    return " ".join(" ".join(each.get_text().split()) for each in figure.findobj(Text))


def keys(figure):
    return [text.get_text() for text in figure.legends[0].get_texts()]


def test_a_relative_figure_draws_the_ratio_and_gives_the_nominal_return():
    returns = {"a": [[200, 800, 400, 0]], "b": [[1, 2, 2, 2]]}
    figure = drawn("ratio", one_task(returns, LINE, nominal=1, highest_return=1000))
    assert figure.axes[0].lines[0].get_xydata().tolist() == [
        [0.5, 0.25],
        [1, 1],
        [1.5, 0.5],
        [2, 0],
    ]
    assert "nominal: a 800, b 2" in texts(figure) and "seed 0 did not learn" in texts(figure)


@pytest.mark.parametrize(
    ("name", "least"), [("returns", 100), ("difference", 100), ("ratio", 0.1), ("decibel", 0.5)]
)
def test_rounding_noise_looks_flat(name, least):
    flat = 1000 - 1e-6 * np.arange(4)[None]
    low, high = drawn(name, one_task({"a": flat}, LINE, highest_return=1000)).axes[0].get_ylim()
    assert high - low >= least and high < 1010


def test_the_legend_names_only_what_is_drawn():
    assert keys(drawn("returns", one_task({"a": [[1, 2, 3, 4]]}, LINE, nominal=None))) == ["a"]
    trained = {"train_on": {"a": "random"}, "ranges": {"a": {"task": {"scale": (1, 2)}}}}
    full = one_task({"a": np.add(NOISE, [1, 2, 3, 4])}, LINE, **trained)
    marks = ["lowest to highest seed", "nominal value", "90% of nominal", "range trained on"]
    assert keys(drawn("returns", full)) == ["a", *marks]


def test_an_agent_that_is_named_like_a_mark_stays_in_the_legend():
    returns = {"nominal": [[1, 2, 3, 4]], "nominal value": [[2, 3, 4, 5]]}
    assert keys(drawn("returns", one_task(returns, LINE))) == [
        *returns,
        "nominal value (mark)",
        "90% of nominal",
    ]


def test_each_of_several_parameters_gets_an_axis_and_the_others_are_named():
    instances = family(5, [1, 3, 1, 1, 1], x=[0, 0, 1, 0, 1], y=[0, 0, 0, 1, 1], z=[0, 1, 0, 0, 0])
    trained = {"train_on": {"a": "random"}, "ranges": {"a": {"task": {"x": (0, 1), "y": (0, 0.2)}}}}
    results = one_task({"a": [[0, 4, 10, 20, 30]]}, instances, **trained)
    curves = drawn("returns", results)
    assert [axes.get_xlabel() for axes in curves.axes] == ["y", "x", "z"]
    assert curves.axes[0].lines[0].get_ydata() == pytest.approx([(3 * 4 + 10) / 5, 25])
    assert "averaged over x and z" in texts(curves)

    maps = drawn("heatmaps", results)
    axes = maps.axes[0]
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("y", "x") and "averaged over z" in texts(maps)
    np.testing.assert_allclose(axes.collections[0].get_array(), [[3, 20], [10, 30]])
    assert {tuple(xy) for xy in axes.lines[0].get_xydata()} == {(0, 0), (0.2, 0), (0.2, 1), (0, 1)}


def test_a_sweep_of_one_parameter_at_a_time_keeps_the_others_nominal():
    instances = family(5, x=[1, 0, 2, 1, 1], y=[1, 1, 1, 0, 2])
    figure = drawn("returns", one_task({"a": [[100, 10, 20, 90, 80]]}, instances))
    assert figure.axes[0].lines[0].get_ydata() == pytest.approx([10, 100, 20])
    assert "y at nominal" in texts(figure)


def test_the_line_that_decides_counts_from_the_lowest_return():
    results = one_task({"a": [[-100, -150, -900, -120]]}, LINE, lowest_return=-1100)
    axes = drawn("returns", results, requirements={"min_ratio": 0.8}).axes[0]
    assert [x.get_ydata()[0] for x in axes.lines if x.get_linestyle() == "-."] == [-300]


def test_a_note_that_agents_share_stands_once():
    results = one_task({name: [[0, 5, 5, 5]] for name in "abc"}, LINE, highest_return=1000)
    assert texts(drawn("ratio", results)).count("a, b and c: no ratio") == 1
    assert texts(drawn("ratio", results)).count("no ratio") == 1


def test_a_long_curve_is_thinned_but_keeps_its_one_dip():
    returns = np.full((1, 1500), 900.0)
    returns[0, 1111] = 17
    line = drawn("returns", one_task({"a": returns}, family(1500, x=range(1500)))).axes[0].lines[0]
    points = line.get_xydata().tolist()
    assert len(points) < 1000 and all(x in points for x in ([0, 900], [1111, 17], [1499, 900]))


@pytest.mark.parametrize("name", ["returns", "overall", "profile", "heatmaps", "ranks"])
def test_a_saved_figure_is_whole_and_has_matplotlibs_own_ticks(name, tmp_path):
    grid = family(4, x=[0, 0, 21500, 21500], y=["ice", "wood"] * 2)
    results = one_task({"a": 1e4 * np.add(NOISE, [1, 2, 3, 4]), "b Ж": NOISE + np.ones(4)}, grid)
    figure, style = drawn(name, results), Style().figures
    with styled(style):
        figure.savefig(tmp_path / "plain.png", dpi=style.dpi)
        inked = figure.get_tightbbox().extents
    assert (inked[:2] >= 0).all() and (inked[2:] <= figure.get_size_inches()).all()
    save(figure, style, tmp_path / "quick")
    plain, quick = (imread(tmp_path / f"{each}.png") for each in ("plain", "quick"))
    assert (np.abs(plain - quick).max(axis=2) > 0.3).mean() < 1e-4


def test_a_logarithmic_axis_without_any_result_is_drawn(tmp_path):
    grid = family_of(family(4, x=[1, 1, 9, 9], y=[1, 9] * 2), 0)
    axes = {name: Axis(range=(1, 9), log=True) for name in "xy"}
    families = {"task": grid.model_copy(update={"axes": axes})}
    figure = drawn(
        "heatmaps", evidence(episodes({"a": [[1]]})[:0], families, missing=[("task", "a", 0)])
    )
    save(figure, Style().figures, tmp_path / "empty")
    assert "no result" in texts(figure)


def test_latex_gives_the_steps_and_what_doing_nothing_earns():
    about = {"steps": {"a": 120_000, "b": 300_000}, "floors": {"task": 131}}
    study = View(analyse(one_task({"a": NOISE + [900] * 4, "b": NOISE + [800] * 4}, LINE, **about)))
    for text in (latex.overall_tex(study), latex.metrics_tex(study)):
        assert "120,000 steps for a; 300,000 steps for b" in text and "earns 131 on task" in text


def test_learning_curves_average_seeds_that_log_at_other_steps():
    curves = pd.DataFrame(
        {"seed": [0, 0, 1, 1, 1], "step": [1, 3, 1, 2, 3], "return": [0, 4, 2, 4, 8]}
    )
    results = evidence(episodes({"a": [[1] * 4]}), {"task": family_of(LINE, 1)}, curves=True)
    results = replace(results, curves=curves.assign(task="task", agent="a"))
    line = drawn("learning_curves", results).axes[0].lines[0]
    assert line.get_xydata().tolist() == [[1, 1], [2, 3], [3, 6]]


def test_agents_follow_the_study_and_keep_their_colours():
    def colors(*agents, **stated):
        results = one_task({name: [[1, 2, 3, 4]] for name in agents}, LINE, nominal=None)
        figure = drawn("returns", results, Style(agents=stated))
        lines = figure.axes[0].lines
        return dict(zip(keys(figure), (to_hex(line.get_color()) for line in lines), strict=True))

    before, after = colors("sac", "mine", "ppo"), colors("a2c", "sac", "mine", "ppo", "td3")
    assert list(before) == ["sac", "mine", "ppo"] and before.items() < after.items()
    assert len(set(after.values())) == 5
    styled = colors("sac", "mine", mine=Look(label="Ours", color="#c00"))
    assert list(styled.items()) == [("Ours", "#cc0000"), ("sac", before["sac"])]


def test_a_folder_remembers_a_colour_that_a_new_agent_would_claim(tmp_path):
    def view(*agents):  # "ab" and "ba" wish for the same one
        analysis = analyse(one_task({name: [[1, 2]] for name in agents}))
        return outputs.view_in(tmp_path, analysis, Style())

    before, after = view("ab").look("ab"), view("ba", "ab")
    assert after.look("ab") == before != after.look("ba")


def test_latex_marks_the_best_and_those_within_its_noise():
    levels = {"far": [990, 100, 100, 100], "close": [999, 999, 999, 499], "top": [999] * 3 + [500]}
    trained = {"train_on": {"top": "random"}, "ranges": {"top": {"task": {"scale": (0.5, 1.5)}}}}
    returns = {agent: np.c_[[-1, 0, 0, 1]] + level for agent, level in levels.items()}
    results = one_task(returns, LINE, lowest_return=0, highest_return=1000, **trained)
    study = View(analyse(results), Style(agents={"top": Look(label="Ours & co")}))
    top, far, close = latex.overall_tex(study).splitlines()[5:8]
    assert top.startswith(r"task & Ours \& co & $999$ & $\mathbf{874}$")
    assert r"$\underline{874}$" in close and "$322$" in far
    top, far, close = (x for x in latex.regimes_tex(study).splitlines() if x.startswith("task"))
    assert r"$\mathbf{999}$ & $397$ to $1000$ & $\mathbf{500}$" in top
    assert r"\underline{499}" in close and "\\" not in far.removesuffix(r" \\")
