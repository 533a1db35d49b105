"""Total and mean rows, which would otherwise pass for instances."""

from collections.abc import Collection, Hashable

import numpy as np
import pandas as pd

from gengap.errors import GengapError
from gengap.ingest.tabular import REMARKS, holds_numbers, numbers, where

_SUFFIX = r"(?: of .*)?\s*(?:\(.*\))?\s*[:=]?"
_TOTAL = rf"(?i)(?:(?:grand|sub)[ -]?)?(?:totals?|sum|summe|gesamt|totale|Σ){_SUFFIX}"
_MEAN = rf"(?i)(?:weighted )?(?:mean|median|average|avg\.?|overall|all){_SUFFIX}"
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
        found = _at_the_ends(values, _called(words, _MEAN))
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


def _at_the_ends(values: pd.DataFrame, called_means: list[Hashable]) -> list[Hashable]:
    """The summaries among the rows that stand above or below all others."""
    body = values.drop(index=called_means)
    if len(body) < 2:
        return []
    between = values.loc[body.index[0] : body.index[-1]].index
    outside = [line for line in called_means if line not in between]
    means = [line for line in outside if _sums_or_averages(values.loc[line].dropna(), body)]
    return means + [line for line in body.index[[-1, 0]] if _adds_up(body, line)]


def _sums_or_averages(row: pd.Series, body: pd.DataFrame) -> bool:
    """Whether each number is a sum, a mean, a median or a weighted mean, however it was rounded."""
    candidates = [body.sum(), body.mean(), body.median()]
    if "weight" in body and body["weight"].sum():
        candidates.append(body.mul(body["weight"], axis=0).sum() / body["weight"].sum())
    rounded = [x[row.index].round(digits) for x in candidates for digits in (1, 2, 3, 15)]
    return len(row) > 0 and np.isclose(row, rounded, _ROUNDING, atol=0).any(axis=0).all().item()


def _adds_up(body: pd.DataFrame, line: Hashable) -> bool:
    """1, 2, 3 with the weights 1, 1, 2 is a family, so a row with no label takes more proof."""
    row = body.loc[line].dropna()
    sums = body.drop(index=line)[row.index].sum()
    return np.allclose(row, sums, _ROUNDING, atol=0) and len(body) > 3 and (row != 0).sum() > 1
