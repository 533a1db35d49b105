"""The memory and time that a job asks for, from the work that it has to do.

The rates are those of one slow core, rounded up. They need only be about right: each further
attempt asks for more, and a training that runs out of time goes on from its checkpoint.
"""

from itertools import pairwise
from math import ceil
from typing import NamedTuple

from gengap.model.agent import Learner
from gengap.model.algorithms import ALGORITHMS, OffPolicy
from gengap.model.world import WorldSpec

MARGIN = 2
"""How many times the expected time a first attempt asks for."""
START_MINUTES = 10
"""For imports from a shared disk, starting Ray and compiling."""


class Needs(NamedTuple):
    mem_mb: int
    runtime: int  # minutes
    seconds: float  # expected, for the work alone


class _Engine(NamedTuple):
    mem_mb: int  # with room for CUDA or the compiler
    step_seconds: float  # on top of the simulator's
    pass_seconds: float  # for one pass through a network, on top of the arithmetic


_ENGINES = {
    "native": _Engine(2500, 1e-4, 3e-4),
    "rllib": _Engine(3000, 4e-4, 1e-3),
    "own": _Engine(4000, 5e-3, 0),  # a guess, updates included: nothing is known of a trainer
}
_SECONDS_PER_MULTIPLICATION = 1e-10
_FURTHER_RUN_MB = 20


def training(
    world: WorldSpec, learner: Learner, attempt: int = 1, threads: int = 1, runs: int = 1
) -> Needs:
    """For so many `runs` that train together."""
    mem_mb: float = _ENGINES[learner.engine].mem_mb + _FURTHER_RUN_MB * (runs - 1)
    if learner.engine != "native" and threads > 1:
        mem_mb += 600 * (threads + 1)  # Ray itself, and a process for each env runner
    if isinstance(settings := learner.hyperparameters, OffPolicy):
        transition_bytes = 4 * (2 * world.effort.observation_size + 32)
        copies = 4  # reading a checkpoint holds the replay buffer several times over
        mem_mb += runs * copies * min(learner.steps, settings.buffer_size) * transition_bytes / 1e6
    return _needs(mem_mb, runs * _training_seconds(world, learner), attempt)


def evaluation(
    world: WorldSpec, episodes: int, attempt: int = 1, threads: int = 1, runs: int = 1
) -> Needs:
    """For `runs` in turn, each with `episodes` over all its instances. A thread is a process."""
    task = world.effort
    seconds = runs * episodes * task.episode_steps * task.step_seconds
    return _needs(1000 + 600 * threads + episodes * 1e-3, seconds, attempt)


def analysis(episodes: int, attempt: int = 1) -> Needs:
    """For tables, figures or the report of a study with `episodes` in all."""
    return _needs(2000 + episodes * 1.2e-3, 300 + episodes * 1e-3, attempt)


def _training_seconds(world: WorldSpec, learner: Learner) -> float:
    engine, task, settings = _ENGINES[learner.engine], world.effort, learner.hyperparameters
    if learner.trainer:
        return learner.steps * (task.step_seconds + engine.step_seconds)
    weights = sum(a * b for a, b in pairwise((task.observation_size, *settings.hidden)))
    one_pass = engine.pass_seconds + settings.batch_size * weights * _SECONDS_PER_MULTIPLICATION
    update = ALGORITHMS[learner.algorithm].network_passes * one_pass
    step = task.step_seconds + engine.step_seconds
    return learner.steps * step + settings.updates_in(learner.steps) * update


def _needs(mem_mb: float, seconds: float, attempt: int) -> Needs:
    """Each attempt adds half of the first one's memory and all of its time."""
    minutes = START_MINUTES + MARGIN * seconds / 60
    return Needs(100 * ceil(mem_mb * (attempt + 1) / 200), ceil(minutes * attempt), seconds)
