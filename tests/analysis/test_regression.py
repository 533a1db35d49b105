from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from made_up_results import analyse, episodes, evidence, family, one_task
from pytest import approx
from scipy import stats

from gengap.analysis.compare.counterparts import counterparts
from gengap.analysis.compare.regression import regression_table, require_verdict
from gengap.analysis.stats.approximation import plan
from gengap.errors import GengapError
from gengap.ingest.scores.instances import family_of
from gengap.spec.picks import Picks

LINE = family(4, mass=[1, 2, 3, 4])


def results(returns, instances=LINE, **about):
    return one_task({"a": returns}, instances, **about)


def compare(old, new, max_drop=0):
    return regression_table(counterparts(old, new)[0], max_drop).iloc[0]


def policies(rng, drop=0):
    """Starts differ by 100. A start does to one policy what it does to the other, up to 3."""
    starts = rng.normal(500, 100, 20)
    return [starts + rng.normal(0, 3, 20) + rng.normal(-d, 1, (1, 4, 20)) for d in (0, drop)]


def methods(rng, seeds=(3, 3)):
    return [rng.normal(500, 50, (count, 1, 1)) + rng.normal(0, 5, (count, 4, 2)) for count in seeds]


def test_fixed_policies_are_compared_start_by_start():
    old, new = policies(np.random.default_rng(0), drop=5)
    new[0, 2] -= 4
    row = compare(results(old), results(new))
    test = stats.ttest_rel(new[0].mean(axis=0), old[0].mean(axis=0))
    assert row["change"] == approx((new - old).mean())
    assert row["low"] < test.confidence_interval().low
    assert row["high"] == approx(test.confidence_interval().high * 0.025 ** (1 / 20))
    assert (row["regression"], row["basis"]) == (True, "paired episodes")
    assert row["where"].startswith("worse on 4 of 4 instances, most on mass 3 (-")
    assert not compare(results(old), results(new), max_drop=0.02)["regression"]
    assert not compare(results(new), results(old))["regression"]
    costs = [results(each, lower_is_better=True) for each in (new, old)]
    assert compare(*costs)["regression"] and not compare(*costs[::-1])["regression"]


@pytest.mark.parametrize("lower_is_better", [False, True])
def test_methods_are_compared_over_seeds_as_in_a_study(lower_is_better):
    about = {"lowest_return": 0, "highest_return": 1000, "lower_is_better": lower_is_better}
    old, new = methods(np.random.default_rng(0), (4, 5))
    new += 300 if lower_is_better else -300
    row = compare(results(old, **about), results(new, **about))
    lead = analyse(one_task({"old": old, "new": new}, LINE, **about)).comparisons.iloc[0]
    assert sorted(row[["low", "high"]].abs()) == approx(lead[["low", "high"]].tolist())
    assert row["low"] < (new.mean() - old.mean()) < row["high"]
    assert (row["verdict"], row["basis"]) == ("fail", "training seeds")


@pytest.mark.parametrize("unit", [1, 500])
def test_two_failed_starts_are_not_called_a_regression(unit):
    def verdict(starts):
        return compare(*(results([[(x,) * starts]], family(1)) for x in (unit, 0)))["verdict"]

    assert [verdict(2), verdict(5)] == ["undecided", "fail"]


@pytest.mark.parametrize("failures", [0, 1, 3, 8])
def test_the_interval_allows_for_rare_failures_in_any_unit(failures):
    def interval(unit):
        sides = ([[(0,) * lost + (unit,) * (30 - lost)]] for lost in (0, failures))
        row = compare(*(results(x, family(1), highest_return=unit) for x in sides))
        return row[["low", "high"]].to_numpy(float) / unit

    assert interval(500) == approx(interval(1))
    assert interval(500)[0] == approx(-stats.binomtest(failures, 30).proportion_ci().high, abs=0.02)


def test_one_score_per_instance_is_compared_instance_by_instance():
    old, new = [100, 300, 500, 700], [91, 290, 492, 689]
    row = compare(results([old]), results([new]))
    assert row["high"] == approx(stats.ttest_rel(new, old).confidence_interval().high * 0.025**0.25)
    assert (row["regression"], row["basis"]) == (True, "paired instances")


def test_few_false_alarms_and_a_small_paired_drop_is_caught():
    """`benchmarks/claims.py` runs many more trials."""
    rng = np.random.default_rng(0)

    def alarms(draw, trials):
        return np.mean([compare(*map(results, draw(rng)))["regression"] for _ in range(trials)])

    assert alarms(policies, 40) <= 0.05 and alarms(methods, 40) <= 0.05
    assert alarms(lambda rng: policies(rng, drop=5), 10) == 1


def test_more_rows_widen_each_interval():
    old, new = policies(np.random.default_rng(0), drop=5)
    tasks = dict.fromkeys("xy", family_of(LINE))
    both = [evidence(pd.concat([episodes({"a": r}, t) for t in tasks]), tasks) for r in (old, new)]
    test = stats.ttest_rel(new[0].mean(axis=0), old[0].mean(axis=0))
    assert compare(*both)["high"] == approx(test.confidence_interval(0.975).high * 0.025**0.05)


def test_unlike_starts_are_named_and_not_paired():
    old, new = map(results, policies(np.random.default_rng(0), drop=5))
    old, new = (
        replace(each, episodes=each.episodes.assign(episode_seed=first + np.arange(80) % 20))
        for each, first in ((old, 0), (new, 50))
    )
    row = compare(old, new)
    assert (row["regression"], row["basis"]) == (False, "unpaired episodes")
    assert "start differently" in row["note"]


def test_a_drop_is_counted_from_the_lowest_return():
    old, new = (results([[(r, r)] * 4], lowest_return=-1000) for r in (-100, -110))
    assert compare(old, new)["drop"] == approx(10 / 900)
    assert compare(old, new, 0.01)["regression"] and not compare(old, new, 0.02)["regression"]


def test_crashing_is_a_regression_even_where_every_return_seen_is_perfect():
    row = compare(results([[(500, 500)] * 4]), results([[(np.nan, np.nan)] * 4]))
    assert (row["regression"], row["new"]) == (True, 0) and "8 episodes" in row["note"]


def test_instances_are_known_by_their_values():
    old = results([[(1, 1), (2, 2), (3, 3), (4, 4)]])
    new = results([[(4, 4), (3, 3), (2, 2), (1, 1)]], family(4, mass=[4, 3, 2, 1]))
    assert compare(old, new)[["change", "where"]].tolist() == [0, ""]


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ({"instances": family(4, mass=[1, 2, 3, 5])}, "no counterpart, such as mass 4"),
        ({"instances": family(4, [1, 1, 1, 2], mass=[1, 2, 3, 4])}, "weight of mass 1 was 0.25"),
        ({"instances": family(4, gear=[1, 2, 3, 4])}, "were mass and are gear"),
        ({"lower_is_better": True}, "lower is better in only one"),
        ({"world": {"kind": "gymnasium", "name": "Hopper-v5"}}, "Hopper-v4 became Hopper-v5"),
    ],
)
def test_unlike_families_are_refused(other, message):
    old = results([[1, 2, 3, 4]], world={"kind": "gymnasium", "name": "Hopper-v4"})
    with pytest.raises(GengapError, match=message):
        compare(old, results([[1, 2, 3, 4]], **other))


def test_what_the_new_results_lack_is_refused_unless_that_is_allowed():
    old, new = (one_task({agent: [[1, 2]] for agent in agents}) for agents in ("ab", "bc"))
    with pytest.raises(GengapError, match=r"agent a is only in the old results.*--allow-missing"):
        counterparts(old, new)
    pairs, alone = counterparts(old, new, allow_missing=True)
    assert [pair.agent for pair in pairs] == ["b"]
    assert alone == [
        "on task, agent a is only in the old results",
        "on task, agent c is only in the new results",
    ]


def test_another_agent_does_not_stand_in_for_a_missing_one():
    def side(second):
        table = [
            episodes({"a": [[1] * 4], "b": [[1] * 4]}, "x"),
            episodes({second: [[1] * 4]}, "y"),
        ]
        return evidence(pd.concat(table), dict.fromkeys("xy", family_of(LINE)))

    with pytest.raises(GengapError, match="on y, agent a is only in the old"):
        counterparts(side("a"), side("b"))


def test_only_a_budget_may_leave_out_instances():
    old, planned = results([[(5, 5)] * 4]), plan(LINE, 3).picks
    some = [[(5, 5) if instance in planned.instances else None for instance in range(4)]]
    assert compare(old, results(some, plan=planned))["verdict"] == "pass"
    with pytest.raises(GengapError, match="only the old a ran on instance"):
        compare(old, results(some, plan=Picks.given(planned.instances)))


@pytest.mark.parametrize("about", [{}, {"lower_is_better": True}, {"lowest_return": -9}])
def test_a_new_fault_fails_whatever_the_score(about):
    sign = -1 if about.get("lower_is_better") else 1
    old, new = (np.full((1, 4, 50), value) for value in (-5.0, sign - 5.0))
    new[0, 2, 7] = np.nan
    row = compare(results(old, **about), results(new, **about), max_drop=0.5)
    assert row["regression"] and row["reason"] == "more episodes end in a fault, at mass 3"


def test_the_same_faults_on_both_sides_pass_only_if_they_can_be_counted():
    returns = [[(-5, -5), (-5, -5), (-5, np.nan), (-5, -5)]]
    assert compare(*[results(returns, lowest_return=-9)] * 2)["verdict"] == "pass"
    with pytest.raises(GengapError, match=r"no verdict.*lowest_return"):
        require_verdict(regression_table(counterparts(*[results(returns)] * 2)[0], 0))


def test_which_instances_changed_is_not_noise():
    instances, old, new = family(20, mass=range(20)), [1000] * 20, [1000] * 17 + [0] * 3
    once = [results([scores], instances) for scores in (old, new)]
    twice = [results([[(x, x) for x in scores]], instances) for scores in (old, new)]
    assert [compare(*sides, 0.02)["verdict"] for sides in (once, twice)] == ["undecided", "fail"]
    assert compare(*once[::-1])["verdict"] == compare(*once, 0.2)["verdict"] == "pass"


@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [
        ([9], [5], "undecided"),  # Nothing tells the noise.
        ([900, 910, 890], [900, 910, 100], "undecided"),  # A large drop may be noise.
        ([900, 901], [880, 881], "undecided"),  # Two seeds show no drop of a method.
        ([900, 910, 890], [100], "undecided"),
        ([900, 910, 890], [910, 880, 895], "undecided"),  # Half of all seeds may fail unseen.
        ([900, 910, 890], [950, 960, 940, 955], "undecided"),
        ([500, 500], [500, 500], "undecided"),
        ([900, 910, 890], [910, 880, 895, 900, 905], "pass"),
        ([900, 0, 900, 0, 900], [900, 910, 0, 0, 900], "undecided"),
        ([0, 0, 0], [900, 0, 0, 0, 0], "pass"),  # There was nothing to lose.
        ([900, 0, 900], [900, 890, 0], "undecided"),  # The noise could hide a large drop.
        ([900, 0, 910], [900, 0, 910], "pass"),  # These are the same runs.
    ],
)
def test_too_little_evidence_is_no_pass(old, new, verdict):
    sides = [results([[seed] for seed in seeds], family(1)) for seeds in (old, new)]
    assert compare(*sides)["verdict"] == verdict


@pytest.mark.parametrize("seeds", [2, 3, 4, 5, 6])
def test_a_method_of_which_half_the_seeds_fail_seldom_passes(seeds):
    old, chance = results([[940], [950], [960]], family(1)), 0
    for failed in range(seeds + 1):
        new = results([[100 if seed < failed else 955 + seed] for seed in range(seeds)], family(1))
        chance += stats.binom.pmf(failed, seeds, 0.5) * (compare(old, new)["verdict"] == "pass")
    assert chance == approx(0.5**seeds * (seeds >= 5))


def test_a_policy_passes_if_it_is_no_worse_from_any_start_but_not_by_a_lucky_mean():
    def verdict(old, new):
        return compare(*(results([[x]], family(1)) for x in (old, new)))["verdict"]

    assert verdict((1, 1, 1, 1, 1), (1, 1, 1, 1, 9)) == "pass"
    assert verdict((1, 0, 0, 0, 0), (1, 1, 1, 1, 1)) == "pass"
    assert verdict((1, 0, 0, 0, 1), (1, 1, 0, 0, 1)) == "undecided"
    assert verdict((1, 0, 0, 0, 1), (0, 1, 1, 0, 0)) == "undecided"
    assert verdict((1, 1), (2, 2)) == "undecided"
