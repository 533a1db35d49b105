"""Every benchmark task, held to dm_control step for step."""

import numpy as np
import pytest
from dmc_reference import (
    BENCHMARK,
    assert_same_episode,
    episodes,
    feedback,
    reference,
    reference_episode,
    scaled_world,
)

from gengap.simulators.dmc.batched import BatchedSimulator

pytestmark = pytest.mark.filterwarnings("ignore:compiler attribute 'settotalmass'")
every_task = pytest.mark.parametrize("name", BENCHMARK)


def test_all_28_are_batched():
    assert len(BENCHMARK) == 28
    assert all(isinstance(scaled_world(name).simulator(1), BatchedSimulator) for name in BENCHMARK)


@every_task
def test_whole_episodes_equal_stock_and_hand_edited_dm_control(name):
    world, starts = scaled_world(name), [(1.0, 7), (0.3, 2**32 - 1), (1.7, 0)]
    policy = feedback(world)
    played = episodes(world.simulator(3), policy, [({"scale": s}, seed) for s, seed in starts])
    for ours, (scale, seed) in zip(played, starts, strict=True):
        theirs = reference_episode(reference(name, seed, scale), policy)
        assert_same_episode(ours, theirs)
        assert len(ours[1]) == 500
        assert ours[1].sum() == pytest.approx(theirs[1].sum(), abs=1e-6)
        assert world.observation_space.contains(ours[0][0])


@every_task
def test_the_scale_changes_the_trajectory(name):
    world = scaled_world(name)
    starts = [({"scale": scale}, 1) for scale in (1.0, 0.9, 1.1)]
    nominal, *others = episodes(world.simulator(3), feedback(world), starts, steps=50)
    assert all(np.abs(other[0] - nominal[0]).max() > 1e-4 for other in others)


@every_task
def test_an_episode_depends_on_neither_earlier_ones_nor_other_slots(name):
    world, start = scaled_world(name), ({"scale": 0.7}, 3)
    policy, used = feedback(world), world.simulator(3)
    (fresh,) = episodes(world.simulator(1), policy, [start], steps=10)
    for turn in range(4):  # more points than the model cache holds
        starts = [({"scale": 0.5 + turn / 3 + slot / 10}, 10 * turn + slot) for slot in range(3)]
        starts[turn % 3] = start
        again = episodes(used, policy, starts, steps=10)[turn % 3]
        np.testing.assert_array_equal(again[0], fresh[0])
        np.testing.assert_array_equal(again[1], fresh[1])


# Most episodes on these earn nothing or next to nothing. Found by search, these ones do.
@pytest.mark.parametrize(
    ("name", "policy_seed", "scale", "seed"),
    [
        ("acrobot-swingup_sparse", 5, 1.7, 63),
        ("ball_in_cup-catch", 0, 0.3, 0),
        ("cartpole-balance_sparse", 0, 0.3, 8),
        ("cartpole-swingup_sparse", 0, 0.3, 11),
        ("finger-spin", 0, 0.3, 9),
        ("finger-turn_easy", 0, 0.3, 6),
        ("finger-turn_hard", 0, 0.3, 0),
        ("fish-swim", 1, 1.7, 19),
        ("hopper-hop", 3, 1.7, 39),
        ("hopper-stand", 0, 0.3, 3),
        ("humanoid-stand", 0, 0.3, 3),
        ("manipulator-bring_ball", 0, 0.3, 11),
        ("pendulum-swingup", 0, 0.3, 2),
        ("point_mass-easy", 6, 0.3, 79),
        ("reacher-easy", 0, 0.3, 1),
        ("reacher-hard", 0, 0.3, 1),
        ("swimmer-swimmer6", 0, 0.3, 10),
    ],
)
def test_the_rewarded_states_of_sparse_tasks_are_reached(name, policy_seed, scale, seed):
    world = scaled_world(name)
    policy = feedback(world, policy_seed)
    (ours,) = episodes(world.simulator(1), policy, [({"scale": scale}, seed)], steps=100)
    assert_same_episode(ours, reference_episode(reference(name, seed, scale), policy, steps=100))
    assert ours[1].max() > 0.9
    assert np.ptp(ours[1]) > 0.1  # and the edge of the rewarded region is crossed
