"""A sweep with snapshots, a split and `select`, through the workflow."""

import pandas as pd
import pytest
from PIL import Image
from workspace import Workspace

import gengap

SETTINGS = {"gamma": 0.5, "rollout_steps": 250, "batch_size": 50}
SWEPT = {"algorithm": "ppo", "engine": "native", "steps": 3000, "hyperparameters": SETTINGS}
SWEPT |= {"sweep": {"learning_rate": [1e-7, 0.01]}, "snapshots": [250], "label": "Tuned"}
FOLLOW = {"python": "toys:Follow", "parameters": {"gain": {"range": [0.5, 1.5], "points": 11}}}
STUDY = {
    "name": "chosen",
    "tasks": "follow",
    "seeds": [0, 1],
    "families": {"follow": FOLLOW | {"split": {"validation": 0.3}}},
    "agents": {"tuned": SWEPT | {"select": True}},
    "evaluation": {"episodes": 2, "threads": 1},
    "analysis": {"requirements": {"agents": "tuned", "min_mean": 1}},
}


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("chosen"), STUDY)
    workspace.run()
    return workspace


def test_the_report_has_one_agent_on_the_test_instances(done):
    results = gengap.load(done.path / "results/chosen")
    tests = results.episodes.query("split == 'test' and agent == 'tuned-learning_rate-0.01'")
    (row,) = results.tables["overall"].itertuples()
    assert (row.agent, row.overall) == ("tuned", pytest.approx(tests["return"].mean()))
    chosen = pd.read_csv(done.path / "results/chosen/tables/selection.csv")
    assert chosen["chosen"].tolist() == ["tuned-learning_rate-0.01"] * 2
    assert "Tuned (learning_rate 0.01) for 2 seeds" in " ".join(str(results).split())
    assert "test instances alone" in (done.path / "results/chosen/report.html").read_text()


def test_the_figure_of_learning_curves_has_the_selected_agent(done):
    drawn = Image.open(done.path / "results/chosen/figures/learning_curves.png").convert("HSV")
    assert drawn.getchannel("S").getextrema()[1] > 100  # Only a curve has any colour.


def test_a_snapshot_that_beats_the_last_policy_is_chosen_and_reported(done):
    analysis = gengap.load(done.path / "results/chosen").analysis
    given = analysis.given
    given.snapshots.loc[given.snapshots["agent"].str.endswith("07"), "return"] = 99.0
    turned = type(analysis)(given, analysis.settings)
    assert {str(each.chosen) for each in turned.choices} == {"tuned-learning_rate-1e-07@250"}
    assert (turned.field[0].returns == 99).all()


def test_without_select_nothing_is_trained_again_and_the_best_is_called_lucky(done):
    plain = done.changed(agents={"tuned": SWEPT})
    assert not {"train", "evaluate"} & set(plain.jobs("tables"))
    assert "stale" in plain.gengap("check", "results/chosen", status=1)
    plain.run("tables")
    results = gengap.load(done.path / "results/chosen")
    assert results.tables["overall"].set_index("rank")["note"].str.contains("too high")[1]
    assert "winner's luck" in " ".join(str(results).split())
