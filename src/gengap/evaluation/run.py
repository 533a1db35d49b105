"""Play a policy on every instance of an evaluation."""

import logging
import multiprocessing
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing
from functools import partial
from itertools import chain, compress

import numpy as np
import pandas as pd

from gengap.bars import with_bar
from gengap.errors import GengapError, SimulatorError, name_instances
from gengap.evaluation.table import episode_table
from gengap.policies.file import OnnxPolicy, PolicyFile
from gengap.policies.sources import controller_for
from gengap.simulators.base import Controller, Point, Policy, Simulator, World, point_text
from gengap.simulators.build import build_world
from gengap.simulators.rollout import BATCH, Batch, Outcome, in_groups, play_together
from gengap.simulators.seeds import choice_seed, evaluation_seed
from gengap.simulators.watchdog import blamed_on
from gengap.spec.job import Evaluation

log = logging.getLogger(__name__)

Work = Callable[[list[int]], list[Outcome]]
"""Plays a group of instances."""


def evaluate(
    job: Evaluation,
    policy: Policy | None = None,
    workers: int = 1,
    seeds: Mapping[int, list[int]] | None = None,
) -> pd.DataFrame:
    """One row per episode. `policy` stands in for the one that the job names.

    `seeds` gives each instance episodes of its own. Without it, all play the job's.
    """
    world = build_world(job.world)
    for point in job.instances.values():
        world.check(point)
    controller = controller_for(job.source, world, policy)
    if seeds is None:
        start = choice_seed if job.for_choice else evaluation_seed
        shared = [start(job.seed, episode) for episode in range(job.episodes)]
        seeds = dict.fromkeys(job.instances, shared)
    numbers, counts = list(job.instances), [len(seeds[each]) for each in job.instances]
    groups = [numbers[group] for group in in_groups(world, controller, counts, workers)]
    work = partial(_play_group, job, world, controller, seeds)

    played = chain.from_iterable(_in_parallel(work, groups, job.instances, workers))
    shown = with_bar(played, job.task, len(job.instances), "instances")
    return episode_table(job, seeds, list(shown))


def _play_group(
    job: Evaluation,
    world: World,
    controller: Controller,
    seeds: Mapping[int, list[int]],
    group: list[int],
) -> list[Outcome]:
    points = {instance: job.instances[instance] for instance in group}
    for instance, point in points.items():
        log.info("Playing instance %s: %s", instance, point_text(point))
    with blamed_on(f"{name_instances(group)} of {job.task}"):
        batches = [Batch(controller(world, point), point, seeds[i]) for i, point in points.items()]
        outcomes = _play_all(job, world, batches)
    for instance, outcome in zip(group, outcomes, strict=True):
        log.info("Instance %s has the mean %.6g.", instance, outcome.score.mean())
    return outcomes


def _play_all(job: Evaluation, world: World, batches: list[Batch]) -> list[Outcome]:
    """Either several instances play at once, or one plays its episodes in turns of a `BATCH`."""
    (policy, point, seeds), counts = batches[0], [len(batch.seeds) for batch in batches]
    if isinstance(policy, PolicyFile) and (cause := policy.metadata.get("diverged")):
        return [_unplayed(job, count, f"training diverged: {cause}") for count in counts]

    def played(simulator: Simulator, batches: list[Batch]) -> list[Outcome]:
        if job.sampled:
            batches = [x._replace(policy=_sampling(x.policy, x.seeds)) for x in batches]
        return play_together(world, simulator, batches, record=job.record)

    if len(batches) > 1:
        with closing(world.simulator(sum(counts))) as simulator:
            return played(simulator, batches)
    size = min(len(seeds), BATCH, world.max_slots or BATCH)
    turns = [Batch(policy, point, seeds[i : i + size]) for i in range(0, len(seeds), size)]
    with closing(world.simulator(size)) as simulator:
        outcomes = [played(simulator, [turn])[0] for turn in turns]
    return [Outcome(*map(np.concatenate, zip(*outcomes, strict=True)))]


def _unplayed(job: Evaluation, count: int, fault: str) -> Outcome:
    return Outcome(
        score=np.full(count, np.nan),
        length=np.zeros(count, np.int64),
        fault=np.full(count, fault, object),
        terminated=np.zeros(count, bool),
        recorded=np.full((count, len(job.record)), np.nan),
    )


def _sampling(policy: Policy, seeds: Sequence[int]) -> Policy:
    if not isinstance(policy, OnnxPolicy):
        raise GengapError("only policies trained by gengap can be sampled")
    return policy.sampling([np.random.default_rng([seed, 2]) for seed in seeds])


_work: Callable[[int], list[Outcome]]


def _in_parallel(
    work: Work, groups: list[list[int]], instances: Mapping[int, Point], workers: int
) -> Iterator[list[Outcome]]:
    """Forked workers inherit `work`, so any callable will do: it is never pickled."""
    if min(workers, len(groups)) <= 1:
        yield from map(work, groups)
        return
    fork = multiprocessing.get_context("fork")
    under_way = fork.RawArray("b", len(groups))

    def flagged(position: int) -> list[Outcome]:
        under_way[position] = True
        outcomes = work(groups[position])
        under_way[position] = False
        return outcomes

    try:
        with ProcessPoolExecutor(min(workers, len(groups)), fork, _adopt, (flagged,)) as pool:
            yield from pool.map(_do, range(len(groups)))
    except BrokenProcessPool:
        playing = chain.from_iterable(compress(groups, under_way))
        suspects = [f"{i} ({point_text(instances[i])})" for i in playing]
        raise SimulatorError(
            "a process crashed or was killed, perhaps for lack of memory, while playing instance "
            + " or ".join(suspects)
        ) from None


def _adopt(work: Callable[[int], list[Outcome]]) -> None:
    global _work
    _work = work
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)  # The thread pool of torch does not survive a fork.


def _do(position: int) -> list[Outcome]:
    return _work(position)
