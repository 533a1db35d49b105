import numpy as np
import pandas as pd
import pytest
from made_up_results import analyse, episodes, evidence, family, one_task
from pytest import approx
from scipy import stats

from gengap.errors import GengapError
from gengap.ingest.scores.instances import family_of
from gengap.spec.picks import Picks

INSTANCES = family(6, [1, 1, 4, 2, 1, 1], scale=[0.6, 0.8, 1.0, 1.2, 1.4, 1.6])
RETURNS = [50, 95, 100, 110, 90, 99]
MIDDLE = {"min_ratio": 0.95, "range": {"scale": [0.8, 1.2]}}


def judge(requirement, returns=(RETURNS,), instances=INSTANCES, nominal=2, **about):
    results = one_task({"a": returns}, instances, nominal=nominal, **about)
    return analyse(results, requirements=requirement).requirements.iloc[0]


def test_the_range_is_unbroken_and_the_mass_is_not():
    row = judge(MIDDLE)
    assert (row["passed"], row["reason"], row["holds_over"]) == (True, "", "scale 0.8 to 1.2")
    assert row["mass"] == approx(0.8)


@pytest.mark.parametrize(
    ("requirement", "reason"),
    [
        ({"min_ratio": 0.5}, ""),
        ({"min_ratio": 0.95}, "breaks on instances 0, 4"),
        ({"min_ratio": 0.95, "mass": 0.8}, ""),
        ({"min_ratio": 0.95, "mass": 0.81}, "holds on a mass of 0.8"),
        (MIDDLE | {"mass": 0.9}, "holds on a mass of 0.8"),
        ({"min_decibel": -3.02}, ""),
        ({"min_decibel": -3}, "breaks on instance 0"),
        ({"min_nominal": 100}, ""),
        (MIDDLE | {"min_nominal": 101}, "nominal return is 100"),
        ({"min_ratio": 0, "range": {"scale": [0.8, 3]}}, "the family covers only scale 0.6 to 1.6"),
        ({"min_ratio": 0, "range": {"scale": [0.9, 1.1]}}, "no target instance in the range"),
    ],
)
def test_verdicts(requirement, reason):
    row = judge(requirement)
    assert (row["passed"], row["reason"]) == (not reason, reason)


@pytest.mark.parametrize(
    "flaw",
    [
        {"missing": [("a", 1)]},
        {"returns": [RETURNS, [np.nan] * 6]},
        {"returns": [RETURNS, [0] * 6]},
        {"returns": [RETURNS, [50, None, 100, 110, 90, 99]]},
        {"returns": [[50, None, 100, 110, 90, 99]], "plan": Picks.given([0, 2, 3])},
        {"returns": [[50, 95, None, 110, 90, 99]]},
        {"nominal": None},
    ],
)
def test_what_was_not_measured_never_passes(flaw):
    row = judge(MIDDLE, **flaw)
    assert not row["passed"] and row["reason"]


def test_an_agent_that_skips_the_named_task_fails():
    results = evidence(
        pd.concat([episodes({"a": [RETURNS]}), episodes({"b": [RETURNS]}, "other")]),
        dict.fromkeys(["task", "other"], family_of(INSTANCES, 2)),
    )
    table = analyse(results, requirements=MIDDLE | {"tasks": "task", "agents": "b"}).requirements
    assert table["passed"].tolist() == [False]


def test_where_lower_is_better_bounds_are_upper_ones():
    assert judge({"max_ratio": 1.1, "max_nominal": 100}, lower_is_better=True)["passed"]
    assert judge({"max_ratio": 1.05}, lower_is_better=True)["reason"] == "breaks on instance 3"
    with pytest.raises(GengapError, match=r"lower is better on task.*use max_ratio"):
        judge(MIDDLE, lower_is_better=True)


def test_on_a_grid_ranges_run_through_the_nominal_instance():
    grid = family(9, x=np.repeat([1, 2, 3], 3), y=np.tile([1, 2, 3], 3))
    row = judge({"min_ratio": 0.9}, [[0, 10, 0, 0, 10, 10, 0, 10, 0]], grid, nominal=4)
    assert row["holds_over"] == "x 1 to 3, y 2 to 3"


def test_the_range_that_a_family_was_sampled_from_is_covered():
    sample = family(3, x=[0.7, 1, 1.4])
    for ends, reason in [([0.5, 1.5], ""), ([0.4, 1.5], "the family covers only x 0.5 to 1.5")]:
        about = {"nominal": 1, "axes": {"x": {"range": [0.5, 1.5]}}}
        row = judge({"min_ratio": 0.9, "range": {"x": ends}}, [[9, 9, 9]], sample, **about)
        assert row["reason"] == reason


def verdict(requirement, returns, **about):
    instances = family(len(returns[0]), x=range(len(returns[0])))
    return judge(requirement, returns, instances, nominal=0, **about)["verdict"]


@pytest.mark.parametrize("over", ["episodes", "seeds"])
@pytest.mark.parametrize("key", ["min_mean", "min_nominal", "max_mean"])
def test_a_mean_must_clear_its_bound_by_a_margin(key, over):
    scores, sign = (90, 100, 105, 125, 98), 1 if key.startswith("min") else -1
    to_the_worst = max(sign * (np.mean(scores) - scores))
    margin = np.hypot(stats.t.ppf(0.95, 4) * stats.sem(scores), (1 - 0.05**0.2) * to_the_worst)
    edge = np.mean(scores) - sign * margin
    returns = [[scores]] if over == "episodes" else [[score] for score in scores]
    bounds = [edge - sign * 0.01, edge + sign * 0.01, np.mean(scores) + sign * 0.01]
    found = [verdict({key: bound}, returns, lower_is_better=sign < 0) for bound in bounds]
    assert found == ["pass", "undecided", "fail"]


def test_what_a_start_does_to_both_returns_of_a_ratio_is_no_noise():
    starts = np.array([200, 900, 500, 700, 300])
    assert verdict({"min_ratio": 0.95}, [[starts, 0.96 * starts]]) == "pass"
    assert verdict({"min_ratio": 0.95}, [[starts, 0.96 * starts[::-1]]]) == "undecided"


@pytest.mark.parametrize(
    ("other", "about"), [((1, 0), {}), ((1, 1), {"lowest_return": 0, "highest_return": 1})]
)
def test_a_rate_needs_as_many_successes_as_the_binomial_test(other, about):
    def judged(rate, successes, failures=0):
        requirement = {"min_mean": rate, "range": {"x": [0, 0]}}
        return verdict(requirement, [[(1,) * successes + (0,) * failures, other]], **about)

    needed = next(n for n in range(1, 99) if 0.9**n <= 0.05)
    assert [judged(0.9, needed - 1), judged(0.9, needed)] == ["undecided", "pass"]
    assert [judged(0.9, 9, 1), judged(0.5, 9, 1), judged(1, 10)] == ["undecided", "pass", "pass"]


def test_one_fall_in_thirty_does_not_show_that_falls_are_rarer_than_one_in_ten():
    assert stats.binom.cdf(1, 30, 0.1) > 0.05 > stats.binom.cdf(1, 30, 0.2)
    returns = [[(100,) + (950,) * 29]]
    found = [verdict({"min_mean": 950 - 850 * share}, returns) for share in (0.1, 0.2)]
    assert found == ["undecided", "pass"]


def test_among_many_instances_one_does_not_fill_a_mass_by_luck():
    rng = np.random.default_rng(0)
    means = np.repeat([900, 499], 20)[:, None]
    found = [
        verdict({"min_mean": 500, "mass": 0.525}, [rng.normal(means, 50, (40, 5))])
        for _ in range(20)
    ]
    assert found.count("pass") <= 2 and "undecided" in found
