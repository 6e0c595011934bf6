"""Rows of a CSV file as people save it: any common separator, a title above, empty rows."""

import csv
import io
import re
from collections.abc import Collection
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from aolme_lake.errors import InputError

MOST_BYTES = 100_000_000
MOST_TITLE_LINES = 20
SEPARATORS = ",;\t|"


class Sheet(NamedTuple):
    header: list[str]
    rows: list[tuple[int, list[str]]]
    """Each row's line number, and its cells without outer spaces."""


def column_key(name: str) -> str:
    """Equal for `video_names`, `Video Names` and the like."""
    return re.sub(r"[\W_]+", "", name.casefold())


def read_sheet(path: Path, required: Collection[str]) -> Sheet:
    """The header is the first row that has all the `required` columns."""
    try:
        if path.stat().st_size > MOST_BYTES:
            raise InputError(
                f"{path}: it is larger than {MOST_BYTES // 10**6} MB. Split it by session."
            )
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f'{path}: it is not UTF-8 text. Save it as "CSV UTF-8".') from None
    except OSError as error:
        raise InputError(
            f"{path}: it cannot be read ({error.strerror}). Check its permissions."
        ) from None
    wanted = set(map(column_key, required))
    for separator in SEPARATORS:
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        rows = (
            (reader.line_num, cells)
            for row in reader
            if any(cells := [cell.strip() for cell in row])
        )
        try:
            for _, header in islice(rows, MOST_TITLE_LINES):
                if wanted <= set(map(column_key, header)):
                    return Sheet(header, [row for row in rows if row[1] != header])
        except csv.Error as error:
            raise InputError(
                f"{path}, line {reader.line_num}: {error}. Look for a stray quote."
            ) from None
    raise InputError(
        f"{path}: no row names the columns {', '.join(required)}. Add that header row."
    )
