"""CSV files in which users' text stays text."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gengap.files import atomic
from gengap.ingest.tabular import FORMULA


def write_csv(frame: pd.DataFrame, path: str | Path) -> None:
    """Write the columns, not the index. The file appears whole or not at all."""
    with atomic(path) as temporary:
        temporary.write_text(csv_text(frame), encoding="utf-8", newline="")


def csv_text(frame: pd.DataFrame) -> str:
    """CSV in which text that a spreadsheet would run has an apostrophe in front."""
    columns = {number: _cells(column) for number, (_, column) in enumerate(frame.items())}
    header = list(map(_guarded, frame.columns))
    return pd.DataFrame(columns, dtype=object).to_csv(
        index=False, header=header, lineterminator="\n"
    )


def _cells(column: pd.Series) -> Any:
    if column.dtype == float:  # Arrow spells them as exactly as pandas, and five times as fast.
        text = pc.cast(pa.array(column, from_pandas=True), pa.string())
        return pc.replace_substring_regex(text, r"^(-?\d+)$", r"\1.0").to_numpy(False)
    if pd.api.types.is_numeric_dtype(column):
        return column.array
    guarded = {text: _guarded(text) for text in column.unique() if isinstance(text, str)}
    return np.array([guarded.get(cell, cell) for cell in column.tolist()], object)


def _guarded(cell: Any) -> Any:
    runs = isinstance(cell, str) and re.match(FORMULA, cell)
    return f"'{cell}" if runs and not re.fullmatch(r"-\d+(\.\d+)?", cell) else cell
