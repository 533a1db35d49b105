"""Total and mean rows, which would otherwise pass for instances."""

from collections.abc import Collection, Hashable

import numpy as np
import pandas as pd

from gengap.errors import GengapError
from gengap.ingest.tabular import REMARKS, holds_numbers, numbers, where

_SUFFIX = r"\s*(?:\(.*\))?\s*[:=]?"
_TOTAL = rf"(?i)(?:(?:grand|sub)[ -]?)?(?:totals?|sum|summe|gesamt|totale|Σ){_SUFFIX}"
_MEAN = rf"(?i)(?:mean|average|avg\.?|overall|all){_SUFFIX}"
_ROUNDING = 0.005


def refuse_summary_rows(rows: pd.DataFrame, parameters: Collection[str] = ()) -> None:
    """In a table with a row per instance. The text of `parameters` is a value, and no label.

    A row is a summary if it is called a total, or if it is the first or the last and its numbers
    are the sums of the others or, where it is called a mean, their means.
    """
    candidates = rows.columns.drop(["instance", "name", "nominal", *REMARKS], errors="ignore")
    figures = [name for name in candidates if holds_numbers(rows, name)]
    words = rows[[name for name in rows if name in figures or name not in parameters]]
    found = _called(words, _TOTAL)
    if not found and len(rows) > 2 and figures:
        values = pd.DataFrame({name: numbers(rows, name, allow_missing=True) for name in figures})
        means = _called(words, _MEAN)
        found = [line for line in rows.index[[-1, 0]] if _sums_up(values, line, line in means)]
    if found:
        cells = ", ".join(rows.loc[found[0]].dropna().astype("str"))
        raise GengapError(
            f"{where(rows, found[0])} ({cells:.60}) is a total or a mean of the other rows, not an "
            "instance: remove it (if it is one, rename it, and move it between the others)"
        )


def _called(words: pd.DataFrame, pattern: str) -> list[Hashable]:
    """The lines with such a label. Text that a column repeats is a category, as `sum` may be."""
    lines = set()
    for _, column in words.astype("str").items():
        label = ~column.duplicated(keep=False) | column.str.contains("sub", case=False)
        lines |= set(column.index[label & column.str.fullmatch(pattern)])
    return sorted(lines)


def _sums_up(values: pd.DataFrame, line: Hashable, called_a_mean: bool) -> bool:
    row = values.loc[line].dropna()
    others = values.drop(index=line)[row.index]
    sums, means = (np.isclose(row, x, _ROUNDING, atol=0) for x in (others.sum(), others.mean()))
    if called_a_mean:
        return bool((sums | means).all() and means.any())
    # 1, 2, 3 with the weights 1, 1, 2 is a family, so a row without a label takes more to convict.
    return bool(sums.all()) and len(others) > 2 and (row != 0).sum() > 1
