"""The tables of a study's searches. Each policy has a search of its own."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from gengap.analysis.core.analysis import Analysis
from gengap.analysis.core.conditions import searched, searched_in_pairs
from gengap.analysis.core.table import table
from gengap.analysis.searched.answers import Answers
from gengap.analysis.searched.played import PURPOSE, REPLAY
from gengap.analysis.searched.policies import POLICY, answers_in, answers_of
from gengap.analysis.tables.sensitivity import sensitivity_table

_FITTED = ["others_nominal", "others_varying"]
_BESIDE_PARAMETERS = {
    *(*POLICY, PURPOSE, "point", "return", "passes", "episodes", "faults", "ended_early"),
    *("standard_error", "return_in_search"),
}


def column_of(parameter: str) -> str:
    """A parameter's column in the tables of points, whose own columns keep their names."""
    return f"{parameter}_parameter" if parameter in _BESIDE_PARAMETERS else parameter


@table(
    "Searches",
    "How much passes, how many episodes may fail in the safe box, and how far to trust each fit.",
    when=searched,
    place="file",
    needs_instances=False,
)
def searches_table(analysis: Analysis) -> pd.DataFrame:
    def rows(found: Answers) -> pd.DataFrame:
        *measures, doubts = found.accuracy
        doubt = f"the budget was too small: {'; '.join(doubts)}" if doubts else ""
        passes, safe = found.of_budget.samples.passes, found.safe
        row = {
            "threshold": found.threshold,
            "nominal_return": found.summary["return"].iloc[0],
            "nominal_passes": bool(passes[0]),
            "points": len(found.samples),
            "passed": int(passes.sum()),
            "lower_is_better": found.family.lower_is_better,
            **found.summarise(found.scored)[["episodes", "faults", "ended_early"]].sum(),
            "added_episodes": len(found.scored) - len(found.searched),
            "failure_bound": found.failure_bound,
            "bound_episodes": safe.bound_episodes if safe else 0,
            "bound_misses": safe.bound_misses if safe else 0,
            "corners": safe.box.corner_count if safe else 0,
            "corners_played": safe.corners_played if safe else 0,
            "corner_misses": safe.corner_misses if safe else 0,
            "corner_episodes": safe.corner_episodes if safe else 0,
            "why_nothing_is_safe": found.why_nothing_is_safe,
            **dict(zip(found.accuracy._fields, measures, strict=False)),
            "enough": not doubts,
            "note": found.why_no_threshold or doubt,
        }
        return pd.DataFrame([row])

    columns = "threshold lower_is_better nominal_return nominal_passes points passed episodes"
    columns += " faults ended_early passing held_out right explained expected_right enough note"
    columns += " failure_bound bound_episodes bound_misses corners corners_played added_episodes"
    columns += " why_nothing_is_safe corner_misses corner_episodes"
    return _stacked(analysis, rows, columns)


@table(
    "Safe ranges",
    "The unbroken stretch of each parameter around nominal that passes while the others stay "
    "nominal, and a box that passes with all varying at once (joint). Fresh episodes have "
    "confirmed the ends of each stretch and the corners of the box.",
    when=searched,
    place="evidence",
    needs_instances=False,
)
def safe_ranges_table(analysis: Analysis) -> pd.DataFrame:
    def rows(found: Answers) -> pd.DataFrame:
        table = found.safe_ranges.loc[found.sensitivity.index].reset_index()
        nominal = [found.space.nominal[name] for name in table["parameter"]]
        return table.assign(nominal_value=pd.Series(nominal, dtype=object))

    return _stacked(analysis, rows, "parameter nominal_value low high joint_low joint_high")


@table(
    "Worst cases",
    "Each search's worst point, played afresh.",
    when=searched,
    place="file",
    needs_instances=False,
)
def worst_cases_table(analysis: Analysis) -> pd.DataFrame:
    def rows(found: Answers) -> pd.DataFrame:
        replay = found.replay
        row = {
            "standard_error": np.sqrt(replay["variance"] / replay["episodes"]),
            "return_in_search": found.summarise(found.scored[found.scored[PURPOSE].ne(REPLAY)]).loc[
                replay.name, "return"
            ],
            **replay[["episodes", "faults", "ended_early"]],
        }
        point = found.points.loc[[replay.name]].rename(columns=column_of)
        return point.assign(**row, **{"return": replay["return"]})

    return _stacked(analysis, rows, f"{_parameters(analysis)} return episodes faults ended_early")


@table(
    "Points searched",
    "The points of each search's budget.",
    when=searched,
    place="file",
    needs_instances=False,
)
def search_points_table(analysis: Analysis) -> pd.DataFrame:
    def rows(found: Answers) -> pd.DataFrame:
        summary = found.summary.reset_index(names="point")
        own = summary[["point", PURPOSE, "faults", "ended_early"]].assign(
            passes=found.of_budget.samples.passes
        )
        points = found.points.loc[summary["point"]].rename(columns=column_of)
        return own.join(points, on="point").join(summary["return"])

    return _stacked(analysis, rows, f"point {_parameters(analysis)} return passes")


@table(
    "Response curves",
    "The fitted result along each parameter.",
    when=searched,
    place="file",
    needs_instances=False,
)
def responses_table(analysis: Analysis) -> pd.DataFrame:
    return _averaged(
        analysis, lambda found, ranked: found.responses(ranked), ["parameter", "value"]
    )


@table(
    "Boundary",
    "The chance of passing over the two parameters that matter most.",
    when=searched_in_pairs,
    place="file",
    needs_instances=False,
)
def boundary_table(analysis: Analysis) -> pd.DataFrame:
    def rows(found: Answers, ranked: list[str]) -> pd.DataFrame:
        return found.boundary(*ranked[:2]) if len(ranked) > 1 else pd.DataFrame(columns=_FITTED)

    return _averaged(analysis, rows, ["x_parameter", "y_parameter", "x", "y"])


def _averaged(
    analysis: Analysis, rows: Callable[[Answers, list[str]], pd.DataFrame], keys: list[str]
) -> pd.DataFrame:
    """Over an agent's seeds. `rows` is given the parameters, by how much they matter to it."""
    tables = []
    for (task, agent), own in sensitivity_table(analysis).groupby(["task", "agent"], sort=False):
        seeds = [rows(found, list(own["parameter"])) for found in answers_of(analysis, task, agent)]
        if seeds and len(seeds[0]):
            means = {name: np.mean([each[name] for each in seeds], axis=0) for name in _FITTED}
            tables.append(seeds[0].assign(task=task, agent=agent, **means))
    table = pd.concat(tables or [pd.DataFrame()], ignore_index=True)
    return table.reindex(columns=["task", "agent", *keys, *_FITTED])


def _stacked(
    analysis: Analysis, rows: Callable[[Answers], pd.DataFrame], first: str
) -> pd.DataFrame:
    """Every policy's `rows`. The columns `first` lead, and are there even without any row."""
    tables = [
        rows(found).assign(**dict(zip(POLICY, policy, strict=True)))
        for policy, found in analysis.once(answers_in).items()
    ]
    table = pd.concat(tables or [pd.DataFrame()], ignore_index=True)
    return table.reindex(columns=list(dict.fromkeys([*POLICY, *first.split(), *table])))


def _parameters(analysis: Analysis) -> str:
    return " ".join(
        column_of(name) for family in analysis.families.values() for name in family.axes
    )
