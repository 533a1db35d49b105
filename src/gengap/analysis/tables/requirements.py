"""Statements such as "keeps 95% of its performance": who meets them, and where."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from gengap.analysis.core.analysis import Analysis
from gengap.analysis.core.margins import beyond_noise
from gengap.analysis.core.runs import Runs, stack
from gengap.analysis.core.standings import FAIL, PASS, UNDECIDED
from gengap.analysis.core.table import table
from gengap.analysis.stats.intervals import CONFIDENCE
from gengap.analysis.stats.statistics import mean, meets
from gengap.analysis.tables.instances import inside
from gengap.analysis.tables.limits import (
    Ranges,
    Stretch,
    describe_ranges,
    holding_ranges,
    plain_stretch,
)
from gengap.analysis.tables.metrics import METRICS, gaps, why_no_ratio
from gengap.errors import name_instances
from gengap.spec.settings import AnalysisSettings, Requirement


@dataclass(frozen=True)
class Verdict:
    """Whether one agent meets one requirement on one task. It does if nothing here objects."""

    requirement: str
    task: str
    agent: str
    runs: Runs | None = None
    objections: Sequence[str] = ()
    """The reasons that name no value of a parameter."""
    covered: Ranges = field(default_factory=dict)
    """What the family covers of each parameter whose required range is wider."""
    breaks: Sequence[str] = ()
    """Where the bound does not hold, or on how little of the family it does."""
    doubts: Sequence[str] = ()
    """Where the means meet the bound, but by less than their noise."""
    broken: Sequence[Any] = ()
    close: Sequence[Any] = ()
    """The instances behind `breaks` and those behind `doubts`, the worst first."""
    holds_over: Ranges | None = None
    """The unbroken stretches around nominal where the bound holds."""
    mass: float = np.nan
    r0: float = np.nan

    @property
    def verdict(self) -> str:
        if self.objections or self.covered or self.breaks:
            return FAIL
        return UNDECIDED if self.doubts else PASS

    @property
    def passed(self) -> bool:
        return self.verdict == PASS

    def obstacles(self, stretch: Stretch = plain_stretch) -> list[str]:
        """The reasons for not passing, other than `breaks`."""
        if self.verdict == UNDECIDED:
            return [f"within noise of the bound {' and '.join(self.doubts)}: play more episodes"]
        narrow = f"the family covers only {describe_ranges(self.covered, stretch)}"
        return [*self.objections, *[narrow] * bool(self.covered)]


@table(
    "Requirements",
    "Who meets each requirement, and on how much of the family its bound holds.",
    when=lambda scope, settings: bool(settings.requirements),
)
def requirements_table(analysis: Analysis) -> pd.DataFrame:
    def row(verdict: Verdict) -> dict[str, Any]:
        ranges = verdict.holds_over
        return (verdict.runs.rows() if verdict.runs else {"estimated": False, "note": ""}) | {
            **vars(verdict),
            "passed": verdict.passed,
            "verdict": verdict.verdict,
            "reason": "; ".join([*verdict.obstacles(), *verdict.breaks]),
            "holds_over": np.nan if ranges is None else describe_ranges(ranges),
        }

    columns = "requirement task agent passed reason holds_over mass r0 estimated note verdict"
    return stack(map(row, analysis.once(verdicts)), columns).astype({"passed": bool})


def verdicts(analysis: Analysis) -> list[Verdict]:
    settings = analysis.settings
    found: list[Verdict] = []
    for requirement in settings.requirements:
        measure = settings.measure_of(requirement)
        everyone = (analysis if measure == settings.score else analysis.measuring(measure)).field
        judged = {
            (runs.task, runs.agent): _judge(runs, requirement, settings)
            for runs in everyone
            if requirement.applies_to(runs.task, runs.agent)
        }
        found += judged.values()
        found += [
            Verdict(requirement.label, *pair, objections=["the agent has no runs on this task"])
            for pair in _expected(analysis, requirement)
            if pair not in judged
        ]
    return found


def _expected(analysis: Analysis, requirement: Requirement) -> Iterable[tuple[str, str]]:
    """The tasks and agents that must have runs.

    A study says who takes part in which task. In a score table, lost rows look just the same.
    """
    families = analysis.scope.families
    if any(family.world.kind != "scores" for family in families.values()):
        return product(requirement.tasks, requirement.agents)
    return product(requirement.tasks or families, requirement.agents or analysis.agents)


def _judge(runs: Runs, requirement: Requirement, settings: AnalysisSettings) -> Verdict:
    family, found = runs.family, gaps(runs, settings)
    bounds = {key[4:]: bound for key, bound in requirement.bounds().items()}
    r0 = float(mean(found.nominal))
    incomplete = bool(runs.missing or runs.faults.diverged or not runs.seeds)
    faulty = family.instances.index.isin(list(runs.faults.by_instance))
    objections = ["not every run has a result"] * incomplete
    relative = bool(bounds.keys() & set(METRICS))
    if (relative or "nominal" in bounds) and not incomplete and (faulty & ~family.targets).any():
        objections.append("a fault on the nominal instance")
    objections += ["its seeds were run on different instances"] * runs.ragged
    doubts = []
    if "nominal" in bounds and runs.seeds:
        bound = bounds.pop("nominal")
        if not meets(np.asarray(r0), bound, family.sign):
            measure = settings.measure_of(requirement)
            what = f"nominal {measure.value if measure else family.measure}"
            objections.append(f"no {what}" if np.isnan(r0) else f"{what} is {r0:.6g}")
        elif not _holds(runs, {"mean": bound}, settings)[1, family.nominal_position]:
            doubts.append("at nominal")
    problem = why_no_ratio(runs, found) if relative else ""
    objections += [problem] * bool(problem)
    verdict = Verdict(
        requirement.label, runs.task, runs.agent, runs, objections, doubts=doubts, r0=r0
    )
    if problem or not bounds or not runs.seeds:
        return verdict
    holds, shown = _holds(runs, bounds, settings, requirement.mass or 1) & ~faulty
    return _over_instances(verdict, runs, requirement, holds, shown)


def _holds(
    runs: Runs, bounds: Mapping[str, float], settings: AnalysisSettings, mass: float = 1
) -> np.ndarray:
    """Two rows by instance: whether the means meet the bounds, and whether that is beyond noise.

    Each instance that `mass` can spare is a further chance for another to pass by luck.
    """

    def figures(runs: Runs) -> np.ndarray:
        values = gaps(runs, settings).values | {"mean": runs.returns}
        return np.array([mean(values[key]) for key in bounds])

    p, limits = runs.family.p, np.array(list(bounds.values()))
    spared = np.sum(np.sort(p[p > 0]).cumsum() <= 1 - mass + 1e-9)
    shown = beyond_noise(runs, figures, limits, (1 - CONFIDENCE) / (1 + spared))
    return np.all([meets(figures(runs), limits[:, None], runs.family.sign), shown], axis=1)


def _over_instances(
    verdict: Verdict, runs: Runs, requirement: Requirement, holds: np.ndarray, shown: np.ndarray
) -> Verdict:
    """Add where the bound holds. Only an instance that was run can show that it does."""
    family, instances = runs.family, runs.family.instances
    objections, breaks, doubts = list(verdict.objections), [], list(verdict.doubts)
    covered: dict[str, tuple[float, float]] = {}
    mass, broken, close = family.p[holds].sum(), runs.evaluated & ~holds, holds & ~shown
    if requirement.mass and mass < requirement.mass - 1e-9:
        unseen = family.p[~runs.evaluated].sum()
        rest = f", and {unseen:.4g} was not run" if unseen else ""
        breaks.append(f"holds on a mass of {mass:.4g}{rest}")
    if requirement.mass and family.p[shown].sum() < requirement.mass - 1e-9:
        doubts.append(f"on a mass of {family.p[holds & ~shown].sum():.4g}")
    if requirement.range or not requirement.mass:
        region = inside(instances, requirement.range.items())
        for name, ends in requirement.range.items():
            values = [*instances[name], *family.axes[name].bounds]  # A sample misses its ends.
            reach = {name: (min(values), max(values))}
            if not inside(pd.DataFrame({name: ends}), reach.items()).all():
                covered |= reach
        if not (region & (family.targets | (requirement.ratio is None))).any():
            objections.append("no target instance in the range")
        if (not_run := region & ~runs.evaluated).any():
            objections.append(f"not run on {name_instances(instances.index[not_run])}")
        if (broken & region).any():
            breaks.append(f"breaks on {name_instances(instances.index[broken & region])}")
        if (close & region).any():
            doubts.append(f"on {name_instances(instances.index[close & region])}")
        if not requirement.mass:
            broken, close = broken & region, close & region
    order = np.argsort(family.sign * mean(runs.returns), kind="stable")
    return replace(
        verdict,
        broken=list(instances.index[order[broken[order]]]),
        close=list(instances.index[order[close[order]]]),
        objections=objections,
        covered=covered,
        breaks=breaks,
        doubts=doubts,
        holds_over=holding_ranges(family, holds),
        mass=mass,
    )
