"""Tables as people save them: the same numbers, or an error that names the line and the value."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from gengap.errors import GengapError, unknown
from gengap.ingest import formats, numerals

REMARKS = ("note", "notes", "remark", "remarks", "comment", "comments", "description")
"""Names of columns that are for people."""
_ABSENT = ["nan", "na", "n/a", "#n/a", "null", "none"]


def read_table(
    path: str | Path | pd.DataFrame, *, decimal: str | None = None, sheet: str | None = None
) -> pd.DataFrame:
    """A CSV, TSV, Parquet or xlsx table, indexed by the line of the file that each row is on.

    Column names are stripped and lower-cased. Cells are stripped text, or missing where empty, so
    that a name like `007` survives: `numbers` converts a column. Parquet and data frames keep their
    own types.
    """
    if isinstance(path, pd.DataFrame):
        source, table, separator = "the data frame", formats.from_frame(path), ","
    else:
        source, (table, separator) = str(path), _read_file(Path(path), sheet)
    table.columns = pd.Index([column_name(name) for name in table.columns])
    table = table.loc[:, ~(table.columns.duplicated() & table.columns.isin(REMARKS))]
    if table.columns.has_duplicates:
        name = table.columns[table.columns.duplicated()][0]
        raise GengapError(f"{source}: two columns are named {name!r}")
    if table.empty:
        raise GengapError(f"{source} has a header but no rows")
    table.attrs = {"source": source, "decimal": decimal, "separator": separator}
    return table.rename_axis("line")


def _read_file(path: Path, sheet: str | None) -> tuple[pd.DataFrame, str]:
    """The table and its separator. Formats without one write numbers as CSV does."""
    try:
        formats.check_size(path, path.stat().st_size)
        match path.suffix.lower():
            case ".parquet" | ".pq":
                return formats.read_parquet(path), ","
            case ".xlsx" | ".xlsm":
                return formats.read_workbook(path, sheet), ","
            case ".xls" | ".ods" | ".json" | ".gz" | ".zip":
                raise GengapError(f"{path}: save the table as CSV, TSV, Parquet or xlsx")
        return formats.read_text(path)
    except OSError as error:
        raise GengapError(f"cannot read {path}: {error.strerror or error}") from None


def column_name(name: object) -> str:
    """A name as `read_table` spells it."""
    return " ".join(str(name).split()).lower()


def where(table: pd.DataFrame, line: object) -> str:
    """How an error names a row of a table from `read_table`."""
    return f"{table.attrs.get('source', 'the table')}, line {line}"


def cells(table: pd.DataFrame, column: str) -> pd.Series:
    """A column that must exist."""
    if column not in table:
        source = table.attrs.get("source", "the table")
        raise GengapError(f"{source}: {unknown('column', column, table.columns)}")
    return table[column]


def numbers(
    table: pd.DataFrame, column: str, *, allow_missing: bool | pd.Series = False
) -> pd.Series:
    """A column as finite floats. Where `allow_missing`, an empty cell or `nan` becomes NaN."""
    raw = cells(table, column)
    if pd.api.types.is_numeric_dtype(raw):
        values, absent = raw.astype(float), raw.isna()
    else:
        text = numerals.as_text(raw)
        absent = text.isna() | text.str.lower().isin(_ABSENT)
        values = numerals.parse(text, table.attrs.get("decimal") or _mark(table, column, text))
    if (bad := ~np.isfinite(values) & ~(absent & allow_missing)).any():
        line = bad.idxmax()
        problem = "empty" if pd.isna(raw[line]) else f"{str(raw[line])!r}, not a finite number"
        others = f" (and {bad.sum() - 1:,} more such cells)" if bad.sum() > 1 else ""
        raise GengapError(f"{where(table, line)}: {column!r} is {problem}{others}")
    return values


def holds_numbers(table: pd.DataFrame, column: str) -> bool:
    """Whether most of a column's cells are numbers, so that the others are likely mistakes."""
    raw = cells(table, column).dropna()
    if pd.api.types.is_numeric_dtype(raw):
        return True
    return numerals.as_text(raw).str.fullmatch(numerals.ANY_NUMBER).mean() > 0.5


def _mark(table: pd.DataFrame, column: str, text: pd.Series) -> str:
    separator = table.attrs.get("separator", ",")
    shown = numerals.marks_shown(text, separator)
    if len(shown) == 2:
        early, late = sorted(shown.values())
        raise GengapError(
            f"{where(table, late)}: {column!r} is {text[late]!r}, but {text[early]!r} on line "
            f"{early}; use one decimal mark throughout"
        )
    if shown or (doubtful := text[text.str.fullmatch(numerals.DOUBTFUL)]).empty:
        return next(iter(shown), ".")
    if mark := numerals.mark_of_doubtful(text, table, separator):
        return mark
    value = doubtful.iloc[0]
    raise GengapError(
        f"{where(table, doubtful.index[0])}: {column!r} is {value!r}, which could mean "
        f"{value.replace(',', '.')} or {re.sub('[.,]', '', value)}; state --decimal "
        "(in a study, `decimal` beside `csv`)"
    )
