"""What a step of a simulator costs on this machine."""

import time
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path

import numpy as np

from gengap.simulators.actions import random_action
from gengap.simulators.base import Controller, Point, World
from gengap.simulators.build import build_world
from gengap.simulators.rollout import Batch, in_groups, play_together
from gengap.spec.family import Family
from gengap.spec.simulators import Effort

SLOTS = 16
SECONDS = 0.15
"""How long steps are timed. Waiting for an episode's end may take as long again."""
POLICY_SECONDS = 1.5
"""The longest that a policy is timed."""


def timed(world: World, point: Point, stated: Effort) -> Effort:
    """The effort under random actions, resets included. `stated` supplies the rest."""
    size, rng = min(SLOTS, world.max_slots or SLOTS), np.random.default_rng(0)
    slots, length, first_end = np.arange(size), 0, None
    with closing(world.simulator(size)) as simulator:

        def step(slots: np.ndarray) -> None:
            nonlocal length, first_end
            done = simulator.step(slots, random_action(world.action_space, rng, len(slots)))
            length += 1
            if first_end is None and done.truncated[0]:
                first_end = length
            elif first_end is None and done.terminated[0]:
                # A trained policy may last until the time limit, or no longer than this one.
                first_end = round((length * max(length, stated.episode_steps)) ** 0.5)
            for slot in slots[done.terminated | done.truncated].tolist():
                simulator.reset(slot, point, length)

        for slot in range(size):
            simulator.reset(slot, point, slot)
        step(slots)  # the first may set things up
        began = occupied()
        while length < 2 or occupied() - began < SECONDS:
            for _ in range(length):
                step(slots)
        step_seconds = (occupied() - began) / ((length - 1) * size)
        began = occupied()
        while first_end is None and occupied() - began < SECONDS:
            step(slots[:1])
    episode_steps = first_end or max(length, stated.episode_steps)
    return stated._replace(step_seconds=step_seconds, episode_steps=episode_steps)


def timed_family(family: Family) -> Effort:
    """The effort at the family's nominal instance."""
    return timed(build_world(family.world), family.points[family.nominal], family.effort)


def timed_with_policy(
    world: World, controller: Controller, points: Sequence[Point], episodes: int, stated: Effort
) -> Effort:
    """As in an evaluation, which plays `episodes` side by side on each of the points.

    The points that are finished within the time limit count. If none is, `stated` supplies the
    length of an episode.
    """
    seeds, began = range(min(episodes, world.max_slots or episodes)), occupied()
    lengths: list[int] = []
    seconds, steps, slots = 0.0, 0, len(seeds)

    def count_step() -> None:
        nonlocal steps
        if steps and occupied() - began > POLICY_SECONDS:
            raise _OutOfTime
        steps += 1

    with suppress(_OutOfTime):
        for group in in_groups(world, controller, [len(seeds)] * len(points)):
            batches = [Batch(controller(world, point), point, seeds) for point in points[group]]
            with closing(world.simulator(slots := len(batches) * len(seeds))) as simulator:
                for outcome in play_together(world, simulator, batches, count_step):
                    lengths += outcome.length.tolist()
            seconds = occupied() - began
    if not sum(lengths):
        step_seconds = (occupied() - began) / (max(steps, 1) * slots)
        episode_steps = max(steps, stated.episode_steps)
        return stated._replace(step_seconds=step_seconds, episode_steps=episode_steps)
    return stated._replace(
        step_seconds=seconds / sum(lengths), episode_steps=round(np.mean(lengths))
    )


class _OutOfTime(Exception):
    pass


def occupied() -> float:
    """A clock that stands still while other programs have the core. Unlike CPU time, it runs
    while a simulator sleeps or waits for a process of its own."""
    with suppress(OSError):
        waited = int(Path("/proc/thread-self/schedstat").read_text().split()[1])
        return time.perf_counter() - waited / 1e9
    return time.process_time()
