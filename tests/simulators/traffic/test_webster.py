from functools import partial

import numpy as np
import pytest
from intersections import delay, intersection

from gengap.simulators.seeds import training_seed
from gengap.simulators.traffic.controllers import FixedTime, whole_plan
from gengap.simulators.traffic.scenario import Scenario
from gengap.simulators.traffic.webster import TUNING_EPISODES, descend, websters_seconds

TWO_PHASES = {"main_lanes": 1, "turn_lanes": 0}


@pytest.mark.parametrize(
    ("main_flow", "side_flow", "seconds"),
    [
        # Loads 0.4 and 0.2, and 8 s lost: a cycle of (1.5 x 8 + 5) / 0.4 = 42.5 s.
        (720, 360, [4 + 23, 0, 4 + 11.5, 0]),
        # Past capacity: the longest cycle, whose 172 s of green are split 5 to 3.
        (1500, 900, [4 + 107.5, 0, 4 + 64.5, 0]),
        (900, 0, [4 + 26, 0, 4, 0]),
    ],
)
def test_the_formula_against_hand_worked_plans(main_flow, side_flow, seconds):
    scenario = Scenario(**TWO_PHASES, main_flow=main_flow, side_flow=side_flow)
    np.testing.assert_allclose(websters_seconds(scenario), seconds)


def test_the_search_finds_a_known_best_plan_from_far_away():
    def cost(plan):
        return np.abs(np.subtract(plan, (13, 3, 0, 11))).sum()

    whole = partial(whole_plan, phases=(0, 1, 3), shortest=8)
    assert descend((90, 20, 0, 8), cost, whole) == (13, 8, 0, 11)


def test_the_plan_is_played_as_it_was_tuned_and_beats_the_formula(monkeypatch):
    from gengap.simulators.traffic.simulator import TrafficSimulator

    tuned_on, score = [], TrafficSimulator.score

    def recording(*arguments):
        tuned_on.append(score(*arguments))
        return tuned_on[-1]

    world = intersection(decision_seconds=1, episode_seconds=120)
    point = TWO_PHASES | {"main_flow": 900, "side_flow": 360}  # by the formula, 38.8 and 17.9 s
    with monkeypatch.context() as patch:
        patch.setattr(TrafficSimulator, "score", recording)
        found = world.controllers["webster"](world, point)
    by_plan = np.reshape(tuned_on, (-1, TUNING_EPISODES)).sum(axis=1)

    def played(policy):
        seeds = (training_seed(0, 0, episode) for episode in range(TUNING_EPISODES))
        return sum(delay(world, policy, point, seed) for seed in seeds)

    formula = played(FixedTime((39, 0, 18, 0)))
    assert formula in by_plan
    assert played(found) == by_plan.min() < formula
