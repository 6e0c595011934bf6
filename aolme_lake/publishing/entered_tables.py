"""The tables that show what people entered: labels, coded spans, challenges, splits and rosters."""

import math
from collections import defaultdict
from collections.abc import Iterator

import pandas as pd

from aolme_lake.activity.edits import Challenge, Checked
from aolme_lake.activity.intervals import Span, intersect
from aolme_lake.lake.ledger import EDIT_FORM
from aolme_lake.lake.parquet import Record
from aolme_lake.publishing import drift
from aolme_lake.publishing.entered import Entered, Held
from aolme_lake.publishing.moments import moment_tables
from aolme_lake.publishing.parts import Part
from aolme_lake.publishing.reviews import origin, review_labels
from aolme_lake.publishing.session import SessionInputs
from aolme_lake.publishing.silencing import TableOf
from aolme_lake.vision.boxes import BOX_COLUMNS

SPAN = ["start_s", "end_s"]
LABEL_SLACK_S = 1.5


def entered_tables(inputs: SessionInputs, model: TableOf) -> dict[str, list[Record]]:
    labels = [label for part in inputs.parts for label in _labels(inputs, part)]
    labels += review_labels(inputs, model)
    labels.sort(key=lambda row: (row["video_id"], row["start_s"], row["end_s"], str(row)))
    return moment_tables(inputs) | {
        "videos": [part.row() for part in inputs.parts],
        "labels": labels,
        "labelled_spans": [row for part in inputs.parts for row in _spans(inputs, part, labels)],
        "challenges": list(_challenges(inputs)),
        "splits": [
            {"activity": held.entry.topic or None, "split": held.entry.split}
            for held in inputs.of_kind("split")
        ],
    }


def _records(rows: pd.DataFrame, names: list[str]) -> Iterator[Record]:
    for values in zip(*(rows[name].tolist() for name in names), strict=True):
        yield {
            name: value if value == value else None
            for name, value in zip(names, values, strict=True)
        }


def _labels(inputs: SessionInputs, part: Part) -> Iterator[Record]:
    late = 0
    for held, rows in inputs.rows_on(part, "labels"):
        facts = origin(part, held) | {"is_active": not held.entry.is_negative}
        for label in _records(rows, ["person", *SPAN, *BOX_COLUMNS]):
            late += label["end_s"] > (part.whole_length_s or math.inf) + LABEL_SLACK_S
            yield label | facts | {"person": label["person"] and inputs.shown_name(label["person"])}
    if late:
        inputs.notes.append(
            f"{part.file_name}: {late} labels end after its {part.whole_length_s:g} s. "
            "Check that their times count from the start of this video."
        )
    if part.of_kind("labels") and not part.is_first_camera:
        inputs.notes.append(
            f"{part.file_name}: its labels are kept, but only the first camera's count."
        )


def _spans(inputs: SessionInputs, part: Part, labels: list[Record]) -> Iterator[Record]:
    """While a video's length is unknown, it is taken to end with its last label."""
    last_s = max((row["end_s"] for row in labels if row["video_id"] == part.video_id), default=0)
    for own, held, edit in inputs.edits():
        if own is part and isinstance(edit, Checked):
            yield origin(part, held) | edit.model_dump()
    for held, rows in inputs.rows_on(part, "labelled_spans"):
        for span in _records(rows, SPAN):
            end_s = min(span["end_s"], part.whole_length_s or math.inf)
            end_s = last_s if end_s == math.inf else end_s
            if end_s > span["start_s"]:
                yield span | origin(part, held) | {"end_s": end_s}


def _challenges(inputs: SessionInputs) -> Iterator[Record]:
    placed = [
        (part, rows) for part in inputs.parts for _, rows in inputs.rows_on(part, "challenges")
    ]
    for held in inputs.of_kind("challenges"):
        if not held.place and (rows := inputs.rows(held)) is not None:
            placed += _of_whole_session(inputs, held, rows)
    marks = [(part, row) for part, rows in placed for row in _records(rows, ["challenge", *SPAN])]
    marks += [
        (part, edit.model_dump()) for part, _, edit in inputs.edits() if isinstance(edit, Challenge)
    ]
    spans: dict[tuple[Part, str], list[Span]] = defaultdict(list)
    for part, row in marks:
        spans[part, row["challenge"]].append((row["start_s"], row["end_s"]))
    for (part, name), own in spans.items():
        for start_s, end_s in intersect(own, [(0, part.whole_length_s or math.inf)]):
            ending = end_s if end_s < math.inf else None
            yield part.keys() | {"challenge": name, "start_s": start_s, "end_s": ending}


def _of_whole_session(
    inputs: SessionInputs, held: Held, rows: pd.DataFrame
) -> Iterator[tuple[Part, pd.DataFrame]]:
    is_whole = (rows["start_s"] == 0) & (rows["end_s"] == math.inf)
    if is_whole.any():
        yield from ((part, rows[is_whole]) for part in inputs.first_camera)
    timed = [part for part in inputs.first_camera if part.session_start_s is not None]
    if timed:
        starts = [part.session_start_s or 0 for part in timed]
        yield from zip(timed, drift.cut(rows[~is_whole], starts), strict=True)
    if not is_whole.all() and (not timed or len(timed) < max(part.parts for part in timed)):
        inputs.notes.append(
            f"{inputs.session.name}: its challenges wait until the length of each part is known. "
            "Scan the videos, or import properties_session.csv."
        )


def lake_tables(entered: Entered) -> dict[str, list[Record]]:
    """Those that belong to no one session."""
    current = {held.source.id for held in entered.held}
    latest = {source.id: source for source in entered.ledger.history if source.form != EDIT_FORM}
    return {
        "roster": [
            {
                **row.model_dump(),
                **dict(zip(("cohort", "level", "school", "group_id"), row.group, strict=True)),
                "person": row.name,
                "import_id": held.source.id,
            }
            for held in entered.held
            if (row := held.entry.roster_row)
        ],
        "imports": [
            {
                **source.model_dump(include={"sha256", "form", "rows_read"}),
                "import_id": source.id,
                "path": str(source.path),
                "coder": source.declared_coder,
                "imported_at": source.imported_at.isoformat(timespec="seconds"),
                "is_current": source.id in current,
            }
            for source in latest.values()
        ],
    }
