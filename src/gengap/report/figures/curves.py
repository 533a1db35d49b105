"""Learning curves: Figures 4 and 9 of the metrics paper."""

from functools import partial

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter

from gengap.errors import name_seeds
from gengap.model.scope import Scope
from gengap.report.figures.canvas import Drawing, Panel, key, looks


def learning_curves(curves: pd.DataFrame, scope: Scope) -> Drawing:
    """From `task, agent, seed, step, return`. Rows of one seed and step are averaged."""
    curves = curves.reindex(columns=["task", "agent", "seed", "step", "return"]).dropna()
    styles, seeds = looks(sorted(scope.train_on)), set(curves["seed"])
    grids = {
        names: rows.pivot_table("return", "step", "seed").interpolate("index", limit_area="inside")
        for names, rows in curves.groupby(["task", "agent"], observed=True)
    }
    trained = sorted({agent for _, agent in grids})

    def draw(axes: Axes, task: str) -> None:
        for agent in trained:
            if (grid := grids.get((task, agent))) is not None:
                look, steps = styles[agent], grid.index.to_numpy(float)
                axes.plot(steps, grid.mean(axis=1).to_numpy(), markevery=[-1], ms=3.5, **look)
                spread = grid.min(axis=1), grid.max(axis=1)
                axes.fill_between(steps, *spread, color=look["color"], alpha=0.15, lw=0)
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.set_xlim(left=0)

    panels, notes = [], []
    for task, about in scope.families.items():
        title = (
            task + " (estimate)" * bool(about.plan) + " (lower is better)" * about.lower_is_better
        )
        panels.append(Panel(title, partial(draw, task=task), "agent steps", "training return"))
        for agent in trained:
            if (grid := grids.get((task, agent))) is None:
                notes.append(f"{task}, {agent}: no curves.")
                continue
            if absent := sorted(seeds - set(grid)):
                notes.append(f"{task}, {agent}: no curve for {name_seeds(absent)}.")
            if short := [s for s in grid if grid[s].last_valid_index() < 0.9 * grid.index[-1]]:
                notes.append(f"{task}, {agent}: {name_seeds(short)} stopped early.")
    return Drawing(panels, {agent: key(**styles[agent]) for agent in trained}, notes)
