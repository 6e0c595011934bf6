"""The cells of a CSV file or a workbook, as text, however it was saved."""

import csv
import datetime as dt
import io
import re
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from aolme_lake.errors import InputError

MOST_BYTES = 100_000_000
MOST_COLUMNS = 500
NO_BREAK_SPACE = "\xa0"
SEPARATORS = ",;\t|"
WORKBOOK_SUFFIXES = {".xlsx", ".xlsm"}
EXCEL_DAY_ZERO = dt.datetime(1899, 12, 31)

Row = tuple[int, list[str]]


class Grid(NamedTuple):
    """One way to read a file: a sheet of a workbook, or a CSV file with one separator."""

    sheet_name: str | None
    rows: Callable[[], Iterator[Row]]
    """Each row that is not empty, with its line number."""


def check_size(path: Path, size: int) -> None:
    if size > MOST_BYTES:
        raise InputError(
            f"{path}: it holds more than {MOST_BYTES // 10**6} MB. Split it by session."
        )


def read_text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f'{path}: it is not UTF-8 text. Save it as "CSV UTF-8".') from None


def read_grids(path: Path) -> list[Grid]:
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        return _workbook_grids(path)
    text = read_text(path).replace(NO_BREAK_SPACE, " ")
    return [Grid(None, partial(_csv_rows, path, text, separator)) for separator in SEPARATORS]


def _csv_rows(path: Path, text: str, separator: str) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: {error}. Look for a stray quote.") from None


def _workbook_grids(path: Path) -> list[Grid]:
    import openpyxl

    try:
        with zipfile.ZipFile(path) as packed:
            check_size(path, sum(member.file_size for member in packed.infolist()))
        with warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(
                io.BytesIO(path.read_bytes()), read_only=True, data_only=True
            )
            sheets = {sheet.title: list(_sheet_rows(sheet)) for sheet in book.worksheets}
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"{path}: it does not open as a workbook ({error}). "
            "Save it again as .xlsx, with no password."
        ) from None
    return [Grid(name, rows.__iter__) for name, rows in sheets.items()]


def _sheet_rows(sheet: Any) -> Iterable[Row]:
    sheet.reset_dimensions()  # Some programs state a wrong size, which would cut rows off.
    for line, row in enumerate(sheet.iter_rows(values_only=True), 1):
        if any(cells := [_as_text(value) for value in row[:MOST_COLUMNS]]):
            yield line, cells


def _as_text(value: object) -> str:
    if isinstance(value, dt.datetime) and value.year <= 1900:
        value = value - EXCEL_DAY_ZERO
    if isinstance(value, dt.timedelta):
        return f"{value.total_seconds():.6f}"
    if isinstance(value, float):
        # Never three decimals, which could pass for thousands.
        return re.sub(r"(\.\d{3})$", r"\g<1>0", f"{value:.15g}")
    return "" if value is None else str(value).replace(NO_BREAK_SPACE, " ").strip()
