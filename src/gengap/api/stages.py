"""The Python interface: `gengap.make`, `train`, `evaluate` and `explore`.

A `task` is a built-in family's name, or a dict as under `families:` in a study.
"""

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import gymnasium as gym
import numpy as np
import pandas as pd
from pydantic import TypeAdapter

from gengap.api.parent import ParentFolder
from gengap.errors import GengapError, unknown
from gengap.evaluation import run as evaluation
from gengap.evaluation.table import described, with_recorded
from gengap.migrations.runs import OldRuns
from gengap.pipeline.direct import (
    check_new_parameters,
    checked_design,
    warn_if_no_better_than_nothing,
)
from gengap.pipeline.plan.design import Design
from gengap.pipeline.plan.preflight import check_policy
from gengap.policies.file import PolicyFile
from gengap.policies.outside import load_policy
from gengap.simulators.base import Policy
from gengap.simulators.build import build_family, build_world
from gengap.simulators.env import InstanceEnv
from gengap.spec.agent import Agent, OutsideAgent, TrainedAgent
from gengap.spec.builtin import task_name
from gengap.spec.family import Family
from gengap.spec.fields import Interval
from gengap.spec.job import Draw
from gengap.spec.run import Run
from gengap.spec.search import Search, SearchSettings
from gengap.spec.standard import FAMILIES
from gengap.store import reads
from gengap.store.entries import STORE, Store
from gengap.store.ownership import foreign_files, refuse_to_overwrite
from gengap.study.definition import FamilyDefinition, to_search
from gengap.study.instances import same_point, with_instances
from gengap.study.loading import parse_study, plain_errors
from gengap.training.draws import DrawnEnv, Draws

if TYPE_CHECKING:
    from gengap.api.found import Found

Task = str | dict[str, Any]
_AGENT, _PARENT = "policy", "parent"


def make(
    task: Task,
    render_mode: str | None = None,
    *,
    ranges: dict[str, tuple[float, float]] | None = None,
    action_repeat: int | None = None,
    **parameters: Any,
) -> gym.Env:
    """The nominal instance, or the one with these parameter values, such as `scale=0.7`.

    Each episode draws the parameters in `ranges` anew, as `train_on: random` does.
    """
    _, family = build_family(_definition(task))
    if action_repeat is not None and "action_repeat" in family.axes:  # A parameter's name wins.
        parameters["action_repeat"], action_repeat = action_repeat, None
    with plain_errors("make"):
        spec = family.world_for(Agent(action_repeat=action_repeat))
        world = build_world(spec.with_habits(unclipped=spec.kind in ("gymnasium", "python")))
        intervals = TypeAdapter(dict[str, Interval]).validate_python(ranges or {})
    point = _point(family, parameters)
    if not intervals:
        return InstanceEnv(world, point, render_mode)
    for name, ends in intervals.items():
        if name in parameters:
            raise GengapError(f"give {name} a value or a range, not both")
        for end in ends:
            world.check(_point(family, parameters | {name: end}))
    draws = {name: Draw(choices=(value,)) for name, value in point.items()}
    draws |= {name: family.draw(name, *ends) for name, ends in intervals.items()}
    return DrawnEnv(world, Draws(draws), render_mode)


def train(
    task: Task,
    agent: dict[str, Any],
    seed: int = 0,
    directory: str | Path | None = None,
    instance: int | None = None,
) -> PolicyFile:
    """Train an agent, given as under `agents:`, or resume it from a checkpoint in `directory`.

    Without a directory, a temporary one is used: the policy's `path` says which.
    With `train_on: each`, `instance` says which of the family's policies this is.
    `start_from` is a policy that gengap trained, or the folder of its run.
    """
    from gengap.training import run  # This imports torch, which evaluation does not need.

    stated = {key: value for key, value in agent.items() if key != "tasks"}
    parent = ParentFolder.of(stated.pop("start_from")) if stated.get("start_from") else None
    others = {_PARENT: parent.agent()} if parent else {}
    stated |= {"start_from": {"agent": _PARENT, "replay": parent.replay}} if parent else {}
    design = _checked("gengap.train", task, stated, seed, others=others)
    (name, family), *_ = design.families.items()
    if not isinstance(settings := design.study.agents.get(_AGENT), TrainedAgent):
        raise GengapError("gengap.train takes one agent with steps to train, and no sweep")
    if settings.sources:
        raise GengapError("train_on: sources trains several policies in turn, so it needs a study")
    if instance not in (family.points if settings.train_on == "each" else [None]):
        raise GengapError(f"train_on: each goes with instance=1 to {len(family.points)}")
    own = Run(name, _AGENT, design.study.seeds[0], instance)
    directory = Path(directory or tempfile.mkdtemp(prefix="gengap-"))
    OldRuns(Store(directory / STORE), {directory: own}, design).move_in()
    training = design.training(own)
    if parent:
        training = parent.begun(training, settings.takes_replay(design.trained(_PARENT)), directory)
    results = [*training.policy_files, "curve.csv", "run.json"]
    taken = [directory / file for file in foreign_files(directory, results, edited=False)]
    refuse_to_overwrite(taken, "move them away, or name another directory")
    with reads.watching():
        reads.note_import(family.world.import_path or "")
        policy = run.train(
            training,
            directory,
            checkpoint_seconds=settings.checkpoint_seconds,
            threads=settings.threads,
            gpu=settings.gpu,
        )
    return load_policy(policy)


def evaluate(
    policy: Policy | str | Path,
    task: Task,
    scales: Sequence[float] | None = None,
    episodes: int = 30,
    seed: int = 0,
    *,
    workers: int = 1,
    sampled: bool = False,
    action_repeat: int | None = None,
    instances: pd.DataFrame | Sequence[Mapping[str, Any]] | str | Path | None = None,
    normalization: str | Path | None = None,
    observation_order: str | None = None,
    action_range: tuple[float, float] | str | None = None,
    expected_return: float | str | None = None,
    record: Mapping[str, str] | None = None,
) -> pd.DataFrame:
    """Every episode of `policy` on the whole family, or at `scales`, as in `episodes.parquet`.

    A scale that is not among the family's gets the next instance number, and weight 0.
    `instances` is a table with a column per parameter, whose rows become instances 1, 2 and so on.
    A parameter that it lacks stays nominal. `record` is as under `evaluation:`.
    """
    if scales is not None and instances is not None:
        raise GengapError("give scales or instances, not both")
    named = isinstance(policy, str | Path)
    agent = _outside_agent(policy, action_repeat, normalization, observation_order)
    agent |= {"action_range": action_range, "expected_return": expected_return}
    settings = {"episodes": episodes, "record": record or {}}
    design = _checked("gengap.evaluate", task, agent, seed, settings, agents=named)
    (name, family), *_ = design.families.items()
    points = family.points if scales is None else _at_scales(family, scales)
    if instances is not None:
        table = instances if isinstance(instances, str | Path) else pd.DataFrame(instances)
        family, numbers = with_instances(family, table)
        check_new_parameters(design.study.definition(name), design.families[name], family)
        points = {number: family.points[number] for number in numbers}
    job = design.evaluation(design.runs[0]).model_copy(
        update={
            "task": name if isinstance(task, str) else family.world.name,
            "instances": points,
            "sampled": sampled,
        }
    )
    _check_object(policy, design)
    played = evaluation.evaluate(job, None if isinstance(policy, str | Path) else policy, workers)
    table = described(played, family)
    warn_if_no_better_than_nothing(table, family)
    return with_recorded(table, job)


def explore(
    policy: Policy | str | Path,
    task: Task,
    *,
    threshold: float | None = None,
    min_ratio: float | None = None,
    max_ratio: float | None = None,
    budget: int = 150,
    episodes: int = 10,
    seed: int = 0,
    workers: int = 1,
    sampled: bool = False,
    action_repeat: int | None = None,
    normalization: str | Path | None = None,
    observation_order: str | None = None,
    action_range: tuple[float, float] | str | None = None,
    expected_return: float | str | None = None,
    record: Mapping[str, str] | None = None,
    score: str | Mapping[str, Any] | None = None,
) -> "Found":
    """Search the family for where `policy` breaks, playing `episodes` at each of `budget` points.

    A point passes if its mean return meets `threshold`, or keeps `min_ratio` of the nominal return.
    Where lower is better, `max_ratio` takes the place of `min_ratio`. `score` names a value of
    `record` that takes the place of the return. Further episodes confirm what is reported as safe.
    """
    from gengap.api.found import Found

    goal: dict[str, Any] = {"threshold": threshold, "min_ratio": min_ratio, "max_ratio": max_ratio}
    goal |= {"budget": budget, "episodes": episodes, "score": score}
    with plain_errors("gengap.explore"):
        settings = SearchSettings.model_validate(goal)
    named = isinstance(policy, str | Path)
    agent = _outside_agent(policy, action_repeat, normalization, observation_order)
    agent |= {"action_range": action_range, "expected_return": expected_return}
    design = _checked(
        "gengap.explore", to_search(task), agent, seed, {"record": record or {}}, agents=named
    )
    (name, family), *_ = design.families.items()
    settings.check(family, design.recorded)
    played = design.evaluation(design.runs[0]).model_copy(
        update={"task": name if isinstance(task, str) else family.world.name, "sampled": sampled}
    )
    job = Search.of(played, family, settings)
    _check_object(policy, design)
    found = Found(job, family, None if isinstance(policy, str | Path) else policy, workers)
    warn_if_no_better_than_nothing(found.episodes.eval("nominal = instance == 1"), family)
    return found


def _outside_agent(
    policy: Policy | str | Path,
    action_repeat: int | None,
    normalization: str | Path | None,
    observation_order: str | None,
) -> dict[str, Any]:
    named = isinstance(policy, str | Path)
    if normalization and not named:
        raise GengapError("normalization goes with the path of a Stable-Baselines3 zip")
    return {
        "policy": str(policy) if named else "an object",
        "action_repeat": action_repeat,
        "normalization": normalization and str(normalization),
        "observation_order": observation_order,
    }


def _check_object(policy: Policy | str | Path, design: Design) -> None:
    """Make the home check of a policy given as an object, which pre-flight has not seen."""
    (family,), agent = design.families.values(), design.study.agents[_AGENT]
    if isinstance(agent, OutsideAgent) and not isinstance(policy, str | Path):
        check_policy(policy, agent, family)


def _checked(
    origin: str,
    task: Task,
    agent: dict[str, Any],
    seed: int,
    evaluation: dict[str, Any] | None = None,
    *,
    agents: bool = True,
    others: Mapping[str, Any] | None = None,
) -> Design:
    """A study of one agent on one task, validated and tried as the workflow's are. `others` are
    agents that this one refers to."""
    tasks = (
        {"tasks": task} if isinstance(task, str) else {"tasks": "task", "families": {"task": task}}
    )
    every = {_AGENT: agent, **(others or {})}
    stated = {"name": "study", "seeds": seed, "agents": every, "evaluation": evaluation}
    return checked_design(parse_study(stated | tasks, origin), agents=agents)


def _definition(task: Task) -> FamilyDefinition:
    with plain_errors("the task"):
        if isinstance(task, str):
            name = task_name(task)
            task = FAMILIES[name].definition if name in FAMILIES else {"dm_control": name}
        return FamilyDefinition.model_validate(task)


def _point(family: Family, values: dict[str, float]) -> dict[str, float]:
    nominal = family.points[family.nominal]
    for name in values.keys() - nominal.keys():
        raise unknown("parameter", name, nominal)
    return nominal | values


def _at_scales(family: Family, scales: Sequence[float]) -> dict[int, dict[str, float]]:
    known, chosen = dict(family.points), {}
    for scale in np.ravel(scales):
        point = _point(family, {"scale": float(scale)})
        same = (i for i in known if same_point(known[i], point))
        instance = next(same, len(known) + 1)
        chosen[instance] = known.setdefault(instance, point)
    return chosen
