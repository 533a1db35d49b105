"""A study with its families spelled out: the runs, and what each job is given."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import groupby

from gengap.errors import GengapError, unknown
from gengap.spec.agent import NO_REPLAY, PolicySource, TrainedAgent
from gengap.spec.family import Family
from gengap.spec.job import Evaluation, Training
from gengap.spec.measure import TERMINATED
from gengap.spec.revisions import Stage
from gengap.spec.run import MAX_RUNS, Layout, Run
from gengap.spec.search import Search
from gengap.spec.simulators import Effort
from gengap.spec.split import TEST, VALIDATION
from gengap.spec.world import WorldSpec
from gengap.store.places import name_of
from gengap.store.reads import Files
from gengap.study.schema import Study


class Design:
    def __init__(
        self,
        study: Study,
        families: dict[str, Family],
        tried: dict[str, dict[str, Files]] | None = None,
        timed: dict[str, Effort] | None = None,
    ) -> None:
        """`tried` has the files that pre-flight read, by task and by part of the check."""
        self.timed = timed or {}
        """By task, the simulator's speed in pre-flight. It decides only the time shown as left."""
        self.study, self.families, self._tried = study, families, tried or {}
        self.layout = Layout(study.name)
        self._check()

    def _check(self) -> None:
        """Refuse what can be seen to be wrong only now that the families are known."""
        study, families = self.study, self.families
        self._check_record()
        study.analysis.check(families, study.reported_agents(), self.recorded)
        for task in study.tasks:
            self._check_split(task)
            for agent in study.agents_on(task):
                self._check_start(task, agent)
                self._check_sources(task, agent)
            try:
                if study.explore:
                    study.explore.check(families[task], self.recorded)
            except GengapError as error:
                raise GengapError(f"explore on {task}: {error}") from None
        if (baseline := study.analysis.normalize.baseline) is None:
            return
        baseline = study.sweeps().get(baseline, (baseline,))[0]
        for task in study.tasks:
            needed = {i for agent in study.agents_on(task) for i in self.instances(task, agent)}
            if task not in study.tasks_of(baseline) or needed - {*self.instances(task, baseline)}:
                raise GengapError(
                    f"the baseline {baseline!r} must run on every instance of {task} that another "
                    "agent runs on: see its `tasks` and `budget`"
                )

    def _check_split(self, task: str) -> None:
        if not (family := self.families[task]).validation:
            return
        agents = {name: self.study.agents[name] for name in self.study.agents_on(task)}
        try:
            family.part(TEST)
            if any(x.member_of and x.member_of.select for x in agents.values()):
                family.part(VALIDATION)
        except GengapError as error:
            raise GengapError(f"family {task}: {error}") from None
        for name, agent in agents.items():
            if getattr(agent, "train_on", None) == "each":
                raise GengapError(
                    f"agents.{name}: train_on: each would train on the test instances of {task}, "
                    "which its split keeps from all training: give the agent a task without a split"
                )

    def _check_start(self, task: str, name: str) -> None:
        if not (parent := self.parent(run := Run(task, name, self.study.seeds[0]))):
            return
        agent, other = self.trained(name), self.trained(parent.agent)
        try:
            agent.check_parent(other)
            worlds = self.training(run).world, self.training(parent).world
            check_same_steps(*worlds, replay=agent.takes_replay(other))
        except GengapError as error:
            raise GengapError(
                f"{name} on {task} cannot start from {parent.agent} on {parent.task}: {error}"
            ) from None

    def _check_sources(self, task: str, name: str) -> None:
        wanted = getattr(self.study.agents[name], "sources", None)
        if wanted and wanted > (count := len(self.candidates(task, name))):
            kind = "validation instances" if self.families[task].validation else "instances"
            raise GengapError(
                f"agents.{name}.sources: {wanted} are too many, since it runs on {count} {kind} "
                f"of {task}"
            )

    def _check_record(self) -> None:
        reported = {key for family in self.families.values() for key in family.reported}
        for key in self.study.evaluation.record:
            if key not in reported:
                raise GengapError(
                    f"evaluation.record: {unknown('number in `info`', key, reported)} (random "
                    "play must see it: give it in every episode, as 0 or false where need be)"
                )
            if any(key in family.axes for family in self.families.values()):
                raise GengapError(
                    f"evaluation.record: the column {key!r} is taken by a parameter: rename that"
                )

    def check_filmable(self, task: str) -> None:
        if not (family := self.families[task]).filmable:
            raise GengapError(
                f"no video can be made of {task}: gengap films MuJoCo models, and "
                f"{family.world.name} has none. Ask for other tasks' videos by their files"
            )

    @property
    def recorded(self) -> tuple[str, ...]:
        """The columns of the episode table that say what happened besides the return."""
        return TERMINATED, *self.study.evaluation.record

    @property
    def warnings(self) -> list[str]:
        """What pre-flight found that is no error."""
        return [f"{task}: {x}" for task, family in self.families.items() for x in family.warnings]

    @cached_property
    def runs(self) -> list[Run]:
        runs = []
        for run in self._expand():
            runs.append(run)
            if len(runs) > MAX_RUNS:
                raise GengapError(
                    f"the study has more than {MAX_RUNS:,} runs, which is the limit: "
                    "set a budget, or split it"
                )
        return runs

    @cached_property
    def groups(self) -> dict[tuple[str, str], list[Run]]:
        """The runs by task and agent."""
        return {key: list(runs) for key, runs in groupby(self.runs, lambda run: run[:2])}

    @cached_property
    def trained_runs(self) -> list[Run]:
        return list(filter(self.is_trained, self.runs))

    @cached_property
    def searched_runs(self) -> list[Run]:
        return list(filter(self.is_searched, self.runs))

    def is_trained(self, run: Run) -> bool:
        return isinstance(self.study.agents[run.agent], TrainedAgent)

    def is_searched(self, run: Run) -> bool:
        """A policy that is meant for some instances only is not searched."""
        return bool(self.study.explore) and run.is_alone

    def trained(self, name: str) -> TrainedAgent:
        if not isinstance(agent := self.study.agents[name], TrainedAgent):
            raise GengapError(f"the agent {name!r} is not trained by this study")
        return agent

    def parent(self, run: Run) -> Run | None:
        """The run whose learner this one starts from."""
        group = self.study.parent_of(run.task, run.agent)
        return Run(*group, run.seed) if group else None

    def carried(self, run: Run) -> int:
        """The most transitions that the run takes over from its parent."""
        if not (parent := self.parent(run)):
            return 0
        agent = self.trained(parent.agent)
        return (agent.steps + self.carried(parent)) * self.trained(run.agent).takes_replay(agent)

    def previous(self, run: Run) -> Run | None:
        """The source before this one."""
        return run._replace(k=run.k - 1) if run.k and run.k > 1 else None

    def before(self, stage: Stage, run: Run) -> list[tuple[Stage, Run]]:
        """The results that must be in the store before this stage of the run can begin."""
        if stage != "train":
            return [("train", run)] if self.is_trained(run) else []
        earlier: dict[Stage, Run | None] = {
            "train": self.parent(run),
            "evaluate": self.previous(run),
        }
        return [(stage, each) for stage, each in earlier.items() if each]

    def needed_by(self, stage: Stage, runs: Iterable[Run]) -> dict[Stage, list[Run]]:
        """What is `before` any of these runs, by stage."""
        needed: dict[Stage, list[Run]] = {}
        for earlier, run in dict.fromkeys(x for own in runs for x in self.before(stage, own)):
            needed.setdefault(earlier, []).append(run)
        return needed

    def turn(self, run: Run) -> int:
        """How many trainings, one after the other, come before the run's."""
        parent = self.parent(run)
        return (1 + self.turn(parent) if parent else 0) + (run.k or 1) - 1

    def has_stage(self, stage: Stage, run: Run) -> bool:
        if stage == "train":
            return self.is_trained(run)
        return stage == "evaluate" or self.is_searched(run)

    def filmed_runs(self, task: str, agent: str) -> list[Run]:
        """A video shows the first seed, which has several runs under `train_on: each`."""
        return [run for run in self.groups[task, agent] if run.seed == self.study.seeds[0]]

    def _expand(self) -> Iterator[Run]:
        for task in self.study.tasks:
            for agent in self.study.agents_on(task):
                each = getattr(self.study.agents[agent], "train_on", None) == "each"
                sources = getattr(self.study.agents[agent], "sources", None)
                for k in range(1, sources + 1) if sources else [None]:
                    for seed in self.study.seeds:
                        for instance in self.instances(task, agent) if each else [None]:
                            yield Run(task, agent, seed, instance, k)

    def instances(self, task: str, agent: str) -> list[int]:
        """The instances on which the agent gets a score."""
        family = self.families[task]
        budgeted = family.planned and self.study.agents[agent].budget
        return sorted(family.planned if budgeted else family.points)

    def candidates(self, task: str, agent: str) -> list[int]:
        """The instances that may become its sources, and whose scores its choices may see."""
        return self.families[task].open_to_choice(self.instances(task, agent))

    def evaluated_instances(self, run: Run) -> list[int]:
        if run.instance is None or self.study.evaluation.transfer:
            return self.instances(run.task, run.agent)
        return [run.instance]

    @cached_property
    def episode_count(self) -> int:
        return sum(map(self.episodes_of, self.runs))

    def episodes_of(self, run: Run) -> int:
        """How many episodes the run's evaluation plays, with those for snapshots and choices."""
        earlier = getattr(self.study.agents[run.agent], "earlier_steps", ())
        instances = len(self.evaluated_instances(run))
        instances += len(earlier) * (instances if run.instance is None else 1)
        instances += len(self.candidates(run.task, run.agent)) if run.k else 0
        return instances * self.study.evaluation.episodes

    def run(self, task: str, agent: str, run: str) -> Run:
        """The run that a rule's wildcards name."""
        found = Run.parse(task, agent, run)
        if found not in self.positions:
            raise GengapError(f"the study has no run {found.path}")
        return found

    @cached_property
    def positions(self) -> dict[Run, int]:
        """Each run's place among those of its task and agent."""
        return {run: place for group in self.groups.values() for place, run in enumerate(group)}

    def __reduce__(self) -> tuple[object, ...]:
        """A job is sent the design without its cached lists, which can be long."""
        return Design, (self.study, self.families, self._tried)

    def training(self, run: Run) -> Training:
        """Without what earlier runs decide, which `StoredRun` fills in."""
        training = self.families[run.task].training(self.trained(run.agent), run.seed, run.instance)
        return training.model_copy(update={"depends_on": self._depends_on(run)})

    def evaluation(self, run: Run) -> Evaluation:
        family, agent = self.families[run.task], self.study.agents[run.agent]
        settings = self.study.evaluation
        can_sample = isinstance(agent, TrainedAgent) and not agent.trainer
        return Evaluation(
            task=run.task,
            agent=run.agent,
            seed=run.seed,
            world=family.world_for(agent),
            instances={i: family.points[i] for i in self.evaluated_instances(run)},
            episodes=settings.episodes,
            sampled=can_sample and settings.actions == "sampled",
            record=settings.record if family.reported else {},
            source=self.source(run),
            depends_on=self._depends_on(run),
        )

    def search(self, run: Run) -> Search:
        if not (settings := self.study.explore) or not run.is_alone:
            raise GengapError(f"the study does not search {run.path}: see the key `explore`")
        return Search.of(self.evaluation(run), self.families[run.task], settings)

    def source(self, run: Run) -> PolicySource:
        agent = self.study.agents[run.agent]
        if not isinstance(agent, TrainedAgent):
            return agent.source(run.task, run.seed)
        return PolicySource(policy=str(self.layout.directory(run) / agent.policy_file()))

    def files_tried(self, run: Run) -> Files:
        """The user's files that pre-flight read for the run's simulator and policy."""
        if not (parts := self._tried.get(run.task)):
            return {}
        first = parts.get(f"{run.agent}/{self.study.seeds[0]}", {})
        read = parts.get("", {}) | parts.get(f"{run.agent}/{run.seed}", first)
        # The table of instances is left out, so that editing one row replays only that instance.
        table = self.study.definition(run.task).instances.csv
        return {name: mark for name, mark in read.items() if not (table and name == name_of(table))}

    def _depends_on(self, run: Run) -> tuple[str, ...]:
        return self.study.depends_on(run.task, run.agent, run.seed)


def check_same_steps(own: WorldSpec, parent: WorldSpec, replay: bool) -> None:
    """Refuse to move a learner, or its `replay`, to where a step means something else."""
    tasks = [(x.kind, x.name, x.arguments, x.robot) for x in (own, parent)]
    if replay and tasks[0] != tasks[1]:
        raise GengapError(f"its replay has the rewards of another task or arguments: {NO_REPLAY}")
    if own.observe != parent.observe:
        raise GengapError("the two differ in `observe`, or in the ranges of its context")
    if own.repeat != parent.repeat:
        raise GengapError(f"it has action_repeat {parent.repeat}, and not {own.repeat}")
