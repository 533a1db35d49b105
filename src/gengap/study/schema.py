"""The study file's keys."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, PlainValidator, SerializeAsAny, model_validator

from gengap.errors import GengapError
from gengap.spec.agent import AnyAgent, Sweep, TrainedAgent, for_run, read_agent
from gengap.spec.builtin import task_name
from gengap.spec.fields import AnyCase, Count, Distinct, Name, OneOrMore, Section, Seed, listed
from gengap.spec.record import Reductions
from gengap.spec.search import SearchSettings
from gengap.spec.settings import AnalysisSettings
from gengap.spec.standard import FAMILIES
from gengap.spec.style import FigureSettings, Look, Naming, Style
from gengap.study.definition import FamilyDefinition
from gengap.study.inheritance import inherit
from gengap.study.robots import complete_robots
from gengap.study.sweep import expand_sweeps

MAX_EPISODES = 100_000


class EvaluationSettings(Section):
    episodes: Annotated[Count, Field(le=MAX_EPISODES)] = 30
    """How many episodes each policy plays on each instance."""
    actions: Annotated[Literal["deterministic", "sampled"], AnyCase] = "deterministic"
    jobs: Annotated[Count, Field(le=1000)] = 1
    """How many jobs share one policy's instances."""
    threads: Count = 4
    """Cores for one job."""
    transfer: bool = False
    """Evaluate the policies of `train_on: each` on every instance."""
    record: Reductions = {}
    """The values of `info` that become columns, and how each is reduced over an episode."""


class Budget(Section):
    instances: Count
    """How many instances of each family are run, the nominal one included."""
    method: Annotated[
        Literal["auto", "kmeans", "with_replacement", "without_replacement"], AnyCase
    ] = "auto"
    seed: Seed = 0

    @model_validator(mode="before")
    @classmethod
    def _read_number(cls, data: Any) -> Any:
        return data if isinstance(data, dict) else {"instances": data}


class Study(Section):
    name: Name
    tasks: Annotated[tuple[Name, ...], OneOrMore, Distinct, Field(min_length=1)]
    seeds: Annotated[tuple[Seed, ...], OneOrMore, Distinct, Field(min_length=1)] = (0,)
    agents: Annotated[
        dict[Name, Annotated[SerializeAsAny[AnyAgent], PlainValidator(read_agent)]],
        Field(min_length=1),
    ]
    families: dict[Name, FamilyDefinition] = {}
    evaluation: EvaluationSettings = EvaluationSettings()
    explore: SearchSettings | None = None
    """Search the family for where each policy breaks."""
    budget: Budget | None = None
    runs_per_job: Count | None = None
    """How many runs share a job. Default: by their size and the machine's."""
    analysis: AnalysisSettings = AnalysisSettings()
    figures: FigureSettings = FigureSettings()

    @model_validator(mode="before")
    @classmethod
    def _respell_tasks(cls, data: Any) -> Any:
        if not isinstance(data, dict) or not data.get("tasks"):
            return data
        families = data.get("families")
        defined = tuple(map(str, families)) if isinstance(families, dict) else ()
        names = [task_name(str(task), defined) for task in listed(data["tasks"])]
        # A standard family joins the study's own, and is then tried out and recorded as they are.
        added = {name: FAMILIES[name].definition for name in names if name in FAMILIES}
        if added and isinstance(families, dict | None):
            data = data | {"families": added | (families or {})}
        return data | {"tasks": names}

    @model_validator(mode="before")
    @classmethod
    def _expand_sweeps(cls, data: Any) -> Any:
        return inherit(expand_sweeps(data), data.get("agents")) if isinstance(data, dict) else data

    @model_validator(mode="before")
    @classmethod
    def _complete_robots(cls, data: Any) -> Any:
        return complete_robots(data) if isinstance(data, dict) else data

    @model_validator(mode="before")
    @classmethod
    def _search_by_the_score(cls, data: Any) -> Any:
        """A search judges by the study's score, unless it names its own."""
        if not isinstance(data, dict) or not isinstance(explore := data.get("explore"), dict):
            return data
        analysis = data.get("analysis")
        stated = analysis.get("score") if isinstance(analysis, dict) else None
        return data | {"explore": explore | {"score": explore.get("score") or stated}}

    @model_validator(mode="after")
    def _check_references(self) -> Self:
        parameters = {task: list(self.definition(task).parameters) for task in self.tasks}
        for name, agent in self.agents.items():
            tasks = self.tasks_of(name)
            if stray := set(tasks) - set(self.tasks):
                raise GengapError(f"agents.{name}.tasks: {min(stray)!r} is not among `tasks`")
            if isinstance(agent, TrainedAgent):
                agent.check_parameters(
                    {task: parameters[task] for task in tasks}, f"agents.{name}."
                )
            for task in tasks:
                targets = self.definition(task).world().targets.values() if agent.arguments else ()
                if varied := agent.arguments.keys() & {target.argument for target in targets}:
                    raise GengapError(f"agents.{name}.arguments: {task} varies {min(varied)!r}")
        if idle := [task for task in self.tasks if not self.agents_on(task)]:
            raise GengapError(f"no agent runs on the task {idle[0]!r}")
        protocols = {getattr(agent, "train_on", None) for agent in self.agents.values()}
        if self.explore and protocols <= {"each", "sources"}:
            raise GengapError(
                "explore needs one policy for the whole family: not train_on: each or sources"
            )
        if self.evaluation.transfer and "each" not in protocols:
            raise GengapError("evaluation.transfer needs an agent with train_on: each")
        for name in self.selected():
            if len(self.seeds) < 2:
                raise GengapError(
                    f"agents.{name}.select needs two seeds or more, since each seed's setting is "
                    "chosen on the others"
                )
            member = self.agents[self.sweeps()[name][0]]
            matrix = self.evaluation.transfer and getattr(member, "train_on", None) == "each"
            if getattr(member, "earlier_steps", ()) and (self.explore or matrix):
                raise GengapError(
                    f"agents.{name}.select may choose a snapshot, but explore and "
                    "evaluation.transfer play only the last policy: leave out one or the other"
                )
        self.style()  # This refuses two agents with one label.
        return self

    def sweeps(self) -> dict[str, tuple[str, ...]]:
        """The members of each sweep."""
        members: dict[str, list[str]] = {}
        for name, agent in self.agents.items():
            if agent.member_of:
                members.setdefault(agent.member_of.name, []).append(name)
        return {name: tuple(own) for name, own in members.items()}

    def selected(self) -> dict[str, Sweep]:
        sweeps = (agent.member_of for agent in self.agents.values())
        return {sweep.name: sweep for sweep in sweeps if sweep and sweep.select}

    def reported_agents(self) -> dict[str, Look]:
        """The agents of the report, where a selected sweep stands in the place of its members."""
        return dict(
            (x.member_of.name, x.member_of) if x.member_of and x.member_of.select else (name, x)
            for name, x in self.agents.items()
        )

    def style(self) -> Style:
        parameters = {task: self.definition(task).parameters for task in self.tasks}
        looks = self.reported_agents()
        looks |= {name: agent for name, agent in self.agents.items() if name not in looks}
        return Style(
            figures=self.figures,
            agents={name: Look(label=a.label, color=a.color) for name, a in looks.items()},
            parameters={
                task: {name: Naming(label=p.label, unit=p.unit) for name, p in own.items()}
                for task, own in parameters.items()
            },
        )

    def definition(self, task: str) -> FamilyDefinition:
        return self.families.get(task) or FamilyDefinition(dm_control=task)

    def tasks_of(self, agent: str) -> tuple[str, ...]:
        stated = self.agents[agent].tasks
        return tuple(task_name(task, tuple(self.families)) for task in stated) or self.tasks

    def parent_of(self, task: str, agent: str) -> tuple[str, str] | None:
        """The task and the agent whose runs this agent's runs on `task` start from."""
        if not (start := getattr(self.agents[agent], "start_from", None)):
            return None
        tasks = self.tasks_of(start.agent)
        if start.task:
            task = task_name(start.task, tuple(self.families))
        elif len(tasks) == 1:
            (task,) = tasks
        if task not in tasks:
            raise GengapError(
                f"agents.{agent}.start_from: {start.agent} does not run on {task}: name one of its "
                f"tasks, as in {{agent: {start.agent}, task: {tasks[0]}}}"
            )
        return task, start.agent

    def depends_on(self, task: str, agent: str, seed: int) -> tuple[str, ...]:
        shared = self.families[task].depends_on if task in self.families else ()
        return tuple(for_run(x, task, seed) for x in (*shared, *self.agents[agent].depends_on))

    def agents_on(self, task: str) -> list[str]:
        return [agent for agent in self.agents if task in self.tasks_of(agent)]
