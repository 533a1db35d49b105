"""What each further source of `train_on: sources` bought, and which instances it serves."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from gengap.analysis.core.analysis import Analysis
from gengap.analysis.core.course import K, as_agents, served
from gengap.analysis.core.runs import Runs, stack
from gengap.analysis.core.standings import overall_score
from gengap.analysis.core.table import table
from gengap.spec.scope import Scope
from gengap.spec.settings import AnalysisSettings


def has_sources(scope: Scope, settings: AnalysisSettings) -> bool:
    return bool(scope.sources)


def _played(analysis: Analysis) -> pd.DataFrame:
    played = analysis.returns.sources
    return pd.DataFrame(columns=["task", "agent", "seed", K]) if played is None else played


def with_the_first(analysis: Analysis) -> dict[tuple[str, str, int], Runs]:
    """By task, agent and k: the agent as it would be with only its first k sources."""
    if (played := _played(analysis)).empty:
        return {}
    counts = played["agent"].map(analysis.scope.sources)
    fewer = (
        served(played[(played[K] <= k) & (k <= counts)]).assign(**{K: k})
        for k in range(1, counts.max() + 1)
    )
    return as_agents(analysis, pd.concat(fewer, ignore_index=True), K)


@table(
    "Sources",
    "Each seed's sources in the order of their choice, the family's score with the first k of "
    "them, and the share of the family that each serves in the end.",
    when=has_sources,
)
def sources_table(analysis: Analysis) -> pd.DataFrame:
    servers = servers_table(analysis).groupby(["task", "agent", "seed", "k"])["weight"].sum()

    def rows() -> Iterator[dict[str, Any]]:
        for (task, agent, seed, k), own in _played(analysis).groupby(["task", "agent", "seed", K]):
            runs, score = analysis.once(with_the_first)[task, agent, k], np.nan
            if runs.average and seed in runs.seeds:
                score = float(runs.average.of(runs.scores[runs.seeds.index(seed)]))
            yield runs.rows(
                agent=agent,
                seed=seed,
                k=k,
                instance=own["trained_on"].iloc[0],
                overall=score,
                weight=servers.get((task, agent, seed, k), 0.0),
            )

    return stack(rows(), "task agent seed k instance overall weight estimated note")


@table(
    "Score against the number of sources",
    "The family's score with the first k sources, and the steps of training that they took for "
    "each seed. An agent with a policy for each instance is listed beside them.",
    when=has_sources,
    place="evidence",
)
def sources_by_k_table(analysis: Analysis) -> pd.DataFrame:
    found = analysis.once(with_the_first)
    field = [(agent, k, runs) for (_, agent, k), runs in sorted(found.items())]
    field += [
        (runs.agent, int(runs.evaluated.sum()), runs)
        for runs in analysis.field
        if runs.train_on == "each" and runs.seeds and any(key[0] == runs.task for key in found)
    ]

    def row(agent: str, k: int, runs: Runs) -> dict[str, Any]:
        score, steps = overall_score(runs), analysis.scope.steps.get(agent, np.nan)
        (low, high), how = score.interval(), {"agent": agent, "train_on": runs.train_on}
        return runs.rows(**how, k=k, steps=k * steps, overall=score.value, low=low, high=high)

    columns = "task agent train_on k steps overall low high estimated note"
    return stack((row(*each) for each in field), columns)


@table(
    "Servers",
    "For each seed and instance, the source whose policy serves it.",
    when=has_sources,
    place="file",
)
def servers_table(analysis: Analysis) -> pd.DataFrame:
    """`weight` is the instance's share of the score: under a budget it stands in for others."""
    played, blocks = _played(analysis), []
    for (task, agent, k), runs in analysis.once(with_the_first).items():
        if k == analysis.scope.sources[agent]:
            own = played[(played["task"] == task) & (played["agent"] == agent)]
            own = (
                served(own).drop_duplicates(["seed", "instance"]).sort_values(["seed", "instance"])
            )
            weights = runs.family.p if runs.weights is None else runs.weights
            places = runs.family.instances.index.get_indexer(own["instance"])
            columns = {name: own[name].to_numpy() for name in ("seed", "instance", "trained_on")}
            blocks.append(
                runs.rows(**columns, agent=agent, k=own[K].to_numpy(), weight=weights[places])
            )
    return stack(blocks, "task agent seed instance k trained_on weight estimated")
