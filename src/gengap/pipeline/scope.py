"""What analysis may know of a study besides its episodes: `scope.json`."""

from pathlib import Path
from typing import Literal, Self

from gengap.model.agent import TrainedAgent
from gengap.model.family import Family
from gengap.model.fields import Section
from gengap.model.outputs import Outline, TaskOutline
from gengap.pipeline.design import Design


class Scope(Section):
    format: Literal[1] = 1
    families: dict[str, Family]
    train_on: dict[str, str]
    """By agent."""
    ranges: dict[str, dict[str, dict[str, tuple[float, float]]]]
    """By agent, task and parameter, for the agents of `train_on: random`."""
    transfer: bool

    @classmethod
    def of(cls, design: Design) -> Self:
        study, families = design.study, design.families
        return cls(
            families=families,
            train_on={
                name: getattr(agent, "train_on", "nominal") for name, agent in study.agents.items()
            },
            ranges={
                name: {task: families[task].training_ranges(agent) for task in study.tasks_of(name)}
                for name, agent in study.agents.items()
                if isinstance(agent, TrainedAgent) and agent.train_on == "random"
            },
            transfer=study.evaluation.transfer,
        )

    @classmethod
    def read(cls, path: str | Path) -> Self:
        return cls.model_validate_json(Path(path).read_bytes())


def outline_of(design: Design) -> Outline:
    return Outline(
        tasks={
            task: TaskOutline(
                parameters=tuple(family.varying()),
                budgeted=bool(family.planned),
                lower_is_better=family.lower_is_better,
            )
            for task, family in design.families.items()
        },
        agents=Scope.of(design).train_on,
        curves=bool(design.trained_runs),
        transfer=design.study.evaluation.transfer,
        requirements=bool(design.study.analysis.requirements),
    )
