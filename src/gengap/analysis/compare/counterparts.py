"""What in two sets of results can be compared: one agent on like families."""

import math
from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass

import pandas as pd

from gengap.analysis.core.analysis import Analysis
from gengap.analysis.core.runs import Runs
from gengap.errors import GengapError, name_instances
from gengap.spec.evidence import Evidence
from gengap.spec.family import Family, Instance
from gengap.spec.picks import Picks
from gengap.spec.scope import Scope
from gengap.spec.settings import AnalysisSettings

_NAMED = 5
"""How many of the missing things an error names."""


@dataclass(frozen=True)
class Counterparts:
    task: str
    agent: str
    old: Runs
    new: Runs
    """Both sides are on the new family's instances, with raw returns as scores."""
    notes: list[str]


def counterparts(
    old: Evidence, new: Evidence, allow_missing: bool = False
) -> tuple[list[Counterparts], list[str]]:
    """The pairs, and a line for everything that has no counterpart.

    What the old results have and the new ones lack is refused, unless `allow_missing`.
    """
    pairs = []
    task_names = _renamed(old.scope.families, new.scope.families)
    agent_names = _renamed(old.scope.train_on, new.scope.train_on)
    tasks, missing, added = _match("task", old.scope.families, new.scope.families, task_names)
    for old_task, task in tasks:
        families = old.scope.families[old_task], new.scope.families[task]
        numbers = _same_instances(task, *families)
        before, after = _by_agent(old, old_task), _by_agent(new, task)
        agents, lacking, further = _match(f"on {task}, agent", before, after, agent_names)
        missing, added = missing + lacking, added + further
        for old_agent, agent in agents:
            earlier = before[old_agent].assign(instance=before[old_agent]["instance"].map(numbers))
            if lost := _lost_instances(families[1], earlier, after[agent]):
                missing.append(f"on {task}, only the old {agent} ran on {name_instances(lost)}")
            fixed = ["old"] * (old_agent in old.scope.fixed) + ["new"] * (agent in new.scope.fixed)
            runs = _side_by_side(*families, earlier, after[agent], tuple(fixed))
            renamed = [(a, b) for a, b in [(old_task, task), (old_agent, agent)] if a != b]
            notes = [f"{b} is compared with the old {a}" for a, b in renamed]
            pairs.append(Counterparts(task, agent, runs[0], runs[1], notes))
    if not pairs:
        raise GengapError(f"the two results have nothing to compare: {'; '.join(missing + added)}")
    if missing and not allow_missing:
        more = f"; and {len(missing) - _NAMED:,} more" * (len(missing) > _NAMED)
        raise GengapError(
            f"{'; '.join(missing[:_NAMED])}{more}. If the new results are meant to lack that, "
            "pass --allow-missing (in Python, allow_missing=True)"
        )
    return pairs, missing + added


def _renamed(old: Collection[str], new: Collection[str]) -> dict[str, str]:
    """Where each side has only one task or agent, its name does not matter."""
    return dict(zip(old, new, strict=True)) if len(old) == len(new) == 1 else {}


def _match(
    kind: str, old: Collection[str], new: Collection[str], renamed: Mapping[str, str]
) -> tuple[list[tuple[str, str]], list[str], list[str]]:
    """The pairs of names, and a line for each that only the old or only the new side has."""
    old_names = {renamed.get(name, name): name for name in old}
    return (
        [(old_names[name], name) for name in new if name in old_names],
        [
            f"{kind} {x} is only in the old results"
            for key, x in old_names.items()
            if key not in new
        ],
        [f"{kind} {name} is only in the new results" for name in new if name not in old_names],
    )


def _lost_instances(family: Family, before: pd.DataFrame, after: pd.DataFrame) -> list[Instance]:
    """The instances that only the old side ran, but for those that a budget's plan left out."""
    chosen = family.plan and family.plan != Picks.given(family.plan.instances)
    planned = family.planned if chosen else family.points
    lost = set(before["instance"]) - set(after["instance"])
    return [instance for instance in planned if instance in lost]


def _by_agent(evidence: Evidence, task: str) -> dict[str, pd.DataFrame]:
    episodes = evidence.episodes[evidence.episodes["task"] == task]
    return dict(iter(episodes.groupby("agent", observed=True, sort=False)))


def _same_instances(task: str, old: Family, new: Family) -> dict[Instance, Instance]:
    """The new label of each old instance. Families that differ in more are refused."""
    if reason := _unlike_worlds(old, new):
        raise GengapError(f"the families of {task} differ: {reason}")
    before, after = _by_values(old), _by_values(new)
    for side, family, own, other in (("old", old, before, after), ("new", new, after, before)):
        if extra := [label for key, label in own.items() if key not in other]:
            raise GengapError(
                f"the families of {task} differ: {len(extra):,} of the {len(own):,} {side} "
                f"instances have no counterpart, such as {family.describe(extra[0])}"
            )
    for key, label in after.items():
        weights = old.weights[before[key]], new.weights[label]
        if not math.isclose(*weights, rel_tol=1e-4, abs_tol=1e-12):
            raise GengapError(
                f"the families of {task} differ: the weight of {new.describe(label)} was "
                f"{weights[0]:.4g} and is {weights[1]:.4g}"
            )
    return {label: after[key] for key, label in before.items()}


def _unlike_worlds(old: Family, new: Family) -> str:
    if old.lower_is_better != new.lower_is_better:
        return "lower is better in only one"
    if set(old.varying()) != set(new.varying()):
        names = (", ".join(family.varying()) or "none" for family in (old, new))
        return "the parameters were {} and are {}".format(*names)
    if "scores" in (old.world.kind, new.world.kind):
        return ""
    before, after = (
        family.world.model_dump(
            include={"kind", "name", "arguments", "targets"}, exclude_defaults=True
        )
        | {"fixed parameters": _constants(family)}
        for family in (old, new)
    )
    differing = (key for key in before | after if before.get(key) != after.get(key))
    if key := next(differing, None):
        return f"the simulator's {key}: {before.get(key)} became {after.get(key)}"
    return ""


def _constants(family: Family) -> dict[str, object]:
    point, varying = next(iter(family.points.values())), family.varying()
    return {name: value for name, value in point.items() if name not in varying}


def _by_values(family: Family) -> dict[Hashable, Instance]:
    """An instance is known by its parameters, to six digits, or else by those and its label."""
    names = sorted(family.varying())
    keys = {
        label: tuple(_rounded(point[name]) for name in names)
        for label, point in family.points.items()
    }
    distinct = len(set(keys.values())) == len(keys)
    return {key if distinct else (key, str(label)): label for label, key in keys.items()}


def _rounded(value: float | str) -> str:
    return value if isinstance(value, str) else f"{value:.6g}"


def _side_by_side(
    old: Family, new: Family, before: pd.DataFrame, after: pd.DataFrame, fixed: tuple[str, ...]
) -> list[Runs]:
    """The two sides become two agents of one analysis, so that a fault counts alike."""
    shared = before.columns.intersection(after.columns)
    episodes = pd.concat(
        [before[shared].assign(agent="old"), after[shared].assign(agent="new")], ignore_index=True
    )
    facts: dict[str, object] = {}
    for end in ("lowest_return", "highest_return"):
        facts[end] = getattr(old, end) if getattr(new, end) is None else getattr(new, end)
    if facts["lowest_return"] is None and not (episodes["return"] < 0).any():
        facts["lowest_return"] = 0.0  # A new fault fails in any case, so this cannot reward one.
    if old.plan and not new.plan:
        played = before["instance"].unique().tolist()
        facts["plan"] = Picks.given([label for label in played if new.weights[label]] or played)
    scope = Scope(
        families={"": new.model_copy(update=facts)}, train_on={"old": "", "new": ""}, fixed=fixed
    )
    field = Analysis(Evidence(scope, episodes.assign(task="")), AnalysisSettings()).field
    return sorted(field, key=lambda runs: runs.agent == "new")
