"""What is left of a study, by the estimates from which its jobs are sized."""

import multiprocessing
from collections import Counter
from dataclasses import dataclass
from functools import cache, partial
from pkgutil import resolve_name
from random import Random
from statistics import median
from time import thread_time
from timeit import Timer
from typing import NamedTuple

from gengap.pipeline.monitor.status import standing
from gengap.pipeline.plan import resources
from gengap.pipeline.plan.design import Design
from gengap.pipeline.plan.jobs import STAGES, JobPlan
from gengap.pipeline.plan.packing import Pack, Packer
from gengap.pipeline.results.current import why_stale
from gengap.processes import apart
from gengap.spec.agent import TrainedAgent
from gengap.spec.revisions import Stage
from gengap.spec.run import Run
from gengap.spec.simulators import Effort

REFERENCE_SECONDS = 5.5e-3
"""The time of `_reference_work` on the reference core, where the estimates were measured."""
_MOST_TIMED = 32
_TIMED_POINTS = 16
"""The most instances on which a policy is timed."""


class Job(NamedTuple):
    stage: Stage
    runs: tuple[Run, ...]
    seconds: float
    """Its expected CPU time on this machine."""
    threads: int = 1


class Work(NamedTuple):
    jobs: list[Job]
    closing_seconds: float = 0
    """The time of the tables and the report, which come after all jobs."""


def work_of(packer: Packer) -> Work:
    """The expected work of the runs that have been given a job."""
    design, slow, jobs = packer.design, _reference_work(9) / REFERENCE_SECONDS, []

    def effort(task: str) -> Effort:
        timed = design.timed.get(task)
        return _on_reference(timed, slow) if timed else packer.effort(task)

    for stage in STAGES:
        for pack in packer.packs(stage, packer.assigned(stage)):
            seconds = slow * packer.needs(stage, pack.runs, effort=effort).seconds
            parts = design.study.evaluation.jobs if stage == "evaluate" else 1
            threads = packer.threads(stage, pack.runs)
            jobs.append(Job(stage, pack.runs, parts * seconds, parts * threads))
    closing = resources.results(design.episode_count, len(design.study.tasks)).seconds
    return Work(jobs, slow * closing * any(job.stage != "train" for job in jobs))


def _on_reference(effort: Effort, slowness: float) -> Effort:
    return effort._replace(step_seconds=effort.step_seconds / slowness)


@dataclass(frozen=True)
class Cost:
    runs: int = 0
    jobs: int = 0
    core_hours: float = 0
    gpu_hours: float = 0
    memory_mb: float = 0
    """The memory that the largest job uses."""
    disk_mb: float = 0
    """The size of the results."""
    checkpoint_mb: float = 0
    """The size of the checkpoints that the largest job keeps while it runs."""

    def __add__(self, other: "Cost") -> "Cost":
        pairs = {name: (value, getattr(other, name)) for name, value in vars(self).items()}
        largest = {name: max(pairs.pop(name)) for name in ("memory_mb", "checkpoint_mb")}
        return Cost(**{name: sum(pair) for name, pair in pairs.items()}, **largest)


class Estimate:
    """The cost of the jobs that the workflow would start.

    Each simulator is timed, with the policy where that exists already. All else is estimated by
    `plan/resources.py`, and scaled to the speed of this machine's core.
    """

    def __init__(self, plan: JobPlan) -> None:
        self._plan, design, head = plan, plan.design, plan.head
        at_once = 1 if head.submits else min(head.side_by_side(1), len(design.runs), _MOST_TIMED)
        self._slowness = slowness(at_once)
        packs = [(stage, x) for stage in STAGES for x in plan.packer.packs(stage, design.runs)]
        self._timed = cache(self._time)

        left = Counter(run.agent for run in {run for _, pack in packs for run in pack.runs})
        self.agents = {name: Cost(runs=left[name]) for name in design.study.agents}
        for stage, pack in packs:
            self.agents[pack.runs[0].agent] += self._job(stage, pack)
        self.results = self._results() if packs or not _has_report(design) else Cost()
        """The cost of the tables, the figures and the report."""

    @property
    def total(self) -> Cost:
        return sum(self.agents.values(), self.results)

    def _effort(self, stage: Stage, agent: str, task: str) -> Effort:
        study = self._plan.design.study
        if isinstance(study.agents[agent], TrainedAgent):
            return self._timed(task, None, 0)
        settings = study.explore if stage == "explore" and study.explore else study.evaluation
        return self._timed(task, agent, settings.episodes)

    def _time(self, task: str, agent: str | None, episodes: int) -> Effort:
        """Time the task's simulator, and scale the time to the reference core."""
        design, stated = self._plan.design, self._plan.packer.effort(task)
        resolve_name(design.families[task].world.simulator.world)  # The forks share this import.
        work = partial(_time_policy, design.groups[task, agent][0], episodes) if agent else _time
        return _on_reference(apart(partial(work, design, task, stated)), self._slowness)

    def _job(self, stage: Stage, pack: Pack) -> Cost:
        plan, run, count = self._plan, pack.runs[0], len(pack.runs)
        agent = plan.design.study.agents[run.agent]
        needs = plan.packer.needs(stage, pack.runs, effort=partial(self._effort, stage, run.agent))
        on_gpu = plan.site.on_gpu(stage, run.agent)
        jobs = plan.design.study.evaluation.jobs if stage == "evaluate" else 1
        seconds, cores, checkpoints = needs.seconds, 1, 0.0
        if on_gpu and needs.card_seconds:
            seconds, cores = needs.card_seconds, plan.packer.threads(stage, pack.runs)
        if stage == "train" and isinstance(agent, TrainedAgent):
            progress = (standing(plan.stored, each).progress for each in pack.runs)
            done = sum(each.steps / each.total for each in progress if each)
            seconds *= 1 - done / count
            saves = seconds * self._slowness > agent.checkpoint_seconds
            checkpoints = needs.checkpoint_mb * saves
        hours = jobs * seconds * self._slowness / 3600
        disk_mb = jobs * needs.disk_mb
        return Cost(0, jobs, hours * cores, hours * on_gpu, needs.used_mb, disk_mb, checkpoints)

    def _results(self) -> Cost:
        design = self._plan.design
        needs = resources.results(design.episode_count, len(design.study.tasks))
        hours = needs.seconds * self._slowness / 3600
        gpu_hours = hours * self._plan.site.on_gpu("analyze", None)
        return Cost(0, 0, hours, gpu_hours, needs.used_mb, needs.disk_mb)


def slowness(jobs: int) -> float:
    """How many times slower this machine's core is than the reference core. It is timed with
    `jobs` processes at once, because two threads of one core slow each other down."""
    with multiprocessing.get_context("fork").Pool(jobs) as pool:
        return median(pool.map(_reference_work, [30] * jobs)) / REFERENCE_SECONDS


def _reference_work(times: int) -> float:
    work = Timer("sorted(str(number * number) for number in range(20_000))", timer=thread_time)
    return median(work.repeat(times, 1))


def _time(design: Design, task: str, stated: Effort) -> Effort:
    from gengap.simulators.timing import timed_family

    return timed_family(design.families[task])


def _time_policy(run: Run, episodes: int, design: Design, task: str, stated: Effort) -> Effort:
    from gengap.policies.sources import controller_for
    from gengap.simulators.build import build_world
    from gengap.simulators.rollout import BATCH
    from gengap.simulators.timing import timed_with_policy

    job = design.evaluation(run)
    world = build_world(job.world)
    points = Random(0).sample(list(job.instances.values()), min(len(job.instances), _TIMED_POINTS))
    controller = controller_for(job.source, world)
    return timed_with_policy(world, controller, points, min(episodes, BATCH), stated)


def _has_report(design: Design) -> bool:
    root = design.layout.root
    return (root / "report.html").exists() and not why_stale(root)
