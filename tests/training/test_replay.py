import numpy as np
import pytest
import torch

from gengap.spec.algorithms import SAC
from gengap.training.replay import Replay


def replay(n_step, capacity=100):
    return Replay(1, 1, capacity, SAC(gamma=0.5, n_step=n_step), "cpu")


def add(buffer, state, reward, terminated=False, truncated=False):
    """One slot goes from `state` to the next whole number, by the action -state."""
    values = [[state]], [[-state]], [reward], [[state + 1]], [terminated], [truncated]
    buffer.add(*map(np.array, values))


def contents(buffer):
    """state -> (reward, discount, next state), of all that sampling finds."""
    batch = buffer.unpack(buffer.sample(500, torch.Generator().manual_seed(0)))
    assert torch.equal(batch.action, -batch.observation)
    rest = torch.stack([batch.reward, batch.discount, batch.next_observation[:, 0]], 1).tolist()
    return dict(zip(batch.observation[:, 0].tolist(), map(tuple, rest), strict=True))


def episode(terminated):
    """Rewards 8, 16, 32 and 64 from states 0 to 3, as three-step transitions."""
    after = 0 if terminated else 1
    return {
        0: (8 + 8 + 8, 1 / 8, 3),
        1: (16 + 16 + 16, after / 8, 4),
        2: (32 + 32, after / 4, 4),
        3: (64, after / 2, 4),
    }


@pytest.mark.parametrize("terminated", [False, True])
def test_returns_stop_with_the_episode_and_only_a_time_limit_bootstraps(terminated):
    buffer = replay(3)
    for state, reward in enumerate([8, 16, 32]):
        add(buffer, state, reward)
    add(buffer, 3, 64, terminated, not terminated)
    for state in (10, 11, 12):
        add(buffer, state, 1000)
    assert contents(buffer) == episode(terminated) | {10: (1750, 1 / 8, 13)}


def test_slots_do_not_mix():
    buffer, no = replay(2), np.zeros(2, bool)
    for states, rewards, ended in [([0, 10], [1, 2], [True, False]), ([5, 11], [4, 8], no)]:
        states = np.array(states)[:, None]
        buffer.add(states, -states, np.array(rewards), states + 1, np.array(ended), no)
    assert contents(buffer) == {0: (1, 0, 1), 10: (6, 0.25, 12)}


def test_a_restored_replay_goes_on_overwriting_the_oldest():
    first, second = replay(2, capacity=3), replay(2, capacity=3)
    for state in range(5):
        add(first, state, state)
    second.restore(first.state())
    add(second, 5, 5)
    assert contents(second) == {2: (3.5, 0.25, 4), 3: (5, 0.25, 5), 4: (6.5, 0.25, 6)}


@pytest.mark.parametrize("added", [4, 6, 8])
def test_recency_favours_the_latest_rows_also_after_the_table_has_wrapped(added):
    buffer = replay(1, capacity=4)
    for state in range(added):
        add(buffer, state, 0)
    rows = buffer.sample(20_000, torch.Generator().manual_seed(0), recency=2)
    shares = np.bincount(buffer.unpack(rows).observation[:, 0].long()) / len(rows)
    # These are the areas under 3 x^2 in the quarters of 0 to 1.
    assert shares == pytest.approx([0] * (added - 4) + [1 / 64, 7 / 64, 19 / 64, 37 / 64], abs=0.01)
