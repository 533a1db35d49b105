import numpy as np
import pandas as pd
import pytest
from made_up_results import analyse, episodes, evidence, family, one_task
from pytest import approx
from scipy import stats

from gengap.ingest.scores.instances import family_of


def on_tasks(scores, **about):
    """From tasks x two agents x seeds."""
    tables = [episodes({"a": np.c_[a], "b": np.c_[b]}, f"t{n}") for n, (a, b) in enumerate(scores)]
    one = family_of(family(1), 0, lowest_return=0, highest_return=1000, **about)
    return analyse(evidence(pd.concat(tables), {f"t{n}": one for n in range(len(scores))}))


@pytest.mark.parametrize(
    ("seeds", "verdict"), [(2, "noise unknown"), (3, "noise unknown"), (5, "beyond noise")]
)
def test_a_plain_lead_on_one_of_ten_tasks_takes_five_seeds(seeds, verdict):
    scores = np.random.default_rng(0).normal(500, 30, (10, 2, seeds))
    scores[0, 1] += 200
    table = on_tasks(scores).comparisons
    assert table.loc[0, ["agent", "verdict", "ahead_in"]].tolist() == ["b", verdict, seeds]
    assert "beyond noise" not in set(table["verdict"][1:])
    assert table["needed"].dropna().tolist() == [5] * 10 * (seeds < 5)


@pytest.mark.parametrize("lower_is_better", [False, True])
def test_an_interval_leaves_out_zero_exactly_where_the_verdict_is_beyond_noise(lower_is_better):
    scores = np.random.default_rng(0).normal(400, 40, (12, 2, 6))
    scores[:, 0] += np.c_[np.linspace(20, 200, 12)]
    table = on_tasks(scores, lower_is_better=lower_is_better).comparisons
    real = table["corrected_verdict"] == "beyond noise"
    assert (table["p"] < 0.05).sum() > real.sum() > 0
    assert real.equals(table["low"] > 0) and real.equals(table["nominal_low"] > 0)
    assert table["lead"].between(table["low"], table["high"]).all()


def test_many_comparisons_of_equal_agents_name_no_winner():
    rng, tasks = np.random.default_rng(0), [f"t{number}" for number in range(20)]
    tables = [episodes({a: rng.normal(size=(6, 1)) for a in "abc"}, task) for task in tasks]
    analysis = analyse(evidence(pd.concat(tables), dict.fromkeys(tasks, family_of(family(1)))))
    assert (analysis.comparisons["p"] < 0.05).any()
    assert set(analysis.comparisons["corrected_verdict"]) == {"within noise"}
    assert analysis.overall["best"].value_counts().to_dict() == {"within noise": 40, "best": 20}


def test_the_best_and_those_within_its_noise():
    levels, noise = {"a": 90, "b": 100, "c": 10}, np.c_[[-9, 0, 9, 0]]
    overall = analyse(one_task({agent: level + noise for agent, level in levels.items()})).overall
    assert overall["best"].tolist() == ["within noise", "best", ""]
    assert analyse(one_task({"a": [[1]], "b": [[2]]})).overall.loc[0, "best"] == "noise unknown"


def test_fixed_policies_are_compared_episode_by_episode():
    rng = np.random.default_rng(0)
    a = rng.normal(500, 100, (1, 3, 10))
    b = a - rng.normal(2, 1, a.shape)
    row = analyse(one_task({"a": a, "b": b}, fixed=("a", "b"))).comparisons.iloc[0]
    assert row[["verdict", "basis"]].tolist() == ["beyond noise", "paired episodes"]
    assert row[["ahead_in", "trials"]].tolist() == [10, 10] and 0 < row["low"] < 2
    assert row["nominal_p"] == approx(2 / 4**10 + 2 * stats.ttest_rel(a[0, 0], b[0, 0]).pvalue)
    trained = analyse(one_task({"a": a, "b": b})).comparisons.iloc[0]
    assert trained["verdict"] == "noise unknown"
