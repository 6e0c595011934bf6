"""The lab's hand and keyboard detections: a file per video, which only its name identifies."""

import re

import numpy as np

from aolme_lake.corpus.names import LAB_FPS
from aolme_lake.errors import InputError
from aolme_lake.formats import cells, columns
from aolme_lake.formats.contents import Contents, Hints, NothingToUse
from aolme_lake.formats.sheets import Sheet
from aolme_lake.vision.boxes import BOX_COLUMNS

FILE_NAME = re.compile(
    r"(?P<video>.+?)(?:(?P<keyboard>_\d+_det_per_min)|(?P<hand>(?:_one)?_det_per_sec|_detection)"
    r"|__(?P<tracker>[a-z0-9]+)__keyboard)(?:[ _-]+copy)?(?: ?\(\d+\))?",
    re.IGNORECASE,
)


def read_detections(sheet: Sheet, hints: Hints) -> Contents:
    if not (name := FILE_NAME.fullmatch(sheet.path.stem)):
        raise NothingToUse(
            f"{sheet.path}: it holds boxes, but is not named as detections are: "
            "VIDEO_det_per_sec.csv for hands, or VIDEO_60_det_per_min.csv for keyboards."
        )
    contents = Contents("detections", len(sheet))
    if not (sheet.has("w") and sheet.has("h")):
        raise InputError(f"{sheet.path}: it has no columns `w` and `h`. Add them.")
    stated = sheet.numbers("FPS", cells.positive, None)
    fps = [rate or LAB_FPS for rate in stated]
    label = "hand" if name["hand"] else "keyboard"
    rows = columns.lab_boxes(sheet)
    sheet.check(rows[BOX_COLUMNS].notna().all(axis=1).tolist(), "its box lacks a number. Add it")
    rows = rows.assign(
        video=hints.video or name["video"],
        time_s=np.divide(sheet.numbers("f0|poc", cells.count), fps),
        label=sheet.read("class", str.casefold, label),
        source="imported_tracker" if name["tracker"] else "imported",
        topic="tracked keyboard" if name["tracker"] else label,
        fps=stated,
        assumed_fps=[np.nan if rate else LAB_FPS for rate in stated],
    )
    kept = rows[(rows["width"] > 0) & (rows["height"] > 0)]
    if name["tracker"]:
        kept = kept.drop_duplicates("time_s", keep="last")
    if left_out := len(rows) - len(kept):
        contents.notes.append(f"{left_out:,} rows are left out: a lost track, or a frame repeated.")
    contents.add_groups("detections", kept)
    return contents
