"""The model's episodes that a label about someone or something else rules out."""

from collections import defaultdict
from collections.abc import Callable
from functools import cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from aolme_lake.activity.credit import at_one_object
from aolme_lake.activity.grid import WINDOW_S
from aolme_lake.activity.intervals import Span, subtract
from aolme_lake.lake.parquet import Record
from aolme_lake.publishing.parts import Part
from aolme_lake.vision.boxes import BOX_COLUMNS, as_boxes, share_inside

TableOf = Callable[[str], pa.Table]
LEAST_SHARE_INSIDE = 0.5


class Silencer:
    """Boxes are loaded only for a video in which a label meets one of the model's episodes."""

    def __init__(self, model: TableOf) -> None:
        self._model = model
        self._rows = cache(self._load)

    def kept(
        self, part: Part, activity: str, episodes: list[Record], labels: list[Record]
    ) -> dict[str, list[Span]]:
        """For each person, what is left of their episodes. `labels` are of every activity."""
        kept: dict[str, list[Span]] = defaultdict(list)
        starts, ends = (np.array([row[edge] for row in labels]) for edge in ("start_s", "end_s"))
        for episode in episodes:
            span, ruled_out = (episode["start_s"], episode["end_s"]), []
            for at in np.flatnonzero((starts < span[1]) & (ends > span[0])) if labels else ():
                both = (max(span[0], labels[at]["start_s"]), min(span[1], labels[at]["end_s"]))
                if self._rules_out(part, activity, labels[at], episode["person"], both):
                    ruled_out.append(both)
            kept[episode["person"]] += subtract([span], ruled_out) if ruled_out else [span]
        return kept

    def _rules_out(self, part: Part, activity: str, label: Record, person: str, span: Span) -> bool:
        result = part.video.results.get(activity) if part.video else None
        if result is None:
            return False
        if label["activity"] != activity:
            is_rival = label["activity"] in result.rules.yields_to
            return is_rival and label["is_active"] and label["person"] == person
        is_for_box = label["person"] is None and not label["is_active"]
        shared = result.rules.one_person_per
        is_rival = bool(shared and label["is_active"] and label["person"] not in (None, person))
        if not (is_for_box or is_rival):
            return False
        scored = self._boxes("scores", part, span, person=person, activity=activity)
        sides = [label[side] for side in BOX_COLUMNS]
        box = as_boxes([] if None in sides else sides)
        if is_rival and not len(box):
            box = self._boxes("regions", part, span, person=label["person"])[:1]
        if not (len(box) and len(scored)):
            return False
        if is_for_box:
            inside = np.maximum(share_inside(scored, box)[:, 0], share_inside(box, scored)[0])
            meets = inside >= LEAST_SHARE_INSIDE
        else:
            objects = self._boxes("detections", part, span, label=shared)
            meets = at_one_object(np.concatenate([box, scored]), objects)[0, 1:]
        return bool(meets.mean() >= 0.5)

    def _boxes(self, table: str, part: Part, span: Span, **wanted: str | None) -> np.ndarray:
        starts, ends, boxes = self._rows(table, part.video_id, *wanted.items())
        return boxes[(starts < span[1]) & ~(ends <= span[0])]

    def _load(
        self, table: str, video_id: str, *wanted: tuple[str, str | None]
    ) -> tuple[np.ndarray, ...]:
        rows = self._model(table)
        for name, value in [("video_id", video_id), *wanted]:
            rows = rows.filter(pc.equal(rows[name], value))
        frame: pd.DataFrame = rows.to_pandas(use_threads=False)
        if "time_s" in frame:
            frame = frame.assign(start_s=frame["time_s"], end_s=frame["time_s"] + WINDOW_S)
        return frame["start_s"].to_numpy(), frame["end_s"].to_numpy(), as_boxes(frame[BOX_COLUMNS])
