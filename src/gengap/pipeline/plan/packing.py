"""Which runs share a job. Short runs would otherwise spend most of their time starting up."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from math import ceil, inf
from operator import le
from typing import NamedTuple, Self, get_args

from gengap.errors import GengapError
from gengap.pipeline.plan import resources
from gengap.pipeline.plan.design import Design
from gengap.pipeline.plan.resources import Needs
from gengap.spec.agent import TrainedAgent
from gengap.spec.revisions import Stage
from gengap.spec.run import Run
from gengap.spec.simulators import Effort

MAX_RUNS = 256
"""In one job, unless `runs_per_job` says otherwise."""
AMPLE_SECONDS = 1200
"""Of work in one job. Beyond it starting up is negligible, and long jobs leave cores idle at the
end of a study."""
_REACH, _TASK_REACH = 512, 128
_SHAPING = {"hidden", "activation", "batch_size", "network", "twin_q", "policy_delay"}
_SHAPING |= {"actor_hidden", "bins", "expansion"}
"""The hyperparameters that are more than a constant in a compiled update."""


class Room(NamedTuple):
    """What the machine or the cluster offers the jobs of one stage and agent."""

    jobs: int
    """How many can run side by side."""
    mem_mb: float
    runtime: float
    """The most minutes that one may ask for."""
    worthwhile: float = 0
    """Seconds of work that a job should have, even if that leaves places empty."""
    card_mb: float = inf

    def takes(self, needs: Needs) -> bool:
        asked = needs.mem_mb, needs.runtime, needs.card_mb
        return all(map(le, asked, (self.mem_mb, self.runtime, self.card_mb)))


class GpuCores(NamedTuple):
    """The cores that a job may have beside its GPU."""

    most: int
    local: bool = False
    """Whether they would idle otherwise. A job then takes one for each run, in case the cores
    turn out to be faster than the GPU."""


@dataclass(frozen=True)
class Pack:
    """The runs of one job. They are of one agent, and in the study's order.

    Only a training on a GPU has several tasks, and then the same runs of each.
    """

    path: str
    """It names the runs, so that a cluster's job can work them out. One run has its own path.
    Several are `first..last`, and if some in between are left out, `first..last~bits`, where the
    hexadecimal `bits` mark those that are in. Several tasks are the first one's path with `+bits`,
    which mark the tasks in the same way."""
    runs: tuple[Run, ...] = field(compare=False)

    @classmethod
    def of(cls, design: Design, runs: Sequence[Run]) -> Self:
        if len(tasks := _by_task(runs)) > 1:
            places = [design.study.tasks.index(each[0].task) for each in tasks]
            bits = sum(1 << place - places[0] for place in places)
            return cls(f"{cls.of(design, tasks[0]).path}+{bits:x}", tuple(runs))
        first, last = runs[0], runs[-1]
        if first == last:
            return cls(first.path, (first,))
        name = "..".join(".".join(run.path.split("/")[2:]) for run in (first, last))
        offsets = [design.positions[run] - design.positions[first] for run in runs]
        if offsets[-1] >= len(runs):
            name += f"~{sum(1 << offset for offset in offsets):x}"
        return cls(f"{first.task}/{first.agent}/{name}", tuple(runs))

    @classmethod
    def named(cls, design: Design, task: str, agent: str, name: str) -> Self:
        """The inverse of `path`."""
        own, _, bits = name.partition("+")
        if bits:
            tasks = design.study.tasks[design.study.tasks.index(task) :]
            marked = [each for offset, each in enumerate(tasks) if int(bits, 16) >> offset & 1]
            if len(marked) < max(2, int(bits, 16).bit_count()) or marked[0] != task:
                raise GengapError(f"the study has no runs {name}")
            return cls.of(
                design, [x for t in marked for x in cls.named(design, t, agent, own).runs]
            )
        span, _, bits = name.partition("~")
        ends = [design.run(task, agent, end.replace(".", "/")) for end in span.split("..")]
        runs = design.groups[task, agent][
            design.positions[ends[0]] : design.positions[ends[-1]] + 1
        ]
        runs = [run for offset, run in enumerate(runs) if not bits or int(bits, 16) >> offset & 1]
        if not runs or (pack := cls.of(design, runs)).path != f"{task}/{agent}/{name}":
            raise GengapError(f"the study has no runs {name}")
        return pack

    def by_task(self, design: Design) -> list["Pack"]:
        return [Pack.of(design, each) for each in _by_task(self.runs)]


def _by_task(runs: Iterable[Run]) -> list[list[Run]]:
    return [list(some) for _, some in groupby(runs, lambda run: run.task)]


def in_reach(design: Design, runs: Iterable[Run]) -> Iterator[tuple[Run, ...]]:
    """Split the runs of one task and agent so that the path of any pack of them is a file name."""
    for _, near in groupby(runs, lambda run: design.positions[run] // _REACH):
        yield tuple(near)


def runs_sharing_a_library(design: Design, task: str, agent: str) -> int:
    """How many runs of the study have updates of this shape, so that one compile serves all."""

    def shape(task: str, name: str) -> object:
        if not isinstance(agent := design.study.agents[name], TrainedAgent):
            return None
        settings = agent.hyperparameters.model_dump(include=_SHAPING)
        sizes = design.families[task].sizes or task
        return sizes, agent.engine, agent.algorithm, agent.observe, settings

    return sum(
        len(runs) for key, runs in design.groups.items() if shape(*key) == shape(task, agent)
    )


class Packer:
    """Gives each run that is due one job in each stage. Runs that are asked for together may
    share it, so a job never does more than the targets need."""

    def __init__(
        self,
        design: Design,
        is_due: Callable[[Stage, Run], bool],
        room: Callable[[Stage, str, int], Room],
        gpu_cores: Callable[[str], GpuCores | None] = lambda agent: None,
    ) -> None:
        """`room` takes the stage, the agent and the threads of one job. `gpu_cores` is None for an
        agent whose runs do not share a GPU."""
        self.design, self._is_due, self._room, self._gpu_cores = design, is_due, room, gpu_cores
        self._packs: dict[Stage, dict[Run, Pack]] = {each: {} for each in get_args(Stage)}

    def packs(self, stage: Stage, runs: Iterable[Run]) -> list[Pack]:
        """The jobs that these runs need."""
        due, assigned = [run for run in runs if self._is_due(stage, run)], self._packs[stage]
        if stage != "train":
            self.packs("train", due)
        stretches = list(self._stretches(stage, [run for run in due if run not in assigned]))
        seconds: dict[int, float] = defaultdict(float)  # Only jobs of one turn run side by side.
        for stretch in stretches:
            seconds[self.design.turn(stretch[0])] += self.needs(stage, stretch).seconds
        for stretch in stretches:
            size = self._size(stage, stretch, seconds[self.design.turn(stretch[0])])
            count = ceil(len(stretch) / size)
            for number in range(count):
                start, end = (len(stretch) * n // count for n in (number, number + 1))
                pack = Pack.of(self.design, stretch[start:end])
                assigned.update(dict.fromkeys(pack.runs, pack))
        if stage == "train":
            made = dict.fromkeys(assigned[run] for stretch in stretches for run in stretch)
            for pack in self._sharing_cards(made):
                assigned.update(dict.fromkeys(pack.runs, pack))
        return list(dict.fromkeys(assigned[run] for run in due))

    def assigned(self, stage: Stage) -> list[Run]:
        """The runs that have been given a job."""
        return list(self._packs[stage])

    def threads(self, stage: Stage, runs: Sequence[Run]) -> int:
        run, settings = runs[0], self.design.study.evaluation
        agent = self.design.study.agents[run.agent]
        if stage == "train" and isinstance(agent, TrainedAgent):
            if agent.threads > 1 or not (offer := self._gpu_cores(run.agent)):
                return agent.threads
            cores = 1
            if self.design.families[run.task].world.simulator.threaded:
                wanted = resources.cores_beside_a_gpu(
                    self._trained(agent, runs, self.effort), agent
                )
                cores = min(wanted, len(runs) * agent.hyperparameters.envs)
            return min(max(cores, len(runs) * offer.local), offer.most)
        if stage == "explore":
            return settings.threads
        instances = len(self.design.evaluated_instances(run))
        return min(settings.threads, ceil(instances / settings.jobs))

    def needs(
        self,
        stage: Stage,
        runs: Sequence[Run],
        attempt: int = 1,
        effort: Callable[[str], Effort] | None = None,
    ) -> Needs:
        """`effort` gives a task's, where it is known better than from the table."""
        run, study, effort = runs[0], self.design.study, effort or self.effort
        agent, threads = study.agents[run.agent], self.threads(stage, runs)
        if stage == "train" and isinstance(agent, TrainedAgent):
            counts, carried = self._trained(agent, runs, effort), self.design.carried(run)
            return resources.training(counts, agent, attempt, threads, carried)
        task = effort(run.task)
        if stage == "explore" and study.explore:
            return resources.search(task, study.explore, attempt, threads)
        share = self.design.episodes_of(run) // study.evaluation.jobs
        return resources.evaluation(task, share, attempt, threads, len(runs))

    def effort(self, task: str) -> Effort:
        return self.design.families[task].effort

    def _trained(
        self, agent: TrainedAgent, runs: Sequence[Run], effort: Callable[[str], Effort]
    ) -> resources.Runs:
        """The efforts have the sizes that the agent observes."""
        counts = []
        for some in _by_task(runs):
            task = effort(some[0].task)
            seen = agent.observe.history * (task.observation_size + task.action_size)
            counts.append((task._replace(observation_size=seen - task.action_size), len(some)))
        return counts

    def _sharing_cards(self, packs: Iterable[Pack]) -> Iterator[Pack]:
        """Jobs for the same runs of different tasks become one, as far as a GPU has room."""
        design, alike = self.design, defaultdict(list)
        for pack in packs:
            task, agent, name = pack.path.split("/", 2)
            if self._gpu_cores(agent) and design.families[task].world.simulator.reads_no_files:
                place = design.study.tasks.index(task)
                alike[agent, name, place // _TASK_REACH].append((place, pack.runs))
        for (agent, *_), placed in alike.items():
            most = design.study.agents[agent].runs_per_job or design.study.runs_per_job or MAX_RUNS
            shared: tuple[Run, ...] = ()
            for _, runs in sorted(placed):
                if shared and not (
                    len(shared + runs) <= most and self._fits("train", shared + runs)
                ):
                    yield Pack.of(design, shared)
                    shared = ()
                shared += runs
            yield Pack.of(design, shared)

    def _fits(self, stage: Stage, runs: Sequence[Run]) -> bool:
        room = self._room(stage, runs[0].agent, self.threads(stage, runs))
        return room.takes(self.needs(stage, runs))

    def _stretches(self, stage: Stage, runs: list[Run]) -> Iterator[tuple[Run, ...]]:
        """The runs that may share a job. An evaluation job waits for one training job at most, so
        that one failure holds up no other job's runs."""
        trainings, alike = self._packs["train"] if stage == "evaluate" else {}, defaultdict(list)
        for run in sorted(runs, key=self.design.positions.__getitem__):
            alike[run.task, run.agent, run.k, trainings.get(run)].append(run)
        for some in alike.values():
            yield from in_reach(self.design, some)

    def _size(self, stage: Stage, runs: tuple[Run, ...], seconds_in_all: float) -> int:
        run, study = runs[0], self.design.study
        agent = study.agents[run.agent]
        if stage == "train":
            engine, serial = getattr(agent, "engine", None), getattr(agent, "threads", 1) == 1
            alone = engine != "native" and not (engine == "rllib" and agent.runs_per_job and serial)
        else:
            alone = stage == "explore" or study.evaluation.jobs > 1
        if alone or len(runs) == 1:
            return 1
        if stated := agent.runs_per_job or study.runs_per_job:
            return stated
        room = self._room(stage, run.agent, self.threads(stage, runs))
        share = min(seconds_in_all / room.jobs, AMPLE_SECONDS)
        share = min(max(share, room.worthwhile), seconds_in_all)
        wanted = ceil(len(runs) * share / self.needs(stage, runs).seconds - 1e-9)

        def overflows(count: int) -> bool:
            return not room.takes(self.needs(stage, runs[:count]))

        return max(1, bisect_right(range(1, min(wanted, MAX_RUNS) + 1), False, key=overflows))
