"""Numbers as people write them, and the one rule that tells a decimal from a thousands mark.

A column's own numbers show its decimal mark: `0,5` and `1.234,5` a comma, `0.5` and `1,234.5` a
point. `1.234` and `1,234` show neither. Then the table's other numbers decide, if they bear out
the mark as written or the one that goes with the separator (a comma with `;`, else a point).
"""

from typing import Any

import pandas as pd

_SPACES = " \u00a0\u202f'\u2019"


def _number(decimal: str, thousands: str) -> str:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{thousands}{_SPACES}]\d{{3}})+)"
    return rf"[+-]?(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][+-]?\d+)?"


NUMBER = {".": _number(".", ","), ",": _number(",", ".")}
"""By decimal mark."""
ANY_NUMBER = "|".join(NUMBER.values())
DOUBTFUL = r"[+-]?[1-9]\d{0,2}[.,]\d{3}"
_LIKE_A_LIST = r"\d\d+,\d\d+"  # such as the layer sizes 64,64


def as_text(cells: pd.Series) -> pd.Series:
    return cells.astype("str").str.replace("\u2212", "-")


def parse(text: pd.Series, mark: str) -> pd.Series:
    """Floats, with NaN for each cell that is no number under this decimal mark."""
    text = text.where(text.str.fullmatch(NUMBER[mark]))
    text = text.str.replace(rf"[^\d{mark}eE+-]", "", regex=True).str.replace(",", ".")
    return text.astype("float64[pyarrow]").astype(float)


def marks_shown(text: pd.Series, separator: str) -> dict[str, Any]:
    """By decimal mark, the first line whose cell is a number under that mark alone."""
    point, comma = (text.str.fullmatch(NUMBER[mark]) for mark in ".,")
    if separator == ",":  # there a lone point never groups thousands
        comma &= ~(point & text.str.contains(".", regex=False))
    only = {".": point & ~comma, ",": comma & ~point}
    return {mark: found.idxmax() for mark, found in only.items() if found.any()}


def mark_of_doubtful(text: pd.Series, table: pd.DataFrame, separator: str) -> str | None:
    """The decimal mark of a column that shows none itself, or None if the user must say."""
    usual = "," if separator == ";" else "."
    written = {mark for mark in ".," if text.str.contains(mark, regex=False).any()}
    others = pd.concat([as_text(table[name]).drop_duplicates() for name in table])
    if written | {usual} != {","}:
        others = others[~others.str.fullmatch(_LIKE_A_LIST)]
    shown = set(marks_shown(others, separator))
    if len(shown) == 1 and shown in (written, {usual}):
        return shown.pop()
    all_pointed = text.dropna().str.contains(".", regex=False).all()
    return "." if all_pointed and usual == "." and not shown else None
