import numpy as np
import pytest
from pytest import approx
from scipy import stats

from gengap.analysis.stats.intervals import ends_of, interval_over_seeds


@pytest.mark.parametrize(("wins", "seeds"), [(0, 2), (3, 3), (2, 5), (9, 10), (12, 40)])
def test_for_seeds_that_learn_or_do_not_it_is_clopper_and_pearsons(wins, seeds):
    exact = stats.binomtest(wins, seeds).proportion_ci()
    found = interval_over_seeds(1.0 * (np.arange(seeds) < wins), (0, 1))
    assert found == approx([exact.low, exact.high], abs=0.015)


def test_equal_seeds_leave_room_for_another_kind():
    seen = 0.025 ** (1 / 5)
    expected = [seen * 950, seen * 950 + (1 - seen) * 1000]
    assert interval_over_seeds(np.full(5, 950.0), (0, 1000)) == approx(expected)


def test_an_open_end_is_twice_the_farthest_score():
    scores = np.array([10.0, 30, 20])
    assert interval_over_seeds(scores, (-np.inf, np.inf)) == approx(
        interval_over_seeds(scores, (0, 60))
    )


def test_each_column_has_the_interval_of_the_seeds_that_it_has():
    scores = np.array([[1, 5, np.nan], [2, np.nan, np.nan], [4, 3, 7]])
    expected = [interval_over_seeds(np.array(x), (0, 9)) for x in ([4.0, 1, 2], [3.0, 5], [7.0])]
    assert approx(np.array(expected), nan_ok=True) == interval_over_seeds(scores, (0, 9)).T
    assert np.isnan(expected[2]).all()


@pytest.mark.parametrize("possible", [(0, 1), (-np.inf, np.inf)])
def test_neither_end_rises_when_a_score_falls(possible):
    rng = np.random.default_rng(0)
    scores = rng.random((4, 200))
    lowered = scores * np.where(rng.random(scores.shape) < 0.3, rng.random(scores.shape), 1)
    before, after = (interval_over_seeds(each, possible) for each in (scores, lowered))
    assert (after <= before + 1e-12).all()


@pytest.mark.parametrize("failing", [0, 0.2, 0.5])
@pytest.mark.parametrize("seeds", [2, 3, 5, 10])
def test_it_covers_whether_or_not_seeds_fail(seeds, failing):
    rng = np.random.default_rng(seeds)
    scores = np.where(rng.random((seeds, 300)) < failing, 100, 900) + rng.normal(
        0, 15, (seeds, 300)
    )
    low, high = interval_over_seeds(scores, (0, 1000))
    assert np.mean((low <= 900 - 800 * failing) & (900 - 800 * failing <= high)) >= 0.93


@pytest.mark.parametrize("draws", [1, 41, 100, 2000])
def test_the_ends_are_numpys_quantiles(draws):
    low, high = np.random.default_rng(0).normal(size=(2, 3, draws))
    expected = [np.quantile(low, 0.025, axis=1), np.quantile(high, 0.975, axis=1)]
    assert ends_of(low, high) == approx(np.array(expected))
