"""An agent at several points of its making: after some steps, or with its first few sources."""

from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from gengap.analysis.core.analysis import Analysis
from gengap.analysis.core.runs import Runs
from gengap.errors import GengapError

K = "source_number"
OF_A_SOURCE = [K, "trained_on", "takes_over"]
"""The columns that `Evidence.sources` adds to the episodes."""


class Stop(NamedTuple):
    """One of the policies that an agent kept along its training."""

    step: int
    taken_at: int
    runs: Runs


def courses(analysis: Analysis) -> dict[tuple[str, str], list[Stop]]:
    """By task and agent that has snapshots. The last stop has the agent's own `Runs`."""
    played, score = analysis.returns.snapshots, analysis.settings.score
    if played is not None and score and score.value == "step":
        raise GengapError("snapshots need the column 'step': record the score under another name")
    earlier, found = {} if played is None else as_agents(analysis, played, "step"), {}
    for last in analysis.field:
        if steps := analysis.scope.snapshots.get(last.agent):
            kept = ((step, earlier.get((last.task, last.agent, step))) for step in steps[:-1])
            stops = [Stop(step, x.episodes["taken_at"].max(), x) for step, x in kept if x]
            found[last.task, last.agent] = [*stops, Stop(steps[-1], steps[-1], last)]
    return found


def served(sources: pd.DataFrame) -> pd.DataFrame:
    """Of rows of `Evidence.sources`, the episodes of the last policy to take over each instance."""
    offers = sources[sources["takes_over"]]
    cells = offers.groupby(["task", "agent", "seed", "instance"], observed=True)
    return offers[offers[K] == cells[K].transform("max")]


def as_agents(
    analysis: Analysis, played: pd.DataFrame, by: str
) -> dict[tuple[str, str, int], Runs]:
    """By task, agent and value of the column `by`, the `Runs` of these further episodes.

    Each joins the study as one more agent, and so is scored by the same rules.
    """
    evidence, scope = analysis.returns, analysis.returns.scope
    # No agent of a study has an @ in its name.
    names = played["agent"].astype(str) + "@" + played[by].astype(str)
    aliases = dict(zip(names, zip(played["agent"], played[by], strict=True), strict=True))
    missing = [
        (task, alias, seed)
        for task, lacking, seed in evidence.missing
        for alias, (agent, _) in aliases.items()
        if agent == lacking
    ]
    protocols = scope.train_on | {alias: scope.train_on[x] for alias, (x, _) in aliases.items()}
    joined = replace(
        evidence,
        scope=scope.model_copy(update={"train_on": protocols}),
        episodes=pd.concat([evidence.episodes, played.assign(agent=names)], ignore_index=True),
        missing=[*evidence.missing, *missing],
    )
    field = Analysis(joined, analysis.settings).field
    further = ((runs, aliases[runs.agent]) for runs in field if runs.agent in aliases)
    return {(runs.task, agent, value): runs for runs, (agent, value) in further}
