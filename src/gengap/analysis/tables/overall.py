"""The overall score E, and what it does to the ranking at the nominal instance."""

import numpy as np
import pandas as pd

from gengap.analysis.core.analysis import Analysis
from gengap.analysis.core.runs import Runs, stack
from gengap.analysis.core.standings import BEST, NOISE, REAL, UNTESTED, nominal_score, overall_score
from gengap.analysis.core.table import table
from gengap.analysis.stats.statistics import ranks
from gengap.analysis.tables.comparisons import comparisons_table

LUCKY = "the best of its sweep, so too high on average"


@table(
    "Overall score",
    "The weighted mean score over the family with its interval, beside the score on the "
    "nominal instance.",
    place="evidence",
)
def overall_table(analysis: Analysis) -> pd.DataFrame:
    reversals: dict[tuple[str, str], set[str]] = {}
    verdicts = {}
    for row in comparisons_table(analysis).itertuples():
        verdicts[row.task, row.agent, row.other] = row.verdict
        for agent in (row.agent, row.other):
            reversals.setdefault((row.task, agent), set()).add(row.reversal)
    rows = []
    for field in analysis.by_task.values():
        sign, scores = field[0].family.sign, list(map(overall_score, field))
        nominal = np.array([nominal_score(runs).value for runs in field])
        nominal_ranks = ranks(sign * nominal)
        family_ranks = ranks(sign * np.array([score.value for score in scores]))
        leaders = [field[place].agent for place in np.flatnonzero(family_ranks == 1)]
        lucky = _best_of_sweeps(analysis, field, family_ranks)
        for place, score in enumerate(scores):
            runs, (low, high), by_seed = score.runs, score.interval(), score.over_seeds.scores
            found = reversals.get((runs.task, runs.agent), set())
            behind = {verdicts.get((runs.task, leader, runs.agent)) for leader in leaders}
            doubt = "" if REAL in behind else _first_of(behind, NOISE, UNTESTED)
            several = len(by_seed) > 1
            rows.append(
                runs.rows(
                    "the interval leaves out seed noise" * (runs.estimated and not several),
                    LUCKY * (runs.agent in lucky),
                    nominal=nominal[place],
                    overall=score.value,
                    low=low,
                    high=high,
                    nominal_rank=nominal_ranks[place],
                    rank=family_ranks[place],
                    reversal=_first_of(found, REAL, UNTESTED, NOISE),
                    train_on=runs.train_on,
                    runs=len(runs.seeds),
                    best=BEST if family_ranks[place] == 1 else doubt,
                    faults=runs.faults.count,
                    lowest_seed=by_seed.min() if several else np.nan,
                    highest_seed=by_seed.max() if several else np.nan,
                )
            )
    columns = "task agent nominal overall low high nominal_rank rank reversal train_on runs"
    table = stack(rows, f"{columns} estimated note best faults lowest_seed highest_seed")
    return table.astype({"nominal_rank": "Int64", "rank": "Int64"})


def _best_of_sweeps(analysis: Analysis, field: list[Runs], places: np.ndarray) -> set[str]:
    ranked = pd.Series(places, [runs.agent for runs in field], float).dropna()
    sweeps = (ranked[ranked.index.isin(members)] for members in analysis.scope.sweeps.values())
    return {agent for own in sweeps if len(own) > 1 for agent in own.index[own == own.min()]}


def _first_of(found: set, *verdicts: str) -> str:
    return next((verdict for verdict in verdicts if verdict in found), "")
