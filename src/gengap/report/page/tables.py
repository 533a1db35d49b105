"""A table as the page shows it: headings and numbers for people, not the CSV's."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd
from markupsafe import Markup, escape

from gengap.analysis.core.table import Table
from gengap.report.findings.requirements import holds_over, statement
from gengap.report.view import View
from gengap.report.words import number, percent, sentence
from gengap.spec.scope import UNKNOWN

MAX_ROWS = 1200
"""The most rows of one table. Its tasks share them."""
_LENGTHY = 150
"""A table of more rows is printed only if the reader unfolds it."""
_LONG = 36
"""A cell of more characters may wrap."""

Format = Callable[[View, Any, Any], str]
"""Makes a cell's text from the task's view, the cell's value and its row."""


def _plain(view: View, value: Any, row: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return number(value, 4) if isinstance(value, float) else str(value)


def _return(view: View, value: float, row: Any) -> str:
    return view.returned(value, 4)


def _score(view: View, value: float, row: Any) -> str:
    return view.scored(value, 4)


def _steps(view: View, value: float, row: Any) -> str:
    return f"{value:,.0f}"


def _unitless(view: View, value: float, row: Any) -> str:
    return number(value, 3, 100)


def _metric(view: View, value: float, row: Any) -> str:
    return (_unitless if row.get("metric") in ("ratio", "decibel") else _return)(view, value, row)


def _share(view: View, value: float, row: Any) -> str:
    return f"{number(100 * value, 3, 100)}%"


def _agent(view: View, value: str, row: Any) -> str:
    return view.agent(value)


def _instance(view: View, value: Any, row: Any) -> str:
    return view.instance(value)


def _parameter(view: View, name: str, row: Any) -> str:
    return str(view.axis(name).label)


def _value(view: View, value: Any, row: Any, parameter: str = "parameter") -> str:
    return view.axis(row[parameter]).text(value)


def _ahead(view: View, value: float, row: Any) -> str:
    return f"{value:,.0f} of {row['trials']:,.0f} {row['basis'].split()[-1]}"


def _holds_over(view: View, value: str, row: Any) -> str:
    return holds_over(view, row["requirement"], row["agent"])


# {measure} is "return" or "cost". A column that is not here is headed by its name.
_COLUMNS: dict[str, tuple[str, Format]] = {
    "agent": ("Agent", _agent),
    "other": ("Against", _agent),
    "ranges_of": ("Training ranges of", _agent),
    "instance": ("Instance", _instance),
    "trained_on": ("Trained on", _instance),
    "worst_instance": ("Worst instance", _instance),
    "parameter": ("Parameter", _parameter),
    "requirement": ("Requirement", lambda view, label, row: statement(view, label)),
    "passed": ("Met", _plain),
    "holds_over": ("Holds around nominal for", _holds_over),
    "mass": ("Share of the family", _share),
    "weight": ("Share of the family", _share),
    "probability": ("Chance", _share),
    "level": ("Level", lambda view, value, row: percent(value)),
    "nominal_value": ("Nominal", _value),
    "first_order": ("Explains alone", _share),
    "total": ("Explains with others", _share),
    "nominal": ("At nominal", _score),
    "overall": ("Over the family", _score),
    "score": ("Score", _score),
    "lead": ("Lead over the family", _score),
    "nominal_lead": ("Lead at nominal", _score),
    "nominal_verdict": ("Verdict at nominal", _plain),
    "ahead_in": ("Ahead in", _ahead),
    "needed": ("Needed for a verdict", _plain),
    "lowest_seed": ("Lowest seed", _score),
    "highest_seed": ("Highest seed", _score),
    "reversal": ("Reverses the nominal order", _plain),
    "best": ("Against the best", _plain),
    "nominal_rank": ("Rank at nominal", _plain),
    "iqm": ("Interquartile mean", _score),
    "worst": ("Worst", _score),
    "cvar": ("Mean of the bad tail", _score),
    "q25": ("Lower quartile", _score),
    "median": ("Median", _score),
    "q75": ("Upper quartile", _score),
    "r0": ("Nominal {measure}", _return),
    "return": ("Mean {measure}", _return),
    "worst_return": ("Worst {measure}", _return),
    "min": ("Lowest seed", _return),
    "max": ("Highest seed", _return),
    "floor": ("Doing nothing", _return),
    "learned_threshold": ("Needed to count as learned", _return),
    "std_threshold": ("Deviation allowed", _return),
    "difference": ("Difference", _return),
    "ratio": ("Ratio", _unitless),
    "worst_ratio": ("Worst ratio", _unitless),
    "decibel": ("Decibel", _unitless),
    "mean": ("Mean", _metric),
    "std": ("Standard deviation", _metric),
    "faults": ("Episodes with a fault", _plain),
    "fault": ("First fault", _plain),
    "training_return": ("Return in training", _plain),
    "below_training": ("Far below these training episodes", _plain),
    "runs": ("Seeds", _plain),
    "train_on": ("Trained on", _plain),
    "not_learned": ("Seeds that did not learn", _plain),
    "floored": ("Values stopped at -30 dB", _plain),
    "basis": ("Judged over", _plain),
    "pick": ("Picked as number", _plain),
    "taken_at": ("Taken at step", _steps),
    "step": ("Step", _steps),
    "steps": ("Steps", _steps),
    "estimated": ("Estimate", _plain),
    "values": ("Values that are safe alone", _plain),
    "joint_values": ("Values that are safe all at once", _plain),
    "start_from": ("Starts from", _agent),
    "zero_shot": ("Before adapting", _score),
    "final": ("After", _score),
    "area": ("Mean over the steps", _score),
    "target": ("Recovered at", _score),
    "reached": ("Runs that reached it", _share),
    "k": ("Policies", _plain),
}
_LEFT_OUT = {
    "requirements": ["reason", "r0"],  # The answer gives these.
    "overall": ["reversal"],  # The pairs of agents have it.
    "comparisons": [
        "corrected_verdict",
        "nominal_corrected_verdict",
        "corrected_reversal",
        "p",
        "nominal_p",
        "nominal_low",
        "nominal_high",
        "trials",
        "basis",
    ],
    "instances": ["nominal", "r0", "runs", "low", "high"],
}
_INTERVALS = {"improvement": "95% interval", "recorded": "Interval"}
"""The headings of intervals that do not lie in the range of the scores."""
_RANGES = {
    ("safe_ranges", "low"): "Safe alone",
    ("safe_ranges", "joint_low"): "Safe box: all at once",
}
_COUNTS = ("estimated", "not_learned", "floored", "faults")
"""Left out where all are zero."""
_WITH_PARAMETERS = ("instances", "plan")
"""These tables have a column per parameter, which their column `instance` spells out."""
_VALUES = {"value": "parameter", "x_value": "x", "y_value": "y"}
_VALUES |= {"x": "x_parameter", "y": "y_parameter"}
"""Columns with a parameter's values, and the column that then names that parameter."""

_Column = tuple[str, list[str], Format]
"""A heading, the columns under it, and their format."""


@dataclass(frozen=True)
class Shown:
    declared: Table
    headings: list[tuple[str, bool]]
    """Each heading, and whether its column holds numbers."""
    rows: list[tuple[str, Markup]]
    """Each row's task, and its cells."""
    cut: bool

    @property
    def lengthy(self) -> bool:
        return len(self.rows) > _LENGTHY


def shown(declared: Table, study: View) -> Shown:
    table, views = study.tables[declared.name], study.views_in(declared.name)
    columns = _columns(declared.name, table, study)
    measure = " or ".join(dict.fromkeys(view.measure for view in study.tasks))
    numeric = [
        all(_holds_numbers(table[name]) for name in names) and spell is not _instance
        for _, names, spell in columns
    ]
    most, rows = max(MAX_ROWS // max(1, len(views)), 60), []
    for view in views:
        for row in view.rows(declared.name).head(most).to_dict("records"):
            cells = (_cell(view, row, *each) for each in zip(columns, numeric, strict=True))
            rows.append((view.task, Markup("".join(cells))))
    headings = [heading.replace("{measure}", measure) for heading, *_ in columns]
    return Shown(declared, list(zip(headings, numeric, strict=True)), rows, len(rows) < len(table))


def labelled(declared: Table, study: View) -> pd.DataFrame:
    """The table, followed by a column NAME_label for each that the page shows in other words."""
    table, labels = study.tables[declared.name], {}
    for column in table:
        keys, spell = [column], _COLUMNS.get(column, ("", _plain))[1]
        if (owner := _VALUES.get(column, "")) in table:
            keys, spell = [owner, column], partial(_value, parameter=owner)
        elif column in _VALUES.values():
            spell = _parameter
        elif "parameter" in table and column.endswith(("low", "high", "nominal_value")):
            keys, spell = ["parameter", column], _value
        elif spell not in (_agent, _instance):
            continue
        rows = list(zip(*(table[key].tolist() for key in ["task", *keys]), strict=True))
        words = {
            row: spell(study.of(row[0]), row[-1], dict(zip(keys, row[1:], strict=True)))
            for row in set(rows)
            if pd.notna(row[-1])
        }
        labels[f"{column}_label"] = [words.get(row, "") for row in rows]
    return table.assign(**labels)


def _columns(name: str, table: pd.DataFrame, study: View) -> list[_Column]:
    """`low` and `high` share a heading."""
    blank = (table.isna() | table.isin([""])).all()
    left_out = {*_LEFT_OUT.get(name, ()), *blank.index[blank], *["task"] * (len(study.tasks) == 1)}
    left_out |= {column for column in _COUNTS if column in table and not table[column].any()}
    if name in _WITH_PARAMETERS:
        for each in {each for view in study.tasks for each in view.parameters}:
            left_out.add(
                next((x for x in (f"{each} (parameter)", f"{each}_parameter") if x in table), each)
            )
    if "train_on" in table and (table["train_on"] == UNKNOWN).all():
        left_out.add("train_on")
    if len(study.agents) == 1:
        left_out |= {"rank", "nominal_rank", "best"}
    if name == "instances" and table["min"].equals(table["max"]):
        left_out |= {"min", "max"}
    if name == "instances" and study.score == study.measure:
        left_out.add("score")
    columns: list[_Column] = []
    for column in (each for each in table if each not in left_out and not each.endswith("high")):
        if column.endswith("low") and (high := f"{column[:-3]}high") in table:
            if "parameter" in table:
                columns.append((_RANGES.get((name, column), "Range"), [column, high], _value))
            else:
                heading = _INTERVALS.get(name, sentence(study.interval_name))
                columns.append((heading, [column, high], columns[-1][2]))
        else:
            heading, spell = _COLUMNS.get(column, (sentence(column.replace("_", " ")), _plain))
            columns.append((heading, [column], spell))
    return columns


def _holds_numbers(column: pd.Series) -> bool:
    return pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_bool_dtype(column)


def _cell(view: View, row: dict[str, Any], column: _Column, numeric: bool) -> str:
    """A number sorts by `data-order`, because its text is rounded."""
    _, names, spell = column
    if spell in (_score, _metric, _return) and row.get("value") in view.scope.recorded:
        spell = _plain  # A recorded value is not rounded to the size of the scores.
    values = [row[name] for name in names]
    if pd.isna(first := values[0]) or first == "":
        return "<td></td>"
    text = " to ".join("unknown" if pd.isna(x) else spell(view, x, row) for x in values)
    kind = ' class="long"' if len(text) > _LONG else ' class="number"' * numeric
    sorts = isinstance(first, int | float) and not isinstance(first, bool)
    order = f' data-order="{first:.7g}"' if sorts else ""
    return f"<td{kind}{order}>{escape(text)}</td>"
