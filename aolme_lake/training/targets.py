"""A training picture with the maps that the centre-point detector should give for it."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from aolme_lake.vision.boxes import Detections, areas, centres, clipped, pixel_slices
from aolme_lake.vision.detector import LABELS, STRIDE

LEAST_VISIBLE = 0.35
CENTRE_SPREAD = 0.12


@dataclass
class Targets:
    """The maps have one layer per label and one cell per 8 px."""

    image: np.ndarray
    heat: np.ndarray
    """1 at an object's centre, falling off round it."""
    judged: np.ndarray
    """Whether the cell counts: not where the picture's labels are incomplete or doubtful."""
    corners: np.ndarray
    """Left, top, right and bottom of the object that the cell should box."""
    corner_weight: np.ndarray

    @classmethod
    def blank(cls, side: int) -> "Targets":
        shape = (len(LABELS), side // STRIDE, side // STRIDE)
        maps = (np.zeros(each, np.float32) for each in (shape, shape, (*shape, 4), shape))
        return cls(np.zeros((side, side, 3), np.uint8), *maps)

    def show(
        self, view: np.ndarray, objects: Detections, complete_for: Collection[str], tile: np.ndarray
    ) -> None:
        """Put a view on this tile. The boxes are in the view's pixels, and may reach out of it."""
        self.image[pixel_slices(tile)] = view
        for label in complete_for:
            self.judged[LABELS.index(label)][pixel_slices(tile / STRIDE)] = 1
        boxes = clipped(objects.boxes, (int(tile[2]), int(tile[3])))
        visible = areas(boxes) / np.maximum(areas(objects.boxes), 1)
        boxes[:, :2] += tile[:2]
        # Small objects come last, so that they keep their cells where two overlap.
        for index in np.argsort(-areas(boxes)):
            layer, box = LABELS.index(objects.labels[index]), boxes[index]
            enough = visible[index] > LEAST_VISIBLE or areas(box) > 0.3 * areas(tile)
            if objects.confidences[index] == 1 and enough and box[2:].min() >= 8:
                self._mark(layer, box)
            elif visible[index] > 0:
                cells = pixel_slices(box / STRIDE)
                self.judged[layer][cells] *= self.heat[layer][cells] > 0.05

    def _mark(self, layer: int, box: np.ndarray) -> None:
        column, row = (centres(box) // STRIDE).astype(int)
        spread_x, spread_y = np.maximum(box[2:] * CENTRE_SPREAD / STRIDE, 0.5)
        cells = np.arange(self.heat.shape[1])
        bell = np.outer(
            np.exp(-0.5 * ((cells - row) / spread_y) ** 2),
            np.exp(-0.5 * ((cells - column) / spread_x) ** 2),
        )
        near = bell > 0.1
        np.maximum(self.heat[layer], bell, out=self.heat[layer])
        self.judged[layer][near] = 1
        self.corners[layer][near] = (*box[:2], *(box[:2] + box[2:]))
        self.corner_weight[layer][near] = bell[near] / bell[near].sum()
