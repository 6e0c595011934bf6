"""Training pictures for the detector: patchworks of random views."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from aolme_lake.training.augment import cut_out, log_uniform, move_boxes, occlude, relight
from aolme_lake.training.pictures import Picture
from aolme_lake.training.targets import Targets
from aolme_lake.vision.boxes import areas, centres
from aolme_lake.vision.detector import LABELS, STRIDE

SHOWN_SIZE_PX = {"hand": (16, 150), "keyboard": (35, 260), "person": (60, 320)}
MOST_ZOOM = 3.5
MOST_OCCLUDED_PX = 28


def make_mosaic(
    pictures: Sequence[Picture],
    chances: np.ndarray,
    subjects: Sequence[float],
    side: int,
    rng: np.random.Generator,
) -> Targets:
    """`chances` are the pictures', and `subjects` the odds that a view centres on each label."""
    mosaic = Targets.blank(side)
    for top, bottom in _cuts(side, rng):
        for left, right in _cuts(side, rng):
            picture = pictures[rng.choice(len(pictures), p=chances)]
            tile = np.array([left, top, right - left, bottom - top])
            size = (right - left, bottom - top)
            view, matrix = cut_out(
                picture.image, *_choose_view(picture, subjects, tile, rng), size, rng
            )
            for _ in range(rng.integers(3)):
                view = occlude(view, MOST_OCCLUDED_PX, rng)
            objects = replace(picture.objects, boxes=move_boxes(picture.objects.boxes, matrix))
            mosaic.show(relight(view, rng), objects, picture.complete_for, tile)
    return mosaic


def _cuts(side: int, rng: np.random.Generator) -> list[tuple[int, int]]:
    if rng.random() < (0.3 if side <= 256 else 0.7):
        return [(0, side)]
    cut = round(side * rng.uniform(0.35, 0.65) / STRIDE) * STRIDE
    return [(0, cut), (cut, side)]


def _choose_view(
    picture: Picture, subjects: Sequence[float], tile: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, float]:
    """A centre and a zoom that show one of the picture's objects at a random size."""
    extent = np.array(picture.image.shape[1::-1])
    filling = float((tile[2:] / extent).max())
    sure = picture.objects[picture.objects.confidences == 1]
    if picture.kind == "drawn":
        centre, zoom = centres(sure.boxes)[rng.integers(len(sure))], rng.uniform(0.55, 1.1)
    elif len(sure) and rng.random() < 0.9:
        chances = np.array([subjects[LABELS.index(label)] for label in sure.labels])
        label, box, _ = sure.rows()[rng.choice(len(sure), p=chances / chances.sum())]
        low, high = SHOWN_SIZE_PX[label]
        size = log_uniform(rng, low, high * tile[2:].min() / 180)
        centre, zoom = centres(box), min(size / np.sqrt(areas(box) + 1), MOST_ZOOM)
    else:
        centre, zoom = extent * rng.random(2), filling * log_uniform(rng, 1, 3)
    zoom = max(zoom, filling * 0.85)
    centre = centre + rng.uniform(-0.38, 0.38, 2) * tile[2:] / zoom
    margin = np.minimum(0.45 * tile[2:] / zoom, extent / 2)
    return centre.clip(margin, extent - margin), zoom
