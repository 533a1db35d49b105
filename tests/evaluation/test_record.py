"""What the episode table says of an episode besides its return."""

import numpy as np
import pytest
from awkward import ahead, family

import gengap
from gengap.errors import GengapError

ERRAND = family("Errand", paces=(0.5, 1.0, 2.0))


@pytest.mark.parametrize(
    ("reduction", "expected"),
    [
        ("last", [2.5, 3, 4]),
        ("sum", [7.5, 6, 6]),
        ("mean", [1.5, 2, 3]),
        ("min", [0.5, 1, 2]),
        ("max", [2.5, 3, 4]),
    ],
)
@pytest.mark.parametrize("action_repeat", [1, 2])
def test_every_control_step_counts(reduction, expected, action_repeat):
    task = ERRAND | {"action_repeat": action_repeat}
    episodes = gengap.evaluate(ahead, task, episodes=1, record={"x": reduction})
    assert episodes["x"].tolist() == expected


def test_early_ends_and_values_that_are_nested_or_given_once():
    record = {"is_success": "mean", "cost.fuel": "sum"}
    episodes = gengap.evaluate(ahead, ERRAND, episodes=70, record=record, workers=2)
    columns = episodes[["pace", "length", "terminated", *record]].drop_duplicates()
    assert columns.to_numpy().tolist() == [[0.5, 5, 0, 0, 2.5], [1, 3, 1, 1, 3], [2, 2, 1, 1, 4]]


def test_a_disturbed_world_passes_its_values_on():
    task = family("Errand") | {"parameters": {"lag": {"disturbance": "action_delay", "values": 1}}}
    episodes = gengap.evaluate(ahead, task, episodes=1, record={"cost.fuel": "sum"})
    assert episodes["cost.fuel"].tolist() == [4, 3]


def test_an_episode_that_never_gave_the_value_has_nan():
    def broken(observation):
        return np.where(observation > 2, np.nan, 1)

    task = family("Errand", paces=(1.0, 2.5))
    episodes = gengap.evaluate(broken, task, episodes=1, record={"is_success": "last"})
    np.testing.assert_array_equal(episodes["is_success"], [1, np.nan])
    assert episodes["terminated"].tolist() == [True, False]


@pytest.mark.parametrize(
    ("task", "record", "message"),
    [
        (ERRAND, {"is_sucess": "last"}, "did you mean 'is_success'"),
        (ERRAND, {"gear": "last"}, "unknown number in `info` 'gear'"),
        (ERRAND, {"x": "median"}, "'last', 'sum', 'mean', 'min' or 'max'"),
        (ERRAND, {"length": "last"}, "already a column"),
        (
            ERRAND | {"parameters": {"x": {"argument": "pace", "values": 2}}},
            {"x": "last"},
            "taken by a parameter",
        ),
        ("cartpole-balance", {"energy": "sum"}, "choose from: none"),
    ],
)
def test_what_cannot_be_recorded_is_refused(task, record, message):
    with pytest.raises(GengapError, match=message):
        gengap.evaluate(ahead, task, record=record)
