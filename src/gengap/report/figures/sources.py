"""Figures of `train_on: sources`: what each further source bought, and whom it serves."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from gengap.analysis.tables.sources import servers_table, sources_by_k_table
from gengap.report.figures.figure import figure
from gengap.report.figures.plot import GREY, HOLLOW, Panel, Plot
from gengap.report.findings import TRAINING
from gengap.report.view import View
from gengap.report.words import counted, percent


@figure(
    sources_by_k_table,
    "Score against the number of sources",
    "The family's score when each instance is served by the best of the first policies. An agent "
    "with a policy for each instance is shown at its score.",
    answers=TRAINING,
    place="evidence",
    category="Training",
)
def sources(view: View, rows: pd.DataFrame) -> Iterator[Panel]:
    def draw(plot: Plot) -> None:
        most = rows.loc[rows["train_on"] == "sources", "k"].max()
        for agent, own in rows.groupby("agent", sort=False):
            tips = [
                f"{view.interval(row.overall, row.low, row.high)} with {counted(row.k, 'training')}"
                for row in own.itertuples()
            ]
            if (own["train_on"] == "each").all():
                level = [own["overall"].iloc[0]] * 2
                plot.curve(agent, [0.5, most + 0.5], level, tips * 2, ls="--", lw=1, marker="")
            else:
                plot.curve(agent, own["k"], own["overall"], tips)
                plot.band(agent, own["k"], own["low"], own["high"], view.interval_name)
        plot.axes.xaxis.set_major_locator(MaxNLocator(10, integer=True, min_n_ticks=1))
        plot.axes.set_xlim(0.5, most + 0.5)

    yield Panel(draw, "sources", view.directed(view.score))


@figure(
    servers_table,
    "Which policy serves each instance",
    "For the first seed, how much of the family each source serves, along the first three "
    "parameters. A source that serves none is left out.",
    category="Training",
)
def servers(view: View, rows: pd.DataFrame) -> Iterator[Panel]:
    given = view.analysis.given.scope.families[view.task].points  # A source is no test instance.

    def draw(plot: Plot, name: str, own: pd.DataFrame) -> None:
        agent = own["agent"].iloc[0]
        served, source = (
            view.positions(name, [given[label][name] for label in own[column]])
            for column in ("instance", "trained_on")
        )
        shares = own["weight"].clip(lower=0).groupby([served, own["k"].to_numpy()]).sum()
        for (at, k), share in shares.items():
            plot.tip(at, k, f"source {k} serves {percent(share)} of the family here")
        sizes, color = 4 + 120 * shares / shares.max(), view.look(agent)["color"]
        x, y = zip(*shares.index, strict=True)
        plot.axes.scatter(x, y, s=sizes, color=color, lw=0)
        plot.key(f"share served by {view.agent(agent)}", color=color, marker="o", ls="")
        trained = np.unique(np.column_stack([source, own["k"]]), axis=0)
        plot.axes.plot(*trained.T, "o", color=GREY, ms=14, mfc="none")
        plot.key("trained here", **HOLLOW)
        plot.parameter_axis("x", name)
        plot.axes.yaxis.set_major_locator(MaxNLocator(10, integer=True, min_n_ticks=1))
        plot.axes.set_ylim(view.scope.sources[agent] + 0.5, 0.5)

    for _, own in rows.groupby("agent", sort=False):
        first = own[own["seed"] == own["seed"].min()]
        for name in view.parameters[:3]:
            yield Panel(partial(draw, name=name, own=first), ylabel="source")
