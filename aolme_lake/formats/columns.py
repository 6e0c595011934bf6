"""Groups of columns that several forms share: the video, the session, the span and the box."""

import math
import re
from pathlib import Path

import numpy as np
import pandas as pd

from aolme_lake.corpus.names import (
    UNKNOWN,
    YEAR_BEFORE_FIRST_COHORT,
    Session,
    find_session,
    parse_group,
)
from aolme_lake.errors import InputError
from aolme_lake.formats import cells
from aolme_lake.formats.contents import Hints
from aolme_lake.formats.sheets import REQUIRED, Sheet, places
from aolme_lake.vision.boxes import BOX_COLUMNS

VIDEO = "video|video_name|file_name|file|video_id"
PERSON = "person|pseudonym|student|subject|participant"
ACTIVITY = "activity|behavior|behaviour"
START = "start|start_s|start_time|from"
END = "end|end_s|end_time|stop|stop_s|to"
GROUP = "group|group_id"
_ACTIVITY_OF_WORD = dict.fromkeys(["typing", "ty", "tynty"], "typing") | dict.fromkeys(
    ["writing", "wr", "wnw"], "writing"
)


def videos(sheet: Sheet, hints: Hints) -> list[str]:
    if not (hints.video or sheet.has(VIDEO)):
        raise InputError(f"{sheet.path}: it names no video. Add a column `video`, or give --video.")
    return [hints.video] * len(sheet) if hints.video else sheet.read(VIDEO)


def videos_or_sessions(sheet: Sheet, hints: Hints) -> dict[str, pd.Series]:
    if hints.video or sheet.has(VIDEO):
        return {"video": pd.Series(videos(sheet, hints))}
    if hints.session or names_sessions(sheet):
        named = [hints.session] * len(sheet) if hints.session else sessions(sheet)
        return {"session": pd.Series(named, dtype=object)}
    raise InputError(
        f"{sheet.path}: it names no video. Add a column `video` or `session`, or give --video."
    )


def spans(sheet: Sheet, may_be_open: bool = False) -> dict[str, list[float]]:
    """An open span, with no start or no end, reaches to that end of the video."""
    starts = sheet.numbers(START, cells.seconds, 0.0 if may_be_open else REQUIRED)
    ends = sheet.numbers(END, cells.seconds, math.inf if may_be_open else REQUIRED)
    sheet.check(
        np.less(starts, ends).tolist(), "it does not end after it starts. Correct its times"
    )
    return {"start_s": starts, "end_s": ends}


def boxes(sheet: Sheet, default: float = REQUIRED) -> dict[str, list[float]]:
    parsers = (cells.number, cells.number, cells.positive, cells.positive)
    return {
        name: sheet.numbers(name, parse, default)
        for name, parse in zip(BOX_COLUMNS, parsers, strict=True)
    }


def lab_boxes(sheet: Sheet) -> pd.DataFrame:
    """The lab's `w0, h0, w, h` as a box, and its `W, H` as `frame_size`.

    `W` and `w` differ only by case, which people change, so the larger is taken for the frame.
    """
    sides, frame = [], []
    for key in "wh":
        both = [sheet.numbers(at, default=math.nan) for at in places(sheet.header, key)]
        both.sort(key=np.nansum)
        sides.append(both[0] if both else math.nan)
        frame += both[1:2]
    corner = [sheet.numbers(name, default=math.nan) for name in ("w0|x", "h0|y")]
    rows = pd.DataFrame(dict(zip(BOX_COLUMNS, [*corner, *sides], strict=True)), dtype=float)
    sizes = zip(*frame, strict=True) if len(frame) == 2 else [(0, 0)] * len(sheet)
    stated = [(int(w), int(h)) if w >= 1 and h >= 1 else None for w, h in sizes]
    return rows.assign(frame_size=pd.Series(stated, dtype=object))


def groups(sheet: Sheet) -> list[tuple[int | None, int | None, str | None, str | None]]:
    """Cohort, level, school and group, from their own columns or from one such as `C1L1P-B`."""
    apart = zip(
        sheet.numbers("cohort", cells.count, None),
        sheet.numbers("level", cells.count, None),
        sheet.read("school", _school, None),
        sheet.read(GROUP, _group, None),
        strict=True,
    )
    return [parse_group(keys[3] or "") or keys for keys in apart]


def names_sessions(sheet: Sheet) -> bool:
    return (sheet.has(GROUP) and sheet.has("date")) or sheet.has("session")


def sessions(sheet: Sheet) -> list[Session]:
    if not (sheet.has(GROUP) and sheet.has("date")):
        return sheet.read("session", parse_session)
    keys: list = groups(sheet)
    sheet.check(
        [None not in key and key[0] != UNKNOWN.cohort for key in keys],
        "its group is incomplete. Give `cohort` (from 1), `level`, `school` and `group`, "
        "or write the group as C1L1P-B",
    )
    dates = sheet.dates("date", [YEAR_BEFORE_FIRST_COHORT + key[0] % 100 for key in keys])
    return [Session._make((*key, date)) for key, date in zip(keys, dates, strict=True)]


def parse_session(text: str) -> Session:
    if session := find_session(text):
        return session
    raise ValueError("Write a session as C1L1P-B-20170316")


def _school(cell: str) -> str:
    if not cell[0].isalpha():
        raise ValueError("Start it with a letter")
    return _key(cell)


def _group(cell: str) -> str:
    return cell.upper() if parse_group(cell) else _key(cell)


def _key(cell: str) -> str:
    if not re.fullmatch("[A-Za-z0-9]{1,20}", cell):
        raise ValueError("It names a folder, so use up to 20 plain letters and digits")
    if cell.upper() == "NULL":
        raise ValueError("Give its name")
    return cell.upper()


def activity_of_file(path: Path, hints: Hints) -> str | None:
    """The one activity that the user names, or the file's name, or one of its nearest folders."""
    if len(named := set(hints.activities.values())) == 1:
        return named.pop()
    for name in reversed(path.parts[-4:]):
        words = set(re.split("[^a-z]+", name.casefold()))
        if len(found := {_ACTIVITY_OF_WORD[word] for word in words & set(_ACTIVITY_OF_WORD)}) == 1:
            return found.pop()
    return None
