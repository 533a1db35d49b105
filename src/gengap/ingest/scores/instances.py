"""A family, from the rows that describe its instances: once each, or once per score."""

import re
from typing import Any

import numpy as np
import pandas as pd

from gengap.errors import GengapError, unknown
from gengap.ingest.cells import cells, flags, holds_numbers, label, labels, numbers, problem, sides
from gengap.ingest.scores.columns import with_roles
from gengap.ingest.scores.doubts import doubt_columns
from gengap.ingest.scores.options import ROLES, Options
from gengap.ingest.tabular import REMARKS, Source, read_table
from gengap.ingest.totals import refuse_totals
from gengap.spec.family import MAX_INSTANCES, SCALE, Family
from gengap.spec.picks import METHODS, PLAN_COLUMNS, Picks
from gengap.spec.split import SPLIT, TEST, VALIDATION


def read_instances(path: Source, options: Options | None = None) -> dict[str | None, Family]:
    """By task (None without that column), the family in an instance table or a plan file."""
    options = options or Options()
    table = with_roles(read_table(path, options.decimal, options.sheet), options)
    if "task" not in table:
        return {None: _listed_family(table, options)}
    tasks = table.groupby(labels(table, "task", text=True), sort=False)
    return {task: _listed_family(rows, options) for task, rows in tasks}


def _listed_family(rows: pd.DataFrame, options: Options) -> Family:
    if not is_plan(rows):
        refuse_totals(rows, options.parameters)
    numbered = range(1, len(rows) + 1)
    rows = rows.assign(instance=labels(rows, "instance") if "instance" in rows else numbered)
    refuse_repeats(rows, ["instance"], "list each instance once")
    instances, nominal = describe(rows, options)
    if not is_plan(rows):
        doubt_columns(rows, instances, options)
    plan = _plan(rows) if is_plan(rows) else None
    return family_of(instances, nominal, plan=plan, validation=validation_in(rows, options))


def family_of(instances: pd.DataFrame, nominal: int | str | None = None, **facts: Any) -> Family:
    """From a table that is indexed by instance, with a column per parameter and `weight`."""
    points = instances.to_dict("index")
    weights = {instance: point.pop("weight") for instance, point in points.items()}
    return Family(points=points, weights=weights, nominal=nominal, **facts)


def validation_in(rows: pd.DataFrame, options: Options) -> tuple[int | str, ...]:
    """The validation instances, if the rows have a split."""
    if not _has_split(rows, options):
        return ()
    advice = ", or pass --where split=VALUE, --parameter split or --ignore split"
    side = _per_instance(rows, SPLIT, sides(rows, advice), advice)
    if TEST not in side.to_numpy():
        raise problem(rows, f"the split has no test instance: mark some{advice}")
    return tuple(side.index[side == VALIDATION].tolist())


def _has_split(rows: pd.DataFrame, options: Options) -> bool:
    """A `split` of numbers, such as a traffic light's, is a parameter."""
    if SPLIT not in rows or SPLIT in options.parameters or rows[SPLIT].isna().all():
        return False
    return not holds_numbers(rows, SPLIT)


def is_plan(table: pd.DataFrame) -> bool:
    return "pick" in table and "method" in table


def _plan(rows: pd.DataFrame) -> Picks:
    if (mass := numbers(rows, "weight").sum()) < 0.999:
        advice = "give the file that `gengap plan --out` wrote, with all its rows"
        raise problem(rows, f"this plan has only {mass:.1%} of the family's weight: {advice}")
    if (picked := rows[rows["pick"].notna()]).empty:
        raise problem(rows, "this plan picks no instance")
    picked = picked.loc[numbers(picked, "pick").sort_values().index]
    if (method := str(labels(picked, "method").iloc[0]).lower()) not in METHODS:
        raise unknown("method", method, METHODS)
    if (budget := int(numbers(picked, "budget").max())) < len(picked):
        raise problem(rows, f"the plan has {len(picked)} picks, but a budget of {budget}")
    shares = None if method == "auto" else numbers(picked, "share")
    if shares is not None and (shares.min() < 0 or abs(shares.sum() - 1) > 1e-3):
        raise problem(rows, "the plan's shares must be from 0 up and sum to 1: plan again")
    instances = picked["instance"].tolist()
    return Picks(
        method=method,
        budget=budget,
        instances=instances,
        shares=None if shares is None else (shares / shares.sum()).tolist(),
        include=instances[: int(flags(picked, "included").sum())],
        seed=int(numbers(picked, "plan_seed").max()),
    )


def refuse_repeats(rows: pd.DataFrame, keys: list[str], advice: str) -> None:
    for line in rows.index[rows.duplicated(keys)]:
        key = rows.loc[[line], keys].to_dict("records")[0]
        first = (rows[keys] == pd.Series(key)).all(axis="columns").idxmax()
        pair = rows.loc[[first, line]].drop(columns=[*keys, "score", *REMARKS], errors="ignore")
        if "score" in rows and (apart := [name for name in pair if pair[name].nunique() > 1]):
            name, value = apart[0], pair.at[first, apart[0]]
            advice = f"they differ in {apart}. Pass --column 'step={name}' for learning curves (or "
            advice += f"another role), --parameter for each parameter, or --where '{name}={value}'"
        named = ", ".join(f"{name} {value!r}" for name, value in key.items())
        raise problem(rows, f"line {line} is a duplicate of line {first} ({named}): {advice}")


def describe(rows: pd.DataFrame, options: Options) -> tuple[pd.DataFrame, int | str | None]:
    """One task's instances with their parameters and weights, and its nominal instance."""
    index = pd.Index(rows["instance"].unique(), name="instance")
    if len(index) > MAX_INSTANCES:
        raise problem(rows, f"it has {len(index):,} instances; the limit is {MAX_INSTANCES:,}")
    instances = pd.DataFrame(index=index.sort_values() if index.dtype.kind == "i" else index)
    reserved = [*ROLES, *SCALE, *(PLAN_COLUMNS if is_plan(rows) else ())]
    reserved += [SPLIT] * _has_split(rows, options)
    for name in options.parameters or rows.columns.drop(reserved, errors="ignore"):
        if cells(rows, name).isna().all():  # It is another task's parameter.
            continue
        if not options.parameters and (reason := _why_no_parameter(rows, name)):
            options.note(f"column {name!r} is not used: {reason}")
            continue
        advice = f"; if it is no parameter, pass --ignore {name!r}"
        instances[name] = _per_instance(rows, name, _parameter(rows, name), advice)
    instances["weight"] = 1 / len(index)
    if "weight" in rows:
        weights = _per_instance(rows, "weight", numbers(rows, "weight"))
        if not 0 < (total := weights.sum()) < np.inf:
            raise problem(rows, f"the weights sum to {total:g}")
        if abs(total - 1) > 1e-3:
            options.note(f"the weights sum to {total:g}, and are rescaled to 1")
        instances["weight"] = weights / total
    return instances, _nominal(rows, instances.index, options)


def _parameter(rows: pd.DataFrame, name: str) -> pd.Series:
    if all(str(cell).lower() in ("true", "false") for cell in rows[name].unique()):
        return flags(rows, name).astype(bool)
    return numbers(rows, name) if holds_numbers(rows, name) else labels(rows, name, text=True)


def _why_no_parameter(rows: pd.DataFrame, name: str) -> str | None:
    """Only what cannot be a parameter with mistakes in it is passed over."""
    column, text = rows[name], not holds_numbers(rows, name)
    if name in REMARKS or re.fullmatch(r"unnamed: \d+|index|level_0", name):
        return "it holds remarks or the numbers of the rows"
    if column.isna().any() and text:
        return "it is text, and not on every line"
    if ((kinds := column.groupby(rows["instance"]).nunique()) > 1).mean() <= 0.5:
        return None
    if column.groupby([rows["agent"], rows["seed"]]).nunique().max() == 1:
        return "it describes a run, not an instance"
    return "it changes from one score to the next" if column.nunique() > 1.5 * len(kinds) else None


def _per_instance(rows: pd.DataFrame, name: str, values: pd.Series, advice: str = "") -> pd.Series:
    """The one value that each instance has, up to rounding. Missing values are passed over."""
    groups = values.groupby(rows["instance"])
    first, rounded = groups.transform("first"), pd.api.types.is_float_dtype(values)
    differs = (values - first).abs() > 1e-6 * first.abs() if rounded else values != first
    for line, instance in rows["instance"][differs].items():
        other = values[rows["instance"] == instance].first_valid_index()
        here, there = map(str, rows.loc[[line, other], name])
        found = f"inconsistent {name!r} of instance {instance!r}: {here!r} here, but {there!r}"
        raise problem(rows, f"{found} on line {other}{advice}", line)
    return groups.first()


def _nominal(rows: pd.DataFrame, index: pd.Index, options: Options) -> int | str | None:
    if options.nominal is not None:
        return find(options.nominal, index, "nominal instance")
    if "nominal" not in rows:
        return None
    marks = _per_instance(rows, "nominal", flags(rows, "nominal"))
    if len(marked := marks.index[marks == 1].tolist()) > 1:
        found = f"instances {marked[0]!r} and {marked[1]!r} are both marked nominal"
        raise problem(rows, f"{found}; mark one, or name it with --nominal")
    return marked[0] if marked else None


def find(text: object, index: pd.Index, kind: str) -> int | str:
    """The instance that a user's text names."""
    known = {str(each): each for each in index.tolist()}
    if (name := str(label(text))) not in known:
        many = GengapError(f"the {kind} {text!r} is not among the {len(known):,} instances")
        raise many if len(known) > 30 else unknown(kind, text, known)
    return known[name]
