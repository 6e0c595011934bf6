"""A few small pictures of a seat, by which a researcher can tell who sits there."""

from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from aolme_lake.errors import AolmeError
from aolme_lake.lake.records import load_video
from aolme_lake.video.decode import sample_frames
from aolme_lake.video.info import VideoInfo
from aolme_lake.vision.boxes import BOX_COLUMNS, as_boxes, grown, pixel_slices, scaled

SHARES_OF_TIME = (0.15, 0.5, 0.85)
SIZE = (120, 120)
MARK = (230, 159, 0)


def thumbnails(root: Path, regions: pd.DataFrame) -> bytes:
    """One JPEG strip, from early, middle and late in one seat's regions. It is never stored."""
    regions = regions.sort_values(["video_id", "start_s"])
    ends = (regions["end_s"] - regions["start_s"]).cumsum().to_numpy()
    views = []
    for wanted_s in ends[-1] * np.array(SHARES_OF_TIME):
        row = regions.iloc[at := int(ends.searchsorted(wanted_s))]
        video, view = load_video(root, row["video_id"]), np.full((*SIZE, 3), 220, np.uint8)
        if video and (info := video.file.info):
            time_s = max(int(row["end_s"] - (ends[at] - wanted_s)), int(np.ceil(row["start_s"])))
            box = scaled(as_boxes(row[BOX_COLUMNS].tolist()), np.reciprocal(info.working_to_video))
            if (image := _frame(video.file.path, info, time_s)) is not None:
                view = _view(image, box[0])
        views.append(view)
    return cv2.imencode(".jpg", np.hstack(views)[..., ::-1])[1].tobytes()


@lru_cache(12)
def _frame(path: Path, info: VideoInfo, time_s: int) -> np.ndarray | None:
    try:
        return next((frame.rgb for frame in sample_frames(path, info, time_s, time_s + 1, 1)), None)
    except (AolmeError, OSError):
        return None


def _view(image: np.ndarray, box: np.ndarray) -> np.ndarray:
    """With the room round the hands, since that is where the person is."""
    image = cv2.rectangle(image.copy(), box.round().astype(int).tolist(), MARK, 2)
    side = min(max(box[2:].max() * 1.5, 200), *image.shape[:2])
    corner = (grown(box, 0)[:2] - side / 2).clip(0, np.subtract(image.shape[1::-1], side))
    return cv2.resize(
        image[pixel_slices(np.array([*corner, side, side]))], SIZE, interpolation=cv2.INTER_AREA
    )
