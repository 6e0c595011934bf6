"""The lake's boxes drawn on frames of a video, to check each stage by eye."""

from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from aolme_lake.answers.boxes import COLOURS, boxes_between
from aolme_lake.corpus.names import session_name_of
from aolme_lake.errors import AolmeError
from aolme_lake.lake.query import Chosen, select_all
from aolme_lake.lake.store import Store
from aolme_lake.lake.withdrawals import NO_PICTURES, load_withdrawals
from aolme_lake.video.probe import probe
from aolme_lake.vision.boxes import BOX_COLUMNS
from aolme_lake.vision.keypoints import BONES, points_of, seen

FIND = "SELECT video_id, path FROM videos WHERE $name IN (video_id, file_name)"
POSES = """FROM poses WHERE video_id = $video_id AND time_s BETWEEN $start_s - 1 AND $end_s
           ORDER BY time_s"""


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
        if load_withdrawals(store.root).may_show_someone(self.video_id):
            raise AolmeError(f"{video}: {NO_PICTURES}")
        if pd.isna(path := matches["path"][0]):
            raise AolmeError(f"Only imports name {video}. Give its folder to `aolme scan` first.")
        self.path = Path(path)
        try:
            self.info = probe(self.path)
        except AolmeError as error:
            raise AolmeError(f"{path}: {error}. If it has moved, scan its new folder.") from None
        boxes = boxes_between(store, self.video_id, start_s, end_s).query("kind != 'score'")
        self._spans, self._boxes = (
            boxes[["start_s", "end_s"]].to_numpy(),
            boxes[BOX_COLUMNS].to_numpy(float),
        )
        self._texts = boxes[["kind", "caption"]].to_numpy()
        values = {"video_id": self.video_id, "start_s": start_s, "end_s": end_s}
        (poses,) = select_all(
            store, [(POSES, values)], Chosen.named(session_name_of(self.video_id))
        )
        self._posed_s, self._skeletons = poses["time_s"].to_numpy(), seen(points_of(poses))

    def draw(self, image: np.ndarray, time_s: float) -> None:
        """On an upright BGR picture of any size."""
        zoom = (image.shape[1] / self.info.width, image.shape[0] / self.info.height) * 2
        latest_s = self._posed_s[(self._posed_s <= time_s) & (self._posed_s > time_s - 1)]
        for points in self._skeletons[np.isin(self._posed_s, latest_s[-1:])] * zoom[:2]:
            bones = [
                own.round().astype(np.int32) for own in points[BONES] if np.isfinite(own).all()
            ]
            cv2.polylines(image, bones, False, (66, 228, 240), 2, cv2.LINE_AA)
        unplaced = 0
        for at in np.flatnonzero((self._spans[:, 0] <= time_s) & (time_s < self._spans[:, 1])):
            kind, caption = self._texts[at]
            colour = tuple(bytes.fromhex(COLOURS.get(kind, COLOURS["person"])[1:]))[::-1]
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
