"""The dashboard's keyframes and names, laid over a session's imported regions."""

import math
from collections import defaultdict
from itertools import accumulate

import pandas as pd

from aolme_lake.activity.edits import Keyframe, Rename
from aolme_lake.activity.keyframes import boxes_over_time
from aolme_lake.formats.cells import MOST_SECONDS
from aolme_lake.formats.regions import as_regions
from aolme_lake.publishing import drift
from aolme_lake.publishing.parts import Part
from aolme_lake.publishing.session import SessionInputs


def seat_edits(inputs: SessionInputs) -> list[tuple[Part, Keyframe | Rename]]:
    """In the order in which they were made, with boxes in the video's present pixels."""
    return [
        (part, edit)
        for part, _, edit in inputs.edits()
        if isinstance(edit, Keyframe | Rename) and part.is_first_camera
    ]


def with_seat_edits(
    inputs: SessionInputs, imported: dict[Part, pd.DataFrame]
) -> dict[Part, pd.DataFrame]:
    """A person's imported regions hold until their first keyframe."""
    if not (edits := seat_edits(inputs)):
        return imported
    parts = inputs.first_camera
    starts = list(accumulate((part.duration_s or MOST_SECONDS for part in parts[:-1]), initial=0.0))
    start_of = dict(zip(parts, starts, strict=True))
    earlier = [drift.shifted(imported[part], start_of[part]) for part in parts if part in imported]
    rows = pd.concat([as_regions([]), *earlier])
    keyframes: dict[str, dict[float, Keyframe]] = defaultdict(dict)
    for part, edit in edits:
        person = inputs.shown_name(edit.person)
        if isinstance(edit, Keyframe):
            keyframes[person][round(start_of[part] + edit.time_s, 3)] = edit
        else:
            new_name = inputs.shown_name(edit.new_name)
            rows = rows.replace({"person": {person: new_name}})
            keyframes[new_name] = keyframes[new_name] | keyframes.pop(person, {})
    takes_over_s = rows["person"].map({name: min(own) for name, own in keyframes.items() if own})
    rows = rows.assign(end_s=rows["end_s"].clip(upper=takes_over_s.astype(float).fillna(math.inf)))
    drawn = [
        (name, *span, *box)
        for name, own in keyframes.items()
        for *span, box in boxes_over_time(own)
    ]
    pieces = drift.cut(pd.concat([rows, as_regions(drawn)]), starts)
    others = {part: own for part, own in imported.items() if not part.is_first_camera}
    return others | dict(zip(parts, pieces, strict=True))
