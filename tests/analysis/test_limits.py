import numpy as np
from made_up_results import analyse, family, one_task
from pytest import approx

LINE = family(5, [1, 1, 1, 1, 4], x=[1, 2, 3, 4, 5])
RETURNS = {"a": [[95, 80, 100, 92, 30]]}


def test_where_an_agent_keeps_nine_tenths():
    analysis = analyse(one_task(RETURNS, LINE, nominal=2))
    columns = ["level", "r0", "mass", "worst_instance", "worst_return", "worst_ratio"]
    assert analysis.limits.loc[0, columns].tolist() == approx([0.9, 100, 3 / 8, 4, 30, 0.3])
    assert analysis.holding_ranges.loc[0, ["parameter", "low", "high"]].tolist() == ["x", 3, 4]


def test_a_requirement_sets_the_level():
    analysis = analyse(one_task(RETURNS, LINE, nominal=2), requirements={"min_decibel": -3})
    assert analysis.holding_ranges.loc[0, ["level", "low", "high"]].tolist() == [10**-0.3, 1, 4]


def test_a_cost_holds_while_it_stays_low():
    row = analyse(one_task(RETURNS, LINE, nominal=1, lower_is_better=True)).limits.iloc[0]
    assert row[["level", "mass", "worst_instance"]].tolist() == approx([1.1, 5 / 8, 2])


def test_without_a_nominal_instance_there_is_only_the_worst():
    row = analyse(one_task(RETURNS, LINE, nominal=None)).limits.iloc[0]
    assert row["worst_return"] == 30 and np.isnan(row["mass"]) and not row["note"]
