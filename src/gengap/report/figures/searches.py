"""Which parameter is to blame, how the return answers to each, and what is safe."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from gengap.analysis.core.conditions import several_parameters
from gengap.analysis.tables.searches import responses_table, safe_ranges_table
from gengap.analysis.tables.sensitivity import sensitivity_table
from gengap.report.figures.figure import figure
from gengap.report.figures.plot import GREY, Panel, Plot
from gengap.report.findings import BLAME, SAFE
from gengap.report.findings.searches import measure, safe_limits, searched
from gengap.report.view import View
from gengap.report.words import number, percent
from gengap.spec.axis import Axis

_BAR = {"solid_capstyle": "butt", "lw": 7}
_SEARCHED, _THICKNESS = "#e3e5e9", 0.24
_SHARES = {"total": ("with the others", 0.35), "first_order": ("alone", 1)}
_SMALL: dict[str, Any] = {"size": "small", "color": GREY, "va": "top"}
_NOMINAL_TICK: dict[str, Any] = {"color": "k", "marker": "|", "ms": 11, "ls": ""}


@figure(
    responses_table,
    "Response to each parameter",
    "Curves fitted to the search, with the parameter that matters most first. They are estimates: "
    "the safe limits, which episodes confirmed, can be narrower. An agent with several seeds "
    "shows their mean.",
    category="Generalization",
    answers=BLAME,
    place="evidence",
)
def responses(view: View, rows: pd.DataFrame) -> Iterator[Panel]:
    """One panel per parameter, all on one scale."""
    thresholds = searched(view).groupby("agent")["threshold"].mean().dropna()
    lines = {"others_nominal": ("others at nominal", "-"), "others_varying": ("others vary", "--")}
    if rows["parameter"].nunique() == 1:
        del lines["others_varying"]

    def draw(plot: Plot, name: str) -> None:
        marks = view.axis(name).categorical
        for agent, own in rows[rows["parameter"] == name].groupby("agent", sort=False):
            x = view.positions(name, own["value"])
            for column, (label, line) in lines.items():
                tips = (
                    f"{number(y)} at {view.setting(name, value)}, {label}"
                    for value, y in zip(own["value"], own[column], strict=True)
                )
                look = {"ls": "", "ms": 6} if marks else {"ls": line, "marker": ""}
                hollow = {"mfc": "white"} if marks and line == "--" else {}
                plot.curve(agent, x, own[column], tips, **look, **hollow)
                plot.key(label, ls=line)
        plot.thresholds(thresholds.to_dict(), "threshold for passing")
        plot.parameter_axis("x", name)
        plot.nominal_line(name)
        plot.cover("y", np.append(rows[list(lines)], thresholds))

    for name in rows["parameter"].unique():
        yield Panel(partial(draw, name=name), ylabel=f"fitted mean {measure(view)}")


@figure(
    sensitivity_table,
    "Which parameter is to blame",
    "The share of the variance of the mean result that each parameter explains.",
    when=several_parameters,
    category="Generalization",
    answers=BLAME,
    place="file",
)
def sensitivity(view: View, rows: pd.DataFrame) -> Iterator[Panel]:
    """A row per parameter, in which each agent has a bar."""
    rows = rows.dropna(subset="total")
    names, agents = pd.Index(rows["parameter"].unique()), rows["agent"].nunique()
    lines = max(2.9, 1.3 * agents)  # The bars take less than half of a row.
    thickness = 0.6 / lines

    def draw(plot: Plot) -> None:
        for place, (agent, own) in enumerate(rows.groupby("agent", sort=False)):
            y = names.get_indexer(own["parameter"]) - 0.15 + (place + 0.5) * thickness
            for column, (label, alpha) in _SHARES.items():
                color = view.look(agent)["color"]
                plot.axes.hlines(y, 0, 100 * own[column], color, alpha=alpha, lw=4.5)
                plot.key(label, alpha=alpha, **_BAR)
            plot.keys[view.agent(agent)] = {"color": color, **_BAR}
            tips = (
                f"{view.agent(agent)}: {percent(alone)} alone, {percent(total)} with the others"
                for alone, total in zip(own["first_order"], own["total"], strict=True)
            )
            plot.tip_each(100 * own["total"], y, tips)
        plot.axes.set_xlim(0, 100)

    if agents:
        labels = [str(view.axis(name).label) for name in names]
        yield Panel(draw, "variance explained (%)", rows=labels, height=lines * len(names) + 1)


@figure(
    safe_ranges_table,
    "What is safe",
    "Above each bar, the parameter's safe limits. Below it, those that hold while it changes alone "
    "and the others stay nominal. Fresh episodes confirmed both.",
    category="Generalization",
    answers=SAFE,
)
def safe_ranges(view: View, rows: pd.DataFrame) -> Iterator[Panel]:
    """A row per parameter, headed by the limits that all seeds share. Each seed has its own bar."""
    bars = {"": ("safe alone", 0.35), "joint_": ("safe box", 1)}
    if len(view.parameters) == 1:
        bars = {"joint_": ("safe", 1)}

    def draw(plot: Plot, agent: str, own: pd.DataFrame) -> None:
        axes, alone = plot.axes, safe_limits(view, agent, "")
        for y, (name, seeds) in enumerate(own.groupby("parameter", sort=False)):
            if "" in bars and name in alone:
                axes.text(50, y + 0.16, f"alone: {alone[name]}", ha="center", **_SMALL)
            if (axis := view.axis(name)).categorical:
                continue
            axes.barh(y, 100, _THICKNESS, color=_SEARCHED)
            plot.key("searched", color=_SEARCHED, **_BAR)
            for x, side, end in zip((0, 100), ("left", "right"), axis.bounds, strict=True):
                axes.text(x, y + 0.16, number(axis.shown(end), 4), ha=side, **_SMALL)
            height = _THICKNESS / len(seeds)
            for place, row in enumerate(seeds.dropna(subset="low").to_dict("records")):
                at = y - _THICKNESS / 2 + (place + 0.5) * height
                for prefix, (label, alpha) in bars.items():
                    ends = row[f"{prefix}low"], row[f"{prefix}high"]
                    low, high = (_share(axis, end) for end in ends)
                    color = view.look(agent)["color"]
                    axes.barh(at, high - low, height, low, color=color, alpha=alpha, lw=0)
                    plot.key(
                        label, color=color if len(view.agents) == 1 else GREY, alpha=alpha, **_BAR
                    )
                    plot.tip(high, at, f"{view.setting(name, *ends)}, {label}")
            axes.plot(_share(axis, view.nominal(name)), y, clip_on=False, **_NOMINAL_TICK)
            plot.key("nominal value", **_NOMINAL_TICK)
        axes.plot([], [])  # Words alone are a result too.
        axes.set(xlim=(0, 100), xticks=[])
        axes.spines["bottom"].set_visible(False)

    for agent, own in rows.groupby("agent", sort=False):
        joint, names = safe_limits(view, agent, "joint_"), own["parameter"].unique()
        yield Panel(
            partial(draw, agent=agent, own=own),
            about=view.agent(agent),
            subtitle="the safe box, in which all may vary at once" * (len(joint) > 1),
            rows=[f"{view.axis(name).label}: {joint.get(name, 'none is safe')}" for name in names],
            height=3.9 * len(names) + 1,
        )


def _share(axis: Axis, value: float) -> float:
    """In percent of the axis, and kept within it."""
    low, high, at = map(axis.coordinate, (*axis.bounds, value))
    return float(np.clip(100 * (at - low) / (high - low or 1), 0, 100))
