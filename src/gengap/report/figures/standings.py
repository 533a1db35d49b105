"""Figures with a row per agent, or per pair of agents."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.ticker import PercentFormatter

from gengap.analysis.core.conditions import pooled
from gengap.analysis.tables.bootstrap import improvement_table, iqm_table
from gengap.analysis.tables.family import profile_table, ranks_table, risk_table
from gengap.analysis.tables.instances import INSIDE, OUTSIDE, regimes_table
from gengap.analysis.tables.overall import overall_table
from gengap.report.figures.figure import figure
from gengap.report.figures.plot import GREY, HOLLOW, Panel, Plot
from gengap.report.findings import PREFER
from gengap.report.view import View
from gengap.report.words import percent, shorten

_FILLED: dict[str, Any] = {"marker": "o", "ls": ""}
_WORST: dict[str, Any] = {"marker": "x", "ms": 7, "ls": ""}
_SEEDS: dict[str, Any] = {"lw": 8, "alpha": 0.35, "solid_capstyle": "butt"}
_TAIL: dict[str, Any] = {"marker": "|", "ms": 9, "mew": 2, "ls": ""}


@figure(
    overall_table,
    "Every task at a glance",
    "Each agent's weighted mean over each task's family.",
    when=pooled,
    whole=True,
    answers=PREFER,
    place="evidence",
)
def summary(study: View, rows: pd.DataFrame) -> Iterator[Panel]:
    """A row per task, which takes tasks that share one scale."""
    tasks, agents = study.tasks, study.agents

    def draw(plot: Plot) -> None:
        for y, view in enumerate(tasks):
            for row in view.rows("overall").itertuples():
                offset = 0.8 * ((agents.index(row.agent) + 0.5) / len(agents) - 0.5)
                _standing(plot, view, y + offset, row, f" on {view.task}", small=True)
                plot.agent_key(row.agent)
            if y % 2:
                plot.axes.axhspan(y - 0.5, y + 0.5, color="#f4f5f7", lw=0, zorder=0)
        plot.axes.set_yticks(range(len(tasks)), [shorten(view.task, 24) for view in tasks])
        plot.axes.set_ylim(len(tasks) - 0.5, -0.5)
        plot.axes.tick_params(axis="y", length=0, grid_alpha=0)
        plot.cover("x", rows[["nominal", "overall", "low", "high"]], within=study.possible_scores)

    lines = len(tasks) * max(1.4, (0.6 if len(tasks) > 12 else 0.8) * len(agents))
    yield Panel(draw, _score_label(study), height=max(lines, 9))


@figure(
    overall_table,
    "Score over the family",
    "Each agent's mean over all instances, weighted by how likely they are.",
    answers=PREFER,
    place="file",
)
def overall(view: View, rows: pd.DataFrame) -> Iterator[Panel]:
    def draw(plot: Plot) -> None:
        for y, row in enumerate(rows.itertuples()):
            _standing(plot, view, y, row)
        shown = "nominal", "overall", "low", "high"
        plot.cover("x", rows[[*shown, "lowest_seed", "highest_seed"]], within=view.possible_scores)

    yield Panel(draw, _score_label(view), rows=_agents(view, rows))


@figure(
    regimes_table,
    "Interpolation and extrapolation",
    "Every agent's weighted mean inside and outside the ranges of a randomised training.",
    category="Generalization",
)
def regimes(view: View, rows: pd.DataFrame) -> Iterator[Panel]:
    """A panel for each randomised agent's ranges."""

    def draw(plot: Plot, own: pd.DataFrame) -> None:
        agents = list(own["agent"].unique())
        for row in own.dropna(subset="score").itertuples():
            outside = row.regime == OUTSIDE
            y, face = (
                agents.index(row.agent) + 0.24 * outside - 0.06,
                {"mfc": "white"} if outside else {},
            )
            plot.estimate(row.agent, y, row.score, row.low, row.high, **face)
            plot.key(f"{row.regime} ({'outside' if outside else 'inside'})", **_FILLED, **face)
            score = view.interval(row.score, row.low, row.high, 4)
            plot.tip(row.score, y, f"{view.agent(row.agent)}, {row.regime}: {score}")
        plot.cover("x", rows[["score", "low", "high"]], within=view.possible_scores)

    for trained, own in rows.groupby("ranges_of", sort=False):
        counts = own.drop_duplicates("regime").set_index("regime")["instances"]
        subtitle = (
            f"{counts[INSIDE]:,} instances inside the ranges of {view.agent(trained)}, "
            f"{counts[OUTSIDE]:,} outside"
        )
        agents = _agents(view, own)
        each = partial(draw, own=own)
        yield Panel(
            each, _score_label(view), subtitle=subtitle, rows=agents, height=4 * len(agents)
        )


@figure(
    risk_table,
    "The bad end of the family",
    "How far from the typical instance the worst ones lie.",
    place="file",
)
def risk(view: View, rows: pd.DataFrame) -> Iterator[Panel]:
    tail = f"mean of the worst {percent(view.settings.cvar)} (CVaR)"

    def draw(plot: Plot) -> None:
        for y, row in enumerate(rows.itertuples()):
            if pd.isna(row.median):
                continue
            color = view.look(row.agent)["color"]
            end = row.cvar if row.estimated else row.worst
            plot.axes.plot([end, row.median], [y, y], color=color, lw=0.8)
            where = "" if row.estimated else f" at {view.instance(row.worst_instance)}"
            for name, value, look, more in (
                ("worst instance", row.worst, _WORST, where),
                (tail, row.cvar, _TAIL, ""),
                ("median", row.median, _FILLED, ""),
            ):
                if pd.isna(value):  # a budget leaves the worst instance unknown
                    continue
                plot.axes.plot(value, y, color=color, **look)
                plot.key(name, **look)
                plot.tip(
                    value, y, f"{view.agent(row.agent)}, {name}: {view.scored(value, 4)}{more}"
                )
        plot.cover("x", rows[["worst", "cvar", "median"]], within=view.possible_scores)

    yield Panel(draw, view.directed(view.score), rows=_agents(view, rows))


@figure(
    iqm_table,
    "Interquartile mean",
    "The mean of the middle half of the scores of all seeds and instances. It leaves out the worst "
    "quarter, and so hides rare failures.",
    category="Statistics",
    place="file",
)
def iqm(view: View, rows: pd.DataFrame) -> Iterator[Panel]:
    def draw(plot: Plot) -> None:
        for y, row in enumerate(rows.itertuples()):
            plot.estimate(row.agent, y, row.iqm, row.low, row.high)
            score = view.interval(row.iqm, row.low, row.high, 4)
            plot.tip(row.iqm, y, f"{view.agent(row.agent)}: {score}")
        plot.cover("x", rows[["iqm", "low", "high"]], within=view.possible_scores)

    yield Panel(draw, view.directed(f"interquartile mean {view.score}"), rows=_agents(view, rows))


@figure(
    improvement_table,
    "Probability of improvement",
    "The chance that a run of the first agent beats a run of the second on a drawn instance, by "
    "however little. As it ignores the size of a lead, few seeds can leave it in doubt where the "
    "scores are not. It is not corrected for many comparisons.",
    category="Statistics",
    place="file",
)
def improvement(view: View, rows: pd.DataFrame) -> Iterator[Panel]:
    pairs = [
        f"{view.agent(row.agent)} against {view.agent(row.other)}" for row in rows.itertuples()
    ]

    def draw(plot: Plot) -> None:
        for y, row in enumerate(rows.itertuples()):
            plot.estimate(row.agent, y, row.probability, row.low, row.high)
            ends = f" (95% interval {percent(row.low)} to {percent(row.high)})"
            plot.tip(
                row.probability,
                y,
                f"{pairs[y]}: {percent(row.probability)}" + ends * bool(row.high > row.low),
            )
        if plot.axes.has_data():
            plot.axes.axvline(0.5, color=GREY, lw=0.6, zorder=1)
            _shares(plot, margin=0.04)

    yield Panel(draw, "chance that the first does better", rows=pairs)


@figure(
    ranks_table,
    "Rank on one drawn instance",
    "How often each agent takes each rank when a single instance is drawn from the family. The "
    "smallest lead counts, noise or not.",
    place="file",
)
def ranks(view: View, rows: pd.DataFrame) -> Iterator[Panel]:
    count = len(view.agents)
    shades = colormaps["Purples"](np.linspace(0.95, 0.2, count))

    def draw(plot: Plot) -> None:
        for y, (agent, own) in enumerate(rows.groupby("agent", sort=False)):
            start = 0.0
            for row in own[own["probability"] > 0].itertuples():
                rank, share = int(row.rank), row.probability
                plot.axes.barh(
                    y + 0.06, share, 0.46, start, color=shades[rank - 1], ec="white", lw=0.5
                )
                if share > 0.05:
                    ink, middle = "white" if rank <= count / 2 else "k", start + share / 2
                    plot.axes.text(
                        middle,
                        y + 0.08,
                        str(rank),
                        c=ink,
                        ha="center",
                        va="center",
                        size="small",
                    )
                plot.tip(
                    start + share / 2, y, f"{view.agent(agent)}, rank {rank}: {percent(share)}"
                )
                start += share
        _shares(plot)

    yield Panel(draw, "share of the family at each rank", rows=_agents(view, rows))


@figure(
    profile_table, "Score distribution", "How much of the family lies at each score.", place="file"
)
def distributions(view: View, rows: pd.DataFrame) -> Iterator[Panel]:
    """From the profile's table, which has each instance's score and probability."""
    scored = rows.dropna(subset="score")

    def draw(plot: Plot) -> None:
        if scored.empty:
            return
        plot.cover("x", scored["score"], within=view.possible_scores)
        edges, agents = np.linspace(*plot.axes.get_xlim(), 34), list(rows["agent"].unique())
        for agent, own in scored.groupby("agent", sort=False):
            base = agents.index(agent) + 0.3
            shares = np.histogram(
                own["score"].astype(float), edges, weights=own["weight"].astype(float)
            )[0]
            heights = base - 0.48 * shares / shares.max()
            plot.axes.stairs(
                heights, edges, baseline=base, fill=True, color=view.look(agent)["color"]
            )
            plot.axes.axhline(base, color=GREY, lw=0.4)
            for left, right, share in zip(edges, edges[1:], shares, strict=False):
                if share:
                    ends = np.clip([left, right], *view.possible_scores)
                    text = f"{percent(share)} from {' to '.join(map(view.scored, ends))}"
                    plot.tip((left + right) / 2, base - 0.1, f"{view.agent(agent)}: {text}")

    yield Panel(draw, view.directed(view.score), rows=_agents(view, rows))


def _standing(
    plot: Plot, view: View, y: float, row: Any, where: str = "", small: bool = False
) -> None:
    """A row of `overall`: from the score at nominal to that over the family."""
    color, name = view.look(row.agent)["color"], view.agent(row.agent) + where
    if pd.notna(row.nominal):
        plot.axes.plot([row.nominal, row.overall], [y, y], color=color, ls=":", lw=0.9)
        plot.axes.plot(row.nominal, y, color=color, ms=5.5 if small else 8, **HOLLOW)
        plot.key("at nominal", ms=7, **HOLLOW)
        plot.tip(row.nominal, y, f"{name}, at nominal: {view.scored(row.nominal, 4)}")
    if pd.notna(row.overall):
        plot.key("over the family", **_FILLED)
        look = view.look(row.agent) | {"ms": 4} if small else {}
        if row.highest_seed > row.lowest_seed and not small:
            plot.axes.plot([row.lowest_seed, row.highest_seed], [y, y], color=color, **_SEEDS)
            plot.key("lowest to highest seed", **_SEEDS)
        plot.estimate(row.agent, y, row.overall, row.low, row.high, **look)
        score = view.interval(row.overall, row.low, row.high, 4)
        plot.tip(row.overall, y, f"{name}, over the family: {score}")


def _score_label(view: View) -> str:
    return view.directed(f"mean {view.score}")


def _agents(view: View, rows: pd.DataFrame) -> list[str]:
    return [view.agent(agent) for agent in rows["agent"].unique()]


def _shares(plot: Plot, margin: float = 0) -> None:
    plot.axes.set(xlim=(-margin, 1 + margin), xticks=[0, 0.25, 0.5, 0.75, 1])
    plot.axes.xaxis.set_major_formatter(PercentFormatter(1))
