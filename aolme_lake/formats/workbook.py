"""The lab's two-sheet workbook, written from episodes."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd
import xlsxwriter

from aolme_lake.corpus.names import LAB_FPS
from aolme_lake.errors import AolmeError
from aolme_lake.formats.missing import with_nones
from aolme_lake.vision.boxes import BOX_COLUMNS

MOST_ROWS = 1_048_575
BATCH_ROWS = 10_000
"""As Python objects, rows take ten times the memory."""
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
    with xlsxwriter.Workbook(path, {"constant_memory": True, "tmpdir": path.parent}) as book:
        readable, exact = map(book.add_worksheet, ("Human readable", "Machine readable"))
        for sheet, header in ((readable, READABLE), (exact, EXACT)):
            sheet.freeze_panes(1, 0)
            sheet.set_column(0, 0, 46)
            sheet.set_column(1, len(header), 14)
            sheet.write_row(0, 0, header)
        cells = episodes.astype(dict.fromkeys(BOX_COLUMNS, float)).round(3)
        batches = (cells[at : at + BATCH_ROWS] for at in range(0, len(cells), BATCH_ROWS))
        rows: Iterable[Any] = (row for own in batches for row in with_nones(own).itertuples())
        for line, row in enumerate(rows, 1):
            first = round(row.start_s * LAB_FPS)
            frames = max(round(row.end_s * LAB_FPS) - first, 1)
            # The lab rounds the start up, and the length down.
            start, length = math.ceil(first / LAB_FPS), frames // LAB_FPS
            times = map(_clock, (start, start + length, length))
            _write(readable, line, [
                row.file_name, row.kid_number, row.person, row.student_code, *times,
                row.x, row.y, row.width, row.height,
            ])  # fmt: skip
            _write(exact, line, [
                row.file_name, row.activity, row.kid_number or row.person, row.W, row.H, LAB_FPS,
                row.T, row.x, row.y, first, row.width, row.height, frames,
                row.person, row.kid_number, row.student_code, row.source,
            ])  # fmt: skip


def _clock(seconds: int) -> str:
    return f"{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02}"


def _write(sheet: Any, line: int, values: list[Any]) -> None:
    """Each cell by its type, or the library would take `=1+1` for a formula."""
    for column, value in enumerate(values):
        if value is not None:
            write = sheet.write_string if isinstance(value, str) else sheet.write_number
            write(line, column, value)
