"""A pan, a zoom and a swap of two seats, put into a table session. The truth stays the same."""

import cv2
import numpy as np

from aolme_lake.vision.boxes import pixel_slices
from benchmarks.conditions import Seats

PAN, ZOOM, SWAP_S = (19.3, 20.8), (39.1, 41.5), 60.4
PAN_PX, ZOOMED_TO = np.array([-130, 25]), 0.8


def pan_zoom_and_swap(image: np.ndarray, time_s: float, seats: Seats) -> np.ndarray:
    """The pan is half a seat wide, so regions that did not follow it would credit the neighbour."""
    if time_s >= SWAP_S:
        first, second = (pixel_slices(seats[at]) for at in (0, 4))
        image[first], image[second] = image[second].copy(), image[first].copy()
    matrix = cv2.getRotationMatrix2D((429, 240), 0, float(np.interp(time_s, ZOOM, (1, ZOOMED_TO))))
    # It pans towards the side that has room, so that everyone stays in view.
    side = np.sign(np.mean([seat[0] + seat[2] / 2 for seat in seats]) - 429)
    matrix[:, 2] += PAN_PX * (side, 1) * np.interp(time_s, PAN, (0, 1))
    return cv2.warpAffine(image, matrix, image.shape[1::-1], borderValue=(105, 140, 170))
