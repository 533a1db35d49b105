"""Figures with a row per agent, or per pair of agents."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from gengap.analysis.family import distribution
from gengap.analysis.overall import NOISE, REAL, UNTESTED
from gengap.analysis.runs import Runs
from gengap.analysis.statistics import mean, quantiles
from gengap.analysis.tables import Analysis
from gengap.report.figures.canvas import GREY, MAX_ROWS, Drawing, Panel, key, looks, shorten
from gengap.report.figures.marks import caveats, fields, score_label

_HOLLOW: dict[str, Any] = {"marker": "o", "mfc": "white", "ls": ""}
_FILLED: dict[str, Any] = {"marker": "o", "ls": ""}
_WORST: dict[str, Any] = {"marker": "x", "ms": 8, "ls": ""}
_TAIL: dict[str, Any] = {"marker": "s", "ms": 4.5, "ls": ""}
_REVERSALS = {REAL: "*", NOISE: "~", UNTESTED: "?"}

RowDrawer = Callable[[Axes, int, Any, str], None]
"""Draws a table's row at a height, in its agent's colour."""


def overall(analysis: Analysis) -> Drawing:
    def draw(axes: Axes, y: int, row: Any, color: str) -> None:
        axes.plot([row.nominal, row.overall], [y, y], color=color, ls=":", lw=0.9)
        axes.plot(row.nominal, y, color=color, ms=7, **_HOLLOW)
        _estimate(axes, y, row.overall, row, color)

    def label(row: Any) -> str:
        ranks = [str(rank) for rank in (row.nominal_rank, row.rank) if pd.notna(rank)]
        if len(ranks) == 1 and pd.isna(row.rank):
            ranks.append("none")
        return f"{shorten(row.agent)}  {'→'.join(ranks)}{_REVERSALS.get(row.reversal, '')}"

    table = analysis.overall
    legend: dict[str, Artist] = {"overall, 95% interval": key(color=GREY, marker="o")}
    if table["nominal"].notna().any():
        legend["nominal"] = key(color=GREY, ms=7, **_HOLLOW)
    marks = [
        f"{mark} ({kind})" for kind, mark in _REVERSALS.items() if kind in set(table["reversal"])
    ]
    notes = ["Labels: rank at nominal → over the family."] * ("nominal" in legend)
    notes += [f"Reversals are marked {', '.join(marks)}."] * bool(marks)
    return Drawing(_panels(analysis, table, draw, label), legend, notes + caveats(analysis))


def risk(analysis: Analysis) -> Drawing:
    def draw(axes: Axes, y: int, row: Any, color: str) -> None:
        axes.plot([row.worst, row.overall], [y, y], color=color, lw=0.8)
        for value, look in ((row.worst, _WORST), (row.cvar, _TAIL), (row.overall, _FILLED)):
            axes.plot(value, y, color=color, **look)

    table = analysis.risk.assign(overall=analysis.overall["overall"])
    names = ("worst instance", f"CVaR {100 * analysis.settings.cvar:g}%", "overall")
    samples = (key(color=GREY, **look) for look in (_WORST, _TAIL, _FILLED))
    legend = dict(zip(names, samples, strict=True))
    return Drawing(_panels(analysis, table, draw), legend, caveats(analysis))


def iqm(analysis: Analysis) -> Drawing:
    def draw(axes: Axes, y: int, row: Any, color: str) -> None:
        _estimate(axes, y, row.iqm, row, color)

    panels = _panels(analysis, analysis.iqm, draw, prefix="IQM of ")
    return Drawing(panels, notes=caveats(analysis))


def improvement(analysis: Analysis) -> Drawing:
    def draw(axes: Axes, y: int, row: Any, color: str) -> None:
        _estimate(axes, y, row.probability, row, color)
        if y == 0:
            axes.axvline(0.5, color=GREY, lw=0.6, zorder=1)
            axes.set(xlim=(-0.04, 1.04), xticks=[0, 0.25, 0.5, 0.75, 1])

    def label(row: Any) -> str:
        return f"{shorten(row.agent, 18)} vs {shorten(row.other, 18)}"

    panels = _panels(analysis, analysis.improvement, draw, label, "P(the first is better)")
    return Drawing(panels, notes=caveats(analysis))


def ranks(analysis: Analysis) -> Drawing:
    count = len(analysis.agents)
    shades = colormaps["Purples"](np.linspace(0.95, 0.2, count))

    def draw(axes: Axes, table: pd.DataFrame) -> None:
        grid = table.dropna(subset="rank").pivot(
            index="agent", columns="rank", values="probability"
        )
        grid = grid.reindex(table["agent"].unique()[:MAX_ROWS]).to_numpy(float)
        for y, shares in enumerate(grid):
            if shares.size and not np.isnan(shares).any():
                spans = list(zip(shares.cumsum() - shares, shares, strict=True))
                axes.broken_barh(spans, (y - 0.36, 0.72), fc=shades, ec="white", lw=0.5)
                for rank, (start, share) in enumerate(spans, 1):
                    if count > 3 and share > 0.05:  # too many shades to tell apart
                        ink = "white" if rank <= count / 2 else "k"
                        x = start + share / 2
                        axes.text(x, y, str(rank), c=ink, ha="center", va="center", size="small")
        axes.set_xlim(0, 1)

    panels = [
        Panel(title, partial(draw, table=table), "probability", rows=list(table["agent"].unique()))
        for title, table, _ in _by_task(analysis, analysis.ranks)
    ]
    legend = {f"rank {rank}": Patch(color=shade) for rank, shade in enumerate(shades, 1)}
    return Drawing(panels, legend, caveats(analysis))


def distributions(analysis: Analysis) -> Drawing:
    styles = looks(analysis.agents)

    def draw(axes: Axes, field: list[Runs]) -> None:
        scored = [(y, runs, *distribution(runs)[1:]) for y, runs in enumerate(field[:MAX_ROWS])]
        edges = np.histogram_bin_edges(np.concatenate([each[2] for each in scored]), 30)
        for y, runs, scores, p in scored:
            if not len(scores):
                continue
            color, mass = styles[runs.agent]["color"], np.histogram(scores, edges, weights=p)[0]
            heights = 0.6 * mass / mass.max()
            axes.stairs(
                y + 0.15 - heights, edges, baseline=y + 0.15, fill=True, color=color, alpha=0.6
            )
            low, median, high = quantiles(scores, p, [0.25, 0.5, 0.75])
            axes.plot([low, high], [y + 0.24] * 2, color=color, lw=2, solid_capstyle="butt")
            axes.plot(median, y + 0.24, color="k", marker="|", ms=5)
            axes.plot(mean(runs.at_nominal(runs.scores)), y + 0.24, color="k", ms=3.5, **_HOLLOW)

    panels = [
        Panel(
            title,
            partial(draw, field=list(field)),
            score_label(analysis, field[0]),
            rows=[runs.agent for runs in field],
        )
        for title, field in fields(analysis)
    ]
    legend = {"middle half, median": key(color=GREY, marker="|", mec="k", lw=2)}
    if any(task.nominal is not None for task in analysis.families.values()):
        legend["nominal"] = key(color="k", ms=3.5, **_HOLLOW)
    return Drawing(panels, legend, caveats(analysis))


def _estimate(axes: Axes, y: int, value: float, row: Any, color: str) -> None:
    axes.plot([row.low, row.high], [y, y], color=color, lw=1.8, solid_capstyle="butt")
    axes.plot(value, y, color=color, ms=4.5, **_FILLED)


def _by_task(analysis: Analysis, table: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame, Runs]]:
    """Each task's title, rows and one of its runs. The rows that pool all tasks come first."""
    groups = list(table.groupby("task", sort=False))
    first = next(iter(analysis.by_task.values()))
    for task, rows in sorted(groups, key=lambda group: group[0] in analysis.by_task):
        title = f"{task}{' (estimate)' * bool(rows['estimated'].any())}"
        yield title, rows, analysis.by_task.get(task, first)[0]


def _panels(
    analysis: Analysis,
    table: pd.DataFrame,
    draw_row: RowDrawer,
    label: Callable[[Any], str] = lambda row: row.agent,
    xlabel: str = "",
    prefix: str = "",
) -> list[Panel]:
    styles = looks(analysis.agents)

    def draw(axes: Axes, rows: pd.DataFrame) -> None:
        for y, row in enumerate(rows.head(MAX_ROWS).itertuples()):
            draw_row(axes, y, row, styles[row.agent]["color"])

    return [
        Panel(
            title,
            partial(draw, rows=rows),
            xlabel or prefix + score_label(analysis, runs),
            rows=[label(row) for row in rows.itertuples()],
        )
        for title, rows, runs in _by_task(analysis, table)
    ]
