"""Tables as people save them: the same numbers, or an error that names the line and the value."""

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

MAX_BYTES = 500_000_000
"""Of a file, and of a workbook once it is unpacked."""
MAX_CELLS = 100_000_000
"""Of a Parquet file, whose size says little about what it holds."""

_HEADER_WITHIN = 50
_SEPARATORS = ",;\t|"
FORMULA = r"'*[=+\-@\t\r]"
_AMBIGUOUS = r"[+-]?[1-9]\d{0,2}[.,]\d{3}"
_SPACES = " \u00a0\u202f'\u2019"
_ABSENT = ["nan", "na", "n/a", "#n/a", "null", "none"]


def _number(decimal: str, thousands: str) -> str:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{thousands}{_SPACES}]\d{{3}})+)"
    return rf"[+-]?(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][+-]?\d+)?"


_NUMBER = {".": _number(".", ","), ",": _number(",", ".")}
_ANY_NUMBER = "|".join(_NUMBER.values())


def read_table(
    path: str | Path, *, decimal: str | None = None, sheet: str | None = None
) -> pd.DataFrame:
    """A CSV, TSV, Parquet or xlsx table, indexed by the line of the file that each row is on.

    Column names are stripped and lower-cased. Cells are stripped text, or missing where empty, so
    that a name like `007` survives: `numbers` converts a column. Parquet keeps its own types.
    """
    path = Path(path)
    try:
        _check_size(path, path.stat().st_size)
        match path.suffix.lower():
            case ".parquet" | ".pq":
                table, usual = _read_parquet(path), "."
            case ".xlsx" | ".xlsm":
                table, usual = _read_workbook(path, sheet), "."
            case ".xls" | ".ods" | ".json" | ".gz" | ".zip":
                raise GengapError(f"{path}: save the table as CSV, TSV, Parquet or xlsx")
            case _:
                table, usual = _read_text(path)
    except OSError as error:
        raise GengapError(f"cannot read {path}: {error.strerror or error}") from None
    table.columns = pd.Index([column_name(name) for name in table.columns])
    if table.columns.has_duplicates:
        name = table.columns[table.columns.duplicated()][0]
        raise GengapError(f"{path}: two columns are named {name!r}")
    if table.empty:
        raise GengapError(f"{path} has a header but no rows")
    table.attrs = {"source": str(path), "decimal": decimal, "usual_decimal": usual}
    return table.rename_axis("line")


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
        text = raw.astype("str").str.replace("\u2212", "-")
        absent = text.isna() | text.str.lower().isin(_ABSENT)
        mark = _decimal_mark(table, column, text)
        text = text.where(text.str.fullmatch(_NUMBER[mark]))
        text = text.str.replace(rf"[^\d{mark}eE+-]", "", regex=True).str.replace(",", ".")
        values = text.astype("float64[pyarrow]").astype(float)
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
    return raw.astype("str").str.replace("\u2212", "-").str.fullmatch(_ANY_NUMBER).mean() > 0.5


def _decimal_mark(table: pd.DataFrame, column: str, text: pd.Series) -> str:
    """The mark that the column's own numbers prove, or else the rest of the table's."""
    if stated := table.attrs.get("decimal"):
        return stated
    usual = table.attrs.get("usual_decimal", ".")
    if usual and not text.str.contains(",", regex=False).any():
        return usual
    proofs = _proofs(text)
    if len(proofs) == 2:
        early, late = sorted(proofs.values())
        raise GengapError(
            f"{where(table, late)}: {column!r} is {text[late]!r}, but {text[early]!r} on line "
            f"{early}; use one decimal mark throughout"
        )
    doubtful = text[text.str.fullmatch(_AMBIGUOUS)]
    marks = set(proofs)
    if not marks and not doubtful.empty and not usual:
        marks = {mark for name in table for mark in _proofs(table[name].astype("str"))}
    if usual and marks == {","}:  # 1.234 may have been stored as a number, among text like 0,5
        doubtful, marks = doubtful[doubtful.str.contains(".", regex=False)], set()
    if len(marks) != 1 and not doubtful.empty:
        value = doubtful.iloc[0]
        raise GengapError(
            f"{where(table, doubtful.index[0])}: {column!r} is {value!r}, which could mean "
            f"{value.replace(',', '.')} or {re.sub('[.,]', '', value)}; write it as "
            f"{value}0 or without the mark, or state --decimal"
        )
    return next(iter(marks or proofs), ".")


def _proofs(text: pd.Series) -> dict[str, int]:
    """By decimal mark, the first line whose cell is a number under that mark alone."""
    point, comma = (text.str.fullmatch(_NUMBER[mark]) for mark in ".,")
    only = {".": point & ~comma, ",": comma & ~point}
    return {mark: int(found.idxmax()) for mark, found in only.items() if found.any()}


def _check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise GengapError(f"{path} holds {size / 1e6:,.0f} MB; the limit is {MAX_BYTES / 1e6:.0f}")


def _read_parquet(path: Path) -> pd.DataFrame:
    import pyarrow
    import pyarrow.parquet

    try:
        shape = pyarrow.parquet.read_metadata(path)
        if (size := shape.num_rows * shape.num_columns) > MAX_CELLS:
            raise GengapError(f"{path} holds {size:,} cells; the limit is {MAX_CELLS:,}")
        table = pd.read_parquet(path)
    except pyarrow.ArrowException as error:
        raise GengapError(f"{path} is not a readable Parquet file: {error}") from None
    named = [name for name in table.index.names if name and name not in table]
    return table.reset_index(named or None, drop=not named).set_axis(range(1, len(table) + 1))


def _read_workbook(path: Path, sheet: str | None) -> pd.DataFrame:
    try:
        with zipfile.ZipFile(path) as archive:
            _check_size(path, sum(member.file_size for member in archive.infolist()))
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
    return any(re.fullmatch(_ANY_NUMBER, cell) for cell in grid.stack().dropna())


def _read_text(path: Path) -> tuple[pd.DataFrame, str]:
    """The table, and the decimal mark that its separator implies, if it implies one."""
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
    return _under_header(path, grid, header + 1), "." if separator == "," else ""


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
    wordy = [0 if any(re.fullmatch(_ANY_NUMBER, x) for x in row) else len(row) for row in filled]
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
