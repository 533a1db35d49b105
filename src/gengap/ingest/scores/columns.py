"""Apply the options that choose a table's rows and name its columns."""

from contextlib import suppress

import pandas as pd

from gengap.errors import unknown
from gengap.ingest.cells import cells, flags, holds_numbers, label, numbers, problem, skeleton
from gengap.ingest.scores.options import RENAMED, ROLES, Options, unexplained
from gengap.ingest.tabular import column_name
from gengap.spec.measure import TERMINATED
from gengap.spec.split import SPLIT


def with_roles(table: pd.DataFrame, options: Options) -> pd.DataFrame:
    """The chosen rows and columns, with each role's column under the role's name."""
    for role in options.columns.keys() - {*ROLES, "step", SPLIT}:
        raise unknown("role of a column", role, [*ROLES, "step", SPLIT])
    taken = {x: new for x, new in RENAMED.items() if new in options.parameters and new not in table}
    table = table.rename(columns=taken)
    ignored = {cells(table, column_name(name)).name for name in options.ignore}
    stated = {role: name for role, name in options.columns.items() if role != "step"}
    if "score" not in stated and "return" in (used := set(table) - ignored):
        if "score" in used:
            raise problem(table, "it has both 'score' and 'return': pass --column score=NAME")
        stated["score"] = "return"
    spent = {*stated.values(), "return"} - set(options.parameters) | ignored
    table = table.assign(**{role: cells(table, name) for role, name in stated.items()})
    for name in dict(options.where):
        wanted = {_plain(value) for key, value in options.where if key == name}
        known = {cell: _plain(cell) for cell in cells(table, name).dropna().unique()}
        for value in wanted - set(known.values()):
            raise problem(table, unknown(f"value of {name}", value, list(known.values())[:30]))
        table = table[table[name].isin([cell for cell in known if known[cell] in wanted])]
        spent |= {name} if len(wanted) == 1 and name in unexplained(table, options) else set()
    return table.drop(columns=list(spent - stated.keys()), errors="ignore")


def _plain(cell: object) -> str:
    """One spelling for a word or a number, such as 1e3 and 1000."""
    with suppress(ValueError):
        return f"{float(str(cell).replace(',', '.')):.15g}"
    return skeleton(label(cell))


def is_episode_table(table: pd.DataFrame) -> bool:
    """Whether gengap wrote it: there, `length` and `episode_seed` belong to the episode."""
    return "episode_seed" in table and "length" in table


def split_recorded(table: pd.DataFrame, options: Options) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The table without the columns that say what happened in an episode, and those as numbers.

    In gengap's own episodes, a column that differs within an instance is one without being named.
    """
    columns = {name: cells(table, column_name(name)).name for name in options.record}
    if is_episode_table(table):
        others = table[unexplained(table.drop(columns=["episode_seed", "length"]), options)]
        kinds = others.groupby([table["task"], table["instance"]]).nunique().max()
        columns |= {name: name for name in others if name == TERMINATED or kinds[name] > 1}
    values = {name: _recorded(table, column) for name, column in columns.items()}
    return table.drop(columns=list(columns.values())), pd.DataFrame(values, table.index)


def _recorded(table: pd.DataFrame, column: str) -> pd.Series:
    if pd.api.types.is_numeric_dtype(table[column]):
        return table[column].astype(float)
    return numbers(table, column, True) if holds_numbers(table, column) else flags(table, column)
