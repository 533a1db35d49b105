"""How fast the agents learned and recovered, and what their sources bought."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from gengap.report.view import View
from gengap.report.words import counted, listed, number, percent

_MOST_TASKS, _MOST_AGENTS = 3, 4


def on_task(view: View) -> Iterator[str]:
    yield from _adaptation(view)
    yield from _sources(view)
    yield from _efficiency(view)


def over_tasks(study: View) -> Iterator[str]:
    for view in study.tasks[:_MOST_TASKS]:
        if said := [*_adaptation(view), *_sources(view)]:
            yield f"On {view.task}: {' '.join(said)}"


def _adaptation(view: View) -> Iterator[str]:
    if "adaptation" not in view.tables:
        return
    rows = view.rows("adaptation").dropna(subset="final")
    adapted = rows["start_from"] != ""
    for row in rows[adapted].head(_MOST_AGENTS).itertuples():
        yield (
            f"Starting from {view.agent(row.start_from)}, {view.agent(row.agent)} goes from "
            f"{view.scored(row.zero_shot)} to {view.scored(row.final)} in {row.steps:,} steps"
            f"{_recovery(view, row)}."
        )
    for row in rows[~adapted].head(_MOST_AGENTS).itertuples():
        yield (
            f"From scratch, {view.agent(row.agent)} gets to {view.scored(row.final)} in "
            f"{row.steps:,} steps{_recovery(view, row)}."
        )


def _recovery(view: View, row: Any) -> str:
    if np.isnan(row.target):
        return ""
    level = view.scored(row.target)
    if np.isnan(row.steps_to_recover):
        return f", and no snapshot recovers to {level}"
    if not row.steps_to_recover:
        return f", and needs no recovery, since it starts at {level} or better"
    return f", and recovers to {level} by step {row.steps_to_recover:,.0f}"


def _sources(view: View) -> Iterator[str]:
    if "sources_by_k" not in view.tables:
        return
    rows = view.rows("sources_by_k").dropna(subset="overall")
    each = rows["train_on"] == "each"
    for agent, own in list(rows[~each].groupby("agent", sort=False))[:_MOST_AGENTS]:
        scores = [
            f"{view.scored(row.overall)} with {counted(row.k, 'source')}"
            for row in own.iloc[[0, -1]].drop_duplicates("k").itertuples()
        ]
        beside = [
            f", where {view.agent(row.agent)} scores {view.scored(row.overall)} with "
            f"{counted(row.k, 'training')} and {number(row.steps / own['steps'].max(), 2)} times "
            "the steps"
            for row in rows[each].head(1).itertuples()
            if row.steps / own["steps"].max() > 0
        ]
        yield f"{view.agent(agent)} scores {listed(scores)}{''.join(beside)}."


def _efficiency(view: View) -> Iterator[str]:
    """Only where the study states a target, since areas of unequal runs do not compare."""
    if "efficiency" not in view.tables:
        return
    rows = view.rows("efficiency").dropna(subset="target_return").sort_values("steps_to_target")
    said = [
        f"{view.agent(row.agent)} in only {percent(row.reached)} of its runs"
        if np.isnan(row.steps_to_target)
        else f"{view.agent(row.agent)} after {number(row.steps_to_target)} steps"
        for row in rows.itertuples()
    ]
    if said:
        target = number(rows["target_return"].iloc[0], 4)
        yield f"A training {view.family.measure} of {target} is reached by {listed(said, 6)}."
