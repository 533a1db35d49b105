"""Results instance by instance, and where each instance lies relative to training."""

from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from gengap.analysis.core.analysis import Analysis
from gengap.analysis.core.conditions import randomised
from gengap.analysis.core.faults import settle, worst_return
from gengap.analysis.core.runs import Runs, stack
from gengap.analysis.core.standings import BEST, REAL, Comparison, Score, corrected_level
from gengap.analysis.core.table import table
from gengap.analysis.stats.intervals import interval_over_seeds
from gengap.analysis.stats.statistics import mean, ranks
from gengap.analysis.tables.metrics import METRICS, gaps, why_no_ratio

INSIDE, OUTSIDE = "interpolation", "extrapolation"
_FIRST = ["task", "agent", "instance"]
_LAST = [
    *["weight", "nominal", "regime", "runs", "return", "min", "max", "score", "low", "high", "r0"],
    *METRICS,
    *("estimated", "note", "faults"),
]


def inside(instances: pd.DataFrame, ranges: Iterable[tuple[str, tuple[Any, Any]]]) -> np.ndarray:
    """Marks the instances whose parameters lie in their [low, high], up to rounding."""
    marks = np.ones(len(instances), bool)
    for name, (low, high) in ranges:
        if isinstance(low, str):
            marks &= (instances[name] == low).to_numpy()
            continue
        values = pd.to_numeric(instances[name], errors="coerce").to_numpy(float)
        slack = 1e-9 * max(abs(low), abs(high))
        marks &= (low - slack <= values) & (values <= high + slack)
    return marks


def regimes(runs: Runs) -> np.ndarray:
    """For randomised training, whether each instance lies inside the training ranges."""
    if runs.ranges is None:
        return np.full(len(runs.family.instances), "")
    return np.where(inside(runs.family.instances, runs.ranges.items()), INSIDE, OUTSIDE)


@table("Every instance", "Means over seeds, with the lowest and the highest seed.")
def instances_table(analysis: Analysis) -> pd.DataFrame:
    """Return, score and the three metrics on every instance that was run, averaged over seeds."""
    field, settings = analysis.field, analysis.settings
    names = {name: None for runs in field for name in runs.family.parameters}
    renamed = {name: f"{name} (parameter)" if name in _FIRST + _LAST else name for name in names}

    def rows(runs: Runs) -> dict[str, Any]:
        if not runs.seeds:
            return runs.rows()
        family, found = runs.family, gaps(runs, settings)
        low, high = interval_over_seeds(runs.scores, runs.ends(runs.scores)).clip(*runs.possible)
        columns = {
            "instance": family.instances.index,
            **{renamed[name]: values for name, values in family.parameters.items()},
            "weight": family.p,
            "nominal": ~family.targets,
            "regime": regimes(runs),
            "runs": (~np.isnan(runs.returns)).sum(axis=0),
            "return": mean(runs.returns),
            "min": np.fmin.reduce(runs.returns),
            "max": np.fmax.reduce(runs.returns),
            "score": runs.score,
            "low": low,
            "high": high,
            "faults": [runs.faults.by_instance.get(instance, 0) for instance in family.points],
            **{metric: mean(found.values[metric]) for metric in METRICS},
        }
        reason = "" if family.nominal is None else why_no_ratio(runs, found)
        return runs.rows(reason, r0=float(mean(found.nominal))) | {
            name: np.asarray(values)[runs.evaluated] for name, values in columns.items()
        }

    return stack(map(rows, field), [*_FIRST, *renamed.values(), *_LAST])


@table(
    "Interpolation and extrapolation",
    "Every agent's score inside and outside the ranges of a randomised training.",
    when=randomised,
    place="file",
)
def regimes_table(analysis: Analysis) -> pd.DataFrame:
    """Every agent's score inside and outside the ranges that a randomised agent was trained on."""
    regions = []
    for trained in analysis.field:
        marks, field = regimes(trained), analysis.by_task[trained.task]
        for regime in (INSIDE, OUTSIDE) if marks[0] else ():
            region = marks == regime
            mass = trained.family.p * region
            about = {"ranges_of": trained.agent, "regime": regime, "instances": region.sum()}
            scores = [Score(runs, runs.average_by(mass)) for runs in field]
            regions.append((about | {"mass": mass.sum()}, scores))
    pairs = [Comparison(*pair) for _, scores in regions for pair in combinations(scores, 2)]
    level, rows = corrected_level(pairs), []
    for about, scores in regions:
        for score, best in zip(scores, _against_the_best(scores, level), strict=True):
            low, high = score.interval()
            rows.append(score.runs.rows(**about, score=score.value, low=low, high=high, best=best))
    return stack(
        rows, "task ranges_of regime agent instances mass score low high estimated note best"
    )


def _against_the_best(scores: Sequence[Score], level: float) -> list[str]:
    """As `best` in the overall table."""
    merits = np.array([score.runs.family.sign * score.value for score in scores])
    if (~np.isnan(merits)).sum() < 2:
        return [""] * len(scores)
    first = ranks(merits) == 1
    verdicts = np.array([Comparison(scores[first.argmax()], x).verdict(level) for x in scores])
    return np.where(first, BEST, np.where(verdicts == REAL, "", verdicts)).tolist()


@table(
    "Transfer matrix",
    "The mean return of the policy trained on one instance, on every instance.",
    when=lambda scope, settings: scope.transfer,
    place="file",
)
def transfer_table(analysis: Analysis) -> pd.DataFrame:
    """The mean return of the policy trained on one instance, on every instance."""
    episodes, cell = analysis.evidence.transfer, ["trained_on", "instance"]
    columns = ["task", "agent", *cell, "return", "runs", "estimated", "note"]
    if episodes is None or episodes.empty:
        return pd.DataFrame(columns=columns)
    blocks, by_task = [], dict(iter(episodes.groupby("task", observed=True)))
    for runs in analysis.field:
        if runs.train_on != "each":
            continue
        everyone = by_task.get(runs.task, episodes.iloc[:0])
        own = everyone[(everyone["agent"] == runs.agent) & ~everyone["seed"].isin(runs.missing)]
        worst = worst_return(runs.family, everyone["return"])
        own, faults = settle(own, ["seed", "trained_on"], worst, analysis.settings.faults == "drop")
        marks = runs.rows(f"in transfer, {faults.note(runs.family)}" if faults.count else "")
        means = own.groupby([*cell, "seed"], observed=True)["return"].mean(skipna=False)
        cells = means.groupby(cell)
        matrix = pd.DataFrame({"return": cells.mean(skipna=False), "runs": cells.size()})
        matrix = matrix.reset_index()
        blocks.append(marks | {name: matrix[name].to_numpy() for name in matrix if len(matrix)})
    return stack(blocks, columns)
