"""The columns with a role: which they are, and their cells as labels or as yes and no."""

import re
import unicodedata
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from gengap.errors import GengapError, unknown
from gengap.ingest.scores.options import ROLES, Options
from gengap.ingest.tabular import cells, column_name, where

_YES = ["true", "t", "yes", "y", "1", "x", "nominal"]
_NO = ["false", "f", "no", "n", "0", "-"]


def with_roles(table: pd.DataFrame, options: Options) -> pd.DataFrame:
    """The table without its ignored columns, and with each role's column under the role's name."""
    table = table.drop(columns=[cells(table, column_name(name)).name for name in options.ignore])
    stated = {role: column_name(name) for role, name in options.columns.items()}
    for role in stated.keys() - ROLES:
        raise unknown("role of a column", role, ROLES)
    if "score" not in stated and "return" in table:
        if "score" in table:
            raise GengapError(
                f"{table.attrs['source']} has both 'score' and 'return': "
                "choose with --column score=NAME"
            )
        stated["score"] = "return"
    moved = {role: cells(table, name) for role, name in stated.items()}
    spent = {*stated.values(), "return"} - set(map(column_name, options.parameters))
    return table.drop(columns=list(spent), errors="ignore").assign(**moved)


def is_episode_table(table: pd.DataFrame) -> bool:
    """Whether gengap wrote it: there, `length` and `episode_seed` belong to the episode."""
    return "episode_seed" in table and "length" in table


def require(table: pd.DataFrame, *roles: str) -> None:
    for role in roles:
        if role not in table:
            raise GengapError(
                f"{table.attrs['source']} has no {role!r} column among "
                f"{', '.join(map(repr, table.columns[:12]))}: name it with --column {role}=NAME"
            )


def _tidy(cell: object) -> str:
    """Names that look alike are alike, whatever their spaces and however accents are composed."""
    return unicodedata.normalize("NFC", " ".join(str(cell).split()))


def skeleton(name: str) -> str:
    """What two spellings of one name have in common."""
    return unicodedata.normalize("NFKC", name).casefold().removesuffix(".")


def label(cell: object) -> int | str:
    """A whole number however it was stored (3, 3.0 or "3,0"), and otherwise text."""
    text = _tidy(cell)
    whole = re.fullmatch(r"(0|-?[1-9]\d{0,17})(?:[.,]0{1,2})?", text)
    return int(whole[1]) if whole else text


def labels(table: pd.DataFrame, column: str, *, text: bool = False) -> pd.Series:
    """A column that identifies something: integers if they all are, and otherwise text."""
    codes, distinct = pd.factorize(table[column])
    names: list[Any] = [_tidy(x) if text else label(x) for x in distinct]
    if (empty := (codes < 0) | np.isin(codes, [i for i, x in enumerate(names) if x == ""])).any():
        raise GengapError(f"{where(table, table.index[empty.argmax()])}: {column!r} is empty")
    if all(isinstance(name, int) for name in names):
        return pd.Series(np.array(names)[codes], table.index)
    spellings: dict[str, str] = {}
    for code, name in enumerate(map(str, names)):
        if (first := spellings.setdefault(skeleton(name), name)) != name:
            line = table.index[np.argmax(codes == code)]
            raise GengapError(
                f"{where(table, line)}: {column} {name!r} differs from {first!r} only in letter "
                "case, width or a full stop; spell them alike, or give them different names"
            )
    return pd.Series(pd.array(list(map(str, names)), dtype="str").take(codes), table.index)


def whole_numbers(table: pd.DataFrame, column: str) -> pd.Series:
    values = labels(table, column)
    if pd.api.types.is_integer_dtype(values):
        return values
    if (bad := ~values.str.fullmatch(r"-?\d{1,18}")).any():
        line = bad.idxmax()
        raise GengapError(
            f"{where(table, line)}: {column!r} is {values[line]!r}, not a whole number"
        )
    return values.astype("int64")


def flags(table: pd.DataFrame, column: str) -> pd.Series:
    """1 for yes, 0 for no, and NaN where a cell is empty."""
    meanings: Mapping[str, float] = dict.fromkeys(_YES, 1.0) | dict.fromkeys(_NO, 0.0)
    codes, distinct = pd.factorize(table[column])
    words = [str(label(cell)).lower() for cell in distinct]
    for code, word in enumerate(words):
        if word not in meanings:
            line = table.index[np.argmax(codes == code)]
            raise GengapError(
                f"{where(table, line)}: {column!r} is {str(distinct[code])!r}; write true or false"
            )
    return pd.Series(np.array([*map(meanings.get, words), np.nan])[codes], table.index)
