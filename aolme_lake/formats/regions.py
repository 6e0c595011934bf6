"""Where each person works: the lab's `video_roi.csv` and `session_roi.csv`, and our own form."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

import pandas as pd

from aolme_lake.activity.intervals import Span, union
from aolme_lake.corpus.names import LAB_FPS, Session, find_session, parse_name, stem_of
from aolme_lake.errors import InputError
from aolme_lake.formats import cells, columns
from aolme_lake.formats.contents import Contents, Entry, Hints
from aolme_lake.formats.sheets import Sheet, column_key
from aolme_lake.vision.boxes import BOX_COLUMNS

REGION_COLUMNS = ["person", "start_s", "end_s", *BOX_COLUMNS]
MOST_FPS = 120
_NOT_A_PERSON = re.compile(r"|time|videonames|f0|f|unnamed\d+")
_NUMBER = r"-?\d{1,6}(?:\.\d+)?"
_BOXES = re.compile(rf"{_NUMBER}(?:-{_NUMBER})*")

Box = tuple[float, ...]
Places = dict[str, list[tuple[Box, ...]]]
"""For each person, their boxes in each row."""


def read_video_roi(sheet: Sheet, hints: Hints) -> Contents:
    places = _places(sheet)
    firsts, lengths = sheet.numbers("f0", cells.count), sheet.numbers("f", cells.count)
    sheet.check([length > 0 for length in lengths], "`f` is 0. Give the row's length in frames")
    rows_of = defaultdict(list)
    for index, name in enumerate(sheet.read("video_names")):
        rows_of[name].append(index)
    contents = Contents("the lab's regions", len(sheet), notes=[_account(places, len(sheet))])
    for name, own in rows_of.items():
        step = lengths[own[0]]
        is_grid = (
            len(own) > 1
            and 1 < step <= MOST_FPS
            and sorted((firsts[at], lengths[at]) for at in own)
            == [(row * step, step) for row in range(len(own))]
        )
        # The lab writes a row per second, so the length of a row tells its rate.
        fps = step if is_grid and not stem_of(name).lower().endswith("_30fps") else LAB_FPS
        spans = {at: (firsts[at] / fps, (firsts[at] + lengths[at]) / fps) for at in own}
        entry = Entry(
            kind="regions",
            video=name,
            people=tuple(places),
            assumed_fps=fps,
            grid_s=len(own) if is_grid and step == fps else None,
        )
        contents.add(entry, _regions(places, spans))
    return contents


def read_session_roi(sheet: Sheet, hints: Hints) -> Contents:
    places, seconds = _places(sheet), sheet.numbers("f0", cells.count)
    session = hints.session or _session_around(sheet)
    if not session:
        raise InputError(
            f"{sheet.path}: nothing says which session it is of. Keep it in a folder such as "
            "C1L1P-B/20170316, or give --session C1L1P-B-20170316."
        )
    contents = Contents("the lab's session regions", len(sheet))
    contents.notes.append(_account(places, len(sheet)))
    contents.add(
        Entry(kind="regions", session=session, people=tuple(places), grid_s=max(seconds) + 1),
        _regions(places, {at: (second, second + 1) for at, second in enumerate(seconds)}),
    )
    return contents


def read_own_regions(sheet: Sheet, hints: Hints) -> Contents:
    rows = {
        "video": columns.videos(sheet, hints),
        "person": sheet.read(columns.PERSON),
        **columns.spans(sheet, may_be_open=True),
        **columns.boxes(sheet),
    }
    contents = Contents("regions", len(sheet))
    contents.add_groups("regions", pd.DataFrame(rows))
    return contents


def parse_cell(cell: str) -> tuple[Box, ...]:
    """0-based boxes from `x-y-w-h` in 1-based pixels. Several are written x-x-y-y-w-w-h-h."""
    text = re.sub(r"\s*-\s*", "-", cell)
    numbers = [float(number) for number in re.findall(rf"(?:^|-)({_NUMBER})", text)]
    count = len(numbers) // 4
    if not _BOXES.fullmatch(text) or len(numbers) % 4 or min(numbers[2 * count :]) < 0:
        raise ValueError("Write a box as x-y-width-height, such as 150-300-170-110")
    boxes = (numbers[index::count] for index in range(count))
    return tuple((x - 1, y - 1, width, height) for x, y, width, height in boxes if width and height)


def _places(sheet: Sheet) -> Places:
    people = {
        at: name
        for at, name in enumerate(sheet.header)
        if not _NOT_A_PERSON.fullmatch(column_key(name))
        and not _is_remarks(row[at] for _, row in sheet.rows)
    }
    if not people:
        raise InputError(f"{sheet.path}: it has no regions. Give it a column for each person.")
    if twice := [name for name in people.values() if sheet.header.count(name) > 1]:
        raise InputError(
            f"{sheet.path}: two columns are called {twice[0]!r}. Rename or remove one."
        )
    return {name: sheet.read(at, parse_cell, ()) for at, name in people.items()}


def _is_remarks(column: Iterable[str]) -> bool:
    """A column that has words but not one digit. An empty one is someone never in view."""
    text = "".join(cell for cell in set(column) if not cells.is_blank(cell))
    return bool(text) and not re.search(r"\d", text)


def _account(places: Places, rows: int) -> str:
    empty = sum(not any(row) for row in zip(*places.values(), strict=True))
    double = sum(len(cell) > 1 for column in places.values() for cell in column)
    return f"{rows - empty:,} rows place someone, and {empty:,} have nobody in view." + (
        f" {double:,} cells hold two boxes. Both count, unless they are the same." if double else ""
    )


def _regions(places: Places, spans: dict[int, Span]) -> pd.DataFrame:
    held: dict[tuple[str, Box], list[Span]] = defaultdict(list)
    for person, column in places.items():
        for at, span in spans.items():
            for box in column[at]:
                held[person, box].append(span)
    return as_regions(
        [(person, *span, *box) for (person, box), own in held.items() for span in union(own)]
    )


def as_regions(rows: Sequence[tuple]) -> pd.DataFrame:
    types = dict.fromkeys(REGION_COLUMNS, "float") | {"person": "str"}
    return pd.DataFrame(rows, columns=REGION_COLUMNS).astype(types)


def _session_around(sheet: Sheet) -> Session | None:
    """From the file's own path, or from the lab's videos beside it."""
    beside = {
        name.session for path in sheet.path.parent.iterdir() if (name := parse_name(path.name))
    }
    return find_session("/".join(sheet.path.parts[-4:])) or (
        beside.pop() if len(beside) == 1 else None
    )
