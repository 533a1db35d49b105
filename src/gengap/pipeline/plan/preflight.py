"""Try a family and its agents on the real simulator, so that mistakes show before any job."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from gymnasium.spaces import flatdim

from gengap.analysis.core.arrays import instance_table
from gengap.analysis.stats.approximation import plan
from gengap.errors import GengapError
from gengap.plugins import check_call, import_object
from gengap.policies import outside
from gengap.policies.file import OnnxPolicy, PolicyFile
from gengap.policies.home import Home, KnowsHome
from gengap.policies.home_check import check_home
from gengap.policies.sources import controller_for, fitted, try_one_step
from gengap.policies.trainer_file import TrainerPolicy
from gengap.simulators import probe
from gengap.simulators.base import Policy, World
from gengap.simulators.build import build_family, build_world
from gengap.simulators.floor import measured_floor
from gengap.simulators.probe.revised import overshoots
from gengap.spec import builtin
from gengap.spec.agent import OutsideAgent, TrainedAgent
from gengap.spec.algorithms import DQN
from gengap.spec.family import Family
from gengap.spec.world import WorldSpec
from gengap.store import reads
from gengap.study import Study
from gengap.study.schema import Budget
from gengap.training.own.home import home_of


def checked_family(
    study: Study,
    task: str,
    *,
    agents: bool = True,
    isolated: Callable[[str, Callable[[], Any]], Any] = lambda part, work: work(),
) -> Family:
    """`isolated` carries out each part: "" is the family, and the others are `agent/seed`."""
    with blame(f"family {task}"):
        family = isolated("", partial(_try_family, study, task))
    for name in study.agents_on(task) if agents else ():
        with blame(f"agent {name} on {task}"):
            mends = set()
            for seed in _unlike_seeds(study, task, name):
                work = partial(_try_agent, study, family, task, name, seed)
                mends.update(isolated(f"{name}/{seed}", work))
        family = family.model_copy(update={"world": family.world.with_revised_agent(name, mends)})
    return _planned(family, study.budget) if study.budget else family


def _try_family(study: Study, task: str) -> Family:
    definition = study.definition(task)
    world, family = build_family(definition)
    if task not in study.families:
        return family.model_copy(update=builtin.facts(task))
    verified = [name for name, parameter in definition.parameters.items() if parameter.verify]
    family = probe.tried_out(world, family, verified)
    return family.model_copy(update={"floor": measured_floor(build_world(family.world), family)})


def _unlike_seeds(study: Study, task: str, name: str) -> tuple[int, ...]:
    """The seeds to try: all where the seed is part of a file's name, and else the first."""
    stated = [study.agents[name].stated(), study.definition(task).depends_on]
    return study.seeds if "{seed}" in str(stated) else study.seeds[:1]


@contextmanager
def blame(part: str) -> Iterator[None]:
    """Turn any error of a simulator or of the user's code into a message that names `part`."""
    try:
        yield
    except GengapError as error:
        raise GengapError(f"{part}: {error}") from None
    except Exception as error:
        raise GengapError(f"{part}: {type(error).__name__}: {error}") from None


def _try_agent(study: Study, family: Family, task: str, name: str, seed: int) -> list[str]:
    """Returns the fields of `Revised` that must list the agent."""
    agent = study.agents[name]
    for pattern in study.depends_on(task, name, seed):
        if not reads.matching([pattern]):
            raise GengapError(f"depends_on: no file matches {pattern!r}")
        reads.note_matching([pattern])
    if isinstance(agent, TrainedAgent):
        training = family.training(agent, seed)
        reads.note_named(training.deciding())
        if agent.trainer:
            _check_trainer(agent.trainer, training.trainer_keywords())
        _check_learner(agent, family, build_world(training.world))
        if parent := study.parent_of(task, name):
            home = family if parent[0] == task else build_family(study.definition(parent[0]))[1]
            with blame(f"it cannot start from {parent[1]} on {parent[0]}"):
                check_same_spaces(family.world_for(agent), home.world_for(study.agents[parent[1]]))
        return []
    source = agent.source(task, seed)
    reads.note_named(source.stated())
    world, nominal = build_world(family.world_for(agent)), family.points[family.nominal]
    if not isinstance(agent, OutsideAgent):
        controller_for(source, world)
        return []
    loaded = outside.load(str(source.policy), source.normalization, source.options)
    if not family.world.robot:  # A robot's own check has a more exact message.
        try_one_step(fitted(loaded, world, source), world, nominal)
    check_policy(loaded, agent, family)
    size, unclipped = flatdim(world.observation_space), world.spec.habits.unclipped
    mends = {
        "mixing": isinstance(loaded, PolicyFile) and loaded.mixes_episodes(size),
        "overshooting": unclipped and overshoots(world, fitted(loaded, world, source), nominal),
    }
    return [mend for mend, concerns in mends.items() if concerns]


def check_same_spaces(own: WorldSpec, parent: WorldSpec) -> None:
    """The bounds of observations mean nothing to a network, and may differ."""
    (size, actions), (its_size, its_actions) = (
        (flatdim(world.observation_space), world.action_space)
        for world in map(build_world, (own, parent))
    )
    if size != its_size:
        raise GengapError(f"its observations have {its_size} numbers, and not {size}")
    if actions != its_actions:
        raise GengapError(f"its actions are {its_actions}, and not {actions}")


def check_policy(policy: Policy, agent: OutsideAgent, family: Family) -> None:
    """The home check, against what the policy's file or its trainer's run recorded."""
    home = policy.home if isinstance(policy, KnowsHome) else Home()
    if isinstance(policy, TrainerPolicy):
        home = home_of(policy.path)
    elif family.world.robot:
        _check_on_robot(policy, agent, family)
    check_home(policy, agent, family, home)


def _check_on_robot(policy: Policy, agent: OutsideAgent, family: Family) -> None:
    """A policy that gengap trained may simply not have learned to stay up."""
    from gengap.simulators.robot.diagnosis import check_walking  # This imports MuJoCo.

    world, nominal = build_world(family.world_for(agent)), family.points[family.nominal]
    played, ours = fitted(policy, world, agent.source("", 0)), isinstance(policy, OnnxPolicy)
    check_walking(world, played, nominal, agent.expected_return, may_fall=ours)


def check_trained(path: Path, agent: TrainedAgent, family: Family) -> None:
    """The home check of a trainer's policy, which exists only once its run is stored."""
    if agent.trainer and agent.expected_return != "none":
        keys = agent.model_dump(include={"action_repeat", "arguments", "expected_return"})
        family = family.model_copy(update={"world": family.world_for(agent)})
        check_policy(outside.load(str(path)), OutsideAgent(policy=str(path), **keys), family)


def _check_trainer(name: str, keywords: dict[str, Any]) -> None:
    if not callable(function := import_object(name)):
        raise GengapError(f"the trainer {name} is not a function")
    check_call(name, function, ("make_env", "seed", "steps", "directory"), keywords)


def _check_learner(agent: TrainedAgent, family: Family, world: World) -> None:
    if not agent.trainer:
        probe.check_algorithm(agent.algorithm, world.action_space)
    if isinstance(settings := agent.hyperparameters, DQN) and settings.network:
        from gengap.training.networks import q_network  # This imports torch.

        q_network(flatdim(world.observation_space), flatdim(world.action_space), settings)
    nominal = family.points[family.nominal]
    if agent.randomized:
        for name, bounds in family.training_ranges(agent).items():
            for value in bounds:
                world.check(nominal | {name: value})
            if not family.axes[name].whole and bounds[0] < bounds[1]:
                with blame(f"{name} is drawn as a fraction unless it has `whole: true`"):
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
