"""What a job is expected to cost, and the memory and time that it asks for.

This is the one table of estimates: packing, requests and `gengap cost` all come from it. Memory is
an upper bound. Time need only be about right: a request has a margin, each further attempt asks for
more, and a training that runs out of time goes on from its checkpoint.
"""

from collections.abc import Sequence
from heapq import nlargest
from itertools import pairwise
from math import ceil
from typing import NamedTuple

from gengap.spec.agent import Learner
from gengap.spec.algorithms import ALGORITHMS, PPO, Hyperparameters, OffPolicy
from gengap.spec.search import SearchSettings
from gengap.spec.simulators import Effort
from gengap.training.engine import MOST_ON_A_CPU, WORTH_A_GPU_SECONDS

MARGIN = 3
"""How many times the expected time a first attempt asks for."""
START_MINUTES = 10
"""Asked for besides, for imports from a shared disk, starting Ray and compiling."""


class Needs(NamedTuple):
    mem_mb: int
    runtime: int  # minutes
    seconds: float  # the whole job's expected CPU time on a typical core
    used_mb: float  # the memory that it is expected to use on a CPU
    disk_mb: float = 0  # of its results
    checkpoint_mb: float = 0
    card_mb: float = 0  # of a GPU's memory, if it gets one
    card_seconds: float | None = None  # for which it would hold a GPU, if not for `seconds`


class _Engine(NamedTuple):
    mem_mb: int  # with room for CUDA or the compiler
    used_mb: int
    start_seconds: float  # once in a job
    step_seconds: float  # on top of the simulator's, for one step of all `envs`
    pass_seconds: float  # for one pass through a network, on top of the arithmetic
    multiplication_seconds: float


_ENGINES = {
    "native": _Engine(2500, 290, 5, 1e-4, 3e-6, 3e-11),
    "rllib": _Engine(3000, 650, 9, 6e-3, 1e-3, 1e-10),
    "own": _Engine(4000, 500, 5, 8e-2, 0, 0),  # a guess, updates included
}
_UNCOMPILED = _ENGINES["native"]._replace(pass_seconds=3e-4, multiplication_seconds=6e-11)
_RUN_SECONDS = 0.2
"""For each run in a job: building its networks or its simulator, and writing its files."""
_EVALUATION_START_SECONDS = 2
_SPARE_RUN_MB = 10
_ENV_MB = 0.5
_POLICY_SECONDS = 5e-6
"""For one step of an evaluation, besides the simulator's."""
_RUN_FILES_MB = 0.012
_EPISODE_MB = 1.2e-5
_KEPT = 20
"""A kept learner with its copy, in policies: up to three networks, and two moments of each."""
_FORK_MB = 100
_CUDA_MB = 1000
_GPU_LAYER_SECONDS, _GPU_MULTIPLICATION_SECONDS = 1.6e-5, 7e-14
"""For one pass through a layer, however many runs are stacked, and for the arithmetic. Both are
fitted to SAC's updates a second in a CUDA graph on an H200: see docs/gpu.md."""

Runs = Sequence[tuple[Effort, int]]
"""The tasks of a job, each with its number of runs."""


def training(
    runs: Runs, learner: Learner, attempt: int = 1, threads: int = 1, carried: int = 0
) -> Needs:
    """On a GPU all the runs are in memory at once. Without one, native runs share out the cores.

    `carried` is how many transitions each run takes over from its parent.
    """
    engine, settings = _engine(learner), learner.hyperparameters
    every = [run for task, count in runs for run in count * [_Run.of(task, learner, carried)]]
    is_native, cores = learner.engine == "native", max(1, min(threads, len(every)))
    job_mb = sum(nlargest(cores, (run.passing_mb for run in every))) + (cores - 1) * _FORK_MB
    if not is_native and threads > 1:
        job_mb += 600 * (threads + 1)  # Ray itself, and a process for each env runner
    held = sorted((run.held_mb for run in every), reverse=True)
    at_once = held[: cores * MOST_ON_A_CPU]
    envs_mb = settings.envs * _ENV_MB

    work = [run.seconds for run in every]
    on_cores = engine.start_seconds + max([sum(work) / cores, *work])
    mem_mb = engine.mem_mb + job_mb + sum(held) + len(every) * (envs_mb + _SPARE_RUN_MB)
    policies = 1 + len(getattr(learner, "snapshots", ()))
    return Needs(
        *_request(mem_mb, on_cores, attempt),
        seconds=engine.start_seconds + sum(work),
        used_mb=engine.used_mb + job_mb + sum(at_once) + len(at_once) * envs_mb,
        disk_mb=sum(_RUN_FILES_MB + (policies + _KEPT) * run.policy_mb for run in every)
        + sum(held) * 2 * getattr(learner, "keep_replay", False),
        checkpoint_mb=2 * sum(at_once),
        card_mb=_CUDA_MB + sum(held),
        card_seconds=min(on_cores, _OnGpu.of(runs, learner).seconds(threads))
        if is_native
        else None,
    )


def cores_beside_a_gpu(runs: Runs, learner: Learner) -> int:
    """So many that the physics takes no longer than the rest of the training does at best."""
    parts = _OnGpu.of(runs, learner)
    return max(1, ceil(parts.physics / (parts.host + parts.arithmetic + parts.layers)))


class _Run(NamedTuple):
    seconds: float
    held_mb: float
    passing_mb: float
    policy_mb: float

    @classmethod
    def of(cls, task: Effort, learner: Learner, carried: int) -> "_Run":
        engine, settings = _engine(learner), learner.hyperparameters
        weights = _weights(task, settings)
        multiplications = settings.batch_size * weights
        one_pass = engine.pass_seconds + multiplications * engine.multiplication_seconds
        step = task.step_seconds + engine.step_seconds / settings.envs
        seconds = _RUN_SECONDS + learner.steps * step + _passes(learner) * one_pass
        return cls(
            seconds, *(4 * x / 1e6 for x in (*_training_numbers(task, learner, carried), weights))
        )


class _OnGpu(NamedTuple):
    """The parts of a native job on a GPU, in seconds."""

    physics: float  # on one core
    host: float  # the rest of what the job's process does
    arithmetic: float
    layers: float  # of one task's stack
    tasks: int
    overlaps: bool

    @classmethod
    def of(cls, runs: Runs, learner: Learner) -> "_OnGpu":
        settings, passes = learner.hyperparameters, _passes(learner)
        one_host = _RUN_SECONDS + learner.steps * _engine(learner).step_seconds / settings.envs
        weights = sum(_weights(task, settings) * count for task, count in runs)
        return cls(
            physics=learner.steps * sum(task.step_seconds * count for task, count in runs),
            host=one_host * sum(count for _, count in runs),
            arithmetic=passes * settings.batch_size * weights * _GPU_MULTIPLICATION_SECONDS,
            layers=passes * (len(settings.layers()) + 1) * _GPU_LAYER_SECONDS,
            tasks=len(runs),
            overlaps=isinstance(settings, OffPolicy),
        )

    def seconds(self, cores: int) -> float:
        """The tasks are taken to update one after the other, as their overlap is unmeasured."""
        parts = self.arithmetic + self.tasks * self.layers, self.physics / cores
        return WORTH_A_GPU_SECONDS + self.host + (max(parts) if self.overlaps else sum(parts))


def evaluation(
    task: Effort, episodes: int, attempt: int = 1, threads: int = 1, runs: int = 1
) -> Needs:
    """For `runs` in turn, each with `episodes` over all its instances. A thread is a process."""
    one_run = _RUN_SECONDS + episodes * task.episode_steps * (task.step_seconds + _POLICY_SECONDS)
    seconds = _EVALUATION_START_SECONDS + runs * one_run
    request = _request(1000 + 600 * threads + episodes * 1e-3, seconds, attempt)
    disk_mb = runs * (_RUN_FILES_MB + episodes * _EPISODE_MB)
    return Needs(*request, seconds, 150 + 100 * threads + episodes * 1e-3, disk_mb)


def search(task: Effort, settings: SearchSettings, attempt: int = 1, threads: int = 1) -> Needs:
    """For one policy: its episodes, and choosing where to play them."""
    played = evaluation(task, settings.episode_count, threads=threads)
    seconds = played.seconds + 0.1 * settings.budget
    request = _request(played.mem_mb + 500, seconds, attempt)
    return Needs(*request, seconds, played.used_mb + 100, played.disk_mb)


def analysis(episodes: int, attempt: int = 1, budgets: Sequence[int] = ()) -> Needs:
    """For tables, figures or the report of a study with `episodes` in all, and with searches of
    these `budgets`, whose fits it holds."""
    fits = sum((budget / 150) ** 2 for budget in budgets)
    seconds = 300 + episodes * 1e-3 + 5 * len(budgets) + fits
    request = _request(2000 + episodes * 1.2e-3 + 2 * fits, seconds, attempt)
    return Needs(*request, seconds, 300 + episodes * 6e-4)


def results(episodes: int, tasks: int) -> Needs:
    """What all the jobs after the evaluations are expected to take together, with the head."""
    return analysis(episodes)._replace(
        seconds=30 + 8 * tasks + episodes * 1e-4, disk_mb=1.2 + 0.7 * tasks + episodes * _EPISODE_MB
    )


def _engine(learner: Learner) -> _Engine:
    uncompiled = learner.engine == "native" and learner.hyperparameters.compile is False
    return _UNCOMPILED if uncompiled else _ENGINES[learner.engine]


def _passes(learner: Learner) -> int:
    if learner.trainer:
        return 0
    updates = learner.hyperparameters.updates_in(learner.steps)
    return updates * ALGORITHMS[learner.algorithm].network_passes


def _weights(task: Effort, settings: Hyperparameters) -> int:
    """Of one network."""
    widths = task.observation_size + task.action_size, *settings.layers(), task.action_size
    return sum(a * b for a, b in pairwise(widths))


def _training_numbers(task: Effort, learner: Learner, carried: int) -> tuple[int, int]:
    """The numbers that each run holds throughout, and those that one run at a time needs besides:
    while its update is recorded, its rollout assessed, or its checkpoint written or read."""
    settings = learner.hyperparameters
    transition = 2 * task.observation_size + task.action_size + 4
    activations = task.observation_size + sum(settings.layers())
    update = 32 * _weights(task, settings) + 8 * settings.batch_size * activations
    held, passing = update, 4 * update
    if isinstance(settings, OffPolicy):
        replay = min(carried + learner.steps, settings.buffer_size) * transition
        held, passing = held + replay, passing + 3 * replay
    if isinstance(settings, PPO):
        rollout = min(learner.steps, settings.rollout_steps)
        held += rollout * (4 * transition + 4 * settings.epochs + 256 // settings.envs)
        passing += 3 * rollout * activations
    return held, passing


def _request(mem_mb: float, seconds: float, attempt: int) -> tuple[int, int]:
    """Memory and minutes. Each attempt adds half of the first one's memory and all of its time."""
    minutes = START_MINUTES + MARGIN * seconds / 60
    return 100 * ceil(mem_mb * (attempt + 1) / 200), ceil(minutes * attempt)
