"""Putting a photograph or a clip at the size of a seat, among neighbours, as a camera sees it."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from aolme_lake.training.augment import cut_out, log_uniform
from aolme_lake.training.pictures import Picture
from aolme_lake.vision.boxes import pixel_slices

STAGE_SIZE = (448, 352)
CLASSES = ("other", "typing", "writing")


@dataclass
class Stage:
    backdrop: np.ndarray
    seat: np.ndarray
    """The box in which the subject is shown."""

    @property
    def seat_size(self) -> tuple[int, int]:
        return int(self.seat[2]), int(self.seat[3])

    def showing(self, view: np.ndarray) -> np.ndarray:
        image = self.backdrop.copy()
        image[pixel_slices(self.seat)] = view
        return image


def set_stage(neighbours: Sequence[Picture], seat_width: float, rng: np.random.Generator) -> Stage:
    """The neighbours may type or write too, so a model must learn to mind the middle."""
    size = np.minimum(np.array([1, rng.uniform(0.6, 0.8)]) * seat_width, STAGE_SIZE).round()
    seat = np.concatenate([(STAGE_SIZE - size) // 2, size])
    table = rng.uniform(60, 200) * np.array([rng.uniform(0.95, 1.3), 1, rng.uniform(0.65, 1.05)])
    backdrop = np.empty((STAGE_SIZE[1], STAGE_SIZE[0], 3), np.uint8)
    cv2.rectangle(backdrop, (0, 0, *STAGE_SIZE), table.clip(0, 255).tolist(), cv2.FILLED)
    for step in ((-1, 0), (1, 0), (rng.uniform(-0.6, 0.6), rng.choice([-1, 1]))):
        corner = seat[:2] + (size + log_uniform(rng, 2, 90)) * step
        place = backdrop[pixel_slices(np.concatenate([corner, size]))]
        if neighbours and place.size and rng.random() < 0.65:
            image = neighbours[int(rng.integers(len(neighbours)))].image
            extent = np.array(image.shape[1::-1])
            zoom = (size / extent).max() * rng.uniform(1, 2)
            place[:] = cut_out(image, extent * (0.5, 0.6), zoom, place.shape[1::-1], rng)[0]
    return Stage(backdrop, seat)
