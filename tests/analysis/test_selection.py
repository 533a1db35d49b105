"""`select`, and scores over the test instances alone."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from made_up_results import analyse, family, one_task
from PIL import Image

import gengap
from gengap.analysis.compare.counterparts import counterparts
from gengap.analysis.compare.regression import regression_table
from gengap.analysis.core.analysis import Analysis
from gengap.analysis.tables.efficiency import efficiency_table
from gengap.analysis.tables.selection import selection_table
from gengap.errors import GengapError
from gengap.report.page.films import films_of
from gengap.report.view import View
from gengap.spec.picks import Picks

SELECT = {"tuned": "lr*"}


def table(scores, split=("validation", "test")):
    """From an array of settings x seeds x instances."""
    scores = np.array(scores, float)
    rows = pd.DataFrame(np.ndindex(scores.shape), columns=["agent", "seed", "instance"])
    rows = rows.assign(agent="lr" + rows["agent"].astype(str), score=scores.ravel())
    return rows.assign(split=np.array(split)[rows["instance"]]) if split else rows


WORKED = [
    [[9, 10], [1, 20], [2, 30]],
    [[3, 40], [4, 50], [4, 60]],
]


def test_each_seed_gets_the_best_setting_of_the_other_seeds():
    tables = gengap.analyze(table(WORKED), select=SELECT).tables
    assert tables["selection"].drop(columns="task").to_numpy().tolist() == [
        ["tuned", 0, "lr1", 4, 40],
        ["tuned", 1, "lr0", 5.5, 20],
        ["tuned", 2, "lr0", 5, 30],
    ]
    assert tables["overall"][["agent", "overall"]].to_numpy().tolist() == [["tuned", 30]]
    costs = gengap.analyze(table(WORKED), select=SELECT, lower_is_better=True)
    assert costs.tables["selection"]["chosen"].tolist() == ["lr0", "lr1", "lr1"]


def test_no_test_score_or_fault_changes_a_choice():
    rng = np.random.default_rng(0)
    scores, split = rng.normal(size=(5, 4, 4)), ["validation", "test"] * 2
    before = gengap.analyze(table(scores, split), select=SELECT).tables["selection"]
    for _ in range(5):
        scores[..., 1::2] = rng.normal(0, 1000, (5, 4, 2))
        rows = table(scores, split)
        faulty = (rows["split"] == "test") & (rng.random(len(rows)) < 0.05)
        rows["fault"] = np.where(faulty, "crash", "")
        after = gengap.analyze(rows, select=SELECT).tables["selection"]
        assert after.drop(columns="test").equals(before.drop(columns="test"))
        assert not after["test"].equals(before["test"])


@pytest.mark.parametrize(("better", "lowest", "highest"), [(0, 485, 515), (150, 625, 665)])
def test_equal_settings_average_their_true_score_and_a_better_one_is_found(better, lowest, highest):
    """Each task is a trial: 12 settings of 500, whose three seeds vary by 50."""
    scores = np.random.default_rng(0).normal(500, 50, (40, 12, 3, 1)).repeat(2, axis=-1)
    scores[:, 7] += better
    rows = pd.concat(table(x, None).assign(task=f"t{i}") for i, x in enumerate(scores))
    chosen = gengap.analyze(rows, select=SELECT).tables["selection"]
    assert scores.mean(axis=(2, 3)).max(axis=1).mean() > 535
    assert lowest < chosen["test"].mean() < highest


def test_a_setting_whose_validation_has_a_fault_is_not_chosen():
    rows = table([[[9, 1]] * 2, [[1, 2]] * 2])
    rows["fault"] = np.where((rows["agent"] == "lr0") & (rows["instance"] == 0), "crash", "")
    assert set(gengap.analyze(rows, select=SELECT).tables["selection"]["chosen"]) == {"lr1"}


def test_a_seeds_own_fault_does_not_steer_it_away_from_a_setting():
    rows = table([[[9, 1]] * 3, [[1, 2]] * 3])
    rows["fault"] = np.where((rows["agent"] == "lr0") & (rows["seed"] == 0), "crash", "")
    tables = gengap.analyze(rows, select=SELECT).tables
    assert tables["selection"]["chosen"].tolist() == ["lr0", "lr1", "lr1"]
    assert tables["overall"]["faults"].tolist() == [1]


def test_a_selected_agent_has_its_steps_its_parent_its_whole_curves_and_a_video(tmp_path):
    analysis = gengap.analyze(table(WORKED), select=SELECT).analysis
    given, members = analysis.given, ["lr0", "lr1"]
    about = {"steps": 8, "snapshots": (4, 8), "parents": {"scores": ("scores", "old")}}
    scope = given.scope.model_copy(update={k: dict.fromkeys(members, x) for k, x in about.items()})
    runs = given.episodes[["task", "agent", "seed"]].drop_duplicates()
    curves = pd.concat(runs.assign(**{"step": step, "return": step}) for step in (4, 8))
    earlier = given.episodes.assign(step=4, taken_at=4)
    earlier["return"] += np.where(earlier["agent"] == "lr0", 1, -1)
    analysis = Analysis(
        replace(given, scope=scope, curves=curves, snapshots=earlier), analysis.settings
    )
    assert [str(each.chosen) for each in analysis.choices] == ["lr1", "lr0@4", "lr0@4"]
    assert (analysis.scope.steps, list(analysis.scope.parents)) == ({"tuned": 8}, ["tuned"])
    assert efficiency_table(analysis)["area"].tolist() == [6]
    Image.new("RGB", (8, 8)).save(tmp_path / "a.gif", duration=40)
    videos = {("scores", member): "a.gif" for member in members}
    assert [each.agent for each in films_of(View(analysis), tmp_path, videos)] == ["lr1"]


def test_a_seed_that_one_setting_lacks_is_missing_and_has_no_say():
    analysis = gengap.analyze(table(WORKED), select=SELECT).analysis
    episodes = analysis.given.episodes.query("not (agent == 'lr1' and seed == 0)")
    given = replace(analysis.given, episodes=episodes, missing=[("scores", "lr1", 0)])
    partial = Analysis(given, analysis.settings)
    assert selection_table(partial)["chosen"].tolist() == ["lr1", "lr1"]
    assert partial.field[0].missing == [0]


def test_every_table_is_that_of_the_test_instances_alone(tmp_path):
    scores, split = np.random.default_rng(0).uniform(1, 9, (2, 3, 6)), ["test", "validation"] * 3
    rows = table(scores, split).assign(mass=lambda x: x["instance"] + 1, nominal=False)
    rows["nominal"] = rows["instance"] == 0
    whole, alone = gengap.analyze(rows), gengap.analyze(rows, where={"split": "test"})
    assert list(whole.tables) == list(alone.tables)
    for name in whole.tables:
        pd.testing.assert_frame_equal(whole.tables[name], alone.tables[name])
    assert "over the 3 test instances alone" in str(whole)
    again = gengap.analyze(whole.episodes)
    assert again.tables["overall"]["overall"].tolist() == pytest.approx(
        scores[..., ::2].mean((1, 2))
    )


def test_a_nominal_validation_instance_gives_ratios_and_has_no_weight():
    rows = table([[[100, 50, 30]]], ["validation", "test", "test"])
    (row,) = gengap.analyze(rows, nominal=0).tables["overall"].itertuples()
    assert (row.nominal, row.overall) == (100, 40)


def test_under_a_budget_the_nominal_validation_instance_stands_in_for_no_test_instance():
    def budgeted(picks):
        returns = [100 if i == 3 else 10 + i / 1000 if i in picks else None for i in range(8)]
        given = one_task({"a": [returns] * 5}, family(8, mass=np.arange(8.0)), nominal=3)
        changes = {"validation": (2, 3), "plan": Picks.given([3, *picks])}
        families = {"task": given.scope.families["task"].model_copy(update=changes)}
        return analyse(replace(given, scope=given.scope.model_copy(update={"families": families})))

    few = budgeted([0, 6])
    (row,) = few.overall.itertuples()
    assert (row.nominal, row.overall) == (100, pytest.approx(10, abs=0.01))
    for more in (budgeted([0, 6, 7]), budgeted([0, 1, 4, 5, 6, 7])):
        pairs, _ = counterparts(few.returns, more.returns)
        assert regression_table(pairs, 0)["new"].tolist() == pytest.approx([10], abs=0.01)


def test_the_highest_of_many_scores_is_not_shown_as_unbiased():
    scores = np.random.default_rng(0).normal(500, 50, (12, 3, 1)).repeat(2, axis=-1)
    assert "too high on average" in str(gengap.analyze(table(scores, None)))


@pytest.mark.parametrize(
    ("rows", "select", "message"),
    [
        (table(WORKED), "tuned=rate*", "unknown agent"),
        (table(WORKED), ["a=lr*", "b=lr1"], "'lr1' would be part of two agents"),
        (table(WORKED), "lr0=lr1", "has an agent 'lr0' already"),
        (table(WORKED).query("seed == 0"), SELECT, "needs two seeds"),
        (
            table(WORKED, ["train", "test"]),
            (),
            "'train'; write validation or test, or pass --where",
        ),
        (table(WORKED, ["validation"] * 2), (), "no test instance"),
        (table(WORKED).assign(split=["test"] * 3 + ["val"] * 9), (), "inconsistent 'split'"),
    ],
)
def test_what_cannot_be_meant_is_refused(rows, select, message):
    with pytest.raises(GengapError, match=message):
        gengap.analyze(rows, select=select)
