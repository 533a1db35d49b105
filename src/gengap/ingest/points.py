"""A table that lists instances of a family whose parameters are already known."""

from collections.abc import Mapping
from difflib import get_close_matches

import pandas as pd

from gengap.errors import unknown
from gengap.ingest.cells import flags, holds_numbers, labels, numbers, problem, sides, skeleton
from gengap.ingest.tabular import REMARKS, Source, read_table
from gengap.ingest.totals import refuse_totals
from gengap.spec.fields import Level
from gengap.spec.split import SPLIT


def read_points(
    source: Source, nominal: Mapping[str, Level], **reading: str | None
) -> tuple[dict[int, dict[str, Level]], list[float] | None, list[str]]:
    """By line, the values of the parameters that the table has, with any weights and any split.

    A parameter's `nominal` value says whether its column holds numbers, text, or true and false.
    """
    table = read_table(source, **reading)
    known = [*nominal, "weight", "instance", "name", "nominal", "return", SPLIT, *REMARKS]
    absent = [name for name in (*nominal, "weight", SPLIT) if name not in table]
    for name in table.columns.difference(known, sort=False):  # Other text is a remark.
        if holds_numbers(table, name) or get_close_matches(name, absent, cutoff=0.75):
            raise problem(table, unknown("column", name, known))
    if not (names := [name for name in nominal if name in table]):
        raise problem(table, f"it has no values for any of: {', '.join(nominal)}")
    if not isinstance(source, pd.DataFrame):
        refuse_totals(table, names)
    rows = pd.DataFrame({name: _values(table, name, nominal[name]) for name in names})
    weights = numbers(table, "weight").tolist() if "weight" in table else None
    split = sides(table).tolist() if SPLIT in table and SPLIT not in nominal else []
    return rows.to_dict("index"), weights, split


def _values(table: pd.DataFrame, name: str, nominal: Level) -> pd.Series:
    if isinstance(nominal, str):
        text = labels(table, name, text=True)
        for line, value in text.drop_duplicates().items():
            if value != nominal and skeleton(value) == skeleton(nominal):
                raise problem(table, unknown(name, value, [nominal]), line)
        return text
    if not isinstance(nominal, bool) or (table[name].dtype == "str" and holds_numbers(table, name)):
        return numbers(table, name)
    for line in table.index[table[name].isna()]:
        raise problem(table, f"{name!r} is empty", line)
    return flags(table, name).astype(bool)
