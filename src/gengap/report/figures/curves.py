"""Figures with a curve per agent or method: the two profiles, budgets and training."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.ticker import EngFormatter, PercentFormatter

from gengap.analysis.tables.budgets import THIS_PLAN, approximation_by_task_table
from gengap.analysis.tables.family import profile_table, threshold_profile_table
from gengap.analysis.tables.marginals import learning_curves_table
from gengap.report.figures.figure import figure
from gengap.report.figures.plot import GREY, MAX_MARKERS, Panel, Plot, thinned
from gengap.report.view import View
from gengap.report.words import counted, number, percent

_BARS: dict[str, Any] = {"color": "#dddddd", "lw": 7, "solid_capstyle": "butt"}
_CUMULATIVE: dict[str, Any] = {"color": "#f2d98d", "lw": 5}
"""It is wide, because the curve of a baseline runs exactly on it."""
_METHODS: dict[str, tuple[str, dict[str, Any]]] = {  # Colours are kept for agents.
    "with_replacement": ("M1 with replacement", {"color": "#999", "ls": ":", "marker": "v"}),
    "without_replacement": ("M2 without replacement", {"color": "#999", "ls": "--", "marker": "^"}),
    "kmeans": ("M3 k-means", {"color": GREY, "ls": "-.", "marker": "s", "mfc": "white"}),
    "auto": ("auto", {"color": "k", "ls": "-", "marker": "o"}),
    THIS_PLAN: ("this study's plan", {"color": "k", "ls": "", "marker": "x", "mew": 1.6}),
}


@figure(
    profile_table,
    "Performance profile",
    "How the overall score adds up, from the likeliest instance to the rarest. Under a budget the "
    "sum ends near that score, and otherwise at it.",
    place="file",
)
def profile(view: View, rows: pd.DataFrame) -> Iterator[Panel]:
    """Figure 2 of the families paper."""
    rows = rows.dropna(subset="order")
    fullest = max((own for _, own in rows.groupby("agent")), key=len, default=rows)
    fullest = thinned(fullest, "order")

    def draw(plot: Plot) -> None:
        if rows.empty:
            return
        axes, frame = plot.axes, plot.axes.get_xaxis_transform()
        x, p = fullest["order"].to_numpy(float), fullest["weight"].to_numpy(float)
        # Many bars leave no room for gaps.
        bar = [0, 1, 1, 0] if x[-1] <= MAX_MARKERS else [1, 1, 1, 1]
        sides, heights = np.add.outer(x, [-0.4, -0.4, 0.4, 0.4]), np.outer(0.3 * p / p.max(), bar)
        axes.fill_between(sides.ravel(), heights.ravel(), fc=_BARS["color"], transform=frame)
        running = [0, *fullest["cumulative_weight"] / 1.05]
        axes.plot([0, *x], running, transform=frame, **_CUMULATIVE)
        plot.room_right = 3.2
        for level in (0, 0.5, 1):
            axes.text(
                1.02,
                level / 1.05,
                percent(level),
                c=GREY,
                va="center",
                size="small",
                transform=axes.transAxes,
            )
        for agent, every in rows.groupby("agent", sort=False):
            own = thinned(every, "cumulative_score")
            tips = (
                f"{view.scored(row.cumulative_score, 4)} after "
                f"{percent(row.cumulative_weight)} of the family"
                for row in own.itertuples()
            )
            plot.curve(
                agent,
                [0, *own["order"]],
                [0, *own["cumulative_score"]],
                chain(["0"], tips),
                markevery=[-1],
            )
        plot.key("probability of the instance", **_BARS)
        plot.key("running probability (right)", **_CUMULATIVE)
        axes.locator_params("x", integer=True)
        axes.set_xlim(0, rows["order"].max() * 1.02 + 0.5)
        if rows["cumulative_score"].min() >= 0:
            axes.set_ylim(bottom=0)

    tallest = f"tallest bar: {percent(fullest['weight'].max())}" if len(rows) else ""
    ylabel = f"weighted {view.score}, summed"
    yield Panel(draw, "instances, the likeliest first", ylabel, subtitle=tallest)


@figure(
    threshold_profile_table,
    "Threshold profile",
    "The chance that the score on a drawn instance exceeds a threshold.",
    place="file",
)
def threshold_profile(view: View, rows: pd.DataFrame) -> Iterator[Panel]:
    rows = rows.dropna(subset="threshold")

    def draw(plot: Plot) -> None:
        plot.cover("x", rows["threshold"], within=view.possible_scores)
        left, right = plot.axes.get_xlim()
        for agent, every in rows.groupby("agent", sort=False):
            own = thinned(every, "threshold")
            x, y = [left, *own["threshold"], right], [1, *own["probability"], 0]
            plot.curve(agent, x, y, drawstyle="steps-post", markevery=[len(x) // 2])
            tips = (
                f"{view.agent(agent)}: {percent(share)} above {view.scored(score, 4)}"
                for score, share in zip(x[1:-1], y[1:-1], strict=True)
            )
            plot.tip_each(x[1:-1], y[1:-1], tips)
        plot.axes.yaxis.set_major_formatter(PercentFormatter(1))

    yield Panel(draw, view.directed(view.score), "share of the family above")


@figure(
    approximation_by_task_table,
    "Error against budget",
    "The error of the overall score, had only some of the instances been run: the root mean square "
    "over plans, and over the agents that ran on every instance.",
    category="Budgets",
    place="file",
)
def approximation(view: View, rows: pd.DataFrame) -> Iterator[Panel]:
    def draw(plot: Plot) -> None:
        for method, own in rows.dropna().sort_values("budget").groupby("method", sort=False):
            name, look = _METHODS[method]
            plot.axes.plot(own["budget"], own["relative_rmse"], ms=4, clip_on=False, **look)
            plot.key(name, ms=4, **look)
            for budget, error in zip(own["budget"], own["relative_rmse"], strict=True):
                text = f"{number(100 * error, 3, 100)}% from {counted(budget, 'instance')}"
                plot.tip(budget, error, f"{name}: {text}")
        plot.axes.locator_params("x", integer=True)
        plot.axes.yaxis.set_major_formatter(lambda share, _: f"{number(100 * share, 3, 100)}%")
        plot.axes.set(xlim=(0, None), ylim=(0, max(0.01, plot.axes.get_ylim()[1])))

    whole = sum(weight > 0 for weight in view.family.weights.values())
    yield Panel(draw, f"instances run, of {whole:,}", "error of the overall score")


@figure(
    learning_curves_table,
    "Learning curves",
    "Training episodes, with their exploration, as a mean over seeds.",
    category="Training",
)
def learning_curves(view: View, rows: pd.DataFrame) -> Iterator[Panel]:
    """Figures 4 and 9 of the metrics paper."""

    def draw(plot: Plot) -> None:
        for agent, every in rows.groupby("agent", sort=False):
            own = thinned(every, "return", "min", "max")
            points = zip(own["step"], own["return"], strict=True)
            tips = (f"{number(value, 4)} after {number(step)} steps" for step, value in points)
            plot.curve(agent, own["step"], own["return"], tips, markevery=[-1])
            plot.band(agent, own["step"], own["min"], own["max"], "lowest to highest seed")
        plot.axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        plot.axes.set_xlim(left=0)
        ends = (-np.inf, np.inf) if view.settings.score else view.possible_returns
        plot.cover("y", rows[["min", "max"]], within=ends)

    # Training records its returns, whatever the study is scored by.
    label = (
        "return in training"
        if view.settings.score
        else view.directed(f"{view.measure} in training")
    )
    yield Panel(draw, "agent steps", label)
