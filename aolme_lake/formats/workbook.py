"""The lab's two-sheet workbook, written from episodes."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import openpyxl
import pandas as pd
from openpyxl.cell import WriteOnlyCell
from openpyxl.utils import get_column_letter

from aolme_lake.corpus.names import LAB_FPS
from aolme_lake.errors import AolmeError

MOST_ROWS = 1_048_575
READABLE = (
    "Video name", "Numeric code", "Pseudonym", "Student code",
    "Start time", "End time", "Duration", "w0", "h0", "w", "h",
)  # fmt: skip
EXACT = (
    "name", "activity", "person", "W", "H", "FPS", "T", "w0", "h0", "f0", "w", "h", "f",
    "pseudonym", "numeric_code", "student_code", "source",
)  # fmt: skip


def write_workbook(path: Path, episodes: pd.DataFrame) -> None:
    """`episodes` also have a box, their video's `W`, `H` and `T`, and their person's codes."""
    if len(episodes) > MOST_ROWS:
        raise AolmeError(
            "There are more episodes than a sheet has rows. Export a cohort at a time."
        )
    book = openpyxl.Workbook(write_only=True)
    readable, exact = book.create_sheet("Human readable"), book.create_sheet("Machine readable")
    for sheet, header in ((readable, READABLE), (exact, EXACT)):
        sheet.freeze_panes = "A2"
        for at in range(1, len(header) + 1):
            sheet.column_dimensions[get_column_letter(at)].width = 46 if at == 1 else 14
        sheet.append(header)
    rows: Iterable[Any] = episodes.round(3).itertuples()
    for row in rows:
        number = row.kid_number if pd.notna(row.kid_number) else row.person
        first = round(row.start_s * LAB_FPS)
        frames = max(round(row.end_s * LAB_FPS) - first, 1)
        # The lab rounds the start up, and the length down.
        start, length = math.ceil(first / LAB_FPS), frames // LAB_FPS
        times = map(_clock, (start, start + length, length))
        box = [round(side, 2) for side in (row.x, row.y, row.width, row.height)]
        _append(
            readable, [row.file_name, row.kid_number, row.person, row.student_code, *times, *box]
        )
        _append(
            exact,
            [row.file_name, row.activity, number, row.W, row.H, LAB_FPS, row.T, *box[:2], first,
             *box[2:], frames, row.person, row.kid_number, row.student_code, row.source],
        )  # fmt: skip
    book.save(path)


def _clock(seconds: int) -> str:
    return f"{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02}"


def _append(sheet: Any, values: list[Any]) -> None:
    sheet.append([None if pd.isna(value) else _as_text(sheet, value) for value in values])


def _as_text(sheet: Any, value: Any) -> Any:
    """openpyxl would store `=1+1` as a formula and `#N/A` as an error."""
    if not (isinstance(value, str) and value.startswith(("=", "#"))):
        return value
    cell = WriteOnlyCell(sheet, value)
    cell.data_type = "s"
    return cell
