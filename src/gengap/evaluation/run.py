"""Play a policy on every instance of an evaluation."""

import logging
import multiprocessing
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from functools import partial

import numpy as np
import pandas as pd
from tqdm import tqdm

from gengap.errors import GengapError
from gengap.evaluation.table import episode_table
from gengap.model.job import Evaluation
from gengap.policies.file import OnnxPolicy
from gengap.policies.sources import check_repeat, controller_for
from gengap.simulators.base import Controller, Point, Policy, World
from gengap.simulators.build import build_world
from gengap.simulators.rollout import Outcome, play
from gengap.simulators.seeds import evaluation_seed

log = logging.getLogger(__name__)

# A batch never mixes instances, so no way of splitting the instances can change a rounding.
BATCH = 64


def evaluate(job: Evaluation, policy: Policy | None = None, workers: int = 1) -> pd.DataFrame:
    """One row per episode. `policy` stands in for the one that the job names."""
    world = build_world(job.world)
    points = list(job.instances.values())
    for point in points:
        world.check(point)
    if policy is not None:
        check_repeat(policy, job.world)
    controller = controller_for(job.source, world) if policy is None else lambda *_: policy
    seeds = [evaluation_seed(job.seed, episode) for episode in range(job.episodes)]
    work = partial(_play_instance, world, controller, seeds, job.sampled)

    outcomes = []
    played = _in_parallel(work, points, workers)
    for outcome in tqdm(played, job.task, len(points), False, unit="instance", disable=None):
        outcomes.append(outcome)
        log.info("instance %d of %d: mean %.6g", len(outcomes), len(points), outcome.score.mean())
    return episode_table(job, seeds, outcomes)


def _play_instance(
    world: World, controller: Controller, seeds: list[int], sampled: bool, point: Point
) -> Outcome:
    policy, count = controller(world, point), len(seeds)
    if isinstance(policy, OnnxPolicy) and (cause := policy.metadata.get("diverged")):
        fault = np.full(count, f"training diverged: {cause}", object)
        return Outcome(np.full(count, np.nan), np.zeros(count, np.int64), fault)
    size = min(count, BATCH, world.max_slots or BATCH)
    with closing(world.simulator(size)) as simulator:
        outcomes = [
            play(world, simulator, _sampling(policy, batch) if sampled else policy, point, batch)
            for batch in (seeds[start : start + size] for start in range(0, count, size))
        ]
    return Outcome(*map(np.concatenate, zip(*outcomes, strict=True)))


def _sampling(policy: Policy, seeds: list[int]) -> Policy:
    if not isinstance(policy, OnnxPolicy):
        raise GengapError("only policies trained by gengap can be sampled")
    return policy.sampling([np.random.default_rng([seed, 2]) for seed in seeds])


_work: Callable[[Point], Outcome]


def _in_parallel(
    work: Callable[[Point], Outcome], points: list[dict[str, float]], workers: int
) -> Iterator[Outcome]:
    """Forked workers inherit `work`, so any callable will do: it is never pickled."""
    if min(workers, len(points)) <= 1:
        yield from map(work, points)
        return
    fork = multiprocessing.get_context("fork")
    with ProcessPoolExecutor(min(workers, len(points)), fork, _adopt, (work,)) as pool:
        yield from pool.map(_do, points)


def _adopt(work: Callable[[Point], Outcome]) -> None:
    global _work
    _work = work
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)  # its thread pool does not survive a fork


def _do(point: Point) -> Outcome:
    return _work(point)
