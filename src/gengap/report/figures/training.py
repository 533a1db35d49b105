"""Figures of what changed in the course of training: snapshots' scores, and adaptive ranges."""

from collections.abc import Iterator
from functools import partial

import pandas as pd
from matplotlib.ticker import EngFormatter

from gengap.analysis.tables.training import adaptive_ranges_table, snapshots_table
from gengap.report.figures.figure import figure
from gengap.report.figures.plot import NOMINAL_LINE, Panel, Plot
from gengap.report.view import View
from gengap.report.words import number

_SCORES = {
    "at nominal": ["nominal", "nominal_low", "nominal_high"],
    "over the family": ["overall", "low", "high"],
}


@figure(
    snapshots_table,
    "Score against training steps",
    "The policies that were kept during training, evaluated as the last one is. Where the nominal "
    "score rises and the family's does not, further training only specialises.",
    place=lambda scope: "detail" if scope.parents else "evidence",  # Recovery shows the same.
    category="Training",
)
def snapshots(view: View, rows: pd.DataFrame) -> Iterator[Panel]:
    """Both panels have one scale, so that the gap is the difference in height."""

    def draw(plot: Plot, columns: list[str]) -> None:
        for agent, own in rows.groupby("agent", sort=False):
            steps, (score, low, high) = own["taken_at"], (own[name] for name in columns)
            tips = (
                f"{view.interval(*values)} after {number(step)} steps"
                for step, *values in zip(steps, score, low, high, strict=True)
            )
            plot.curve(agent, steps, score, tips)
            plot.band(agent, steps, low, high, view.interval_name)
        every = rows[[name for names in _SCORES.values() for name in names]]
        plot.cover("y", every, within=view.possible_scores)
        steps_axis(plot)

    for about, columns in _SCORES.items():
        yield Panel(partial(draw, columns=columns), "agent steps", view.directed(view.score), about)


@figure(
    adaptive_ranges_table,
    "Adaptive ranges",
    "The bounds between which each parameter was drawn, as a mean over seeds. A bound moves "
    "outwards while the agent copes there.",
    category="Training",
)
def adaptive_ranges(view: View, rows: pd.DataFrame) -> Iterator[Panel]:
    def draw(plot: Plot, name: str, rows: pd.DataFrame) -> None:
        plot.parameter_axis("y", name)
        for agent, own in rows.groupby("agent", sort=False):
            for side in ("low", "high"):
                tips = [
                    f"{view.setting(name, row.low, row.high)} after {number(row.step)} steps"
                    for row in own.itertuples()
                ]
                plot.curve(agent, own["step"], own[side], tips, markevery=[-1])
                spread = own[f"{side}_min"], own[f"{side}_max"]
                plot.band(agent, own["step"], *spread, "lowest to highest seed")
        plot.axes.axhline(view.nominal(name), zorder=1, **NOMINAL_LINE)
        plot.key("nominal value", **NOMINAL_LINE)
        plot.axes.update_datalim([(0, end) for end in view.family.span(name)])
        plot.axes.autoscale_view()
        steps_axis(plot)

    for name, own in rows.groupby("parameter", sort=False):
        yield Panel(partial(draw, name=name, rows=own), "agent steps")


def steps_axis(plot: Plot) -> None:
    plot.axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    plot.axes.set_xlim(left=0)
