import subprocess
import sys
from itertools import product

import numpy as np
import pandas as pd
import pytest

from gengap.analysis.stats.approximation import (
    METHODS,
    Plan,
    design,
    error_by_budget,
    plan,
    quadrature,
)
from gengap.errors import GengapError
from gengap.spec.picks import Picks

EXACT = METHODS[1:]
FOUR = pd.DataFrame({"x": [0, 1, 10, 11], "weight": [1, 2, 3, 4]}, index=list("abcd"))
FOUR_SCORES = pd.Series([10, 20, 30, 50], FOUR.index)  # E = (10 + 40 + 90 + 200) / 10 = 34


def grid(*sides):
    points = pd.DataFrame(product(*(np.linspace(-1, 1, side) for side in sides))).add_prefix("x")
    weight = np.exp(-((points + 0.2) ** 2).sum(axis=1))
    return points.assign(weight=weight / weight.sum())


def cliffs(instances, count):
    """Plateaus that fall off in random directions, with noise."""
    rng, points = np.random.default_rng(0), instances.drop(columns="weight")
    slope = points @ rng.normal(size=(points.shape[1], count))
    return 900 / (1 + np.exp(4 * (slope - 0.7))) + rng.normal(0, 15, slope.shape)


@pytest.mark.parametrize("method", EXACT)
@pytest.mark.parametrize("budget", [4, 9])
def test_the_full_budget_is_exact(method, budget):
    assert plan(FOUR, budget, method).estimate(FOUR_SCORES) == pytest.approx((34, 34, 34))


@pytest.mark.parametrize("include", [[], ["d"]])
def test_draws_with_replacement_are_unbiased(include):
    plans = (plan(FOUR, 3, "with_replacement", seed, include) for seed in range(1600))
    values = np.array([each.values(FOUR_SCORES[each.instances].to_numpy()) for each in plans])
    assert abs(values.mean() - 34) < 3 * values.std() / 40 < 0.8


def test_m1_is_the_plain_mean_of_its_draws():
    made = plan(FOUR, 6, "with_replacement", seed=1)
    draws = np.repeat(FOUR_SCORES[made.instances], np.rint(np.array(made.shares) * 6).astype(int))
    assert len(draws) == 6 and made.estimate(FOUR_SCORES).value == pytest.approx(draws.mean())


def test_one_instance_that_was_not_run_can_score_nearly_anything():
    made = Plan.given(pd.DataFrame({"x": range(4)}), [0, 1, 2])
    assert made.estimate({0: 8, 1: 8, 2: 8}, (0, 10)) == pytest.approx((8, 6, 8.5), abs=0.1)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("sides", "budget"), [((40,), 8), ((8, 8), 6), ((5, 5, 5), 18)])
def test_a_lower_score_raises_neither_the_estimate_nor_its_interval(method, sides, budget):
    made = plan(grid(*sides), budget, method)
    scores = cliffs(grid(*sides), 1)[0].clip(0, 1000)
    before = np.array(made.estimate(scores, (0, 1000)))
    for instance, share in product(made.instances, (0, 0.8)):
        lowered = scores.mask(scores.index == instance, share * scores)
        assert (np.array(made.estimate(lowered, (0, 1000))) <= before + 1e-9).all()


def test_m2_draws_from_p_and_weights_by_p():
    plans = [plan(FOUR, 2, "without_replacement", seed) for seed in range(300)]
    firsts = pd.Series(each.instances[0] for each in plans).value_counts(normalize=True)
    assert firsts.sort_index().tolist() == pytest.approx([0.1, 0.2, 0.3, 0.4], abs=0.08)
    picks = plans[0].instances
    expected = np.average(FOUR_SCORES[picks], weights=FOUR["weight"][picks])
    assert plans[0].estimate(FOUR_SCORES).value == pytest.approx(expected)


def test_m3_gives_each_pick_its_clusters_mass_and_breaks_ties_by_seed():
    values = {round(plan(FOUR, 2, "kmeans", s).estimate(FOUR_SCORES).value, 9) for s in range(20)}
    assert values == {24, 27, 38, 41}  # 0.3 x (10 or 20) + 0.7 x (30 or 50)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "columns",
    [
        {},
        {"x": 1.0},
        {"x": np.logspace(-200, 200, 12)},
        {"x": [0, 1] * 6, "road": list("abc") * 4},
        {"name": list("abcdefghijkl"), "on": [True, False] * 6},
        {"x": range(12), "weight": [0, 5, 0, 1e-9] * 3},
    ],
)
def test_any_columns_will_do(method, columns):
    made = plan(pd.DataFrame(columns, index=range(12)), 5, method)
    assert len(set(made.instances)) == len(made.instances)
    assert len(made.instances) == 5 or method == "with_replacement"
    value, low, high = made.estimate(pd.Series(np.linspace(100, 101, 12)))
    assert 100 <= value <= 101
    assert low <= value <= high


@pytest.mark.parametrize("method", METHODS)
def test_an_included_instance_of_weight_zero_is_run_but_carries_no_mass(method):
    instances = pd.DataFrame({"x": range(30), "weight": [0] + [1] * 29})
    made = plan(instances, 6, method, include=[0])
    assert made.instances[0] == 0
    assert len(made.instances) <= 6
    assert made.shares is None or made.shares[0] == 0
    assert 0 not in plan(instances, 29, method).instances


@pytest.mark.parametrize("include", [[], [17]])
def test_auto_is_nested_when_planned_afresh(include):
    whole = plan(grid(4, 4, 4), 64, seed=3, include=include).instances
    assert sorted(whole) == list(range(64))
    for budget in (1, 5, 16, 17, 40):
        assert plan(grid(4, 4, 4), budget, seed=3, include=include).instances == whole[:budget]


@pytest.mark.parametrize("method", METHODS)
def test_extending_wastes_no_run(method):
    small = plan(grid(5, 5), 6, method)
    large = small.extend(12)
    assert set(small.instances) < set(large.instances)
    assert len(large.instances) <= 12


@pytest.mark.parametrize("method", METHODS)
def test_a_stored_plan_estimates_and_extends_alike(method):
    instances = grid(4, 4).assign(road=list("ab") * 8)
    made, scores = plan(instances, 6, method, seed=2, include=[5]), cliffs(grid(4, 4), 1)[0]
    again = Plan.of(instances, Picks.model_validate_json(made.picks.model_dump_json()))
    assert again.estimate(scores) == pytest.approx(made.estimate(scores))
    assert again.extend(9).instances == made.extend(9).instances
    assert made.table()["instance"].tolist() == made.instances
    assert made.table(whole_family=True)["weight"].sum() == pytest.approx(1)


def test_auto_follows_the_scores_units():
    instances = grid(5, 5, 4)
    made, scores = plan(instances, 25), cliffs(instances, 1)[0]
    value, low, high = made.estimate(scores, (-100, 1000))
    expected = 7 - np.array([value, high, low]) / 1e3
    assert made.estimate(7 - scores / 1e3, (6, 7.1)) == pytest.approx(expected)


@pytest.mark.parametrize("method", METHODS)
def test_picks_that_miss_a_cliff_give_a_wide_interval_with_or_without_noise(method):
    line = pd.DataFrame({"x": np.linspace(0, 1, 100)})
    made = plan(line, 5, method, include=[49])
    works = 1000.0 * (line["x"] <= line["x"][made.instances].max())
    exact = made.estimate(works)
    noisy = made.estimate(works + np.random.default_rng(0).normal(0, 0.1, 100))
    assert exact.low < works.mean() < 1000 and noisy == pytest.approx(exact, abs=1)
    assert made.estimate(works, (0, 1000)) == pytest.approx((1000, exact.low, 1000))
    assert made.estimate(1000 - works, (0, 1000)).high == pytest.approx(1000 - exact.low)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("budget", [5, 20])
def test_intervals_cover_noisy_cliffs(method, budget):
    instances, rng, covered = grid(9, 9), np.random.default_rng(0), []
    for seed in range(2):
        made = plan(instances, budget, method, seed)
        for share in np.linspace(0.55, 0.97, 15):
            slope = instances[["x0", "x1"]] @ rng.normal(size=2)
            scores = 1000 * (slope <= slope.quantile(share)) + rng.normal(0, 5, len(slope))
            _, low, high = made.estimate(scores)
            covered.append(low <= instances["weight"] @ scores <= high)
    assert np.mean(covered) >= 0.9


def test_a_lopsided_set_of_scores_is_corrected_and_gets_a_wider_interval():
    instances = grid(8, 8)
    scores = 100 + 50 * instances["x0"] + np.sin(5 * instances["x1"])
    overall, half = instances["weight"] @ scores, instances.index[instances["x0"] > 0]
    value, low, high = Plan.given(instances, half).estimate(scores)
    assert abs(value - overall) < abs(scores[half].mean() - overall) * 0.6
    assert low < overall < high
    planned = plan(instances, len(half)).estimate(scores)
    assert planned.high - planned.low < high - low


def test_auto_beats_kmeans_at_twice_the_budget_with_an_honest_interval():
    instances = grid(6, 6, 5)
    scores = cliffs(instances, 8)
    auto = error_by_budget(instances, scores, [45], 5, ["auto"])["rmse"]
    clusters = error_by_budget(instances, scores, [90], 10, ["kmeans"])["rmse"]
    assert np.log(auto / clusters).mean() < 0
    covered = []
    for seed in range(5):
        made, draws = plan(instances, 45, seed=seed), plan(instances, 45, "with_replacement", seed)
        for _, column in scores.items():
            ours, theirs = made.estimate(column), draws.estimate(column)
            covered.append(ours.low <= instances["weight"] @ column <= ours.high)
            assert ours.high - ours.low < theirs.high - theirs.low
    assert np.mean(covered) >= 0.9


def test_families_and_budgets_past_what_is_modelled(monkeypatch):
    monkeypatch.setattr(design, "_POOL", 60)
    monkeypatch.setattr(design, "MAX_MODELLED", 30)
    monkeypatch.setattr(quadrature, "MAX_MODELLED", 30)
    instances = grid(15, 15)
    scores, made = cliffs(instances, 1)[0], plan(instances, 80)
    assert len(set(made.instances)) == 80
    assert plan(instances, 20).instances == made.instances[:20]
    value, low, high = made.estimate(scores, (0, 1000))
    assert low < instances["weight"] @ scores < high < 1.1 * value


@pytest.mark.parametrize("method", METHODS)
def test_error_by_budget_is_the_error_of_the_plans(method):
    instances = grid(4, 5)
    scores = cliffs(instances, 2)
    table = error_by_budget(instances, scores, [5, 10], 3, [method]).set_index(["agent", "budget"])
    overall = instances["weight"] @ scores[1]
    errors = [plan(instances, 5, method, s).estimate(scores[1]).value - overall for s in range(3)]
    rmse = np.sqrt(np.mean(np.square(errors)))
    assert table.loc[(1, 5), "rmse"] == pytest.approx(rmse)
    assert table.loc[(1, 5), "relative_rmse"] == pytest.approx(rmse / overall)


def test_the_errors_of_a_large_family_are_those_of_all_its_instances():
    x = np.linspace(0, 1, 9000)
    instances, scores = pd.DataFrame({"x": x, "weight": x**8}), pd.DataFrame({"a": 1000 * x})
    row = error_by_budget(instances, scores, None, 200, ["with_replacement"]).iloc[-1]
    deviation = np.sqrt(np.cov(scores["a"], aweights=x**8))
    assert row["rmse"] == pytest.approx(deviation / np.sqrt(row["budget"]), rel=0.15)
    assert row["fraction"] == row["budget"] / 9000


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: plan(FOUR, 0), "budget"),
        (lambda: plan(FOUR, 0.5), "budget"),
        (lambda: plan(FOUR, 2, seed=-1), "seed"),
        (lambda: plan(FOUR, 2, "k-means"), "did you mean 'kmeans'"),
        (lambda: plan(FOUR, 1, "kmeans", include=["a"]), "too small"),
        (lambda: plan(FOUR, 2, include=["z"]), "'z' is not in the family"),
        (lambda: plan(FOUR.assign(weight=[1, -1, 1, 1]), 2), "'b' has weight -1"),
        (lambda: plan(FOUR.assign(weight=0), 2), "weight 0"),
        (lambda: plan(FOUR.assign(x=[1, 2, None, 4]), 2), "'c' has no finite value of 'x'"),
        (lambda: plan(FOUR.set_axis(list("abca")), 2), "'a' is listed twice"),
        (lambda: plan(FOUR.iloc[:0], 2), "not 0"),
        (lambda: plan(FOUR, 4).estimate(FOUR_SCORES.drop("c")), "planned instances: 'c'"),
        (lambda: plan(FOUR, 4).estimate(pd.concat([FOUR_SCORES] * 2)), "two scores"),
        (lambda: plan(FOUR, 3).extend(2), "cannot be extended"),
        (lambda: error_by_budget(FOUR, FOUR_SCORES[:3].to_frame()), "no score on instance 'd'"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(GengapError, match=message):
        call()


def test_importing_loads_neither_scikit_learn_nor_scipy():
    code = "import sys, gengap; gengap.plan; print(*{'sklearn', 'scipy'} & sys.modules.keys())"
    assert not subprocess.check_output([sys.executable, "-c", code]).strip()
