"""The safe ranges and the safe box claim only what fresh episodes have shown."""

import itertools
import os

import numpy as np
import pandas as pd
import pytest
import waiter
from landscapes import RETURNS, Landscape, family, still
from scipy.stats import binom

import gengap
from gengap.analysis.searched.answers import Answers
from gengap.analysis.searched.played import BOX_CORNER
from gengap.errors import GengapError
from gengap.evaluation.search import search
from gengap.search.bound import draw_size, failure_bound, promise
from gengap.search.samples import Tally

SLOW = bool(os.environ.get("SLOW"))


def explore(task, budget=30, episodes=1, **goal):
    return gengap.explore(still, task, budget=budget, episodes=episodes, **goal)


def coin(nominal):
    parameters = {"a": {"range": [0, 1], "nominal": nominal}, "b": {"range": [0, 1]}}
    return family("coin", noise="all or nothing", parameters=parameters, lowest_return=0)


def corners_of(found):
    ranges = found.safe_ranges
    ends = zip(ranges["joint_low"], ranges["joint_high"], strict=True)
    return pd.DataFrame(itertools.product(*ends), columns=ranges.index).drop_duplicates()


def true_returns(shape, points):
    return np.array([RETURNS[shape](**point) for point in points.to_dict("records")])


@pytest.fixture(scope="module")
def slope():
    return explore(family("slope", noise=3), 20, episodes=2, threshold=55)


def test_the_bounds_of_all_draws_together_err_at_most_one_time_in_twenty():
    sizes = [draw_size(earlier) for earlier in range(30)]
    assert sizes[0] == 368 and {failure_bound(0, size) for size in sizes} == {0.01}
    assert sum(binom.cdf(7, size, failure_bound(7, size)) for size in sizes) <= 0.05
    assert promise(0.01) == "at most 1% of episodes fail, with 95% confidence"
    assert promise(0.01501).startswith("at most 1.6% ")


@pytest.mark.parametrize(("wins", "clear"), [(10, False), (28, False), (29, True)])
def test_it_takes_29_successes_in_a_row_to_show_a_rate_of_nine_in_ten(wins, clear):
    rows, merits = np.r_[0, 0, [1] * wins], np.r_[0.0, 1, [1] * wins]
    assert 0.9**29 < 0.05 < 0.9**28
    assert Tally(np.eye(2), rows, merits, 0.9, np.nan).samples.clear[1] == clear


def test_ends_and_corners_are_played_on_fresh_starts_and_on_top_of_the_budget(slope):
    episodes, ranges = slope.episodes, slope.safe_ranges
    assert len(slope.samples) == 20
    assert not episodes["episode_seed"].duplicated().any()
    confirming = episodes[episodes["chosen_for"] == "confirm"].groupby(["a", "b"])["return"]
    ends = [(ranges.at["a", end], 0.3) for end in ("low", "high")]
    ends += [(0.3, ranges.at["b", end]) for end in ("low", "high")]
    claimed = [*ends, *corners_of(slope).itertuples(index=False, name=None)]
    assert confirming.size()[claimed].min() >= 5 and confirming.mean()[claimed].min() > 55
    assert true_returns("slope", pd.DataFrame(claimed, columns=["a", "b"])).min() >= 55


def test_the_corner_with_the_most_failed_episodes_is_counted(slope):
    episodes = slope.episodes.copy()
    first = episodes.index[episodes[BOX_CORNER].eq(True).fillna(False)][0]
    own = episodes[BOX_CORNER].eq(True) & (episodes["instance"] == episodes.at[first, "instance"])
    episodes.loc[own, "return"] = 100.0
    episodes.loc[episodes.index[own][:3], "return"] = 54.0
    safe = Answers(slope.family, slope.settings, episodes).safe
    assert (safe.corner_misses, safe.corner_episodes) == (3, own.sum())


def test_the_bound_counts_the_misses_at_random_points_of_the_box(slope):
    drawn, ranges = slope.episodes.query("chosen_for == 'bound'"), slope.safe_ranges
    shares = (drawn[["a", "b"]] - ranges["joint_low"]) / (
        ranges["joint_high"] - ranges["joint_low"]
    )
    np.testing.assert_allclose(shares.quantile([0, 0.5, 1]).T, [[0, 0.5, 1]] * 2, atol=0.08)
    assert slope.failure_bound == failure_bound((drawn["return"] < 55).sum(), len(drawn)) < 0.03
    assert f"Inside the joint box, {promise(slope.failure_bound)}." in repr(slope)


@pytest.mark.parametrize("seed", range(8 if SLOW else 1))
def test_a_success_rate_passes_only_where_the_rate_itself_does(seed):
    """The rate is 1 - a / 4, so it meets 0.9 up to a = 0.4."""
    found = explore(coin(0), 150 if SLOW else 50, episodes=10, threshold=90, seed=seed)
    a = found.safe_ranges.loc["a"]
    assert found.accuracy.passing == pytest.approx(0.4, abs=0.1)
    assert 0.05 < a["joint_high"] <= a["high"] <= 0.4
    assert a["joint_high"] / 8 <= found.failure_bound < 0.1
    counts = found.summary["episodes"].iloc[1:]
    assert (counts.min(), counts.max()) == (10, 40)
    assert "too few episodes" in found.accuracy.doubts[-1]


def test_a_nominal_rate_too_near_the_threshold_gives_no_safe_range():
    found = explore(coin(0.3), 5, episodes=5, threshold=90, seed=1)  # the rate there is 92.5%
    assert found.samples["return"][0] >= 90
    assert found.safe_ranges.isna().all(axis=None) and np.isnan(found.failure_bound)
    assert "No range is safe: fresh episodes did not confirm" in repr(found)


def test_a_threshold_that_allows_no_miss_can_be_met():
    found = explore(family("chancy", "a", noise="all or nothing"), 20, episodes=5, threshold=100)
    low, high = found.safe_ranges.loc["a", ["low", "high"]]
    assert 0.12 <= low < 0.2 and 0.85 < high <= 0.97 and found.failure_bound == 0.01


@pytest.mark.parametrize(("shape", "names"), [("needle", "abc"), ("pocket", "ab")])
def test_a_failure_that_the_budget_missed_is_found_and_left_out_of_the_box(shape, names):
    found = explore(family(shape, names), 9, threshold=50)
    assert (found.samples["return"] == 100).all()
    low, high = found.safe_ranges[["joint_low", "joint_high"]].to_numpy().T
    inside = pd.DataFrame(np.random.default_rng(0).uniform(low, high, (2000, len(names))))
    inside.columns = list(names)
    assert true_returns(shape, corners_of(found)).min() == 100
    assert (true_returns(shape, inside) < 50).mean() <= found.failure_bound
    assert np.prod(high - low) > 0.3 and found.worst["return"] == 10


def test_the_worst_of_a_million_corners_passes():
    parameters = {f"x{i}": {"range": [0, 1], "nominal": 0.2} for i in range(20)}
    found = explore(family("sum", parameters=parameters), 70, threshold=60)
    ranges = found.safe_ranges
    assert found.safe.box.corner_count > 10**5 and found.safe.corners_played == 64
    assert 60 <= RETURNS["sum"](**ranges["joint_high"]) < 70


def test_the_box_of_a_cost_holds_too():
    found = explore(family("slope", lower_is_better=True), 20, threshold=80)
    assert 75 < true_returns("slope", corners_of(found)).max() <= 80
    assert found.failure_bound == 0.01


@pytest.mark.parametrize("stated", [{}, {"lowest_return": -50, "highest_return": 200}])
@pytest.mark.parametrize("purpose", ["nominal", "cover", "confirm", "bound"])
def test_turning_episodes_into_faults_improves_no_claim(slope, purpose, stated):
    task = slope.family.model_copy(update=stated)
    settings = slope.settings.model_copy(update={"threshold": None, "min_ratio": 0.5})
    own = slope.episodes.query("chosen_for == @purpose")["return"]
    before = Answers(task, settings, slope.episodes)
    for turned in (own.nsmallest(1), own.nlargest(1), own[::3]):
        faulty = slope.episodes.copy()
        faulty.loc[turned.index, "return"] = np.nan
        after = Answers(task, settings, faulty)
        assert not after.threshold < before.threshold
        assert not (after.samples["return"] > before.samples["return"] + 1e-9).any()
        assert not (after.of_budget.samples.passes > before.of_budget.samples.passes).any()
        assert not after.failure_bound <= before.failure_bound or purpose != "bound"
    assert after.safe is None or purpose != "confirm" or stated


def test_a_nominal_fault_leaves_no_ratio_unless_the_highest_return_is_stated(monkeypatch):
    returns = itertools.chain([100.0] * 3, [np.nan], itertools.repeat(100.0))
    monkeypatch.setitem(RETURNS, "flat", lambda **_: 100.0)
    found = explore(family("flat", "a"), 2, min_ratio=0.9)
    monkeypatch.setitem(RETURNS, "flat", lambda **_: next(returns))
    with pytest.raises(GengapError, match=r"1 of 4 nominal episodes .* state .* highest_return"):
        next(search(found._job, still, judged=True))


def test_a_search_that_is_interrupted_at_any_step_goes_on_to_the_same_end(slope):
    tables = list(search(slope._job, still))
    for saved in (tables[2], tables[-4], tables[-1]):
        Landscape.played.clear()
        *_, resumed = search(slope._job, still, earlier=saved)
        pd.testing.assert_frame_equal(resumed, slope.episodes)
        assert len(Landscape.played) == len(resumed) - len(saved)


def test_an_extended_search_is_the_search_with_the_larger_budget(slope):
    extended = explore(family("slope", noise=3), 12, episodes=2, threshold=55).extended(20)
    pd.testing.assert_frame_equal(extended.episodes, slope.episodes)


def test_a_search_of_release_0_2_opens_and_claims_no_safe_range(slope):
    kept = ~slope.episodes["chosen_for"].isin(["confirm", "random", "bound"])
    episodes = slope.episodes[kept].drop(columns=["range_end", "box_corner"])
    old = Answers(slope.family, slope.settings, episodes)
    assert old.accuracy.passing == pytest.approx(0.5, abs=0.05)
    assert old.safe_ranges.isna().all(axis=None) and np.isnan(old.failure_bound)
    assert "gengap 0.2 made this search" in repr(old)


@pytest.mark.skipif(not SLOW, reason="takes minutes: set SLOW=1")
def test_no_corner_of_the_balancing_robots_box_fails():
    task = waiter.FAMILY | {"instances": {"sample": 8}}
    found = gengap.explore(waiter.controller, task, min_ratio=0.9, episodes=5)
    again = gengap.evaluate(
        waiter.controller, task, episodes=5, seed=1, instances=corners_of(found)
    )
    assert again.groupby("instance")["return"].mean().min() >= found.threshold
    assert found.failure_bound <= 0.02
