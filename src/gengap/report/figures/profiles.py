"""The two performance profiles, and error against budget."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from gengap.analysis.budgets import THIS_PLAN
from gengap.analysis.runs import Runs
from gengap.analysis.tables import Analysis
from gengap.report.figures.canvas import GREY, Drawing, Panel, key, looks
from gengap.report.figures.marks import agent_legend, caveats, direction, fields
from gengap.report.words import number, score_name

_BARS = "#dddddd"
_CUMULATIVE: dict[str, Any] = {"color": GREY, "ls": "--", "lw": 0.9}
_METHODS: dict[str, tuple[str, dict[str, Any]]] = {  # not in colour: colours are agents
    "with_replacement": ("M1 with replacement", {"color": "#999999", "ls": ":", "marker": "v"}),
    "without_replacement": (
        "M2 without replacement",
        {"color": "#999999", "ls": "--", "marker": "^"},
    ),
    "kmeans": ("M3 k-means", {"color": GREY, "ls": "-.", "marker": "s", "mfc": "white"}),
    "auto": ("auto", {"color": "k", "ls": "-", "marker": "o"}),
    THIS_PLAN: ("this study's plan", {"color": "k", "ls": "", "marker": "x", "mew": 1.6}),
}


def profile(analysis: Analysis) -> Drawing:
    styles, tables = looks(analysis.agents), _by_task(analysis.profile.dropna(subset="order"))

    def draw(axes: Axes, field: Sequence[Runs]) -> None:
        if (table := tables.get(field[0].task)) is None:
            return
        p = np.sort(field[0].family.p)[::-1]
        p, frame = p[p > 0], axes.get_xaxis_transform()
        x, few = np.arange(len(p) + 1), len(p) <= 60
        bars = np.repeat(0.35 * p / p[0], 4) * np.tile([0, 1, 1, 0] if few else [1] * 4, len(p))
        sides = (x[1:, None] + np.array([-0.4, -0.4, 0.4, 0.4])).ravel()
        axes.fill_between(sides, bars, color=_BARS, lw=0, transform=frame)
        axes.plot(x, np.append(0, p.cumsum()) / 1.05, transform=frame, **_CUMULATIVE)
        for level in (0, 0.5, 1):
            y, label = level / 1.05, f"{level:g}"
            axes.text(1.02, y, label, c=GREY, va="center", size="small", transform=axes.transAxes)
        for agent, rows in table.groupby("agent"):
            order, total = (
                np.append(0, rows[c].to_numpy(float)) for c in ("order", "cumulative_score")
            )
            order, total = np.append(order, len(p)), np.append(total, total[-1])
            axes.plot(order, total, markevery=[-1], ms=4, clip_on=False, **styles[agent])
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        axes.set_xlim(0, len(p) + 0.5)
        if table["cumulative_score"].min() >= 0:
            axes.set_ylim(bottom=0)

    panels = [
        Panel(
            title + direction(field[0]),
            partial(draw, field=field),
            "instances, by falling p",
            "running sum of p s",
            f"tallest bar: p = {number(field[0].family.p.max())}",
        )
        for title, field in fields(analysis)
    ]
    legend = agent_legend(analysis)
    legend |= {"probability p": Patch(color=_BARS), "cumulative p (right)": key(**_CUMULATIVE)}
    return Drawing(panels, legend, caveats(analysis), right=1.2)


def threshold_profile(analysis: Analysis) -> Drawing:
    styles = looks(analysis.agents)
    tables = _by_task(analysis.threshold_profile.dropna(subset="threshold"))

    def draw(axes: Axes, task: str) -> None:
        if (table := tables.get(task)) is None:
            return
        low, high = table["threshold"].min(), table["threshold"].max()
        spare = 0.04 * (high - low or abs(high) or 1)
        for agent, rows in table.groupby("agent"):
            x, y = [low - spare, *rows["threshold"], high + spare], [1, *rows["probability"], 0]
            axes.step(x, y, where="post", markevery=[len(x) // 2], ms=3.5, **styles[agent])
        axes.margins(x=0)

    panels = [
        Panel(
            title + direction(field[0]),
            partial(draw, task=field[0].task),
            f"threshold on the {score_name(analysis.settings.normalize)}",
            "P(score > threshold)",
        )
        for title, field in fields(analysis)
    ]
    return Drawing(panels, agent_legend(analysis), caveats(analysis))


def approximation(analysis: Analysis) -> Drawing:
    table = analysis.approximation
    table = table[table["agent"] != analysis.settings.normalize.baseline]  # it scores 1 everywhere
    drawn = {method: _METHODS[method] for method in _METHODS if method in set(table["method"])}

    def draw(axes: Axes, rows: pd.DataFrame) -> None:
        squares = rows.assign(square=rows["relative_rmse"] ** 2)
        for method, own in squares.groupby("method", sort=False):
            errors = 100 * np.sqrt(own.groupby("budget")["square"].mean())
            axes.plot(errors.index, errors.to_numpy(), clip_on=False, ms=4, **drawn[method][1])
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        axes.set(xlim=(0, None), ylim=(0, None))

    panels = [
        Panel(
            task,
            partial(draw, rows=rows),
            f"budget, of {np.count_nonzero(analysis.families[task].p):,} instances",
            "error, % of overall score",
        )
        for task, rows in _by_task(table).items()
    ]
    legend = {name: key(ms=4, **look) for name, look in drawn.values()}
    note = "Root mean square over plans, and over the agents that ran on every instance."
    if not panels:
        note = "The error is known only for an agent that ran on every instance."
    return Drawing(panels, legend, [note, *caveats(analysis)])


def _by_task(table: pd.DataFrame) -> dict[str, pd.DataFrame]:
    return dict(iter(table.groupby("task", sort=False)))
