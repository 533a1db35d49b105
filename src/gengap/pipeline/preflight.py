"""Try a family and its agents on the real simulator, so that mistakes show before any job."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

import numpy as np
from gymnasium.spaces import flatdim

from gengap.analysis.approximation import plan
from gengap.analysis.arrays import instance_table
from gengap.errors import GengapError
from gengap.model.agent import AnyAgent, OutsideAgent, TrainedAgent
from gengap.model.algorithms import DQN
from gengap.model.family import Family
from gengap.policies.sources import controller_for
from gengap.simulators import probe
from gengap.simulators.base import World
from gengap.simulators.build import build_family, build_world
from gengap.simulators.rollout import begin, checked_actions
from gengap.study import Study
from gengap.study.schema import Budget


def checked_family(study: Study, task: str) -> Family:
    definition = study.definition(task)
    with _blame(f"family {task}"):
        world, family = build_family(definition)
        if task in study.families:
            probe.check_playable(world, family.points[family.nominal])
            probe.check_repeatable(world, family.points[family.nominal])
            for name in family.varying():
                if definition.parameters[name].verify:
                    probe.check_effect(world, family, name)
    for name in study.agents_on(task):
        with _blame(f"agent {name} on {task}"):
            _check_agent(study.agents[name], family, task, study.seeds)
    return _planned(family, study.budget) if study.budget else family


@contextmanager
def _blame(part: str) -> Iterator[None]:
    """Simulators and the user's own code can raise anything."""
    try:
        yield
    except GengapError as error:
        raise GengapError(f"{part}: {error}") from None
    except Exception as error:
        raise GengapError(f"{part}: {type(error).__name__}: {error}") from None


def _check_agent(agent: AnyAgent, family: Family, task: str, seeds: tuple[int, ...]) -> None:
    world, nominal = build_world(family.world_for(agent)), family.points[family.nominal]
    if isinstance(agent, TrainedAgent):
        _check_learner(agent, family, build_world(family.training(agent, seeds[0]).world))
        return
    for source in {agent.source(task, seed) for seed in seeds}:
        controller = controller_for(source, world)
        if isinstance(agent, OutsideAgent):
            policy = controller(world, nominal)
            with closing(world.simulator(1)) as simulator:
                observation = np.stack([simulator.reset(0, nominal, 0)] * 2)
            begin(policy, nominal, 2)
            checked_actions(policy(observation), 2, world.action_space)


def _check_learner(agent: TrainedAgent, family: Family, world: World) -> None:
    probe.check_algorithm(agent.algorithm, world.action_space)
    if isinstance(settings := agent.hyperparameters, DQN) and settings.network:
        from gengap.training.networks import q_network  # torch

        q_network(flatdim(world.observation_space), flatdim(world.action_space), settings)
    nominal = family.points[family.nominal]
    if agent.randomized:
        for name, bounds in family.training_ranges(agent).items():
            for value in bounds:
                world.check(nominal | {name: value})
            if not family.axes[name].whole and bounds[0] < bounds[1]:
                with _blame(f"{name} is drawn as a fraction unless it has `whole: true`"):
                    probe.check_playable(world, nominal | {name: sum(bounds) / 2})
    if family.lower_is_better and not probe.has_own_score(world, nominal):
        raise GengapError(
            "lower is better, but training maximises reward: give the negative cost as the reward, "
            "and the episode's cost as info['episode_score'] at its last step"
        )


def _planned(family: Family, budget: Budget) -> Family:
    if budget.instances >= len(family.points):
        return family
    chosen = plan(
        instance_table(family), budget.instances, budget.method, budget.seed, [family.nominal]
    )
    return family.model_copy(update={"plan": chosen.picks})
