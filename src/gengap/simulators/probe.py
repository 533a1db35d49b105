"""Random play that shows a family's mistakes before any job starts."""

import sys
from collections.abc import Sequence
from contextlib import closing
from typing import NamedTuple

import numpy as np
from gymnasium import spaces

from gengap.errors import GengapError
from gengap.model.algorithms import ALGORITHMS
from gengap.model.family import Family
from gengap.simulators.base import Point, World

_EPISODES = 4
_SLOT = np.array([0])


class _Episode(NamedTuple):
    trace: bytes  # all that the agent saw and earned
    has_own_score: bool


def check_algorithm(algorithm: str, actions: spaces.Space) -> None:
    kind = "discrete" if isinstance(actions, spaces.Discrete) else "continuous"
    fitting = [name for name, row in ALGORITHMS.items() if kind in row.actions]
    if algorithm not in fitting:
        raise GengapError(
            f"{algorithm} cannot take {kind} actions; choose from: {', '.join(fitting)}"
        )


def has_own_score(world: World, point: Point) -> bool:
    """Whether an episode counts as something other than the sum of its rewards."""
    return world.lower_is_better or _play(world, point, 0, steps=sys.maxsize).has_own_score


def check_playable(world: World, point: Point) -> None:
    """The simulator raises if it cannot start an episode there, or never ends it."""
    world.check(point)
    _play(world, point, 0, steps=sys.maxsize)


def check_repeatable(world: World, point: Point) -> None:
    if _play(world, point, 0) != _play(world, point, 0):
        raise GengapError(
            "two episodes with the same seed and actions differ: "
            "the environment must take all its randomness from reset(seed=...)"
        )


def check_effect(world: World, family: Family, parameter: str) -> None:
    """The two ends of the parameter's span must lead to different episodes."""
    low, high = family.span(parameter)
    # A parameter may matter only when another is off its nominal value.
    bases = [family.points[family.nominal], family.points[1], family.points[len(family.points)]]
    for seed in range(_EPISODES):
        for base in bases:
            ends = [base | {parameter: low}, base | {parameter: high}]
            if not _allowed(world, ends) or len({_play(world, end, seed) for end in ends}) > 1:
                return
    raise GengapError(
        f"parameter {parameter!r} changes nothing: episodes of random actions are identical at "
        f"{low} and at {high} (if only skilled play reaches its effect, set verify: false)"
    )


def _allowed(world: World, points: Sequence[Point]) -> bool:
    try:
        for point in points:
            world.check(point)
    except GengapError:
        return False
    return True


def _play(world: World, point: Point, seed: int, steps: int = 1000) -> _Episode:
    """Random actions. Later seeds hold each one longer, which reaches other states."""
    rng, space, score = np.random.default_rng(seed), world.action_space, np.nan
    with closing(world.simulator(1)) as simulator:
        seen = [simulator.reset(0, point, seed)]
        for time in range(steps):
            if time % 3**seed == 0:
                action = (
                    rng.integers(int(space.n), size=1)
                    if isinstance(space, spaces.Discrete)
                    else rng.uniform(space.low, space.high)[None].astype(np.float32)
                )
            step = simulator.step(_SLOT, action)
            seen += step
            if step.terminated[0] or step.truncated[0]:
                score = simulator.score(0, np.nan)
                break
    trace = b"".join(array.tobytes() for array in (*seen, np.array(score)))
    return _Episode(trace, not np.isnan(score))
