"""A study with its families spelled out: the runs, and what each job is given."""

from collections.abc import Iterator
from functools import cached_property

from gengap.errors import GengapError
from gengap.model.agent import PolicySource, TrainedAgent
from gengap.model.family import Family
from gengap.model.job import Evaluation, Training
from gengap.model.run import MAX_RUNS, Layout, Run
from gengap.plugins import content_digest
from gengap.study.schema import Study


class Design:
    def __init__(self, study: Study, families: dict[str, Family]) -> None:
        self.study, self.families = study, families
        self.layout = Layout(study.name)
        self._check()

    def _check(self) -> None:
        """Refuse what can be seen to be wrong only now that the families are known."""
        study, families = self.study, self.families
        study.analysis.check(families, study.agents)
        if (baseline := study.analysis.normalize.baseline) is None:
            return
        for task in study.tasks:
            needed = {i for agent in study.agents_on(task) for i in self.instances(task, agent)}
            if task not in study.tasks_of(baseline) or needed - {*self.instances(task, baseline)}:
                raise GengapError(
                    f"the baseline {baseline!r} must run on every instance of {task} that another "
                    "agent runs on: see its `tasks` and `budget`"
                )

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
    def trained_runs(self) -> list[Run]:
        return [run for run in self.runs if isinstance(self.study.agents[run.agent], TrainedAgent)]

    def _expand(self) -> Iterator[Run]:
        for task in self.study.tasks:
            for agent in self.study.agents_on(task):
                each = getattr(self.study.agents[agent], "train_on", None) == "each"
                for seed in self.study.seeds:
                    for instance in self.instances(task, agent) if each else [None]:
                        yield Run(task, agent, seed, instance)

    def instances(self, task: str, agent: str) -> list[int]:
        """The instances on which the agent gets a score."""
        family = self.families[task]
        budgeted = family.planned and self.study.agents[agent].budget
        return sorted(family.planned if budgeted else family.points)

    def evaluated_instances(self, run: Run) -> list[int]:
        if run.instance is None or self.study.evaluation.transfer:
            return self.instances(run.task, run.agent)
        return [run.instance]

    @cached_property
    def episode_count(self) -> int:
        instances = sum(len(self.evaluated_instances(run)) for run in self.runs)
        return instances * self.study.evaluation.episodes

    def run(self, task: str, agent: str, run: str) -> Run:
        """The run that a rule's wildcards name."""
        found = Run.parse(task, agent, run)
        if found not in self._known:
            raise GengapError(f"the study has no run {found.path}")
        return found

    @cached_property
    def _known(self) -> set[Run]:
        return set(self.runs)

    def training(self, run: Run) -> Training:
        family, agent = self.families[run.task], self.study.agents[run.agent]
        if not isinstance(agent, TrainedAgent):
            raise GengapError(f"the agent {run.agent!r} is not trained by this study")
        return family.training(agent, run.seed, run.instance)

    def evaluation(self, run: Run) -> Evaluation:
        family, agent = self.families[run.task], self.study.agents[run.agent]
        settings = self.study.evaluation
        trained = isinstance(agent, TrainedAgent)
        return Evaluation(
            task=run.task,
            agent=run.agent,
            seed=run.seed,
            world=family.world_for(agent),
            instances={i: family.points[i] for i in self.evaluated_instances(run)},
            episodes=settings.episodes,
            sampled=trained and settings.actions == "sampled",
            source=self.source(run),
            origin=self._origin(run),
        )

    def source(self, run: Run) -> PolicySource:
        agent = self.study.agents[run.agent]
        if not isinstance(agent, TrainedAgent):
            return agent.source(run.task, run.seed)
        return PolicySource(policy=str(self.layout.directory(run) / "policy.onnx"))

    def _origin(self, run: Run) -> str | None:
        if isinstance(self.study.agents[run.agent], TrainedAgent):
            return self.training(run).fingerprint
        source, world = self.source(run), self.families[run.task].world
        return content_digest(source.policy, source.normalization, world.import_path)
