import numpy as np
import pytest
from made_up_results import analyse, family, one_task
from pytest import approx
from scipy import stats

RNG = np.random.default_rng(0)
X, Y = RNG.integers(0, 20, (5, 7)), RNG.integers(2, 22, (4, 7))


def improvement(x, y):
    """Over the last axis, the mean share of pairs of runs that x wins."""
    return (0.5 + np.sign(x[..., :, None, :] - y[..., None, :, :]) / 2).mean(axis=(-1, -2, -3))


def resample(scores, each, count=4000):
    seeds, instances = scores.shape
    rows = np.random.default_rng(seeds).integers(
        seeds, size=(count, seeds, instances if each else 1)
    )
    return scores[rows, np.arange(instances)]


def student(value, resamples, policies, strata):
    error = resamples.std() * np.sqrt(policies / (policies - strata))
    return stats.t.interval(0.95, policies - strata, value, error)


def test_point_values_agree_with_scipy():
    analysis = analyse(one_task({"x": X, "y": Y}))
    assert analysis.iqm["iqm"].tolist() == approx([stats.trim_mean(s, 0.25, None) for s in (X, Y)])
    expected = stats.mannwhitneyu(X, Y).statistic.mean() / 20
    assert analysis.improvement.loc[0, "probability"] == approx(expected)
    costs = analyse(one_task({"x": X, "y": Y}, lower_is_better=True))
    assert costs.improvement.loc[0, "probability"] == approx(1 - expected)


def test_weights_count():
    analysis = analyse(one_task({"x": [[0, 10, 100]], "y": [[5, 5, 100]]}, family(3, [4, 5, 1])))
    assert analysis.iqm.loc[0, "iqm"] == approx(0.35 * 10 / 0.5)
    assert analysis.improvement.loc[0, "probability"] == approx(0.5 + 0.1 / 2)
    assert analysis.iqm["low"].isna().all() and analysis.improvement["low"].isna().all()


@pytest.mark.parametrize("each", ["", "x", "xy"])
def test_intervals_agree_with_plain_resampling(each):
    train_on = dict.fromkeys(each, "each")
    analysis = analyse(one_task({"x": X, "y": Y}, train_on=train_on), bootstrap={"samples": 4000})
    x, y = resample(X, "x" in each), resample(Y, "y" in each)
    strata = {agent: 7 if agent in each else 1 for agent in "xy"}
    found = stats.trim_mean(x.reshape(len(x), -1), 0.25, 1)
    expected = student(analysis.iqm.loc[0, "iqm"], found, 5 * strata["x"], strata["x"])
    assert analysis.iqm.loc[0, ["low", "high"]].tolist() == approx(expected, abs=0.2)
    row, policies = analysis.improvement.iloc[0], 5 * strata["x"] + 4 * strata["y"]
    expected = student(row["probability"], improvement(x, y), policies, sum(strata.values()))
    fewer = min(5 * strata["x"], 4 * strata["y"])
    unseen = stats.binomtest(0, fewer).proportion_ci().high
    ends = [*expected, *((1 - unseen) * row["probability"] + np.array([0, unseen]))]
    assert row[["low", "high"]].tolist() == approx([min(ends), max(ends)], abs=0.012)


def test_many_instances_do_not_hide_that_there_are_few_policies():
    rng, names = np.random.default_rng(1), [f"a{number}" for number in range(100)]
    scores = {name: rng.normal(size=(3, 1)) + np.linspace(-0.1, 0.1, 8) for name in names}
    table = analyse(one_task(scores), bootstrap={"samples": 200}).iqm
    assert ((table["low"] < 0) & (table["high"] > 0)).mean() >= 0.9  # percentiles cover 75%


def test_more_scores_than_bins_give_the_same_interval():
    scores = np.random.default_rng(1).random(600) + np.arange(10, 13)[:, None]
    few, many = (analyse(one_task({"x": s})).iqm.iloc[0] for s in (scores[:, :300], scores))
    assert [many["low"], many["high"]] == approx([few["low"], few["high"]], abs=0.05)


def test_winning_on_three_seeds_out_of_three_is_no_certainty():
    row = analyse(one_task({"x": np.c_[[7, 8, 9]], "y": np.c_[[1, 2, 3]]})).improvement.iloc[0]
    exact = stats.binomtest(3, 3).proportion_ci()
    assert row[["probability", "low", "high"]].tolist() == approx([1, *exact])


def test_nor_is_winning_nearly_always():
    ahead = np.tile([[7], [8], [9]], 20)
    ahead[0, 0] = 0
    row = analyse(one_task({"x": ahead, "y": np.tile([[1], [2], [3]], 20)})).improvement.iloc[0]
    assert row["probability"] == approx(59 / 60) and row["low"] < 0.3


def test_only_the_seed_moves_an_interval():
    def low(returns, seed):
        results = one_task(returns, train_on={"x": "each"})
        return analyse(results, bootstrap={"seed": seed}).iqm.set_index("agent").loc["x", "low"]

    scores = np.random.default_rng(2).random((5, 7))
    assert low({"x": scores}, 0) == low({"a": Y, "x": scores}, 0) != low({"x": scores}, 1)
