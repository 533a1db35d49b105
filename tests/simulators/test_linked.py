import gymnasium as gym
import numpy as np
import pytest

import gengap
from gengap.errors import GengapError


def swing(env):
    env.reset(seed=0)
    return [env.step(np.float32([1.5]))[0].tolist() for _ in range(5)]


def pendulum(**parameter):
    return {"gymnasium": "Pendulum-v1", "parameters": {"size": {"values": 3} | parameter}}


@pytest.mark.parametrize(
    ("parameter", "expected"),
    [
        ({"attribute": ["m", "l"]}, {"m": 3, "l": 3}),
        ({"attribute": ["m", "g"], "relative": True}, {"m": 3, "g": 30}),
        ({"argument": "g", "also": {"attribute": "m", "relative": True}}, {"g": 3, "m": 0.3}),
        ({"attribute": "l", "also": {"argument": "g", "slope": -2}}, {"l": 3, "g": 6}),
    ],
)
def test_one_parameter_sets_several_things_and_nominal_none(parameter, expected):
    by_hand = gym.make("Pendulum-v1")
    assert swing(gengap.make(pendulum(**parameter))) == swing(by_hand)
    vars(by_hand.unwrapped).update(expected)
    assert swing(gengap.make(pendulum(**parameter), size=3)) == swing(by_hand)


def test_things_with_different_stock_values_have_no_nominal_value():
    with pytest.raises(GengapError, match=r"different stock values \(1.0 and 10.0\)"):
        gengap.make(pendulum(attribute=["m", "g"]))
