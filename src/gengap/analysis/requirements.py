"""Statements such as "keeps 95% of its performance": who meets them, and where."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from gengap.analysis.arrays import FamilyArrays
from gengap.analysis.instances import inside
from gengap.analysis.metrics import gaps, why_no_ratio
from gengap.analysis.runs import Runs, stack
from gengap.analysis.statistics import beats, mean
from gengap.analysis.tables import Analysis
from gengap.errors import name_instances
from gengap.model.settings import AnalysisSettings, Requirement


def requirements_table(analysis: Analysis) -> pd.DataFrame:
    field, settings = analysis.field, analysis.settings
    rows: list[dict[str, Any]] = []
    for requirement in settings.requirements:
        judged = {
            (runs.task, runs.agent): _judge(runs, requirement, settings)
            for runs in field
            if requirement.applies_to(runs.task)
            and runs.agent in (requirement.agents or [runs.agent])
        }
        rows += judged.values()
        rows += [
            {"requirement": requirement.label, "task": task, "agent": agent, "passed": False}
            | {"reason": "the agent has no runs on this task", "estimated": False, "note": ""}
            for task, agent in product(requirement.tasks, requirement.agents)
            if (task, agent) not in judged
        ]
    columns = "requirement task agent passed reason holds_over mass r0 estimated note"
    return stack(rows, columns).astype({"passed": bool})


def holding_ranges(family: FamilyArrays, holds: np.ndarray) -> dict[str, tuple[float, float]]:
    """By parameter, the unbroken stretch around nominal where `holds`, the others at nominal."""
    centre, parameters = family.nominal_position, family.parameters
    if centre is None or not holds[centre]:
        return {}
    at_nominal, ranges = parameters == parameters.iloc[centre], {}
    for name in parameters.select_dtypes("number"):
        line = at_nominal.drop(columns=name).all(axis=1).to_numpy()
        values, good = parameters[name].to_numpy(float)[line], holds[line]
        middle, broken = parameters[name].iloc[centre], values[~good]
        floor = broken[broken <= middle].max(initial=-np.inf)
        ceiling = broken[broken >= middle].min(initial=np.inf)
        if len(values) > 1 and len(kept := values[(floor < values) & (values < ceiling)]):
            ranges[name] = (kept.min(), kept.max())
    return ranges


def describe_ranges(ranges: dict[str, tuple[float, float]]) -> str:
    return ", ".join(
        f"{name} {low:g} to {high:g}" if low < high else f"{name} {low:g} only"
        for name, (low, high) in ranges.items()
    )


def _meets(values: np.ndarray, bound: float, sign: int) -> np.ndarray:
    return ~np.isnan(values) & ~beats(np.asarray(sign * bound), sign * values)


def _judge(runs: Runs, requirement: Requirement, settings: AnalysisSettings) -> dict[str, Any]:
    family, found = runs.family, gaps(runs, settings)
    bounds = {key[4:]: bound for key, bound in requirement.bounds().items()}
    r0 = mean(found.nominal)
    reasons = ["not every run has a result"] * bool(runs.missing or runs.diverged or not runs.seeds)
    reasons += ["its seeds were run on different instances"] * runs.ragged
    columns: dict[str, Any] = {}
    if "nominal" in bounds:
        bound = bounds.pop("nominal")
        if runs.seeds and not _meets(r0, bound, family.sign):
            reasons.append("no nominal return" if np.isnan(r0) else f"nominal return is {r0:.6g}")
    if bounds and runs.seeds:
        if problem := why_no_ratio(runs, found):
            reasons.append(problem)
        else:
            met = [_meets(mean(found.values[m]), bound, family.sign) for m, bound in bounds.items()]
            holds = np.all(met, axis=0)
            reasons += _shortfalls(runs, requirement, holds)
            columns["holds_over"] = describe_ranges(holding_ranges(family, holds))
            columns["mass"] = family.p[holds].sum()
    reason = "; ".join(reasons)
    return runs.rows(
        requirement=requirement.label, passed=not reason, reason=reason, r0=float(r0), **columns
    )


def _shortfalls(runs: Runs, requirement: Requirement, holds: np.ndarray) -> Iterator[str]:
    """Only an instance that was run can show that a bound holds."""
    instances, mass = runs.family.instances, runs.family.p[holds].sum()
    if requirement.mass and mass < requirement.mass - 1e-9:
        unseen = runs.family.p[~runs.evaluated].sum()
        yield f"holds on a mass of {mass:.4g}" + (
            f", and {unseen:.4g} was not run" if unseen else ""
        )
    if requirement.mass and not requirement.range:
        return
    region = inside(instances, requirement.range.items())
    for name, (low, high) in requirement.range.items():
        values = pd.to_numeric(instances[name], errors="coerce")
        reach = {name: (values.min(), values.max())}
        if not inside(pd.DataFrame({name: [low, high]}), reach.items()).all():
            yield f"the family covers only {describe_ranges(reach)}"
    if not (region & runs.family.targets).any():
        yield "no target instance in the range"
    if (unseen_instances := region & ~runs.evaluated).any():
        yield f"not run on {name_instances(instances.index[unseen_instances])}"
    if (broken := region & runs.evaluated & ~holds).any():
        yield f"breaks on {name_instances(instances.index[broken])}"
