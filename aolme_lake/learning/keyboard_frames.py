"""Pictures for a detector, from typing labels: the lab draws their boxes round the keyboard."""

from collections.abc import Iterator

import cv2
import numpy as np
import pandas as pd

from aolme_lake.corpus.video_file import VideoFile
from aolme_lake.errors import AolmeError, InputError
from aolme_lake.formats.boxed_pictures import BoxedPicture
from aolme_lake.lake.files import write_atomically
from aolme_lake.lake.query import select
from aolme_lake.lake.records import load_video
from aolme_lake.lake.store import Store
from aolme_lake.lake.withdrawals import load_withdrawals
from aolme_lake.learning.examples import stated_splits
from aolme_lake.learning.material import Say
from aolme_lake.video.decode import sample_frames
from aolme_lake.vision.boxes import BOX_COLUMNS, Detections, scaled
from aolme_lake.vision.suppression import distinct

EVERY_S = 30
SAME_KEYBOARD_IOU = 0.3
# A verdict from the dashboard has the box of a region or a hand, so only imported labels count.
LABELS = """
    SELECT DISTINCT l.video_id, session, is_active, start_s, end_s, x, y, l.width, l.height
    FROM labels l JOIN session_totals s ON session_key(s) = session_key(l)
    WHERE l.activity = 'typing' AND x IS NOT NULL AND reviewed_at IS NULL ORDER BY ALL"""


def keyboard_frames(store: Store, say: Say) -> Iterator[tuple[BoxedPicture, str, str | None]]:
    """Two a minute, as in the paper, each with its session and any split stated for that."""
    labels, splits = select(store, LABELS, None), stated_splits(store, "typing")
    count, withdrawn = 0, load_withdrawals(store.root)
    for (video_id, session), own in labels.groupby(["video_id", "session"]):
        video = load_video(store.root, str(video_id))
        if not (video and video.file.info) or withdrawn.may_show_someone(str(session)):
            continue
        try:
            for time_s in _moments(own, video.file.info.duration_s):
                if picture := _picture(store, video.file, time_s, own):
                    count += 1
                    yield picture, str(session), splits.get(str(session))
        except InputError as error:
            say(f"{video.file.path} is left out: {error}")
    if not count:
        raise AolmeError(
            "No video in the lake has typing labels with boxes. Import them, and scan the videos."
        )


def _moments(labels: pd.DataFrame, duration_s: float) -> list[int]:
    """In each half minute, the middle one of the seconds that a label covers."""
    seconds = np.arange(int(duration_s))
    covered = np.zeros(len(seconds), bool)
    for start_s, end_s in zip(labels["start_s"], labels["end_s"], strict=True):
        covered[slice(*seconds.searchsorted([start_s, end_s]))] = True
    halves = pd.Series(seconds[covered]).groupby(seconds[covered] // EVERY_S)
    return [int(own.iloc[len(own) // 2]) for _, own in halves]


def _picture(
    store: Store, video: VideoFile, time_s: int, labels: pd.DataFrame
) -> BoxedPicture | None:
    assert video.info is not None
    path = store.root / "cache" / video.fingerprint / f"frame-{time_s}.png"
    if not path.exists():
        if not video.is_unchanged():
            raise InputError("it has moved or changed. Scan its folder again.")
        for frame in sample_frames(video.path, video.info, time_s, time_s + 1, 1):
            write_atomically(path, cv2.imencode(".png", frame.rgb[..., ::-1])[1].tobytes())
    shown = labels[(labels["start_s"] <= time_s) & (labels["end_s"] > time_s)]
    # While someone types, a negative label is for a person who is not at the keyboard.
    shown = shown[shown["is_active"] == shown["is_active"].any()]
    boxes = scaled(shown[BOX_COLUMNS].to_numpy(float), np.reciprocal(video.info.working_to_video))
    keyboards = distinct(Detections.of(("keyboard", box, 1) for box in boxes), SAME_KEYBOARD_IOU)
    objects = [(label, tuple(box.tolist()), sure) for label, box, sure in keyboards.rows()]
    return BoxedPicture(path, None, frozenset({"keyboard"}), objects) if path.exists() else None
