"""Following a keyboard between detections with KCF."""

import cv2
import numpy as np

from aolme_lake.vision.boxes import clipped

TRACKED_SIDE_PX = 32
LEAST_SIDE_PX = 8
VIEW_SIDES = 3


class KeyboardTracker:
    """KCF's cost grows with the box, so it is given a view in which the box is always small."""

    def __init__(self, image: np.ndarray, box: np.ndarray) -> None:
        self._size = (image.shape[1], image.shape[0])
        box = clipped(box, self._size)
        self._tracker = None
        if box[2:].min() >= LEAST_SIDE_PX:
            self._zoom = TRACKED_SIDE_PX / box[2:]
            self._corner = box[:2] - box[2:] * (VIEW_SIDES - 1) / 2
            self._tracker = cv2.TrackerKCF.create()
            margin = TRACKED_SIDE_PX * (VIEW_SIDES - 1) // 2
            self._tracker.init(
                self._view(image), (margin, margin, TRACKED_SIDE_PX, TRACKED_SIDE_PX)
            )

    def update(self, image: np.ndarray) -> np.ndarray | None:
        """The keyboard's box in a later RGB picture, or None once it is lost."""
        if self._tracker is None:
            return None
        found, seen = self._tracker.update(self._view(image))
        box = np.concatenate([self._corner + seen[:2] / self._zoom, seen[2:] / self._zoom])
        box = clipped(box, self._size)
        if not found or box[2:].min() < LEAST_SIDE_PX:
            self._tracker = None
            return None
        return box

    def _view(self, image: np.ndarray) -> np.ndarray:
        matrix = np.column_stack([np.diag(self._zoom), -self._corner * self._zoom])
        side = TRACKED_SIDE_PX * VIEW_SIDES
        return cv2.warpAffine(image, matrix, (side, side), borderMode=cv2.BORDER_REPLICATE)
