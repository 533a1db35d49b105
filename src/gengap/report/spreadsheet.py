"""CSV files in which users' text stays text."""

import re
from pathlib import Path
from typing import Any

import pandas as pd

from gengap.files import atomic
from gengap.ingest.tabular import FORMULA


def write_csv(frame: pd.DataFrame, path: str | Path) -> None:
    """Write the columns, not the index. The file appears whole or not at all."""
    with atomic(path) as temporary:
        temporary.write_text(csv_text(frame), encoding="utf-8", newline="")


def csv_text(frame: pd.DataFrame) -> str:
    """CSV in which text that a spreadsheet would run has an apostrophe in front."""
    safe = frame.rename(columns=_guarded)
    for name in safe.select_dtypes(exclude=["number", "bool"]):
        if any(_guarded(cell) is not cell for cell in safe[name].drop_duplicates().tolist()):
            safe[name] = safe[name].astype(object).map(_guarded)
    return safe.to_csv(index=False, lineterminator="\n")


def _guarded(cell: Any) -> Any:
    runs = isinstance(cell, str) and re.match(FORMULA, cell)
    return f"'{cell}" if runs and not re.fullmatch(r"-\d+(\.\d+)?", cell) else cell
