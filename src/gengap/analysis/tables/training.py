"""How scores and adaptive ranges moved in the course of training."""

from dataclasses import replace

import pandas as pd

from gengap.analysis.core.analysis import Analysis
from gengap.analysis.core.conditions import adaptive
from gengap.analysis.core.runs import Runs, stack
from gengap.analysis.core.standings import nominal_score, overall_score
from gengap.analysis.core.table import table
from gengap.errors import GengapError


@table(
    "Score against training steps",
    "The score at nominal and over the family, of the policies that were kept along the way.",
    when=lambda scope, settings: bool(scope.snapshots),
)
def snapshots_table(analysis: Analysis) -> pd.DataFrame:
    """The rows of an agent's last step are those of `overall`."""
    earlier, rows = _earlier(analysis), []
    for last in analysis.field:
        for step in (steps := analysis.scope.snapshots.get(last.agent, ())):
            runs = last if step == steps[-1] else earlier.get((last.task, _alias(last.agent, step)))
            if runs is None:
                continue
            nominal, overall = nominal_score(runs), overall_score(runs)
            (nominal_low, nominal_high), (low, high) = nominal.interval(), overall.interval()
            rows.append(
                runs.rows(
                    agent=last.agent,
                    step=step,
                    taken_at=step if runs is last else runs.episodes["taken_at"].max(),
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


def _earlier(analysis: Analysis) -> dict[tuple[str, str], Runs]:
    """Each snapshot joins the study as one more agent, and so is scored by the same rules."""
    evidence, scope = analysis.returns, analysis.returns.scope
    if (played := evidence.snapshots) is None:
        return {}
    if analysis.settings.score and analysis.settings.score.value == "step":
        raise GengapError("snapshots need the column 'step': record the score under another name")
    aliases = {
        _alias(agent, step): agent
        for agent, steps in scope.snapshots.items()
        for step in steps[:-1]
    }
    played = played.assign(agent=list(map(_alias, played["agent"], played["step"])))
    missing = [
        (task, alias, seed)
        for task, lacking, seed in evidence.missing
        for alias, agent in aliases.items()
        if agent == lacking
    ]
    protocols = scope.train_on | {alias: scope.train_on[agent] for alias, agent in aliases.items()}
    joined = replace(
        evidence,
        scope=scope.model_copy(update={"train_on": protocols}),
        episodes=pd.concat([evidence.episodes, played], ignore_index=True),
        missing=[*evidence.missing, *missing],
    )
    return {(runs.task, runs.agent): runs for runs in Analysis(joined, analysis.settings).field}


def _alias(agent: str, step: int) -> str:
    return f"{agent}@{step}"  # no agent of a study has an @ in its name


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
