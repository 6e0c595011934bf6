"""Where hands stay, as in "Fast Hand Detection in Collaborative Learning Environments"."""

from collections.abc import Sequence

import cv2
import numpy as np
from skimage.filters import threshold_isodata

from aolme_lake.vision.boxes import as_boxes, pixel_slices

CELL_PX = 2


def project_hands(
    hands_per_frame: Sequence[np.ndarray], size: tuple[int, int], least_area_px: float
) -> np.ndarray:
    """Sum one binary mask per frame, threshold by ISODATA, and box the regions not too small."""
    counts = np.zeros((size[1] // CELL_PX, size[0] // CELL_PX), np.uint8)
    for hands in hands_per_frame:
        mask = np.zeros_like(counts)
        for box in hands:
            mask[pixel_slices(box / CELL_PX)] = 1
        counts += mask
    histogram = np.bincount(counts.ravel())
    level = threshold_isodata(hist=histogram) if np.count_nonzero(histogram) > 1 else 0
    _, _, regions, _ = cv2.connectedComponentsWithStats((counts > level).astype(np.uint8))
    large = regions[1:, cv2.CC_STAT_AREA] * CELL_PX**2 >= least_area_px
    return as_boxes(regions[1:, :4][large] * CELL_PX)
