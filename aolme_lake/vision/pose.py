"""Finding one person's keypoints, given their box."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from scipy.special import expit

from aolme_lake.vision.boxes import clipped, grown
from aolme_lake.vision.lite_model import LiteModel

SIDE_PX, HEAT_STRIDE, HEAT_REACH = 256, 4, 3
AS_COCO = [0, 2, 5, 7, 8, 11, 12, 13, 14, 15, 16, 23, 24]
BETWEEN_HIPS, ABOVE_HEAD = 33, 34
MARKS, PRESENCE, HEAT = 0, 1, 3
GREY = (128, 128, 128)
MARGIN = 1.04
LEAST_PRESENCE = 0.3


class _View(NamedTuple):
    """A turned square of the picture."""

    x: float
    y: float
    side: float
    angle: float = 0

    def to_picture(self) -> np.ndarray:
        cos, sin = (self.side / SIDE_PX * f(self.angle) for f in (math.cos, math.sin))
        turn = np.array([[cos, -sin], [sin, cos]])
        return np.column_stack([turn, (self.x, self.y) - turn.sum(1) * SIDE_PX / 2])


class BlazePose:
    """MediaPipe's landmark model, which wants a view of the whole body centred on the hips.

    A first look finds that view. All outside the box is grey, or it would take a neighbour.
    """

    def __init__(self, weights: Path) -> None:
        self._model = LiteModel(weights, (MARKS, PRESENCE, HEAT))

    def estimate(self, images: Sequence[np.ndarray], box: np.ndarray) -> np.ndarray:
        x, y, width, height = box.tolist()
        shown = clipped(grown(box, MARGIN), images[0].shape[1::-1]).astype(int)
        poses = np.full((len(images), len(AS_COCO), 3), np.nan, np.float32)
        if shown[2:].min() < 2:
            return poses
        # Where the hips usually are: under a box of someone seated, and amid one who stands.
        depth = min(max(1.35 - 0.33 * height / width, 0.55), 1.1)
        view = _View(x + width / 2, y + height * depth, 2.5 * math.sqrt(width * height))
        for number, image in enumerate([images[0], *images]):
            points, presence = self._look(image, shown, view)
            if not number:
                if presence < LEAST_PRESENCE / 3:
                    break
                across, down = points[ABOVE_HEAD, :2] - points[BETWEEN_HIPS, :2]
                side = min(max(2.5 * math.hypot(across, down), view.side / 3), view.side * 3)
                hips_x, hips_y, _ = points[BETWEEN_HIPS]
                view = _View(hips_x, hips_y, side, math.atan2(across, -down))
            elif presence >= LEAST_PRESENCE:
                poses[number - 1] = points[AS_COCO]
        inside = poses[..., :2].clip(shown[:2], shown[:2] + shown[2:])
        # What it puts well outside the box it cannot have seen.
        poses[..., 2] *= np.abs(poses[..., :2] - inside).max(-1) < 0.1 * max(width, height)
        poses[..., :2] = inside
        return poses

    def _look(self, image: np.ndarray, shown: np.ndarray, view: _View) -> tuple[np.ndarray, float]:
        left, top, width, height = shown.tolist()
        person, to_picture = image[top : top + height, left : left + width], view.to_picture()
        zoom = min(1.5 * SIDE_PX / view.side, 1)
        if zoom < 1:
            size = max(round(width * zoom), 1), max(round(height * zoom), 1)
            person = cv2.resize(person, size, interpolation=cv2.INTER_AREA)
        square = cv2.warpAffine(
            person,
            (to_picture - [[0, 0, left], [0, 0, top]]) * zoom,
            (SIDE_PX, SIDE_PX),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderValue=GREY,
        )
        marks, presence, heat = self._model.run(square * np.float32(1 / 255))
        marks = marks.reshape(-1, 5)
        for at in AS_COCO:
            marks[at, :2] = _sharpened(marks[at, :2], heat[..., at])
        places = marks[:, :2] @ to_picture[:, :2].T + to_picture[:, 2]
        return np.column_stack([places, expit(marks[:, 3])]), presence.item()


def _sharpened(point: np.ndarray, heat: np.ndarray) -> np.ndarray:
    """The middle of the heat near the point, where there is any."""
    x, y = (max(int(side / HEAT_STRIDE) - HEAT_REACH, 0) for side in point.tolist())
    near = expit(heat[y : y + 2 * HEAT_REACH + 1, x : x + 2 * HEAT_REACH + 1])
    if near.max(initial=0) < 0.5:
        return point
    moments = cv2.moments(near)
    return HEAT_STRIDE * (np.array([moments["m10"], moments["m01"]]) / moments["m00"] + (x, y))
