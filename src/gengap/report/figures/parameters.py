"""Figures with a parameter along x: Figures 5 to 8 of the metrics paper."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from gengap.analysis.core.conditions import any_family, with_nominal
from gengap.analysis.tables.marginals import AT_NOMINAL, AVERAGED, INSTANCE, by_parameter_table
from gengap.report.figures.figure import figure
from gengap.report.figures.plot import GREY, MAX_MARKERS, Panel, Plot, thinned
from gengap.report.findings import BREAKS
from gengap.report.view import View
from gengap.report.words import listed, number, shorten

_BAR: dict[str, Any] = {"lw": 3, "marker": "|", "ms": 6, "solid_capstyle": "butt"}
_UNCHANGED = {"difference": 0, "ratio": 1, "decibel": 0}
_SIGMAS = {0: "−5σ", 0.4: "−3σ", 0.8: "−1σ", 1.2: "+1σ", 1.6: "+3σ", 2: "+5σ"}  # noqa: RUF001
"""The ticks by scale. The paper reads 0 to 2 as five standard deviations around nominal."""


@figure(
    by_parameter_table,
    "Performance as the world changes",
    "The mean over episodes and seeds at each value of a parameter. Of several parameters, the one "
    "that matters most on these instances comes first.",
    category="Generalization",
    answers=BREAKS,
)
def returns(view: View, rows: pd.DataFrame) -> Iterator[Panel]:
    return _panels(view, rows, "return", view.directed(f"mean {view.measure}"))


@figure(
    by_parameter_table,
    "Difference from nominal",
    "The generalization gap: each policy's nominal result minus its result here. Read it beside "
    "the nominal result: an agent that fails everywhere loses nothing.",
    when=with_nominal,
    category="Generalization",
    place="file",
)
def difference(view: View, rows: pd.DataFrame) -> Iterator[Panel]:
    return _panels(view, rows, "difference", f"nominal minus {view.measure}")


@figure(
    by_parameter_table,
    "Ratio to nominal",
    "Each policy's result as a multiple of its nominal one. Read it beside the nominal result: an "
    "agent that fails everywhere loses nothing.",
    when=with_nominal,
    category="Generalization",
    place="file",
)
def ratio(view: View, rows: pd.DataFrame) -> Iterator[Panel]:
    return _panels(view, rows, "ratio", view.directed(f"{view.measure} / nominal"))


@figure(
    by_parameter_table,
    "Ratio in decibels",
    "Ten times the ratio's logarithm, stopped at -30: half is -3 dB. Read it beside the nominal "
    "result: an agent that fails everywhere loses nothing.",
    when=with_nominal,
    category="Generalization",
    place="file",
)
def decibel(view: View, rows: pd.DataFrame) -> Iterator[Panel]:
    return _panels(view, rows, "decibel", view.directed(f"{view.measure} / nominal, dB"))


@figure(
    by_parameter_table,
    "The sigma axis",
    "Decibels with the parameter read as a normal variable: from none to twice its nominal value "
    "is -5 to +5 standard deviations.",
    when=any_family(lambda family: family.nominal is not None and family.varying() == ["scale"]),
    category="Generalization",
    place="file",
)
def sigma(view: View, rows: pd.DataFrame) -> Iterator[Panel]:
    if view.parameters != ["scale"] or view.nominal("scale") != 1:
        return

    def draw(plot: Plot, panel: Panel) -> None:
        panel.draw(plot)
        if not plot.axes.has_data():
            return
        for deviations in (1, 2, 3):
            ends = 1 - deviations / 5, 1 + deviations / 5
            plot.axes.axvspan(*ends, color="k", alpha=0.04, lw=0, zorder=0)
        plot.key(
            "1, 2 and 3 standard deviations", color="k", alpha=0.1, lw=7, solid_capstyle="butt"
        )
        axis = view.axis("scale")
        words = [f"{number(axis.shown(scale))}\n{name}" for scale, name in _SIGMAS.items()]
        plot.axes.set_xticks(list(_SIGMAS), words)
        plot.axes.xaxis.grid(False)

    for panel in decibel(view, rows):
        yield Panel(partial(draw, panel=panel), ylabel=panel.ylabel, subtitle=panel.subtitle)


def _panels(view: View, rows: pd.DataFrame, column: str, ylabel: str) -> Iterator[Panel]:
    """A panel for each parameter, all on one scale."""
    if column != "return" and view.family.nominal is None:
        return
    spread = rows[[f"{column}_min", f"{column}_max"]]
    for name, own in rows.sort_index().groupby("parameter", sort=False):
        remarks = [_others(view, name, own["others"].iloc[0])]
        if column != "return":  # A failure has no gap, so the nominal returns are named.
            r0 = rows.drop_duplicates("agent").dropna(subset="r0").itertuples()
            each = (f"{shorten(view.agent(row.agent), 24)} {view.returned(row.r0)}" for row in r0)
            remarks.append(f"nominal: {', '.join(each) or 'none'}")
        draw = partial(
            _draw, name=name, rows=rows[rows["parameter"] == name], column=column, spread=spread
        )
        yield Panel(draw, ylabel=ylabel, subtitle="; ".join(filter(None, remarks)))


def _others(view: View, name: str, others: str) -> str:
    rest = listed(
        (view.axis(each).label for each in view.parameters if each != name),
        2 if len(view.parameters) > 3 else None,
    )
    if len(view.parameters) > 3:
        rest = f"the {len(view.parameters) - 1} other parameters"
    words = {AVERAGED: f"averaged over {rest}", AT_NOMINAL: f"{rest} at nominal"}
    return f"instances by mean {view.measure}" if name == INSTANCE else words.get(others, "")


def _draw(plot: Plot, name: str, rows: pd.DataFrame, column: str, spread: pd.DataFrame) -> None:
    view, joined = plot.view, not plot.view.axis(name).categorical
    size = view.size("return") if column in ("return", "difference") else 10
    agents = list(rows["agent"].unique())
    for place, (agent, every) in enumerate(rows.groupby("agent", sort=False)):
        own = thinned(every, column, f"{column}_min", f"{column}_max")
        x, low, high = (
            view.positions(name, own["value"]),
            own[f"{column}_min"],
            own[f"{column}_max"],
        )
        if not joined:  # The agents stand side by side within a category.
            x = x + 0.5 * ((place + 0.5) / len(agents) - 0.5)
        values = own["value"].astype(str) if name == INSTANCE else own["value"]
        tips = (
            f"{number(y, 4, size)} at {view.setting(name, value)}"
            + f" (seeds {number(least, 4, size)} to {number(most, 4, size)})" * bool(most > least)
            for value, y, least, most in zip(values, own[column], low, high, strict=True)
        )
        line = "" if not joined else "--" if own["estimated"].any() else "-"
        plot.curve(
            agent, x, own[column], tips, ls=line, ms=3.5 if len(x) <= MAX_MARKERS or joined else 1.8
        )
        plot.band(agent, x, low, high, "lowest to highest seed", joined)
    plot.parameter_axis("x", name)
    if not plot.axes.has_data():
        return
    plot.nominal_line(name)
    if column == "return":
        lines = _thresholds(plot)
        plot.cover("y", np.append(spread, lines), within=view.possible_returns)
    else:
        plot.axes.axhline(_UNCHANGED[column], color=GREY, lw=0.6, zorder=1)
        least = {"difference": 0.1 * size, "ratio": 0.1, "decibel": 0.5}[column]
        plot.cover("y", np.append(spread, _UNCHANGED[column]), least)
    _trained_ranges(plot, name, agents)


def _thresholds(plot: Plot) -> list[float]:
    """Mark the share of its nominal return that each agent is to keep. Faults make it unknown."""
    view = plot.view
    rows = view.rows("limits")[(view.rows("overall")["faults"] == 0).to_numpy()]
    origin = min(view.family.lowest_return or 0, 0)
    drawn: list[float] = []
    for level, own in rows.dropna(subset="worst_ratio").groupby("level"):
        lines = dict(zip(own["agent"], origin + level * (own["r0"] - origin), strict=True))
        plot.thresholds(lines, f"{number(100 * level)}% of nominal")
        drawn += lines.values()
    return drawn


def _trained_ranges(plot: Plot, name: str, agents: list[str]) -> None:
    """A bar per randomised agent, in a strip that is added below the curves."""
    ranges = {a: ends for a in agents if (ends := plot.view.trained_range(a, name)) is not None}
    low, high = plot.axes.get_ylim()
    step = 0.04 * (high - low)
    for place, (agent, ends) in enumerate(ranges.items()):
        color = plot.view.look(agent)["color"]
        plot.axes.plot(ends, [low - place * step] * 2, color=color, alpha=0.6, **_BAR)
        plot.key("range trained on", color=color if len(ranges) == 1 else GREY, alpha=0.6, lw=3)
    plot.axes.set_ylim(low - len(ranges) * step, high)
