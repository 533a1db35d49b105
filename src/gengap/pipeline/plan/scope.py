"""A study's `Scope`: what analysis may know of it besides its episodes."""

from gengap.pipeline.plan.design import Design
from gengap.spec.agent import TrainedAgent
from gengap.spec.scope import UNKNOWN, Scope
from gengap.study import Study


def scope_of(design: Design) -> Scope:
    study, families = design.study, design.families
    return Scope(
        families=families,
        train_on={
            name: getattr(agent, "train_on", UNKNOWN) for name, agent in study.agents.items()
        },
        ranges={
            name: {task: families[task].training_ranges(agent) for task in study.tasks_of(name)}
            for name, agent in study.agents.items()
            if isinstance(agent, TrainedAgent) and agent.train_on == "random"
        },
        steps={name: x.steps for name, x in study.agents.items() if isinstance(x, TrainedAgent)},
        oracles=tuple(name for name, agent in study.agents.items() if agent.oracle),
        fixed=tuple(name for name in study.agents if _is_fixed(study, name)),
        floors={task: x.floor for task, x in families.items() if x.floor is not None},
        search=study.explore,
        transfer=study.evaluation.transfer,
        snapshots={
            name: (*agent.earlier_steps, agent.steps)
            for name, agent in study.agents.items()
            if isinstance(agent, TrainedAgent) and (agent.snapshots or agent.earlier_steps)
        },
        sources={name: k for name, x in study.agents.items() if (k := getattr(x, "sources", 0))},
        parents={
            name: parents
            for name in study.agents
            if (parents := {x: y for x in study.tasks_of(name) if (y := study.parent_of(x, name))})
        },
        sweeps=study.sweeps(),
        selected=tuple(study.selected()),
        curves=bool(design.trained_runs),
        recorded=design.recorded,
    )


def _is_fixed(study: Study, name: str) -> bool:
    agent = study.agents[name]
    return not isinstance(agent, TrainedAgent) and all(
        len({agent.source(task, seed) for seed in study.seeds}) == 1
        for task in study.tasks_of(name)
    )
