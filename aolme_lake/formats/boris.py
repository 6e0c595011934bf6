"""BORIS: its aggregated and tabular exports and its projects, read as labels."""

import json
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from aolme_lake.errors import InputError
from aolme_lake.formats import cells
from aolme_lake.formats.contents import Contents, Hints, NothingToUse
from aolme_lake.formats.grids import read_text
from aolme_lake.formats.labels import activity_of, add_empty, add_labels
from aolme_lake.formats.sheets import Sheet, column_key

OFFSET = "Time offset (s)"


class Observation(NamedTuple):
    """BORIS plays its videos one after the other, and adds `offset_s` to the time that gives."""

    name: str
    videos: tuple[str, ...]
    lengths_s: tuple[float, ...]
    offset_s: float


class State(NamedTuple):
    observation: Observation
    subject: str | None
    behaviour: str
    start_s: float
    end_s: float


def read_aggregated(sheet: Sheet, hints: Hints) -> Contents:
    contents = Contents("BORIS events", len(sheet))
    points = sheet.keep([kind != "point" for kind in sheet.read("Behavior type", str.casefold, "")])
    starts, stops = (sheet.numbers(name) for name in ("Start (s)", "Stop (s)"))
    sheet.check(
        [start <= stop for start, stop in zip(starts, stops, strict=True)],
        "it stops before it starts. Correct it in BORIS",
    )
    states = map(State, _observations(sheet), *_who_and_what(sheet), starts, stops)
    return _with_states(sheet.path, contents, states, points, hints)


def read_tabular(sheet: Sheet, hints: Hints) -> Contents:
    """A row for each start and each stop."""
    contents, status = Contents("BORIS events", len(sheet)), "Status|Behavior type"
    points = sheet.keep([kind != "point" for kind in sheet.read(status, str.casefold)])
    keys = zip(_observations(sheet), *_who_and_what(sheet), strict=True)
    events = zip(keys, sheet.numbers("Time"), sheet.read(status, str.casefold), strict=True)
    states, started = [], dict[tuple, list[tuple[int, float]]]()
    for index, (key, time_s, kind) in sorted(enumerate(events), key=lambda event: event[1][1]):
        if kind == "start":
            started.setdefault(key, []).append((index, time_s))
        elif kind == "stop" and started.get(key):
            states.append(State(*key, started[key].pop(0)[1], time_s))
        else:
            raise sheet.fault(index, "it is not the STOP of an earlier START. Pair it in BORIS")
    if unpaired := [index for opened in started.values() for index, _ in opened]:
        raise sheet.fault(min(unpaired), "this START has no STOP. Pair it in BORIS")
    return _with_states(sheet.path, contents, states, points, hints)


def read_project(path: Path, hints: Hints) -> Contents:
    """In a project, a state's events start and stop it by turns."""
    states, events, points, observed = [], 0, 0, list[str]()
    try:
        project = json.loads(read_text(path))
        lasting = {
            each["code"] for each in project["behaviors_conf"].values() if "State" in each["type"]
        }
        for name, stored in project["observations"].items():
            videos = tuple((stored.get("file") or {}).get("1", ()))
            lengths = stored.get("media_info", {}).get("length", {})
            observation = Observation(
                name,
                videos,
                tuple(float(lengths.get(video, math.nan)) for video in videos),
                float(stored.get("time offset", 0)),
            )
            observed += [hints.video] if hints.video and len(videos) < 2 else videos
            started: dict[tuple, float] = {}
            for time_s, subject, code, modifier, *_ in sorted(stored["events"], key=lambda e: e[0]):
                events, points = events + 1, points + (code not in lasting)
                if (key := (subject, code, modifier)) in started:
                    span = (started.pop(key), float(time_s))
                    states.append(State(observation, subject or None, str(code), *span))
                elif code in lasting:
                    started[key] = float(time_s)
            for (subject, code, _), time_s in started.items():
                raise InputError(
                    f"{path}, observation {name!r}: {code!r} of {subject!r} starts at {time_s} s "
                    'and never stops. In BORIS, use "Fix unpaired events".'
                )
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(
            f"{path}: it is not a sound BORIS project ({error!r}). Save it again in BORIS."
        ) from None
    contents = _with_states(path, Contents("BORIS project", events), states, points, hints)
    known = {*cells.ACTIVITIES, *hints.activities.values()}
    coded = known & {activity_of(str(code), hints, known)[0] for code in lasting}
    add_empty(contents, ((video, topic, None) for video in observed for topic in coded))
    return contents


def _who_and_what(sheet: Sheet) -> tuple[list[str | None], list[str]]:
    return sheet.read("Subject", default=None), sheet.read("Behavior")


def _observations(sheet: Sheet) -> list[Observation]:
    """Older exports state the offset and the list of videos above the header."""
    above = [[cell for cell in row if cell] for row in sheet.titles]
    offsets = [row[1] for row in above if row[1:] and column_key(row[0]) == column_key(OFFSET)]
    listed = ";".join(row[1] for row in above if row[1:] and column_key(row[0]) == "player1")
    try:
        offset_s = cells.number(offsets[0]) if offsets else 0.0
    except ValueError as error:
        raise InputError(f"{sheet.path}: its time offset is {offsets[0]!r}. {error}.") from None
    sources = sheet.read("Source|Media file|Media file path|Media file name", _first_player, ())
    return list(
        map(
            Observation,
            sheet.read("Observation id", default=""),
            [_first_player(listed)] * len(sheet) if listed else sources,
            sheet.numbers("Media duration (s)|Total length", _lengths, ()),
            sheet.numbers(OFFSET, default=offset_s),
        )
    )


def _first_player(cell: str) -> tuple[str, ...]:
    videos = re.sub(r"(?i)^player #\d+:", "", cell.split("|")[0]).split(";")
    return tuple(filter(None, map(str.strip, videos)))


def _lengths(cell: str, mark: str | None) -> tuple[float, ...]:
    each = _first_player(cell)
    return tuple(
        math.nan if cells.is_blank(text) else cells.number(text, "." if each[1:] else mark)
        for text in each
    )


def _with_states(
    path: Path, contents: Contents, states: Iterable[State], points: int, hints: Hints
) -> Contents:
    rows = [row for state in states for row in _in_each_video(path, state, hints)]
    if not rows:
        raise NothingToUse(f"{path}: it holds nothing we use. None of its events has a duration.")
    if points:
        contents.notes.append(f"{points:,} point events are left out, as they have no duration.")
    names = ["video", "duration_s", "person", "activity", "start_s", "end_s"]
    add_labels(contents, pd.DataFrame(rows, columns=names), hints)
    return contents


def _in_each_video(path: Path, state: State, hints: Hints) -> Iterator[tuple]:
    name, videos, lengths_s, offset_s = state.observation
    where = f"{path}, observation {name!r}" if name else path
    if hints.video and len(videos) < 2:
        videos = (hints.video,)
    if not videos:
        raise InputError(f"{where}: it names no video. Give --video.")
    known: Sequence[float] = (
        lengths_s if len(lengths_s) == len(videos) else [math.nan] * len(videos)
    )
    if not all(length > 0 for length in known[:-1]):
        raise InputError(
            f"{where}: it plays several videos, and does not give the length of each. "
            "Import the .boris project instead."
        )
    if not -0.001 < state.start_s - offset_s <= state.end_s - offset_s < cells.MOST_SECONDS:
        raise InputError(
            f"{where}: the event at {state.start_s} s lies outside its video. "
            "Check the observation's time offset."
        )
    edges = [*accumulate(known[:-1], initial=offset_s), math.inf]
    for video, length_s, first, end in zip(videos, known, edges, edges[1:], strict=False):
        span = (max(state.start_s, first) - first, min(state.end_s, end) - first)
        if round(span[1] - span[0], 3) > 0:
            stated_s = length_s if 0 < length_s < cells.MOST_SECONDS else None
            yield video, stated_s, state.subject, state.behaviour, *span
