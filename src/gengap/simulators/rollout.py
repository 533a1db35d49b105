"""A policy plays a batch of episodes on one instance."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from gymnasium import spaces

from gengap.errors import GengapError
from gengap.simulators.base import Point, Policy, Simulator, World


class Outcome(NamedTuple):
    """One entry per episode. An episode with a fault has a NaN score."""

    score: np.ndarray
    length: np.ndarray
    fault: np.ndarray


def play(
    world: World,
    simulator: Simulator,
    policy: Policy,
    point: Point,
    seeds: Sequence[int],
    on_step: Callable[[], None] = lambda: None,
) -> Outcome:
    """Play one episode per seed, side by side, with one policy call per step."""
    count = len(seeds)
    observation = np.stack([simulator.reset(slot, point, seed) for slot, seed in enumerate(seeds)])
    begin(policy, point, count)
    total, length = np.zeros(count), np.zeros(count, np.int64)
    fault = np.full(count, None, object)
    playing = np.arange(count)
    while playing.size:
        on_step()
        actions = checked_actions(policy(observation.copy()), count, world.action_space)[playing]
        if not np.isfinite(actions).all():
            finite = np.isfinite(actions.reshape(playing.size, -1)).all(axis=1)
            fault[playing[~finite]], total[playing[~finite]] = "NaN or infinite action", np.nan
            playing, actions = playing[finite], actions[finite]
            if not playing.size:
                break
        step = simulator.step(playing, legal_actions(actions, world.action_space))
        observation[playing] = step.observation
        total[playing] += step.reward
        length[playing] += 1
        if (ended := step.terminated | step.truncated).any():
            for slot in playing[ended]:
                if np.isfinite(total[slot]):
                    total[slot] = simulator.score(slot, total[slot])
                else:
                    fault[slot], total[slot] = "unstable physics", np.nan
            playing = playing[~ended]
    return Outcome(total, length, fault)


def begin(policy: Policy, point: Point, count: int) -> None:
    """Ready a policy for `count` episodes: clear its memory, and tell an oracle the instance."""
    if hasattr(policy, "reset"):
        policy.reset(count)
    if hasattr(policy, "reveal"):
        policy.reveal(point)


def checked_actions(
    actions: np.ndarray, count: int, space: spaces.Box | spaces.Discrete
) -> np.ndarray:
    actions = np.asarray(actions)
    expected = (count, *(space.shape or ()))
    if isinstance(space, spaces.Discrete) and actions.shape == (count, 1):
        return actions[:, 0]
    if actions.shape != expected:
        raise GengapError(
            f"the policy returned actions of shape {actions.shape}, but the task needs {expected}"
        )
    return actions


def legal_actions(actions: np.ndarray, space: spaces.Box | spaces.Discrete) -> np.ndarray:
    if isinstance(space, spaces.Box):
        return np.minimum(np.maximum(actions, space.low), space.high)
    if not np.isin(actions, np.arange(int(space.n))).all():
        raise GengapError(
            f"the task needs whole-number actions from 0 to {int(space.n) - 1}, "
            f"but the policy returned {actions[:5]}"
        )
    return actions.astype(np.int64)


def idle_action(space: spaces.Box | spaces.Discrete) -> np.ndarray:
    """Zero, or the nearest that the bounds allow."""
    if isinstance(space, spaces.Discrete):
        return np.array(0)
    return np.clip(0, space.low, space.high)


def random_action(
    space: spaces.Box | spaces.Discrete, rng: np.random.Generator, count: int
) -> np.ndarray:
    """`count` rows, uniform over the space."""
    if isinstance(space, spaces.Discrete):
        return rng.integers(int(space.n), size=count)
    return rng.uniform(space.low, space.high, (count, *space.shape)).astype(np.float32)
