"""Finding hands, keyboards and people in one picture."""

from pathlib import Path
from typing import Protocol

import cv2
import numpy as np

from aolme_lake.vision.boxes import Detections, clipped, scaled
from aolme_lake.vision.onnx_model import load_model
from aolme_lake.vision.suppression import agreed, distinct, softened

LABELS = ("hand", "keyboard", "person")
"""A laptop counts as a keyboard."""
STRIDE = 8
MOST_PER_LABEL = 60
DUPLICATE_IOU = 0.45
VOTERS_SHARE = 0.3


class Detector(Protocol):
    def detect(self, image: np.ndarray) -> Detections:
        """The objects in an upright RGB picture, in its pixels."""
        ...


class CentrePointDetector:
    """Our own small detector. It looks at a picture resized to `short_side_px`."""

    def __init__(
        self, weights: Path, short_side_px: int, least_confidence: float, soft_nms: bool = False
    ) -> None:
        self._model = load_model(weights)
        self._short_side_px = short_side_px
        self._least_confidence, self._soft_nms = least_confidence, soft_nms

    def detect(self, image: np.ndarray) -> Detections:
        size = (image.shape[1], image.shape[0])
        input_size = network_size(size, self._short_side_px)
        logits, sides = self._model.run(cv2.resize(image, input_size)[None])
        found = read_peaks(logits[0], sides[0], self._least_confidence, self._soft_nms)
        boxes = clipped(scaled(found.boxes, np.divide(size, input_size)), size)
        return Detections(boxes, found.labels, found.confidences)


def network_size(size: tuple[int, int], short_side_px: int) -> tuple[int, int]:
    width, height = (round(side * short_side_px / min(size) / 32) * 32 for side in size)
    return width, height


def read_peaks(
    logits: np.ndarray, sides: np.ndarray, least_confidence: float, soft_nms: bool = False
) -> Detections:
    """Turn the network's maps for one picture into boxes."""
    rows: list[tuple[str, np.ndarray, float]] = []
    for label, logit, side in zip(LABELS, logits, np.split(sides, len(LABELS)), strict=True):
        heat = 1 / (1 + np.exp(-logit))
        peaks = (heat >= least_confidence) & (heat == cv2.dilate(heat, np.ones((3, 3))))
        y, x = np.nonzero(heat >= least_confidence * VOTERS_SHARE)
        left, top, right, bottom = side[:, y, x]
        corner = (x + 0.5) * STRIDE - left, (y + 0.5) * STRIDE - top
        boxes = np.stack([*corner, left + right, top + bottom], 1)
        cells = Detections(boxes, np.full(len(boxes), label), heat[y, x])
        found = cells[peaks[y, x]]
        kept = softened(found, least_confidence) if soft_nms else distinct(found, DUPLICATE_IOU)
        rows += agreed(kept[np.arange(len(kept))[:MOST_PER_LABEL]], cells).rows()
    return Detections.of(rows)
