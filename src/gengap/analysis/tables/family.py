"""How the score is distributed over a family: its bad end, its profiles, and the ranks."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from gengap.analysis.core.analysis import Analysis
from gengap.analysis.core.conditions import ALL_TASKS, several_agents
from gengap.analysis.core.runs import Runs, on_every_task, shared_weights, stack
from gengap.analysis.core.table import table
from gengap.analysis.stats.intervals import closed, ends_of
from gengap.analysis.stats.statistics import mean_between, quantiles, rank_probabilities
from gengap.spec.settings import Bootstrap


def distribution(runs: Runs) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The position, score and probability of each instance that has any. Empty if unscored."""
    weights = np.zeros(len(runs.score)) if runs.weights is None else runs.weights
    where = np.flatnonzero(weights)
    return where, runs.score[where], weights[where]


def cvar(scores: np.ndarray, weights: np.ndarray, level: float, sign: int = 1) -> np.ndarray:
    """The mean score over the worst `level` of probability, for each row of `weights`."""
    order = np.argsort(sign * scores)
    return mean_between(scores[order], weights[..., order], 0, level)


@table(
    "Worst case and CVaR",
    "The score on the worst instance, the mean score over the bad tail of the family (CVaR), and "
    "the quartiles.",
)
def risk_table(analysis: Analysis) -> pd.DataFrame:
    level = analysis.settings.cvar

    def row(runs: Runs) -> dict[str, Any]:
        where, scores, p = distribution(runs)
        if not len(where):
            return runs.rows(level=level)
        quartiles = zip(
            ("q25", "median", "q75"), quantiles(scores, p, [0.25, 0.5, 0.75]), strict=True
        )
        found = {"cvar": float(cvar(scores, p, level, runs.family.sign)), **dict(quartiles)}
        if runs.estimated:  # the worst instance may be one that was not run
            return runs.rows(level=level, **found, **_cvar_interval(runs, level, found["cvar"]))
        worst = np.argmin(runs.family.sign * scores)
        instance = runs.family.instances.index[where[worst]]
        return runs.rows(level=level, **found, worst=scores[worst], worst_instance=instance)

    columns = "task agent worst worst_instance cvar cvar_low cvar_high level q25 median q75"
    return stack(map(row, analysis.field), f"{columns} estimated note")


def _cvar_interval(runs: Runs, level: float, value: float) -> dict[str, float]:
    """The budget's interval: where the CVaR of these policies on every instance would lie."""
    assert runs.average and runs.average.plan
    scores, redraws = runs.score[runs.average.positions], runs.average.plan.redraws
    weights = np.column_stack([redraws.weights, redraws.unseen])
    low, high = ends_of(
        *(
            cvar(np.append(scores, end), weights, level, runs.family.sign)
            for end in closed(runs.possible, scores)
        )
    ).clip(*runs.possible)
    return {"cvar_low": min(low, value), "cvar_high": max(high, value)}


@table(
    "Performance profile",
    "Instances by falling probability, with the running sums of probability and of probability "
    "times score.",
    place="file",
)
def profile_table(analysis: Analysis) -> pd.DataFrame:
    """The families paper's profile: by falling p, the running sums of p and of p s."""

    def rows(runs: Runs) -> dict[str, Any]:
        where, scores, p = distribution(runs)
        if not len(where):
            return runs.rows()
        places = np.argsort(-runs.family.p, kind="stable").argsort()[where]
        order = places.argsort()
        return runs.rows(
            order=places[order] + 1,
            instance=runs.family.instances.index.to_numpy()[where[order]],
            weight=p[order],
            cumulative_weight=p[order].cumsum(),
            score=scores[order],
            cumulative_score=(p * scores)[order].cumsum(),
        )

    columns = "task agent order instance weight cumulative_weight score cumulative_score"
    return stack(map(rows, analysis.field), f"{columns} estimated note")


def exceedance(scores: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each distinct score, and the probability of a higher one."""
    thresholds, which = np.unique(scores, return_inverse=True)
    at_least = np.bincount(which, weights)[::-1].cumsum()[::-1]
    return thresholds, np.append(at_least[1:], 0.0)


@table(
    "Threshold profile",
    "The probability that the score on a drawn instance exceeds a threshold.",
    place="file",
)
def threshold_profile_table(analysis: Analysis) -> pd.DataFrame:
    """The profile of Agarwal et al. (2021), at every threshold where it steps."""

    def rows(runs: Runs) -> dict[str, Any]:
        where, scores, p = distribution(runs)
        if not len(where):
            return runs.rows()
        thresholds, probability = exceedance(scores, p)
        return runs.rows(threshold=thresholds, probability=probability)

    return stack(map(rows, analysis.field), "task agent threshold probability estimated note")


def pooled_rows(own: Sequence[Runs], **columns: Any) -> dict[str, Any]:
    """As `Runs.rows`, for one agent on every task."""
    return {
        "task": ALL_TASKS,
        "agent": own[0].agent,
        "estimated": any(runs.estimated for runs in own),
        "note": "; ".join(f"{runs.task}: {text}" for runs in own for text in runs.problems),
    } | columns


@table(
    "Rank on one drawn instance",
    "How often each agent takes each rank when a single instance is drawn from the family.",
    when=several_agents,
    place="file",
)
def ranks_table(analysis: Analysis) -> pd.DataFrame:
    """How often each agent takes each rank on one drawn instance. Exact for a single task."""
    tasks, pool = list(analysis.by_task.values()), analysis.pooled
    rows = []
    for field in tasks:
        ranked = [runs for runs in field if runs.weights is not None]
        found = {}
        if ranked and (p := shared_weights(ranked)) is not None:
            probabilities = rank_probabilities(_merits(ranked)[:, p > 0], p[p > 0])
            found = dict(zip(ranked, probabilities, strict=True))
        rows += [runs.rows(**_by_rank(found.get(runs))) for runs in field]
    if pool:
        agents = on_every_task(tasks)
        whole = [own for own in agents if all(runs.weights is not None for runs in own)]
        pooled = dict(zip(whole, _pooled_ranks(whole, analysis.settings.bootstrap), strict=False))
        rows += [pooled_rows(own, **_by_rank(pooled.get(own))) for own in agents]
    return stack(rows, "task agent rank probability estimated note")


def _merits(group: Sequence[Runs]) -> np.ndarray:
    return np.array([runs.family.sign * runs.score for runs in group])


def _by_rank(probabilities: np.ndarray | None) -> dict[str, np.ndarray]:
    if probabilities is None:
        return {}
    return {"rank": np.arange(1, len(probabilities) + 1), "probability": probabilities}


def _pooled_ranks(agents: Sequence[Sequence[Runs]], draws: Bootstrap) -> np.ndarray:
    """Draw one instance of each task, and rank the agents by their mean score on those."""
    rng = np.random.default_rng(draws.seed)
    totals = np.zeros((len(agents), draws.samples))
    for group in zip(*agents, strict=True):
        if (p := shared_weights(group)) is None:
            return np.empty(0)
        totals += _merits(group)[:, rng.choice(len(p), draws.samples, p=p)]
    return rank_probabilities(totals, np.full(draws.samples, 1 / draws.samples))
