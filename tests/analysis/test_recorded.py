from dataclasses import replace

import numpy as np
import pytest
from made_up_results import analyse, family, one_task
from pytest import approx


def results(**about):
    """Two instances of four episodes. b has the higher return, and a the more successes."""
    returns = {"a": [[(1, 1, 1, 1), (1, 1, 1, np.nan)]], "b": [[(5, 5, 5, 5), (5, 5, 5, 5)]]}
    recorded = ("terminated", "is_success", "energy")
    made = one_task(returns, family(2, [1, 3], x=[1, 2]), recorded=recorded, **about)
    columns = {
        "is_success": [1] * 10 + [0, 0, 1, 0, 0, 0],
        "energy": [2, 2, 2, 2, 6, 6, 6, 1] + [3] * 8,
        "terminated": [False] * 12 + [True, True, False, False],
    }
    return replace(made, episodes=made.episodes.assign(**columns))


def test_success_rate_as_the_score_counts_a_fault_as_a_failure():
    analysis = analyse(results(floors={"task": 3}), score="is_success")
    assert analysis.overall["overall"].tolist() == approx([0.25 + 0.75 * 0.75, 0.125 + 0.75 * 0.25])
    assert analysis.overall["rank"].tolist() == [1, 2]
    assert analysis.limits["worst_ratio"].tolist() == [0.75, 0.5]
    assert analysis.screening["verdict"].tolist() == ["ok", "ok"]


def test_a_recorded_cost_as_the_score():
    score = {"value": "energy", "lower_is_better": True, "highest": 10}
    overall = analyse(results(), score=score).overall
    assert overall[["overall", "rank"]].to_numpy().tolist() == [[0.5 + 0.75 * 7, 2], [3, 1]]


@pytest.mark.parametrize(
    ("requirement", "score", "met"),
    [
        ({"of": "is_success", "min_nominal": 0.9, "agents": "b"}, None, [False]),
        ({"of": "is_success", "min_mean": 0.25, "agents": "b"}, None, [True]),
        ({"of": "is_success", "min_mean": 0.5, "mass": 0.25}, None, [True, True]),
        ({"of": "terminated", "max_mean": 0.4, "agents": "b"}, None, [False]),
        ({"of": "energy", "max_mean": 50}, None, [False, True]),
        ({"min_mean": 4, "agents": "b"}, None, [True]),
        ({"min_mean": 4, "agents": "b"}, "is_success", [False]),
        ({"of": "return", "min_mean": 4, "agents": "b"}, "is_success", [True]),
    ],
)
def test_any_value_can_carry_a_requirement(requirement, score, met):
    table = analyse(results(), requirements=requirement, score=score).requirements
    assert (table["verdict"] != "fail").tolist() == met


def test_every_recorded_value_is_tabled():
    analysis = analyse(results(), normalize={"range": [0, 10]})
    table = analysis.recorded.set_index(["value", "agent"])
    assert table["overall"].tolist() == approx([0, 0.375, 0.8125, 0.3125, 5, 3])
    assert table.loc[("energy", "a"), "note"] == "episodes left out for lacking it: 1"
    by_instance = analysis.recorded_by_instance.query("value == 'terminated' and agent == 'b'")
    assert by_instance["mean"].tolist() == [0, 0.5]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"score": "sucess"}, "did you mean 'is_success'"),
        ({"score": "terminated"}, "failing or by succeeding"),
        ({"requirements": {"of": "enrgy", "max_mean": 1}}, "did you mean 'energy'"),
        ({"requirements": {"of": "energy", "max_mean": 1, "min_nominal": 0}}, "use max_nominal"),
        ({"score": "is_success", "requirements": {"max_ratio": 1}}, "use min_ratio"),
    ],
)
def test_mistakes_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        analyse(results(), **settings)
