"""The lake's boxes drawn on frames of a video, to check each stage by eye."""

from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from aolme_lake.activity.grid import SEGMENT_S, WINDOW_S
from aolme_lake.errors import AolmeError
from aolme_lake.lake.query import Chosen, select_all
from aolme_lake.lake.store import Store
from aolme_lake.video.probe import probe
from aolme_lake.vision.boxes import BOX_COLUMNS

# Blue, green, red, from the Okabe-Ito palette, which colour-blind readers can tell apart.
COLOURS = {
    "region": (255, 255, 255),
    "person": (167, 121, 204),
    "hand_cluster": (66, 228, 240),
    "keyboard": (233, 180, 86),
    "hand": (115, 158, 0),
    "episode": (0, 94, 213),
}
BOXES = f"""
    WITH moments AS (
        -- A detection stays until the next of its kind, or for one window.
        SELECT label, time_s, least(
            time_s + if(label = 'hand_cluster', {SEGMENT_S}, {WINDOW_S}),
            lead(time_s) OVER (PARTITION BY label ORDER BY time_s)
        ) AS until_s
        FROM (SELECT DISTINCT label, time_s FROM detections WHERE video_id = $video_id)
    ),
    boxes AS (
        SELECT 1 AS layer, label AS kind, '' AS caption, time_s AS start_s, until_s AS end_s,
               x, y, width, height
        FROM detections JOIN moments USING (label, time_s) WHERE video_id = $video_id
        UNION ALL
        SELECT 2, 'region', person, start_s, end_s, x, y, width, height
        FROM regions WHERE video_id = $video_id
        UNION ALL
        SELECT 3, 'episode', format('{{}} {{}} {{:.2f}}', person, activity, score),
               greatest(s.start_s, e.start_s), least(s.end_s, e.end_s), x, y, width, height
        FROM scores s JOIN episodes e USING (video_id, person, activity)
        WHERE video_id = $video_id AND source = 'model' AND overlap(s, e) > 0
        UNION ALL
        SELECT 3, 'episode', concat_ws(' ', person, activity, 'label'), start_s, end_s,
               x, y, width, height
        FROM labels WHERE video_id = $video_id AND is_active
    )
    FROM boxes WHERE start_s <= $end_s AND end_s > $start_s ORDER BY ALL
"""
FIND = """
    SELECT video_id, path, cohort, level, school, group_id, date
    FROM videos WHERE $name IN (video_id, file_name)
"""


class Overlay:
    def __init__(self, store: Store, video: str, start_s: float, end_s: float) -> None:
        """`video` is a `video_id` or a file name."""
        (matches,) = select_all(store, [(FIND, {"name": video})], Chosen())
        if len(matches) != 1:
            raise AolmeError(
                f"The lake has {len(matches)} videos called {video!r}. "
                "Give a `video_id` from the `videos` table."
            )
        self.video_id: str = matches["video_id"][0]
        _, path, *keys = (None if pd.isna(each) else each for each in matches.iloc[0])
        if not path:
            raise AolmeError(f"Only imports name {video}. Give its folder to `aolme scan` first.")
        self.path = Path(path)
        try:
            self.info = probe(self.path)
        except AolmeError as error:
            raise AolmeError(f"{path}: {error}. If it has moved, scan its new folder.") from None
        values = {"video_id": self.video_id, "start_s": start_s, "end_s": end_s}
        (boxes,) = select_all(store, [(BOXES, values)], Chosen(*keys))
        self._spans, self._boxes = (
            boxes[["start_s", "end_s"]].to_numpy(),
            boxes[BOX_COLUMNS].to_numpy(float),
        )
        self._texts = boxes[["kind", "caption"]].to_numpy()

    def draw(self, image: np.ndarray, time_s: float) -> None:
        """On an upright BGR picture of any size."""
        zoom = (image.shape[1] / self.info.width, image.shape[0] / self.info.height) * 2
        unplaced = 0
        for at in np.flatnonzero((self._spans[:, 0] <= time_s) & (time_s < self._spans[:, 1])):
            kind, caption = self._texts[at]
            colour = COLOURS.get(kind, COLOURS["person"])
            if np.isnan(self._boxes[at]).any():
                unplaced += 1
                _caption(image, caption, 4, 20 * unplaced - 16, colour)
                continue
            box = (self._boxes[at] * zoom).round().astype(int).tolist()
            cv2.rectangle(image, box, colour, 2 if kind == "episode" else 1)
            # An episode's caption goes under its box, where it does not hide the hand.
            _caption(image, caption, box[0], box[1] + box[3] * (kind == "episode"), colour)


def _caption(image: np.ndarray, text: str, left: int, top: int, colour: tuple[int, ...]) -> None:
    if text:
        (width, height), _ = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, 0.45, 1)
        left, top = max(left, 0), max(min(top, len(image) - height - 6), 0)
        cv2.rectangle(image, (left, top, width + 4, height + 6), colour, cv2.FILLED)
        cv2.putText(
            image, text, (left + 2, top + height + 1), cv2.FONT_HERSHEY_SIMPLEX, 0.45, (0, 0, 0)
        )
