"""Self-reports, and the events that a coder saw: a row for each moment."""

import pandas as pd

from aolme_lake.corpus.people import name_key
from aolme_lake.formats import cells, columns
from aolme_lake.formats.contents import Contents, Hints
from aolme_lake.formats.sheets import Sheet

TIME = "time|time_s|seconds"
SCORE = "score|engagement|self_report|rating"
EVENT_TIME = f"{TIME}|{columns.START}"


def read_self_reports(sheet: Sheet, hints: Hints) -> Contents:
    contents = Contents("self-reports", len(sheet))
    if unanswered := sheet.keep([own is not None for own in sheet.numbers(SCORE, _score, None)]):
        contents.notes.append(f"{unanswered} rows have no score, and are left out.")
    rows = pd.DataFrame(
        {
            "person": sheet.read(columns.PERSON),
            "time_s": sheet.numbers(TIME, cells.seconds),
            "score": sheet.numbers(SCORE, _score),
            **columns.videos_or_sessions(sheet, hints),
        }
    )
    sheet.check(
        (~rows.drop(columns="score").duplicated()).tolist(),
        "this person has reported at this time already. Keep one row",
    )
    # Each student may hand in a file of their own.
    contents.add_groups("self_reports", rows.assign(topic=rows["person"].map(name_key)))
    return contents


def read_events(sheet: Sheet, hints: Hints) -> Contents:
    rows = pd.DataFrame(
        {
            "event": sheet.read("event", default=""),
            "time_s": sheet.numbers(EVENT_TIME, cells.seconds),
            **columns.videos_or_sessions(sheet, hints),
        }
    )
    contents = Contents("events", len(sheet))
    contents.add_groups("events", rows)
    return contents


def _score(cell: str, mark: str | None = None) -> float:
    if not 0 <= (score := cells.number(cell, mark)) <= 2:
        raise ValueError("Write a score from 0 to 2, and rescale any other scale to that")
    return score
