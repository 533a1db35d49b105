"""Episodes reduced to a matrix of mean returns per task and agent. Every table starts here."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from gengap.analysis.approximation import Plan
from gengap.analysis.arrays import FamilyArrays
from gengap.analysis.stand_ins import plan_for, stand_in_weights
from gengap.analysis.statistics import mean
from gengap.errors import GengapError, name_instances
from gengap.model.evidence import Evidence
from gengap.model.settings import AnalysisSettings, Normalization

MAX_SEEDS = 1000
RUN = ["task", "agent", "seed"]


@dataclass(frozen=True)
class Span:
    """The range of a task's returns: as stated, or else from 0 (or less) to the highest seen."""

    low: float
    high: float
    origin: float | None
    """Subtracted before any division. None where returns are negative and have no stated end."""
    bad_end: float | None
    """The return of a complete failure, where that is known."""

    @property
    def width(self) -> float:
        return self.high - self.low


@dataclass(frozen=True, eq=False)
class Runs:
    """One agent's runs on one task. Arrays are seeds x instances, NaN where nothing was run."""

    task: str
    agent: str
    family: FamilyArrays
    train_on: str
    ranges: Mapping[str, tuple[float, float]] | None
    """With `train_on: random`, by parameter."""
    span: Span
    seeds: Sequence[int]
    """Those that finished and did not diverge."""
    returns: np.ndarray
    scores: np.ndarray
    """The returns after the study's normalisation."""
    missing: Sequence[int]
    diverged: Mapping[int, str]
    """The fault, by seed."""

    @cached_property
    def score(self) -> np.ndarray:
        """s: per instance, the mean over seeds."""
        return mean(self.scores)

    @cached_property
    def evaluated(self) -> np.ndarray:
        return ~np.isnan(self.returns).all(axis=0)

    @cached_property
    def ragged(self) -> bool:
        """Whether the seeds were run on different instances, which leaves no unit to resample."""
        return bool(np.isnan(self.returns[:, self.evaluated]).any())

    @cached_property
    def holes(self) -> np.ndarray:
        """Marks the instances that carry weight and have no score."""
        return np.isnan(self.score) & (self.family.p > 0)

    @cached_property
    def plan(self) -> Plan | None:
        """What estimates the overall score, where a budget left holes."""
        if not self.holes.any() or self.evaluated[self.holes].any():
            return None
        return plan_for(self.family, ~np.isnan(self.score))

    @property
    def estimated(self) -> bool:
        return self.plan is not None

    @cached_property
    def weights(self) -> np.ndarray | None:
        """The probability that each instance stands for; None if nothing fills the holes."""
        if self.plan is not None:
            return stand_in_weights(self.family, self.plan)
        return None if self.holes.any() else self.family.p

    def at_nominal(self, values: np.ndarray) -> np.ndarray:
        """Per seed, the nominal instance's column of `values`."""
        if (position := self.family.nominal_position) is None:
            return np.full(len(values), np.nan)
        return values[:, position]

    @cached_property
    def problems(self) -> list[str]:
        """What is absent from this agent's numbers."""
        problems = [
            f"{name_seeds(seeds)} {what}"
            for what, seeds in (("missing", self.missing), ("diverged", list(self.diverged)))
            if seeds
        ]
        if not self.seeds:
            return problems or ["no runs"]
        labels = self.family.instances.index
        if (undefined := self.holes & self.evaluated).any():
            problems.append(f"no positive baseline on {name_instances(labels[undefined])}")
        wanted = labels.isin(self.family.plan.instances) if self.family.plan else True
        if (absent := self.holes & ~self.evaluated & wanted).any():
            problems.append(f"not run on {name_instances(labels[absent])}")
        if self.ragged:
            problems.append("its seeds were run on different instances")
        return problems

    def rows(self, *notes: str, **columns: Any) -> dict[str, Any]:
        """A table's rows for these runs: named, and marked with what they lack."""
        return {
            "task": self.task,
            "agent": self.agent,
            "estimated": self.estimated,
            "note": "; ".join(filter(None, [*self.problems, *notes])),
        } | columns


def on_every_task(tasks: Sequence[Sequence[Runs]]) -> list[tuple[Runs, ...]]:
    """For each agent that takes part in all of `tasks`, its runs on them."""
    by_agent: dict[str, list[Runs]] = {}
    for runs in chain(*tasks):
        by_agent.setdefault(runs.agent, []).append(runs)
    return [tuple(own) for own in by_agent.values() if len(own) == len(tasks)]


def shared_weights(group: Sequence[Runs]) -> np.ndarray | None:
    """Weights on instances where every one of a task's `group` has a score, to compare them on."""
    family = group[0].family
    if any(runs.weights is None for runs in group):
        return None
    if not any(runs.estimated for runs in group):
        return family.p
    plan = plan_for(family, ~np.isnan(np.sum([runs.score for runs in group], axis=0)))
    return stand_in_weights(family, plan) if plan else None


def name_seeds(seeds: Sequence[int]) -> str:
    return f"seed{'s' * (len(seeds) > 1)} {', '.join(map(str, seeds))}"


def stack(blocks: Iterable[Mapping[str, Any]], columns: str | Sequence[str]) -> pd.DataFrame:
    """One table from blocks of rows. A block's scalars repeat, and what it lacks is blank."""
    blocks = list(blocks)
    sizes = [
        next((len(value) for value in block.values() if isinstance(value, np.ndarray)), 1)
        for block in blocks
    ]
    table = {}
    for name in columns.split() if isinstance(columns, str) else columns:
        values = np.full(sum(sizes), np.nan, object)
        for block, size, stop in zip(blocks, sizes, np.cumsum(sizes), strict=True):
            values[stop - size : stop] = block.get(name, np.nan)
        whole = pd.api.types.infer_dtype(values) == "integer" and pd.isna(values).any()
        table[name] = pd.Series(values, dtype="Int64" if whole else None).infer_objects()
    return pd.DataFrame(table)


def faults(episodes: pd.DataFrame) -> dict[tuple[str, str, int], str]:
    """Why each diverged run did. One return that is not a number discredits the whole run."""
    bad = episodes[~np.isfinite(episodes["return"].to_numpy(float))]
    bad = bad.reindex(columns=[*RUN, "fault"]).drop_duplicates(RUN)
    return {
        (task, agent, seed): fault if isinstance(fault, str) and fault else "no finite return"
        for task, agent, seed, fault in bad.itertuples(index=False)
    }


def collect(
    evidence: Evidence,
    families: Mapping[str, FamilyArrays],
    agents: Sequence[str],
    settings: AnalysisSettings,
) -> dict[str, list[Runs]]:
    """By task, the runs of each agent that takes part in it: equation 2 of the metrics paper."""
    means = evidence.episodes.groupby([*RUN, "instance"], observed=True)["return"].mean()
    cells = dict(iter(means.reset_index().groupby(["task", "agent"], observed=True)))
    scope, diverged = evidence.scope, faults(evidence.episodes)
    expected = {*cells, *(run[:2] for run in evidence.missing)}
    collected = {}
    for task, family in families.items():
        drafts = []
        for agent in [each for each in agents if (task, each) in expected] or agents:
            failed = {run[2]: fault for run, fault in diverged.items() if run[:2] == (task, agent)}
            missing = sorted({run[2] for run in evidence.missing if run[:2] == (task, agent)})
            seeds, returns = _matrix(cells.get((task, agent)), family, [*failed, *missing])
            drafts.append((agent, seeds, returns, missing, dict(sorted(failed.items()))))
        span = _span(family, np.concatenate([draft[2].ravel() for draft in drafts]))
        field = [
            Runs(task, agent, family, scope.train_on[agent], scope.ranges.get(agent, {}).get(task),
                 span, seeds, returns, returns, missing, failed)
            for agent, seeds, returns, missing, failed in drafts
        ]  # fmt: skip
        collected[task] = [
            replace(runs, scores=_normalized(runs, field, settings.normalize)) for runs in field
        ]
    return collected


def _matrix(
    cell: pd.DataFrame | None, family: FamilyArrays, left_out: list[int]
) -> tuple[list[int], np.ndarray]:
    if cell is None:
        return [], np.empty((0, len(family.instances)))
    task, agent = cell["task"].iloc[0], cell["agent"].iloc[0]
    if left_out:
        cell = cell[~cell["seed"].isin(left_out)]
    rows, seeds = pd.factorize(cell["seed"], sort=True)
    if len(seeds) > MAX_SEEDS:
        raise GengapError(
            f"{agent} has {len(seeds):,} seeds on {task}, and the limit is {MAX_SEEDS:,}. "
            "A seed is one training run; repeated evaluations of a run are episodes"
        )
    columns = family.instances.index.get_indexer(cell["instance"])
    if (columns < 0).any():
        strangers = cell["instance"][columns < 0].unique()
        raise GengapError(f"{agent} has scores for {name_instances(strangers)}, not in {task}")
    returns = np.full((len(seeds), len(family.instances)), np.nan)
    returns[rows, columns] = cell["return"]
    return seeds.tolist(), returns


def _span(family: FamilyArrays, returns: np.ndarray) -> Span:
    seen = returns[~np.isnan(returns)]
    lowest, highest = family.lowest_return, family.highest_return
    if lowest is None and (seen >= 0).all():
        lowest = 0.0
    low = float(seen.min()) if lowest is None else lowest
    return Span(
        low=low,
        high=float(seen.max(initial=low)) if highest is None else highest,
        origin=None if lowest is None else min(lowest, 0.0),
        bad_end=highest if family.lower_is_better else lowest,
    )


def _normalized(runs: Runs, field: list[Runs], normalization: Normalization) -> np.ndarray:
    if normalization.range is not None:
        low, high = normalization.range
        return (runs.returns - low) / (high - low)
    if normalization.baseline is None:
        return runs.returns
    baseline = next((other for other in field if other.agent == normalization.baseline), None)
    if baseline is None or (origin := runs.span.origin) is None:
        return np.full_like(runs.returns, np.nan)
    # A seed decides the episodes' starts, so compare on the same seeds where that is possible.
    shared = np.isin(baseline.seeds, runs.seeds)
    same_starts = shared.sum() == len(runs.seeds)
    yardstick = mean(baseline.returns[shared] if same_starts else baseline.returns) - origin
    return (runs.returns - origin) / np.where(yardstick > 0, yardstick, np.nan)
