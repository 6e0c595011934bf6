"""Facts about sessions: their videos' lengths and keys, their splits and their challenges."""

import pandas as pd

from aolme_lake.corpus.names import LabName, parse_name
from aolme_lake.formats import cells, columns
from aolme_lake.formats.contents import Contents, Entry, Hints
from aolme_lake.formats.sheets import Sheet

_SPLITS = {
    **dict.fromkeys(["trn", "train", "training"], "train"),
    **dict.fromkeys(["val", "valid", "validation"], "validation"),
    **dict.fromkeys(["tst", "test", "testing"], "test"),
}


def read_properties(sheet: Sheet, hints: Hints) -> Contents:
    """The lab's `properties_session.csv`."""
    contents = Contents("video properties", len(sheet))
    is_total = [name.casefold() == "total" for name in sheet.read("name")]
    stated = sheet.numbers("dur", cells.seconds)
    totals = [length for length, flag in zip(stated, is_total, strict=True) if flag]
    sheet.keep([not flag for flag in is_total])
    lengths, names = sheet.numbers("dur", cells.seconds), sheet.read("name")
    sheet.check([length > 0 for length in lengths], "`dur` is 0. Give the length in seconds")
    _check_once(sheet, names, "this video is listed earlier too. Keep one row")
    if totals and abs(sum(totals) - sum(lengths)) >= 1:
        contents.notes.append(
            f"Its total is {sum(totals):g} s, but its parts add up to {sum(lengths):g} s. "
            "The parts are used: check them for a typing mistake."
        )
    widths, heights = (sheet.numbers(side, cells.count, None) for side in ("width", "height"))
    rates = sheet.numbers("FPS", cells.positive, None)
    for name, length, fps, *size in zip(names, lengths, rates, widths, heights, strict=True):
        frame_size = (size[0], size[1]) if all(size) else None
        contents.add(
            Entry(kind="properties", video=name, duration_s=length, fps=fps, frame_size=frame_size)
        )
    return contents


def read_splits(sheet: Sheet, hints: Hints) -> Contents:
    contents, sessions = Contents("splits", len(sheet)), columns.sessions(sheet)
    activities = sheet.read(
        columns.ACTIVITY, str.casefold, columns.activity_of_file(sheet.path, hints) or ""
    )
    listed = list(zip(sessions, activities, strict=True))
    _check_once(sheet, listed, "this session is listed earlier too. Keep one row")
    for (session, activity), split in zip(listed, sheet.read("split|label", _split), strict=True):
        contents.add(Entry(kind="split", session=session, topic=activity, split=split))
    return contents


def read_placements(sheet: Sheet, hints: Hints) -> Contents:
    """Our sessions form, which gives keys to videos whose names do not."""
    names = sheet.read(columns.VIDEO)
    places = list(
        zip(
            columns.sessions(sheet),
            sheet.numbers("camera", cells.count, 1),
            sheet.numbers("part", cells.count, 1),
            strict=True,
        )
    )
    sheet.check(
        [0 < camera < 10 and 0 < part < 100 for _, camera, part in places],
        "count `camera` from 1 to 9, and `part` from 1 to 99",
    )
    _check_once(sheet, names, "this video is listed earlier too. Keep one row")
    _check_once(sheet, places, "an earlier video is this part of the session. Number each `part`")
    last = {(session, camera): part for session, camera, part in sorted(places)}
    contents = Contents("sessions", len(sheet))
    facilitators = sheet.read("facilitator", default=None)
    lengths = sheet.numbers("duration|duration_s|length", cells.seconds, None)
    for index, (name, place) in enumerate(zip(names, places, strict=True)):
        placement = LabName(*place, last[place[:2]], facilitators[index], None)
        if (own := parse_name(name)) and own.video_id != placement.video_id:
            raise sheet.fault(
                index, f"the video's own name says {own.video_id}. Rename it, or correct the row"
            )
        contents.add(
            Entry(kind="placement", video=name, placement=placement, duration_s=lengths[index])
        )
    return contents


def read_challenges(sheet: Sheet, hints: Hints) -> Contents:
    """Times count from the start of the video where one is named, else of the session."""
    rows = pd.DataFrame(
        {"challenge": sheet.read("challenge"), **columns.spans(sheet, may_be_open=True)}
    )
    rows = rows.assign(**columns.videos_or_sessions(sheet, hints))
    contents = Contents("challenges", len(sheet))
    contents.add_groups("challenges", rows)
    return contents


def _split(cell: str) -> str:
    if cell.casefold() not in _SPLITS:
        raise ValueError("Write trn, val or tst")
    return _SPLITS[cell.casefold()]


def _check_once(sheet: Sheet, values: list, cause: str) -> None:
    first = {value: index for index, value in reversed(list(enumerate(values)))}
    sheet.check([first[value] == index for index, value in enumerate(values)], cause)
