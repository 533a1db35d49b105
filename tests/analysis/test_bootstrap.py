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
    expected = np.quantile(stats.trim_mean(x.reshape(len(x), -1), 0.25, 1), [0.025, 0.975])
    assert analysis.iqm.loc[0, ["low", "high"]].tolist() == approx(expected, abs=0.2)
    expected = np.quantile(improvement(x, y), [0.025, 0.975])
    assert analysis.improvement.loc[0, ["low", "high"]].tolist() == approx(expected, abs=0.012)


def test_many_instances_do_not_hide_that_there_are_few_policies():
    scores = np.random.default_rng(1).random(600) + np.arange(3)[:, None]
    row = analyse(one_task({"x": scores})).iqm.iloc[0]
    # Each seed is drawn three times over in 1 resample of 27, so those are the interval's ends.
    ends = [stats.trim_mean(scores[seed], 0.25) for seed in (0, 2)]
    assert [row["low"], row["high"]] == approx(ends, abs=1e-4)


def test_only_the_seed_moves_an_interval():
    def low(returns, seed):
        results = one_task(returns, train_on={"x": "each"})
        return analyse(results, bootstrap={"seed": seed}).iqm.set_index("agent").loc["x", "low"]

    scores = np.random.default_rng(2).random((5, 7))
    assert low({"x": scores}, 0) == low({"a": Y, "x": scores}, 0) != low({"x": scores}, 1)
