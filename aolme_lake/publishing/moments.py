"""The tables of what people said of single moments: self-reports, and events that a coder saw."""

import math
from collections.abc import Iterator

from aolme_lake.lake.parquet import Record
from aolme_lake.publishing.parts import Part
from aolme_lake.publishing.session import SessionInputs

LATE_S = 120
"""A last report may well be given just after the camera stops."""


def moment_tables(inputs: SessionInputs) -> dict[str, list[Record]]:
    people = inputs.people
    return {
        "self_reports": [
            row | people[row["person"]]._asdict() for row in _placed(inputs, "self_reports")
        ],
        "labelled_events": list(_placed(inputs, "events")),
    }


def _placed(inputs: SessionInputs, kind: str) -> Iterator[Record]:
    """Times count from the start of the video where one is named, else of the session."""
    adrift = 0
    for held in inputs.of_kind(kind):
        rows, named = inputs.rows(held), inputs.part_of(held)
        for row in [] if rows is None else rows.to_dict("records"):
            part = named or _part_at(inputs, row["time_s"])
            offset_s = part.session_start_s if part else None
            time_s = row["time_s"] - (0 if named else offset_s or 0)
            if not part or time_s > (part.whole_length_s or math.inf) + LATE_S:
                adrift += 1
                continue
            session_time_s = None if offset_s is None else offset_s + time_s
            facts = {
                "time_s": time_s,
                "session_time_s": session_time_s,
                "import_id": held.source.id,
            }
            yield {str(name): cell for name, cell in row.items()} | part.keys() | facts
    if adrift:
        inputs.notes.append(
            f"{inputs.session.name}: {adrift} of its {kind.replace('_', '-')} fall in no known "
            "video. Scan its videos, and check that times count from the start, not by the clock."
        )


def _part_at(inputs: SessionInputs, time_s: float) -> Part | None:
    timed = [part for part in inputs.first_camera if part.session_start_s is not None]
    begun = [part for part in timed if (part.session_start_s or 0) <= time_s]
    return begun[-1] if begun else None
