"""The dashboard's verdicts as labels."""

from collections.abc import Iterator

import numpy as np

from aolme_lake.activity.credit import claims
from aolme_lake.activity.edits import Verdict
from aolme_lake.corpus.people import naming
from aolme_lake.lake.parquet import Record
from aolme_lake.publishing.entered import Held
from aolme_lake.publishing.parts import Part
from aolme_lake.publishing.rows import grouped
from aolme_lake.publishing.session import SessionInputs
from aolme_lake.publishing.silencing import TableOf
from aolme_lake.vision.boxes import BOX_COLUMNS, as_boxes, centres


def origin(part: Part, held: Held) -> Record:
    """Where a label or a coded span is from."""
    made_at = held.source.imported_at.isoformat(timespec="microseconds")
    return {
        **part.keys(),
        "activity": held.entry.topic,
        "coder": held.entry.coder,
        "import_id": held.source.id,
        "reviewed_at": made_at if held.entry.edit else None,
    }


def review_labels(inputs: SessionInputs, model: TableOf) -> Iterator[Record]:
    regions = None
    for part, held, verdict in inputs.edits():
        if not isinstance(verdict, Verdict):
            continue
        person: str | None = inputs.shown_name(verdict.person)
        if verdict.box:
            regions = regions or grouped(model("regions").to_pylist(), "video_id")
            own = regions[part.video_id,]
            if naming(verdict.person) == "seat":
                person = _now_at(verdict, own)
            elif all(row["person"] != person for row in own):
                person = _now_at(verdict, own) or person  # Their region has been renamed.
        box = dict(zip(BOX_COLUMNS, verdict.box or [None] * 4, strict=True))
        yield origin(part, held) | verdict.model_dump() | box | {"person": person}


def _now_at(verdict: Verdict, regions: list[Record]) -> str | None:
    """A seat may get another number or a name, but it keeps its place."""
    middle_s = (verdict.start_s + verdict.end_s) / 2
    then = [row for row in regions if row["start_s"] <= middle_s < (row["end_s"] or np.inf)]
    boxes = as_boxes([[row[side] for side in BOX_COLUMNS] for row in then])
    depths = claims(boxes, centres(as_boxes(verdict.box or ())))
    return then[depths.argmax()]["person"] if depths.any() else None
