"""Section 5.2 of the metrics paper: who did not learn a task, and who varies too much."""

from typing import Any

import numpy as np
import pandas as pd

from gengap.analysis.metrics import gaps
from gengap.analysis.runs import Runs, stack
from gengap.analysis.statistics import mean, std
from gengap.analysis.tables import Analysis
from gengap.model.settings import AnalysisSettings

NOT_LEARNED, UNSTABLE = "did not learn", "unstable"


def screening_table(analysis: Analysis) -> pd.DataFrame:
    columns = (
        "task agent verdict basis mean std learned_threshold std_threshold runs estimated note"
    )
    return stack((_screen(runs, analysis.settings) for runs in analysis.field), columns)


def runs_table(analysis: Analysis) -> pd.DataFrame:
    """Every run by name, and what became of it."""
    settings = analysis.settings
    rows = []
    for runs in analysis.field:
        found = {seed: {"status": "missing"} for seed in runs.missing}
        found |= {seed: {"status": "diverged", "fault": why} for seed, why in runs.diverged.items()}
        own = gaps(runs, settings.model_copy(update={"pool_nominal": False}))
        for seed, r0, near_zero in zip(runs.seeds, own.nominal, own.near_zero, strict=True):
            failed = near_zero and not runs.family.lower_is_better
            found[seed] = {"status": NOT_LEARNED if failed else "done", "r0": r0}
        rows += [runs.rows(seed=seed, **found[seed]) for seed in sorted(found)]
    return stack(rows, "task agent seed status r0 fault")


def _screen(runs: Runs, settings: AnalysisSettings) -> dict[str, Any]:
    if not runs.seeds:
        return runs.rows(verdict="no result", runs=0)
    basis, by_seed = "nominal", runs.at_nominal(runs.returns)
    if np.isnan(by_seed).all():
        basis, by_seed = "instances run", mean(runs.returns, axis=1)
    average, spread = float(mean(by_seed)), std(by_seed)
    span, sign, limits = runs.span, runs.family.sign, settings.screening
    bad_end = np.nan if span.bad_end is None else span.bad_end
    needed, allowed = bad_end + sign * limits.learned * span.width, limits.spread * span.width
    # A task on which nobody scored has no width, and its threshold is failure itself.
    failed = sign * average < sign * needed or average == bad_end
    verdict = NOT_LEARNED if failed else UNSTABLE if spread > allowed else "ok"
    return runs.rows(
        "learning not judged: the return of a failure is not stated" if np.isnan(needed) else "",
        "spread not judged: one seed" if np.isnan(spread) else "",
        verdict="not judged" if verdict == "ok" and np.isnan(needed) else verdict,
        basis=basis,
        mean=average,
        std=spread,
        learned_threshold=needed,
        std_threshold=allowed,
        runs=len(runs.seeds),
    )
