"""A column's cells as numbers, as labels or as yes and no, or an error that names the line."""

import re
import unicodedata

import numpy as np
import pandas as pd

from gengap.errors import GengapError, unknown
from gengap.spec.split import SPLIT, TEST, VALIDATION

_DIGITS = r"(?:\d+|[1-9]\d{0,2}(?:[GROUP \xa0" + "\u202f'\u2019" + r"]\d{3})+)"
_FORM = rf"[+-]?(?:{_DIGITS}(?:[MARK]\d*)?|[MARK]\d+)(?:[eE][+-]?\d+)?"
_WITH_MARK = {a: _FORM.replace("MARK", a).replace("GROUP", b) for a, b in (".,", ",.")}
NUMBER = "|".join(_WITH_MARK.values())
_ABSENT = ["nan", "na", "n/a", "#n/a", "null", "none"]
_YES, _NO = ["true", "t", "yes", "y", "1", "x", "nominal"], ["false", "f", "no", "n", "0", "-"]
_SIDES = dict.fromkeys([VALIDATION, "valid", "val"], VALIDATION) | {TEST: TEST}


def problem(table: pd.DataFrame, text: object, line: object = None) -> GengapError:
    """An error that names the table's file, and the line if there is one."""
    place = "" if line is None else f", line {line}"
    return GengapError(f"{table.attrs.get('source', 'the table')}{place}: {text}")


def cells(table: pd.DataFrame, column: str) -> pd.Series:
    """A column that must exist."""
    if column not in table:
        raise problem(table, unknown("column", column, table.columns))
    return table[column]


def holds_numbers(table: pd.DataFrame, column: str) -> bool:
    """Whether most of a column's cells are numbers, so that the others are likely mistakes."""
    raw = cells(table, column).dropna()
    return pd.api.types.is_numeric_dtype(raw) or _text(raw).str.fullmatch(NUMBER).mean() > 0.5


def numbers(table: pd.DataFrame, column: str, allow_missing: bool | pd.Series = False) -> pd.Series:
    """A column as finite floats, and weights from 0 up. `allow_missing` lets cells be NaN."""
    raw = cells(table, column)
    if pd.api.types.is_numeric_dtype(raw):
        values, absent = raw.astype(float), raw.isna()
    else:
        text = _text(raw)
        absent = text.isna() | text.str.lower().isin(_ABSENT)
        mark = table.attrs.get("decimal") or _decimal_mark(table, column, text)
        text = text.where(text.str.fullmatch(_WITH_MARK[mark]))
        text = text.str.replace(rf"[^\d{mark}eE+-]", "", regex=True).str.replace(",", ".")
        values = text.astype("float64[pyarrow]").astype(float)
    for line, cell in (bad := raw[~np.isfinite(values) & ~(absent & allow_missing)]).items():
        found = "empty" if pd.isna(cell) else f"{str(cell)!r}, not a finite number"
        others = f" (and {len(bad) - 1:,} more such cells)" * (len(bad) > 1)
        raise problem(table, f"{column!r} is {found}{others}", line)
    for line, weight in values[values < 0].items() if column == "weight" else ():
        raise problem(table, f"negative weight {weight:g}", line)
    return values


def _text(column: pd.Series) -> pd.Series:
    return column.astype("str").str.replace("\u2212", "-")


def _marks_shown(text: pd.Series, separator: str) -> dict[str, str]:
    """By decimal mark, the first cell that is a number under that mark alone."""
    point, comma = (text.str.fullmatch(_WITH_MARK[mark]) for mark in ".,")
    if separator == ",":  # In such a file a lone point never groups thousands.
        comma &= ~(point & text.str.contains(".", regex=False))
    only = {".": text[point & ~comma], ",": text[comma & ~point]}
    return {mark: found.iloc[0] for mark, found in only.items() if len(found)}


def _decimal_mark(table: pd.DataFrame, column: str, text: pd.Series) -> str:
    """The mark that the column shows, or else the table. `1.234` and `1,234` show none."""
    separator = table.attrs.get("separator", ",")
    if len(shown := _marks_shown(text, separator)) == 2:
        found = f"{column!r} has both {shown['.']!r} and {shown[',']!r}; use one decimal mark"
        raise problem(table, found, text[text.isin(shown.values())].drop_duplicates().index[1])
    if shown or (doubtful := text[text.str.fullmatch(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")]).empty:
        return next(iter(shown), ".")
    usual, written = "," if separator == ";" else ".", set(doubtful.str[-4])
    others = pd.concat([_text(table[name]).drop_duplicates() for name in table])
    if written | {usual} != {","}:  # A cell like 64,64 may then be a list of layer sizes.
        others = others[~others.str.fullmatch(r"\d\d+,\d\d+")]
    marks = set(_marks_shown(others, separator))
    if len(marks) == 1 and marks in (written, {usual}):
        return marks.pop()
    if not marks and usual == "." and text.dropna().str.contains(".", regex=False).all():
        return "."
    line, cell = next(doubtful.items())
    readings = f"{cell.replace(',', '.')} or {re.sub('[.,]', '', cell)}"
    advice = "state --decimal (in a study, `decimal` beside `csv`)"
    raise problem(table, f"{column!r} is {cell!r}, which could mean {readings}; {advice}", line)


def skeleton(name: object) -> str:
    """What two spellings of one name have in common."""
    return unicodedata.normalize("NFKC", str(name)).casefold().removesuffix(".")


def label(cell: object, text: bool = False) -> int | str:
    """A whole number however it was stored (3, 3.0 or "3,0"), and otherwise tidied text."""
    tidy = unicodedata.normalize("NFC", " ".join(str(cell).split()))
    whole = not text and re.fullmatch(r"(0|-?[1-9]\d{0,17})(?:[.,]0{1,2})?", tidy)
    return int(whole[1]) if whole else tidy


def labels(table: pd.DataFrame, column: str, text: bool = False) -> pd.Series:
    """A column that identifies something: integers if they all are, and otherwise text."""
    codes, distinct = pd.factorize(table[column], use_na_sentinel=False)
    names = ["" if pd.isna(cell) else label(cell, text) for cell in distinct]
    spellings: dict[str, int | str] = {}
    for name, line in zip(names, table.index[~pd.Index(codes).duplicated()], strict=True):
        if name == "":
            raise problem(table, f"{column!r} is empty", line)
        if (first := spellings.setdefault(skeleton(name), name)) != name:
            found = f"{column} {name!r} differs from {first!r} only in letter case, width or a"
            raise problem(table, f"{found} full stop; spell them alike, or rename one", line)
    kind = "int64" if all(isinstance(name, int) for name in names) else "str"
    return pd.Series(names, dtype=kind).take(codes).set_axis(table.index)


def flags(table: pd.DataFrame, column: str) -> pd.Series:
    """1 for yes, 0 for no, and NaN where a cell is empty."""
    meanings = {}
    for line, cell in table[column].dropna().drop_duplicates().items():
        if (word := str(label(cell)).lower()) not in _YES + _NO:
            raise problem(table, f"{column!r} is {str(cell)!r}; write true or false", line)
        meanings[cell] = float(word in _YES)
    return table[column].astype(object).map(meanings).astype(float)


def sides(table: pd.DataFrame, advice: str = "") -> pd.Series:
    """The column `split`, as `VALIDATION` and `TEST`."""
    meanings = {}
    for line, cell in table[SPLIT].drop_duplicates().items():
        if (word := skeleton(label(cell))) not in _SIDES:
            found = "empty" if pd.isna(cell) else repr(str(cell))
            raise problem(table, f"'split' is {found}; write {VALIDATION} or {TEST}{advice}", line)
        meanings[cell] = _SIDES[word]
    return table[SPLIT].map(meanings).astype("str")
