import pytest
from made_up_results import analyse, one_task


def screen(returns, floor=None, **about):
    results = one_task(returns, floors={} if floor is None else {"task": floor}, **about)
    return analyse(results).screening


def test_within_a_stated_range():
    returns = {"fine": [[900], [800]], "idle": [[20], [90]], "wild": [[100], [900]]}
    table = screen(returns, highest_return=1000)
    assert table["verdict"].tolist() == ["ok", "did not learn", "unstable"]
    assert table.loc[0, ["learned_threshold", "std_threshold"]].tolist() == [100, 200]
    costs = screen({"a": [[20]], "b": [[990]]}, lower_is_better=True, highest_return=1000)
    assert costs["verdict"].tolist() == ["ok", "did not learn"]


@pytest.mark.parametrize(
    ("r0", "floor", "about", "verdict", "threshold"),
    [
        (8, 131, {}, "did not learn", 144.1),
        (150, 131, {}, "ok", 144.1),
        (-1150, -1200, {}, "did not learn", -1080),
        (0, 0, {}, "did not learn", 0),
        (720, 700, {"lowest_return": 0, "highest_return": 1000}, "did not learn", 730),
        (95, 100, {"lower_is_better": True}, "did not learn", 90),
        (60, 100, {"lower_is_better": True}, "ok", 90),
    ],
)
def test_against_a_measured_floor(r0, floor, about, verdict, threshold):
    row = screen({"a": [[r0]]}, floor, **about).iloc[0]
    assert (row["verdict"], row["floor"]) == (verdict, floor)
    assert row["learned_threshold"] == pytest.approx(threshold)


@pytest.mark.parametrize(("floor", "verdict"), [(None, "not judged"), (2, "ok")])
@pytest.mark.parametrize("other", [-500, 3000])
def test_a_verdict_does_not_change_when_another_agent_joins(floor, verdict, other):
    alone = {"a": [[8], [9]]}
    joined = screen(alone | {"b": [[other], [other]]}, floor)
    assert joined.iloc[:1].equals(screen(alone, floor))
    assert joined.loc[0, "verdict"] == verdict


def test_a_seed_that_is_no_better_than_the_floor_is_named():
    runs = analyse(one_task({"a": [[100], [900]]}, floors={"task": 131})).runs
    assert runs["status"].tolist() == ["did not learn", "done"]
