"""How quickly each agent learned, read from its learning curves."""

from typing import Any

import numpy as np
import pandas as pd

from gengap.analysis.core.analysis import Analysis
from gengap.analysis.core.faults import worst_return
from gengap.analysis.core.runs import Runs, stack
from gengap.analysis.core.table import table
from gengap.analysis.stats.intervals import interval_over_seeds
from gengap.analysis.stats.statistics import meets
from gengap.errors import name_seeds


@table(
    "Sample efficiency",
    "The mean training return over all steps, and the median number of steps until it met "
    "`analysis.target_return`.",
    when=lambda scope, settings: scope.curves,
)
def efficiency_table(analysis: Analysis) -> pd.DataFrame:
    """Curves have returns, whatever the study's score is."""
    by_return = analysis.measuring(None) if analysis.settings.score else analysis
    columns = ["task", "agent", "seed", "instance", "k", "step", "return"]
    curves = pd.DataFrame(analysis.returns.curves).reindex(columns=columns)
    by_agent = dict(iter(curves.dropna(subset="return").groupby(["task", "agent"], observed=True)))
    rows = [
        _row(analysis, runs, by_agent[runs.task, runs.agent])
        for runs in by_return.field
        if runs.seeds and (runs.task, runs.agent) in by_agent
    ]
    names = "area area_low area_high steps target_return steps_to_target reached"
    return stack(rows, f"task agent {names} note")


def _row(analysis: Analysis, runs: Runs, curves: pd.DataFrame) -> dict[str, Any]:
    """A training without a curve, as after a divergence, counts at the worst and never arrives."""
    target, worst = (
        analysis.settings.target_on(runs.task),
        worst_return(runs.family, curves["return"]),
    )
    each = int(runs.evaluated.sum()) if runs.train_on == "each" else 1
    wanted = 0 if runs.faults.dropped else analysis.scope.sources.get(runs.agent, each)
    by_seed, lacking = [], []
    for seed in runs.seeds:
        own = curves[curves["seed"] == seed].groupby(["instance", "k"], dropna=False)
        found = [_read(curve, target, runs.family.sign) for _, curve in own]
        lacking += [seed] * (len(found) < wanted)
        found += [(worst, np.inf)] * (wanted - len(found))
        by_seed += [np.array(found)] if found else []
    if not by_seed:
        return runs.rows()
    areas = np.array([found[:, 0].mean() for found in by_seed])
    steps = np.concatenate([found[:, 1] for found in by_seed])
    low, high = interval_over_seeds(areas, runs.span.ends(areas))
    known, median = not np.isnan(areas).any(), np.median(steps)
    return runs.rows(
        f"a run of {name_seeds(lacking)} has no curve" * bool(lacking),
        area=areas.mean(),
        area_low=low if known else np.nan,
        area_high=high if known else np.nan,
        steps=curves["step"].max(),
        target_return=target,
        steps_to_target=median if np.isfinite(median) else np.nan,
        reached=np.nan if np.isnan(target) else np.isfinite(steps).mean(),
    )


def _read(curve: pd.DataFrame, target: float, sign: int) -> tuple[float, float]:
    """The area and the steps to the target. A point stands for the steps since the one before."""
    steps, returns = curve.sort_values("step")[["step", "return"]].to_numpy(float).T
    widths = np.diff(steps, prepend=0) if steps[-1] > 0 else None
    arrived = steps[meets(returns, target, sign) & ~np.isnan(target)]
    return np.average(returns, weights=widths), arrived.min(initial=np.inf)
