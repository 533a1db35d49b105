"""How scores and adaptive ranges moved in the course of training."""

import pandas as pd

from gengap.analysis.core.analysis import Analysis
from gengap.analysis.core.conditions import adaptive
from gengap.analysis.core.course import courses
from gengap.analysis.core.runs import stack
from gengap.analysis.core.standings import nominal_score, overall_score
from gengap.analysis.core.table import table


@table(
    "Score against training steps",
    "The score at nominal and over the family, of the policies that were kept along the way.",
    when=lambda scope, settings: bool(scope.snapshots),
)
def snapshots_table(analysis: Analysis) -> pd.DataFrame:
    """The rows of an agent's last step are those of `overall`."""
    rows = []
    for (_, agent), stops in analysis.once(courses).items():
        for step, taken_at, runs in stops:
            nominal, overall = nominal_score(runs), overall_score(runs)
            (nominal_low, nominal_high), (low, high) = nominal.interval(), overall.interval()
            rows.append(
                runs.rows(
                    agent=agent,
                    step=step,
                    taken_at=taken_at,
                    nominal=nominal.value,
                    nominal_low=nominal_low,
                    nominal_high=nominal_high,
                    overall=overall.value,
                    low=low,
                    high=high,
                    runs=len(runs.seeds),
                    faults=runs.faults.count,
                )
            )
    scores = "nominal nominal_low nominal_high overall low high"
    return stack(rows, f"task agent step taken_at {scores} runs faults estimated note")


@table(
    "Adaptive ranges",
    "Each parameter's training range against steps, with the lowest and the highest seed.",
    when=adaptive,
    place="file",
)
def adaptive_ranges_table(analysis: Analysis) -> pd.DataFrame:
    """Each bound as a mean over seeds, and the outermost and innermost seed's."""
    curves, blocks = pd.DataFrame(analysis.evidence.curves), []
    for (task, agent), rows in curves.groupby(["task", "agent"]) if len(curves) else ():
        for name in analysis.scope.families[task].axes:
            if f"{name}_low" not in rows or rows[f"{name}_low"].isna().all():
                continue
            block = {"task": task, "agent": agent, "parameter": name}
            for side in ("low", "high"):
                # A bound stays where it is until an episode ends.
                grid = rows.pivot_table(f"{name}_{side}", "step", "seed").ffill()
                block |= {
                    "step": grid.index.to_numpy(),
                    side: grid.mean(axis=1).to_numpy(),
                    f"{side}_min": grid.min(axis=1).to_numpy(),
                    f"{side}_max": grid.max(axis=1).to_numpy(),
                }
            blocks.append(block)
    return stack(blocks, "task agent parameter step low high low_min low_max high_min high_max")
