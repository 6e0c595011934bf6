"""The poses in a stream of frames."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pandas as pd

from aolme_lake.video.frame import Frame
from aolme_lake.vision.bodies import apart
from aolme_lake.vision.boxes import Detections, as_boxes, iou, scaled
from aolme_lake.vision.detector import Detector
from aolme_lake.vision.keypoints import (
    NOSE,
    POSES_PER_S,
    as_rows,
    no_poses,
    whereabouts,
    with_neck,
)
from aolme_lake.vision.suppression import distinct
from aolme_lake.vision.watcher import Sighting

MOST_PEOPLE = 80
SAME_PERSON_IOU = 0.35
LEAST_WIDTH_SHARE, LOWEST_HEAD_SHARE = 0.27, 0.7
LEAST_HEIGHT_PX = 30
SAME_NECK_WIDTHS = 0.45


class PoseEstimator(Protocol):
    def estimate(self, images: Sequence[np.ndarray], box: np.ndarray) -> np.ndarray:
        """In each RGB picture of up to 3 s, the x, y and confidence of COCO's first 13 points."""
        ...


def is_pose_moment(time_s: float, frames_per_s: int) -> bool:
    """The first sampled frame of each half second."""
    return round(time_s * frames_per_s) * POSES_PER_S % frames_per_s < POSES_PER_S


def faceless(by_body: np.ndarray, by_face: np.ndarray) -> np.ndarray:
    """The boxes of those whom no face accounts for. A face marks out one person more surely."""
    return by_body[~(iou(by_body, by_face) > SAME_PERSON_IOU).any(1)]


def loosened(boxes: np.ndarray) -> np.ndarray:
    """A detector's box often cuts off the head and the arms, and a hand may go up after it."""
    return boxes + np.tile(boxes[..., 2:], 2) * np.array([-0.12, -0.25, 0.24, 0.25], np.float32)


@dataclass
class PoseWatcher:
    estimator: PoseEstimator
    second_detector: Detector
    frames_per_s: int

    def watch(self, windows: Sequence[list[Frame]], sightings: Sequence[Sighting]) -> pd.DataFrame:
        """One segment's, in working pixels. Whoever is detected once in it is posed throughout."""
        people = [each for each in sightings if each.label == "person"]
        posed = [[f for f in own if is_pose_moment(f.time_s, self.frames_per_s)] for own in windows]
        posed = [frames for frames in posed if frames]
        if not posed:
            return no_poses()
        by_face = self._by_face(posed[len(posed) // 2][0])
        detected = Detections.of((each.label, each[2:6], each.confidence) for each in people)
        others = faceless(distinct(detected, SAME_PERSON_IOU).boxes, by_face)
        found = [no_poses()]
        for frames in posed:
            window_s = frames[0].time_s, frames[-1].time_s
            now = as_boxes(
                [each[2:6] for each in people if window_s[0] <= each.time_s <= window_s[1]]
            )
            overlaps = iou(others, now)
            moved = [
                now[row.argmax()] if row.max(initial=0) > SAME_PERSON_IOU else box
                for box, row in zip(others, overlaps, strict=True)
            ]
            boxes = np.concatenate([by_face, np.unique(as_boxes(moved), axis=0)])
            found += self._poses(frames, boxes[:MOST_PEOPLE])
        return pd.concat(found).sort_values("time_s", kind="stable", ignore_index=True)

    def _by_face(self, frame: Frame) -> np.ndarray:
        image = frame.sharp_rgb()
        found = self.second_detector.detect(image).labelled("person")
        return scaled(found.boxes, len(frame.grey) / len(image))

    def _poses(self, frames: list[Frame], boxes: np.ndarray) -> list[pd.DataFrame]:
        images = [frame.sharp_rgb() for frame in frames]
        zoom, times = len(images[0]) / len(frames[0].grey), np.array([f.time_s for f in frames])
        boxes = loosened(boxes[(boxes[:, 3] * zoom >= LEAST_HEIGHT_PX) & (boxes[:, 2] > 0)])
        kept, rows = list[np.ndarray](), []
        for box in boxes:
            points = with_neck(self.estimator.estimate(images, box * zoom)) / (zoom, zoom, 1)
            places = whereabouts(points)
            # In a box round no one, the model finds a tiny person in the folds.
            is_found = np.isfinite(places).all(1) & (
                places[:, 2] >= LEAST_WIDTH_SHARE * box[2:].min()
            )
            is_found &= points[:, NOSE, 1] < box[1] + LOWEST_HEAD_SHARE * box[3]
            if is_found.any():
                place = np.median(places[is_found], 0)
                # Two boxes may hold one person.
                if all(apart(place, other) > SAME_NECK_WIDTHS for other in kept):
                    kept.append(place)
                    rows.append(as_rows(times[is_found], points[is_found]))
        return rows
