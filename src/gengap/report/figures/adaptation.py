"""Figures of an adapted agent's recovery, beside training from scratch."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from gengap.analysis.tables.adaptation import recovery_table
from gengap.report.figures.figure import figure
from gengap.report.figures.plot import NOMINAL_LINE, Panel, Plot
from gengap.report.figures.training import steps_axis
from gengap.report.findings import TRAINING
from gengap.report.view import View
from gengap.report.words import number

_MOST_INSTANCES = 6
_UNADAPTED: dict[str, Any] = {"ls": "--", "lw": 1, "marker": ""}


@figure(
    recovery_table,
    "Recovery against steps",
    "The family's score as each policy goes on training. The agents without snapshots are shown "
    "at their final score.",
    answers=TRAINING,
    place="evidence",
    category="Training",
)
def adaptation(view: View, rows: pd.DataFrame) -> Iterator[Panel]:
    yield _panel(view, rows[rows["instance"].isna()])


@figure(
    recovery_table,
    "Recovery by instance",
    "The same on single instances, from the worst before adapting to the best. A larger family is "
    "shown by six of them.",
    category="Training",
)
def adaptation_by_instance(view: View, rows: pd.DataFrame) -> Iterator[Panel]:
    rows = rows.dropna(subset="instance")
    before = rows[rows["step"].eq(0).fillna(False) & rows["agent"].isin(view.scope.parents)]
    merits = view.family.sign * before.groupby("instance")["score"].mean().astype(float)
    ranked = merits.sort_values(kind="stable", na_position="first").index
    for place in np.linspace(0, len(ranked) - 1, min(len(ranked), _MOST_INSTANCES)).round():
        instance = ranked[int(place)]
        yield _panel(view, rows[rows["instance"] == instance], view.instance(instance))


def _panel(view: View, rows: pd.DataFrame, subtitle: str = "") -> Panel:
    labels = "agent steps of each policy", view.directed(view.score)
    return Panel(partial(_draw, rows=rows), *labels, subtitle=subtitle)


def _draw(plot: Plot, rows: pd.DataFrame) -> None:
    view, end = plot.view, rows["step"].astype(float).max()
    for agent, own in rows.groupby("agent", sort=False):
        if own["step"].isna().all():
            level = own["score"].iloc[0]
            plot.curve(agent, [0, end], [level] * 2, [view.scored(level)] * 2, **_UNADAPTED)
            continue
        tips = (
            f"{view.interval(row.score, row.low, row.high)} after {number(row.step)} steps"
            for row in own.itertuples()
        )
        plot.curve(agent, own["step"], own["score"], tips)
        plot.band(agent, own["step"], own["low"], own["high"], view.interval_name)
    for target in rows["target"].dropna().unique():
        plot.axes.axhline(target, zorder=1, **NOMINAL_LINE)
        plot.key("recovered", **NOMINAL_LINE)
    plot.cover("y", rows[["score", "low", "high", "target"]], within=view.possible_scores)
    steps_axis(plot)
