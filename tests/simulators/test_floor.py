import gymnasium as gym
import numpy as np
import pytest

from gengap.simulators.build import build_family
from gengap.simulators.floor import measured_floor
from gengap.simulators.seeds import evaluation_seed
from gengap.study.definition import FamilyDefinition


def floor(**stated):
    parameters = {"x": {"disturbance": "action_delay", "values": [0, 5]}}
    return measured_floor(*build_family(FamilyDefinition(parameters=parameters, **stated)))


def test_a_hopper_that_stands_still_sets_the_floor():
    env, total = gym.make("Hopper-v5"), 0
    for episode in range(10):
        env.reset(seed=evaluation_seed(0, episode))
        ended = False
        while not ended:
            _, reward, ended, *_ = env.step(np.zeros(3))
            total += reward
    assert floor(gymnasium="Hopper-v5") == pytest.approx(total / 10)


def test_random_actions_set_it_where_they_do_better_in_the_familys_direction():
    # Always pushing left drops the pole in about 9 steps, and pushing at random in about 22.
    assert 15 < floor(gymnasium="CartPole-v1") < 35
    assert 8 < floor(gymnasium="CartPole-v1", lower_is_better=True) < 11
