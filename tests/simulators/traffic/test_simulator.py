from contextlib import closing
from itertools import count
from xml.etree import ElementTree

import numpy as np
import pytest
from intersections import always, at_random, delay, intersection

from gengap.errors import GengapError

JAMMED = {"main_lanes": 1, "turn_lanes": 0, "main_flow": 1500, "side_flow": 900}


def trips_of(world, policy, point, directory, seed=0):
    """Our score, and SUMO's record of every trip, finished or not."""
    path = directory / "trips.xml"
    options = [f"--tripinfo-output={path}"]
    options += [f"--tripinfo-output.write-{kind}" for kind in ("unfinished", "undeparted")]
    score = delay(world, policy, point, seed, options)
    return score, [trip.attrib for trip in ElementTree.parse(path).iter("tripinfo")]


@pytest.mark.parametrize(
    ("point", "policy", "some_never_enter"),
    [({"main_flow": 200, "side_flow": 100}, at_random(0), False), (JAMMED, at_random(0), True),
     (JAMMED, always(0), True)],
)  # fmt: skip
def test_the_delay_agrees_with_sumos_trip_output(point, policy, some_never_enter, tmp_path):
    score, trips = trips_of(intersection(), policy, point, tmp_path)
    lost = [float(trip["timeLoss"]) + float(trip["departDelay"]) for trip in trips]
    assert score == pytest.approx(np.mean(lost), abs=0.002)  # SUMO's means are in milliseconds
    assert any(float(trip["depart"]) < 0 for trip in trips) == some_never_enter
    assert any(float(trip["arrival"]) < 0 <= float(trip["depart"]) for trip in trips)


def test_flows_are_vehicles_an_hour_on_each_approach(tmp_path):
    point = {"approaches": 3, "main_flow": 600, "side_flow": 300}
    world = intersection(episode_seconds=3600)
    _, trips = trips_of(world, world.controllers["max_pressure"](world, point), point, tmp_path)
    for arm, flow in {"west": 600, "east": 600, "south": 300}.items():
        entered = sum(arm in trip["departLane"] for trip in trips)
        assert entered == pytest.approx(flow, abs=4 * flow**0.5)


@pytest.mark.parametrize("side_flow", [100, 900])
@pytest.mark.parametrize("served", [0, 2])
@pytest.mark.parametrize("after", [0, 30])
def test_starving_a_road_cannot_improve_the_score(after, served, side_flow):
    world, point = intersection(), {"turn_lanes": 0, "main_flow": 900, "side_flow": side_flow}
    serving, decisions = world.controllers["max_pressure"](world, point), count()

    def starving(observation):
        return (serving if next(decisions) < after else always(served))(observation)

    assert delay(world, starving, point) > delay(world, serving, point)


def test_vehicles_that_never_get_green_count_for_the_rest_of_the_episode():
    # Arrivals are uniform over 600 s, so they wait 300 s on average; most never find room.
    point = {"turn_lanes": 0, "main_flow": 0, "side_flow": 3000}
    assert delay(intersection(), always(0), point) == pytest.approx(300, abs=20)


def episode(simulator, point, seed):
    seen = [simulator.reset(0, point, seed)]
    for action in np.random.default_rng(0).integers(4, size=60):
        step = simulator.step(np.array([0]), np.array([action]))
        seen += [step.observation[0], step.reward]
    assert step.truncated[0]
    assert not step.terminated[0]
    return np.concatenate([*seen, [simulator.score(0, 0)]])


def test_equal_seeds_give_equal_results_whatever_was_played_before():
    world, seed = intersection(), 2**32 - 1
    with closing(world.simulator(1)) as simulator:
        first = episode(simulator, {}, seed)
        other_seed = episode(simulator, {}, seed - 2**31)
        episode(simulator, JAMMED, 5)
        np.testing.assert_array_equal(episode(simulator, {}, seed), first)
    with closing(world.simulator(1)) as simulator:
        np.testing.assert_array_equal(episode(simulator, {}, seed), first)
    assert other_seed[-1] != first[-1]


def test_controllers_meet_the_same_vehicles(tmp_path):
    def vehicles(policy):
        _, trips = trips_of(intersection(), policy, {}, tmp_path, seed=3)
        return {(trip["id"], trip["speedFactor"]) for trip in trips}

    assert vehicles(always(0)) == vehicles(at_random(0))


def test_the_state_and_reward_change_what_is_seen_but_not_the_score():
    last, scores = {}, []
    for state, reward in [("full", "wait"), ("pressure", "pressure")]:
        world = intersection(state=state, reward=reward, main_flow=0, side_flow=2000, turn_lanes=0)
        with closing(world.simulator(1)) as simulator:
            simulator.reset(0, {}, 0)
            for _ in range(60):
                last[state] = simulator.step(np.array([0]), np.array([0]))
            scores.append(simulator.score(0, 0))
        assert world.observation_space.contains(last[state].observation[0])
    assert scores[0] == scores[1]
    # Both side approaches are full: 200 m hold 26 cars of 5 m, 2.5 m apart.
    rows = last["pressure"].observation.reshape(8, 2)
    np.testing.assert_allclose(rows, [[1, 0]] * 4 + [[0, 2.6]] * 4)
    assert last["pressure"].reward[0] == pytest.approx(-5.2)
    full = last["full"].observation.reshape(8, 5)
    np.testing.assert_array_equal(full[:, :2], rows)
    waited = 200 * np.expm1(full[4:6, 3]).sum()
    assert 52 * 500 < waited < 52 * 600
    assert last["full"].reward[0] == pytest.approx(-np.log1p(waited / 200))


def test_a_displaced_episode_is_an_error_and_not_another_episodes_result():
    world = intersection()
    with closing(world.simulator(1)) as first, closing(world.simulator(1)) as second:
        first.reset(0, {}, 0)
        second.reset(0, {}, 1)
        with pytest.raises(GengapError, match="one episode per process"):
            first.step(np.array([0]), np.array([0]))
        first.close()
        assert second.step(np.array([0]), np.array([0])).observation.shape == (1, 40)
