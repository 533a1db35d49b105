"""What `select` chose for each seed."""

import numpy as np
import pandas as pd

from gengap.analysis.core.analysis import Analysis
from gengap.analysis.core.runs import Runs, stack
from gengap.analysis.core.table import table


@table(
    "Selection",
    "Each seed's setting, its score on the other seeds' validation instances, by which it was "
    "chosen, and the seed's own score with it. The scores are not normalised.",
    when=lambda scope, settings: bool(scope.selected),
)
def selection_table(analysis: Analysis) -> pd.DataFrame:
    field = {(runs.task, runs.agent): runs for runs in analysis.field}
    rows = (
        x._asdict() | {"chosen": str(x.chosen), "test": _score(field[x.task, x.agent], x.seed)}
        for x in analysis.choices
    )
    return stack(rows, "task agent seed chosen validation test")


def _score(runs: Runs, seed: int) -> float:
    if runs.average is None or seed not in runs.seeds:
        return np.nan
    return float(runs.average.of(runs.returns[runs.seeds.index(seed)]))
