"""Find the table in a file: its named columns, indexed by the line that each row is on."""

import csv
import io
import re
import zipfile
from itertools import islice
from pathlib import Path
from statistics import mode

import numpy as np
import pandas as pd

from gengap.errors import GengapError, unknown
from gengap.ingest.numerals import ANY_NUMBER

MAX_BYTES = 500_000_000
"""Of a file, and of a workbook once it is unpacked."""
MAX_CELLS = 100_000_000
"""Of a Parquet file, whose size says little about what it holds."""
FORMULA = r"'*[=+\-@\t\r]"
"""How text starts that a spreadsheet would run. gengap writes an apostrophe before it."""

_HEADER_WITHIN = 50
_SEPARATORS = ",;\t|"


def check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise GengapError(f"{path} holds {size / 1e6:,.0f} MB; the limit is {MAX_BYTES / 1e6:.0f}")


def read_parquet(path: Path) -> pd.DataFrame:
    import pyarrow
    import pyarrow.parquet

    try:
        shape = pyarrow.parquet.read_metadata(path)
        if (size := shape.num_rows * shape.num_columns) > MAX_CELLS:
            raise GengapError(f"{path} holds {size:,} cells; the limit is {MAX_CELLS:,}")
        return from_frame(pd.read_parquet(path))
    except pyarrow.ArrowException as error:
        raise GengapError(f"{path} is not a readable Parquet file: {error}") from None


def from_frame(table: pd.DataFrame) -> pd.DataFrame:
    """A copy whose rows count from 1. A named index becomes a column."""
    named = [name for name in table.index.names if name and name not in table]
    return table.reset_index(named or None, drop=not named).set_axis(range(1, len(table) + 1))


def read_workbook(path: Path, sheet: str | None) -> pd.DataFrame:
    try:
        with zipfile.ZipFile(path) as archive:
            check_size(path, sum(member.file_size for member in archive.infolist()))
        sheets = pd.read_excel(
            path, sheet_name=None, header=None, dtype=str, na_filter=False, engine="openpyxl"
        )
    except GengapError:
        raise
    except (zipfile.BadZipFile, KeyError, SyntaxError, ValueError) as error:
        raise GengapError(f"{path} is not a readable xlsx workbook: {error}") from None
    if sheet is not None and sheet not in sheets:
        raise GengapError(f"{path}: {unknown('sheet', sheet, sheets)}")
    tables = [name for name, grid in sheets.items() if _has_number(grid.head(_HEADER_WITHIN))]
    names = [sheet] if sheet else tables or [name for name in sheets if not sheets[name].empty]
    if len(names) != 1:
        found = f"the sheets {', '.join(map(repr, names))}; keep one, or state --sheet"
        raise GengapError(f"{path} has {found if names else 'no table'}")
    grid = sheets[names[0]].fillna("#ERROR")  # how pandas hands over #DIV/0! and its like
    header = _header_position(path, grid.head(_HEADER_WITHIN).to_numpy().tolist())
    return _under_header(path, grid.iloc[header:], header + 1)


def _has_number(grid: pd.DataFrame) -> bool:
    return any(re.fullmatch(ANY_NUMBER, cell) for cell in grid.stack().dropna())


def read_text(path: Path) -> tuple[pd.DataFrame, str]:
    """The table and its separator: the one that splits most of the first lines alike."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise GengapError(f"{path} is not UTF-8 text; save it as 'CSV UTF-8'") from None
    if "\0" in text:
        raise GengapError(f"{path} is not UTF-8 text; save it as 'CSV UTF-8'")
    try:
        starts = {each: _first_rows(text, each) for each in _SEPARATORS}
        separator = max(starts, key=lambda each: _agreement(starts[each]))
        header = _header_position(path, starts[separator])
        grid = pd.read_csv(
            io.BytesIO(text.encode()),
            sep=separator,
            names=range(max(map(len, starts[separator])) + 1),  # room for a stray separator
            skiprows=header,
            dtype=str,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except (csv.Error, pd.errors.ParserError) as error:
        cause = str(error).strip().removeprefix("Error tokenizing data. C error: ")
        raise GengapError(f"{path} has a stray quote or separator: {cause}") from None
    return _under_header(path, grid, header + 1), separator


def _first_rows(text: str, separator: str) -> list[list[str]]:
    rows = csv.reader(io.StringIO(text[:1_000_000]), delimiter=separator, skipinitialspace=True)
    return list(islice(rows, _HEADER_WITHIN))


def _agreement(rows: list[list[str]]) -> tuple[int, int]:
    """How well a separator fits: the rows that it splits alike, and into how many cells."""
    widths = [len(row) for row in rows if len(row) > 1]
    return (widths.count(mode(widths)), mode(widths)) if widths else (0, 0)


def _header_position(path: Path, rows: list[list[str]]) -> int:
    """The fullest row without a number. Titles above it must be narrower than the table."""
    filled = [[cell.strip() for cell in row if cell.strip()] for row in rows]
    if not any(filled):
        raise GengapError(f"{path} has no table in its first {_HEADER_WITHIN} lines")
    wordy = [0 if any(re.fullmatch(ANY_NUMBER, x) for x in row) else len(row) for row in filled]
    header = int(np.argmax(wordy))
    usual = mode(len(row) for row in filled[header:] if row)
    if 2 * wordy[header] < usual or any(len(row) >= wordy[header] for row in filled[:header]):
        raise GengapError(f"{path} has no header: a row that names the columns, above the data")
    return header


def _under_header(path: Path, grid: pd.DataFrame, first_line: int) -> pd.DataFrame:
    """Name the columns after the first row, and leave out empty rows and columns."""
    grid = grid.set_axis(range(first_line, first_line + len(grid))).apply(_cleaned)
    names, body = grid.iloc[0], grid.iloc[1:].dropna(how="all")
    for position in names.index[names.isna()]:
        stray = body[position].dropna()
        row_numbers = position == names.index[0] and stray.str.fullmatch(r"\d+").all()
        if not stray.empty and not (row_numbers and stray.is_unique):
            raise GengapError(
                f"{path}, line {stray.index[0]}: {stray.iloc[0]!r} is in a column with no name; "
                "name the column, or quote cells that hold the separator"
            )
    return body.loc[:, names.notna()].set_axis(list(names.dropna()), axis="columns")


def _cleaned(column: pd.Series) -> pd.Series:
    text = column.astype("str").str.strip()
    if text.str.startswith("'").any():
        text = text.str.replace(f"^'({FORMULA})", r"\1", regex=True)
    return text.where(text != "")
