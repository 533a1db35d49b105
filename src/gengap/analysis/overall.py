"""The overall score E, and what it does to the ranking at the nominal instance."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from gengap.analysis.runs import Runs, stack
from gengap.analysis.stand_ins import positions
from gengap.analysis.statistics import beats, gap_margin, margin, mean, ranks
from gengap.analysis.tables import Analysis

REAL, NOISE, UNTESTED = "beyond noise", "within noise", "noise unknown"


@dataclass(frozen=True)
class Score:
    value: float
    by_seed: np.ndarray
    """Empty where the seeds cannot be compared."""
    below: float = 0.0
    above: float = 0.0
    """How far the approximation's own interval reaches on each side."""

    def interval(self) -> tuple[float, float]:
        """Seed noise and approximation error are independent, so their margins add in squares."""
        noise = float(margin(self.by_seed))
        if np.isnan(noise) and self.below + self.above > 0:
            noise = 0.0
        return self.value - np.hypot(noise, self.below), self.value + np.hypot(noise, self.above)


@dataclass(frozen=True)
class Standing:
    runs: Runs
    nominal: Score
    overall: Score


def standing(runs: Runs) -> Standing:
    at_nominal = runs.at_nominal(runs.scores)
    return Standing(runs, Score(float(mean(at_nominal)), at_nominal), overall_score(runs))


def _standings(analysis: Analysis) -> list[list[Standing]]:
    return [[standing(runs) for runs in field] for field in analysis.by_task.values()]


def overall_score(runs: Runs) -> Score:
    """E = the sum of p s over all instances, or a plan's estimate of it."""
    scores = runs.scores[:0] if runs.ragged else runs.scores
    if plan := runs.plan:
        value, low, high = plan.estimate(pd.Series(runs.score, runs.family.instances.index))
        by_seed = (
            plan.values(scores[:, positions(runs.family, plan)].T) if len(scores) else np.empty(0)
        )
        return Score(value, by_seed, value - low, high - value)
    counted = runs.family.p > 0
    p = runs.family.p[counted]
    return Score(float(runs.score[counted] @ p), scores[:, counted] @ p)


def overall_table(analysis: Analysis) -> pd.DataFrame:
    comparisons = analysis.comparisons
    reversals: dict[tuple[str, str], set[str]] = {}
    for row in comparisons[comparisons["reversal"] != ""].itertuples():
        for agent in (row.agent, row.other):
            reversals.setdefault((row.task, agent), set()).add(row.reversal)
    rows = []
    for field in _standings(analysis):
        sign = field[0].runs.family.sign
        nominal_ranks = ranks(sign * np.array([each.nominal.value for each in field]))
        family_ranks = ranks(sign * np.array([each.overall.value for each in field]))
        for each, nominal_rank, rank in zip(field, nominal_ranks, family_ranks, strict=True):
            runs, (low, high) = each.runs, each.overall.interval()
            found = reversals.get((runs.task, runs.agent), set())
            partial = runs.estimated and len(each.overall.by_seed) < 2 and np.isfinite(low)
            rows.append(
                runs.rows(
                    "the interval leaves out seed noise" if partial else "",
                    nominal=each.nominal.value,
                    overall=each.overall.value,
                    low=low,
                    high=high,
                    nominal_rank=nominal_rank,
                    rank=rank,
                    reversal=next((kind for kind in (REAL, UNTESTED, NOISE) if kind in found), ""),
                    train_on=runs.train_on,
                    runs=len(runs.seeds),
                )
            )
    columns = "task agent nominal overall low high nominal_rank rank reversal train_on runs"
    table = stack(rows, f"{columns} estimated note")
    return table.astype({"nominal_rank": "Int64", "rank": "Int64"})


def comparisons_table(analysis: Analysis) -> pd.DataFrame:
    """Every pair of agents, the better one over the family first."""
    columns = (
        "task agent other lead low high verdict nominal_lead nominal_low nominal_high "
        "nominal_verdict reversal estimated note"
    )
    pairs = (pair for field in _standings(analysis) for pair in combinations(field, 2))
    return stack((_compare(*pair) for pair in pairs), columns)


def pair_rows(first: Runs, second: Runs, **columns: Any) -> dict[str, Any]:
    """As `Runs.rows`, for a pair."""
    return {
        "task": first.task,
        "agent": first.agent,
        "other": second.agent,
        "estimated": first.estimated or second.estimated,
        "note": "; ".join(f"{r.agent}: {text}" for r in (first, second) for text in r.problems),
    } | columns


def _compare(first: Standing, second: Standing) -> dict[str, Any]:
    sign = first.runs.family.sign
    if sign * first.overall.value < sign * second.overall.value:
        first, second = second, first
    overall = _lead(first.overall, second.overall, sign)
    nominal = _lead(first.nominal, second.nominal, sign)
    verdicts, reversal = {overall["verdict"], nominal["verdict"]}, ""
    if overall["lead"] > 0 > nominal["lead"]:
        reversal = next(kind for kind in (NOISE, UNTESTED, REAL) if kind in verdicts)
    at_nominal = {f"nominal_{name}": value for name, value in nominal.items()}
    return pair_rows(first.runs, second.runs, **overall, **at_nominal, reversal=reversal)


def _lead(first: Score, second: Score, sign: int) -> dict[str, Any]:
    """By how much `first` is the better, and whether noise could account for that."""
    values = np.array([first.value, second.value])
    lead = sign * (first.value - second.value)
    if np.isnan(lead):
        return {"lead": np.nan, "verdict": ""}
    if not beats(values, values[::-1]).any():
        lead = 0.0
    errors = [np.maximum(each.below, each.above) for each in (first, second)]
    half = float(np.linalg.norm([gap_margin(first.by_seed, second.by_seed), *errors]))
    verdict = UNTESTED if np.isnan(half) else REAL if abs(lead) > half else NOISE
    return {"lead": lead, "low": lead - half, "high": lead + half, "verdict": verdict}
