import numpy as np
import pandas as pd
import pytest
from made_up_results import analyse, episodes, evidence, family, one_task
from pytest import approx

from gengap.errors import GengapError
from gengap.ingest.scores.instances import family_of

NAMING = [
    "overall",
    "metrics",
    "instances",
    "screening",
    "risk",
    "profile",
    "threshold_profile",
    "iqm",
    "ranks",
]


def test_an_agent_with_nothing_finished_is_still_named():
    analysis = analyse(one_task({"a": [[1, 2]]}, missing=[("b", 0)]))
    for name in NAMING:
        assert set(getattr(analysis, name).query("agent == 'b'")["note"]) == {"seed 0 missing"}
    assert analysis.overall["rank"].tolist() == [1, pd.NA]


def test_a_hole_is_not_averaged_over():
    row = analyse(one_task({"a": [[10, None, 30]]})).overall.iloc[0]
    assert np.isnan(row["overall"])
    assert row["note"] == "not run on instance 1"


def test_a_hole_of_no_weight_is_none():
    row = analyse(one_task({"a": [[None, 10, 30]]}, family(3, [0, 1, 3]))).overall.iloc[0]
    assert (row["overall"], row["note"]) == (25, "")


def test_seeds_on_different_instances_give_a_mean_but_no_interval():
    row = analyse(one_task({"a": [[10, 40], [20, None], [30, 60]]})).overall.iloc[0]
    assert row["overall"] == 35
    assert np.isnan(row["low"]) and "different instances" in row["note"]


def test_an_agent_that_skips_a_task_is_neither_ranked_there_nor_pooled():
    both = episodes({"a": [[1, 2]], "b": [[3, 4]]}, "first")
    results = evidence(
        pd.concat([both, episodes({"b": [[5, 6]]}, "second")]),
        {
            name: family_of(family(2), 0, lower_is_better=False, lowest_return=0, highest_return=10)
            for name in ("first", "second")
        },
    )
    analysis = analyse(results)
    assert analysis.overall["agent"].tolist() == ["a", "b", "b"]
    assert analysis.iqm.query("task == 'all tasks'")[["agent", "iqm"]].to_numpy().tolist() == [
        ["b", 4.5]
    ]


def test_scores_for_an_unknown_instance_are_refused():
    with pytest.raises(GengapError, match="instance 2, not in task"):
        analyse(evidence(episodes({"a": [[1, 2, 3]]}), {"task": family_of(family(2))}))


def test_too_many_seeds_are_refused():
    with pytest.raises(GengapError, match="1,001 seeds"):
        analyse(one_task({"a": [[1]] * 1001}))


def test_normalising_by_a_range():
    analysis = analyse(one_task({"a": [[-100, 100]]}), normalize={"range": [-100, 300]})
    assert analysis.overall.loc[0, ["nominal", "overall"]].tolist() == [0, 0.25]
    assert analysis.metrics.loc[0, "mean"] == -200


def test_a_baseline_divides_instance_by_instance_on_the_same_seeds():
    results = one_task({"a": [[5, 60]], "base": [[10, 20], [30, 20]]})
    assert analyse(results, normalize={"baseline": "base"}).overall["overall"].tolist() == [1.75, 1]


def test_a_baseline_of_zero_gives_no_score():
    table = analyse(one_task({"a": [[5, 6]], "b": [[1, 0]]}), normalize={"baseline": "b"}).overall
    assert table["overall"].isna().all()
    assert table.loc[0, "note"] == "no positive baseline on instance 1"


def test_randomised_training_splits_the_family():
    results = one_task(
        {"plain": [[1, 9, 9, 1]], "wide": [[2, 8, 4, 6]]},
        family(4, [1, 1, 3, 3], scale=[0.1, 0.2, 0.1 + 0.2, 0.4]),
        train_on={"wide": "random"},
        ranges={"wide": {"task": {"scale": (0.2, 0.3)}}},
    )
    analysis = analyse(results)
    marks = analysis.instances["regime"].str[:2].tolist()
    assert marks == ["", "", "", "", "ex", "in", "in", "ex"]
    assert analysis.regimes["score"].tolist() == approx([9, 5, 1, 5])


def test_a_parameter_may_share_a_name_with_a_result():
    table = analyse(one_task({"a": [[8, 4]]}, family(2, ratio=[10, 20]))).instances
    assert table["ratio"].tolist() == [1, 0.5]
    assert table["ratio (parameter)"].tolist() == [10, 20]
