"""The tables of adaptation and of sample efficiency, on numbers worked by hand."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from made_up_results import analyse, episodes, family, one_task

from gengap.errors import GengapError
from gengap.report.findings import answer, preference
from gengap.report.view import View

ENDS = {"lowest_return": 0, "highest_return": 100}


def adapted(middle=(100, 60), parent=(100, 20), **about):
    """Instance 0 is nominal and weighs 1/4. Both seeds score alike."""
    last = {"old": [parent] * 2, "new": [[100, 92]] * 2, "scratch": [[70, 50]] * 2}
    steps = {"new": (0, 20, 100), "scratch": (20, 100)}
    scope = {"snapshots": steps, "parents": {"new": {"task": ("task", "old")}}}
    scope |= {"train_on": {"new": "each", "scratch": "each"}}
    results = one_task(last, family(2, [1, 3]), **scope, **ENDS | about)
    zero = episodes({"new": [[100, 20]] * 2}).assign(step=0, taken_at=0)
    later = episodes({"new": [middle] * 2, "scratch": [[0, 0]] * 2}).assign(step=20, taken_at=25)
    return replace(results, snapshots=pd.concat([zero, later], ignore_index=True))


def row(results, agent="new", **settings):
    return analyse(results, **settings).adaptation.set_index("agent").loc[agent]


def test_the_area_is_a_mean_over_steps_and_recovery_is_the_first_snapshot_at_nine_tenths():
    new = row(adapted())
    assert new[["zero_shot", "final", "target", "steps_to_recover"]].tolist() == [40, 94, 90, 100]
    assert new["area"] == pytest.approx((25 * (40 + 70) / 2 + 75 * (70 + 94) / 2) / 100)
    assert new["area_low"] < new["area"] < new["area_high"]
    assert new["steps_to_recover_low"] < 100 and np.isnan(new["steps_to_recover_high"])
    assert row(adapted(middle=(100, 88)))["steps_to_recover"] == 25
    by_instance = analyse(adapted()).adaptation_by_instance.query("agent == 'new'")
    assert by_instance["steps_to_recover"].tolist() == [0, 100]
    assert row(adapted(), normalize={"range": [50, 100]})["target"] == pytest.approx(0.8)


def test_training_from_scratch_is_held_against_the_same_target():
    scratch = row(adapted(), "scratch")
    assert scratch[["final", "target", "note"]].tolist() == [55, 90, "not recovered in 100 steps"]
    assert scratch[["zero_shot", "area", "steps_to_recover"]].isna().all()
    said = " ".join(answer(View(analyse(adapted()))).topics["What training bought"])
    assert "new goes from 40 to 94 in 100 steps, and recovers to 90 by step" in said
    assert "scratch gets to 55 in 100 steps, and no snapshot recovers to 90" in said


def test_a_cost_recovers_by_falling():
    new = row(adapted(parent=(38, 20), lower_is_better=True))
    assert new["target"] == pytest.approx(41.8) and new["steps_to_recover"] == 0


def test_a_fault_neither_lowers_the_target_nor_raises_the_area():
    assert row(adapted(parent=((80, np.nan), 20)))["target"] == 0.9 * (80 + 100) / 2
    assert row(adapted(middle=(100, (60, np.nan))))["area"] < row(adapted())["area"]
    unbounded = adapted(middle=(100, (60, np.nan)), lowest_return=None)
    assert np.isnan(row(unbounded)["area"])


def test_an_agent_whose_runs_are_all_missing_is_neither_unrecovered_nor_behind():
    results = adapted()
    frames = {x: getattr(results, x).query("agent != 'new'") for x in ("episodes", "snapshots")}
    results = replace(results, **frames, missing=[("task", "new", seed) for seed in (0, 1)])
    assert row(results)["note"] == "seeds 0, 1 missing"
    assert "new is behind" not in " ".join(preference._behind(View(analyse(results))))


def learning(*curves, last=((50,), (50,), (50,))):
    rows = [(seed, *point) for seed, curve in enumerate(curves) for point in curve.items()]
    table = pd.DataFrame(rows, columns=["seed", "step", "return"]).assign(task="task", agent="a")
    return replace(one_task({"a": last}, curves=True, **ENDS), curves=table)


def test_efficiency_is_the_mean_over_steps_and_the_median_steps_to_the_target():
    curves = {10: 0, 40: 80}, {20: 60, 40: 20}, {40: 30}
    (found,) = analyse(learning(*curves), target_return={"task": 60}).efficiency.itertuples()
    assert found.area == pytest.approx((60 + 40 + 30) / 3)
    assert (found.steps_to_target, found.reached) == (40, pytest.approx(2 / 3))
    assert analyse(learning(*curves)).efficiency["steps_to_target"].isna().all()
    with pytest.raises(GengapError, match="unknown task in target_return"):
        analyse(learning(*curves), target_return={"tusk": 1})


def test_a_diverged_run_counts_at_the_worst_and_never_reaches_the_target():
    results = learning({40: 90}, last=((50,), (np.nan,), (np.nan,)))
    (found,) = analyse(results, target_return=60).efficiency.itertuples()
    assert found.area == 30 and np.isnan(found.steps_to_target)
