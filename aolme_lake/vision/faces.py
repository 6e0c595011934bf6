"""People found by their faces, since in rows of desks little else shows. None is recognised."""

import math
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from scipy.special import expit

from aolme_lake.vision.boxes import Detections, as_boxes, centres
from aolme_lake.vision.lite_model import LiteModel
from aolme_lake.vision.suppression import distinct

SIDE_PX, STRIDE = 192, 4
TILES_PX = (320, 800)
"""The network sees faces from a sixteenth of its view, so small ones need small tiles."""
OVERLAP = 0.25
PERSON = np.array([-1.5, -1.0, 3.0, 4.0], np.float32)
"""Their box, from the middle of the face and in its widths."""


class PeopleByFace:
    """MediaPipe's full-range BlazeFace, on overlapping tiles."""

    def __init__(self, weights: Path, least_confidence: float) -> None:
        self._model, self._least_confidence = LiteModel(weights, (0, 1)), least_confidence
        cells = np.mgrid[: SIDE_PX // STRIDE, : SIDE_PX // STRIDE].reshape(2, -1).T
        self._anchors = (cells[:, ::-1] + 0.5) * STRIDE

    def detect(self, image: np.ndarray) -> Detections:
        faces = distinct(Detections.of(self._faces(image)), 0.15)
        sides = faces.boxes[:, 2:].mean(1, keepdims=True)
        boxes = as_boxes(np.pad(centres(faces.boxes), [(0, 0), (0, 2)]) + PERSON * sides)
        return Detections(boxes, faces.labels, faces.confidences)

    def _faces(self, image: np.ndarray) -> Iterator[tuple[str, np.ndarray, float]]:
        height, width = image.shape[:2]
        for side in {min(side, height, width) for side in TILES_PX}:
            for top in _starts(height, side):
                for left in _starts(width, side):
                    tile = image[top : top + side, left : left + side]
                    tile = cv2.resize(tile, (SIDE_PX, SIDE_PX), interpolation=cv2.INTER_AREA)
                    offsets, logits = self._model.run(tile / np.float32(127.5) - 1)
                    for at in np.flatnonzero(expit(logits[:, 0]) >= self._least_confidence):
                        size = offsets[at, 2:4]
                        box = np.hstack([self._anchors[at] + offsets[at, :2] - size / 2, size])
                        yield (
                            "person",
                            box * side / SIDE_PX + (left, top, 0, 0),
                            expit(logits[at, 0]),
                        )


def _starts(length: int, side: int) -> list[int]:
    count = math.ceil((length - side) / (side * (1 - OVERLAP))) + 1
    return np.linspace(0, length - side, count).astype(int).tolist()
