import numpy as np
import pandas as pd
from made_up_results import analyse, episodes, evidence, family, one_task
from pytest import approx

from gengap.ingest.scores.instances import family_of

INSTANCES = family(5, [0, 1, 4, 2, 3])
RETURNS = {"a": [[1, 10, 40, 20, 20]], "b": [[99, 30, 30, 20, 10]]}


def of_a(table):
    return table[table["agent"] == "a"]


def test_the_profile_runs_by_falling_probability_and_ends_at_e():
    profile = of_a(analyse(one_task(RETURNS, INSTANCES)).profile)
    assert profile["instance"].tolist() == [2, 4, 3, 1]
    assert profile["cumulative_weight"].tolist() == approx([0.4, 0.7, 0.9, 1])
    assert profile["cumulative_score"].tolist() == approx([16, 22, 26, 27])


def test_the_threshold_profile_counts_strictly_higher_scores():
    profile = of_a(analyse(one_task(RETURNS, INSTANCES)).threshold_profile)
    assert profile["threshold"].tolist() == [10, 20, 40]
    assert profile["probability"].tolist() == approx([0.9, 0.4, 0])


def test_cvar_splits_the_boundary_instance_and_ignores_what_has_no_weight():
    def risk(level, **about):
        row = analyse(one_task(RETURNS, INSTANCES, **about), cvar=level).risk.iloc[0]
        return row["worst"], row["worst_instance"], row["cvar"]

    assert risk(0.25) == approx((10, 1, (0.1 * 10 + 0.15 * 20) / 0.25))
    assert risk(1) == approx((10, 1, 27))
    assert risk(0.5, lower_is_better=True) == approx((40, 2, (0.4 * 40 + 0.1 * 20) / 0.5))


def test_rank_probabilities_share_ties():
    # a wins instances 2 and 4, ties on 3 and loses 1
    assert analyse(one_task(RETURNS, INSTANCES)).ranks["probability"].tolist() == approx(
        [0.8, 0.2, 0.2, 0.8]
    )
    costs = analyse(one_task(RETURNS, INSTANCES, lower_is_better=True)).ranks
    assert of_a(costs)["probability"].tolist() == approx([0.2, 0.8])


def test_pooled_ranks_draw_one_instance_of_each_task():
    returns = {"a": [[0, 10]], "b": [[6, 6]]}  # a leads only if both draws are instance 1
    table = pd.concat([episodes(returns, task) for task in "xy"])
    tasks = {
        task: family_of(
            family(2, [1, 3]), None, lower_is_better=False, lowest_return=0, highest_return=10
        )
        for task in "xy"
    }
    ranks = analyse(evidence(table, tasks), bootstrap={"samples": 20_000}).ranks
    assert ranks.query("task == 'all tasks'")["probability"].iloc[0] == approx(9 / 16, abs=0.01)
    tasks["y"] = family_of(
        family(2), None, lower_is_better=True, lowest_return=0, highest_return=10
    )
    assert "all tasks" not in set(analyse(evidence(table, tasks)).ranks["task"])


def test_tasks_of_unknown_range_are_pooled_only_once_normalised():
    table = pd.concat([episodes({"a": [[0, 1]]}, "x"), episodes({"a": [[2e3, 9e3]]}, "y")])
    results = evidence(table, {task: family_of(family(2)) for task in "xy"})
    assert "all tasks" not in set(analyse(results).iqm["task"])
    assert analyse(results, normalize={"baseline": "a"}).pooled
    assert analyse(results, normalize={"range": [0, 1e4]}).pooled


def test_quartiles_do_not_depend_on_how_the_weights_round():
    for size in (4, 12, 20, 21):
        row = analyse(one_task({"a": [range(size)]})).risk.iloc[0]
        expected = np.quantile(range(size), [0.25, 0.5, 0.75], method="averaged_inverted_cdf")
        assert row[["q25", "median", "q75"]].tolist() == expected.tolist()
