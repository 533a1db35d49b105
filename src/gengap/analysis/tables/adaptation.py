"""How fast an agent that starts from another recovers, beside training from scratch."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from gengap.analysis.core.analysis import Analysis
from gengap.analysis.core.course import Stop, courses
from gengap.analysis.core.runs import Runs, stack
from gengap.analysis.core.standings import mean_interval, overall_score
from gengap.analysis.core.table import table
from gengap.analysis.stats.intervals import interval_over_seeds
from gengap.analysis.stats.statistics import mean, meets
from gengap.analysis.tables.metrics import gaps
from gengap.spec.scope import Scope
from gengap.spec.settings import AnalysisSettings

TOLERANCE = 0.1
"""An agent has recovered once it is within this share of its parent's nominal score."""


def adapts(scope: Scope, settings: AnalysisSettings) -> bool:
    return not scope.parents.keys().isdisjoint(scope.snapshots)


@dataclass(frozen=True)
class Recovery:
    """One agent's course on one task. Arrays have a row for each stop."""

    stops: list[Stop]
    parent: str
    """This is empty for an agent that trains from scratch."""
    target: float

    @property
    def last(self) -> Runs:
        return self.stops[-1].runs

    @cached_property
    def steps(self) -> np.ndarray:
        """A late snapshot may have been taken a few steps beyond the stated end."""
        return np.minimum([stop.taken_at for stop in self.stops], float(self.stops[-1].step))

    @cached_property
    def overall(self) -> np.ndarray:
        """The columns are the family's score, and the low and the high end of its interval."""
        scores = (overall_score(stop.runs) for stop in self.stops)
        return np.array([[score.value, *score.interval()] for score in scores])

    @cached_property
    def by_instance(self) -> np.ndarray:
        return np.array([stop.runs.score for stop in self.stops])

    @cached_property
    def shares(self) -> np.ndarray:
        """Each stop's weight in the mean over all steps, by the trapezoid rule from step 0."""
        if self.steps[0]:
            return np.full(len(self.steps), np.nan)
        widths = np.diff(self.steps) / self.steps[-1]
        return (np.append(widths, 0) + np.append(0, widths)) / 2

    def area_interval(self) -> np.ndarray:
        trials = [overall_score(stop.runs).over_seeds for stop in self.stops]
        area, shapes = self.shares @ self.overall[:, 0], {x.bounds.shape for x in trials}
        if np.isnan(area) or len(shapes) > 1:
            return np.full(2, np.nan)
        bounds = np.tensordot(self.shares, [each.bounds for each in trials], 1)
        return mean_interval(area, bounds, self.last.ends(bounds.ravel())).clip(*self.last.possible)

    def steps_to_recover(self, scores: np.ndarray) -> np.ndarray:
        """For each column, the first stop at which it meets the target, or NaN."""
        reached = meets(scores, self.target, self.last.family.sign) & ~np.isnan(self.target)
        return np.where(reached.any(axis=0), self.steps[reached.argmax(axis=0)], np.nan)

    def summary(self, scores: np.ndarray) -> dict[str, Any]:
        """The columns that a family and an instance have in common."""
        return {
            "start_from": self.parent,
            "zero_shot": scores[0] * (np.nan if self.steps[0] else 1),
            "final": scores[-1],
            "area": self.shares @ scores,
            "target": self.target,
            "steps_to_recover": self.steps_to_recover(scores),
            "steps": self.stops[-1].step,
        }


def recoveries(analysis: Analysis) -> list[Recovery]:
    """Those of the adapted agents, and of the agents that train as one of them does, but from
    scratch. The latter are held against the target of the first such adapted agent."""
    scope, found = analysis.scope, []
    by_name = {(runs.task, runs.agent): runs for runs in analysis.field}
    for task, field in analysis.by_task.items():
        stops = {
            x.agent: own for x in field if (own := analysis.once(courses).get((task, x.agent)))
        }
        parents = {x: own[task] for x, own in scope.parents.items() if x in stops and task in own}
        targets: dict[str, float] = {}  # by `train_on`
        for agent, parent in parents.items():
            target = _target(by_name.get(parent), stops[agent][-1].runs, analysis.settings)
            targets.setdefault(scope.train_on[agent], target)
            found.append(Recovery(stops[agent], parent[1], target))
        for agent in stops.keys() - parents.keys():
            if scope.train_on[agent] in targets:
                found.append(Recovery(stops[agent], "", targets[scope.train_on[agent]]))
    return sorted(found, key=lambda each: (each.last.task, each.last.agent))


def _target(parent: Runs | None, own: Runs, settings: AnalysisSettings) -> float:
    """As with every ratio, returns count from the lowest possible one, and a fault among the
    parent's nominal episodes counts at the best."""
    if not (parent and parent.seeds) or (origin := parent.span.origin) is None:
        return np.nan
    if (sign := parent.family.sign) != own.family.sign:
        return np.nan
    nominal = float(mean(gaps(parent, settings).reference))
    (unit,) = parent.at_nominal(np.broadcast_to(parent.unit, (1, len(parent.score))))
    return (origin + (1 - sign * TOLERANCE) * (nominal - origin) - parent.zero) / unit


@table(
    "Adaptation",
    "The family's score before and after adapting, its mean over the steps between, and the first "
    "snapshot that has 90% of the nominal score of the agent that it started from.",
    when=adapts,
    place="evidence",
)
def adaptation_table(analysis: Analysis) -> pd.DataFrame:
    def row(each: Recovery) -> dict[str, Any]:
        columns = each.summary(each.overall)
        # The interval's better end recovers sooner.
        columns["steps_to_recover"][1:] = columns["steps_to_recover"][1:][:: -each.last.family.sign]
        columns["area"][1:] = each.area_interval()
        for name in _ESTIMATES:
            columns |= dict(zip(_with_interval(name), columns[name], strict=True))
        note = f"not recovered in {columns['steps']:,} steps" * bool(np.isfinite(columns["final"]))
        if np.isnan(each.target):
            note = "the agent that it starts from has no nominal score to take 90% of"
        return each.last.rows(note * bool(np.isnan(columns["steps_to_recover"])), **columns)

    estimates = [column for name in _ESTIMATES for column in _with_interval(name)]
    names = ["task", "agent", *estimates, *_ABOUT, "estimated", "note"]
    return stack(map(row, analysis.once(recoveries)), names)


_ESTIMATES = ("zero_shot", "final", "area", "steps_to_recover")
_ABOUT = ("start_from", "target", "steps")


def _with_interval(name: str) -> tuple[str, str, str]:
    return name, f"{name}_low", f"{name}_high"


@table("Adaptation by instance", "The same, on each instance.", when=adapts, place="file")
def adaptation_by_instance_table(analysis: Analysis) -> pd.DataFrame:
    def rows(each: Recovery) -> dict[str, Any]:
        played = each.last.evaluated
        instances = each.last.family.instances.index.to_numpy(object)[played]
        return each.last.rows(instance=instances, **each.summary(each.by_instance[:, played]))

    names = ["task", "agent", "instance", *_ESTIMATES, *_ABOUT, "note"]
    return stack(map(rows, analysis.once(recoveries)), names)


@table(
    "Recovery",
    "The score at each snapshot, over the family and on each instance. The other agents have their "
    "final score, and no step.",
    when=adapts,
    place="file",
)
def recovery_table(analysis: Analysis) -> pd.DataFrame:
    """A row without an instance is the family's."""
    found = {(x.last.task, x.last.agent): x for x in analysis.once(recoveries)}

    def blocks(runs: Runs, **about: Any) -> Iterator[dict[str, Any]]:
        score, played = overall_score(runs), runs.evaluated
        low, high = score.interval()
        yield about | {"score": score.value, "low": low, "high": high}
        low, high = interval_over_seeds(runs.scores, runs.ends(runs.scores))[:, played]
        instances = runs.family.instances.index.to_numpy(object)[played]
        yield about | {"instance": instances, "score": runs.score[played], "low": low, "high": high}

    rows: list[dict[str, Any]] = []
    for runs in analysis.field:
        names = {"task": runs.task, "agent": runs.agent, "estimated": runs.estimated}
        if each := found.get((runs.task, runs.agent)):
            for stop in each.stops:
                rows += blocks(stop.runs, **names, step=stop.taken_at, target=each.target)
        elif any(task == runs.task for task, _ in found):
            rows += blocks(runs, **names)
    return stack(rows, "task agent instance step score low high target estimated")
