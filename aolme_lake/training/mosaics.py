"""Training pictures for the detector: patchworks of random views, with their target maps."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from aolme_lake.training.augment import cut_out, log_uniform, move_boxes, relight
from aolme_lake.training.pictures import Picture
from aolme_lake.vision.boxes import areas, centres, clipped, pixel_slices
from aolme_lake.vision.detector import LABELS, STRIDE

SHOWN_SIZE_PX = {"hand": (16, 150), "keyboard": (35, 260), "person": (60, 320)}
CHANCE_OF_SUBJECT = {"hand": 6.0, "keyboard": 4.0, "person": 0.7}
MOST_ZOOM = 3.5
LEAST_VISIBLE = 0.35
CENTRE_SPREAD = 0.12


@dataclass
class Mosaic:
    """The maps have one layer per label and one cell per 8 px."""

    image: np.ndarray
    heat: np.ndarray
    """1 at an object's centre, falling off round it."""
    judged: np.ndarray
    """Whether the cell counts: not where the picture's labels are incomplete or doubtful."""
    corners: np.ndarray
    """Left, top, right and bottom of the object that the cell should box."""
    corner_weight: np.ndarray


def make_mosaic(
    pictures: Sequence[Picture], chances: np.ndarray, side: int, rng: np.random.Generator
) -> Mosaic:
    shape = (len(LABELS), side // STRIDE, side // STRIDE)
    mosaic = Mosaic(
        np.zeros((side, side, 3), np.uint8),
        np.zeros(shape, np.float32),
        np.zeros(shape, np.float32),
        np.zeros((*shape, 4), np.float32),
        np.zeros(shape, np.float32),
    )
    for top, bottom in _cuts(side, rng):
        for left, right in _cuts(side, rng):
            picture = pictures[rng.choice(len(pictures), p=chances)]
            _paste(mosaic, picture, np.array([left, top, right - left, bottom - top]), rng)
    return mosaic


def _cuts(side: int, rng: np.random.Generator) -> list[tuple[int, int]]:
    if rng.random() < (0.3 if side <= 256 else 0.7):
        return [(0, side)]
    cut = round(side * rng.uniform(0.35, 0.65) / STRIDE) * STRIDE
    return [(0, cut), (cut, side)]


def _choose_view(
    picture: Picture, tile: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, float]:
    """A centre and a zoom that show one of the picture's objects at a random size."""
    extent = np.array(picture.image.shape[1::-1])
    filling = float((tile[2:] / extent).max())
    sure = picture.objects[picture.objects.confidences == 1]
    if picture.kind == "drawn":
        centre, zoom = centres(sure.boxes)[rng.integers(len(sure))], rng.uniform(0.55, 1.1)
    elif len(sure) and rng.random() < 0.9:
        chances = np.array([CHANCE_OF_SUBJECT[label] for label in sure.labels])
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


def _paste(mosaic: Mosaic, picture: Picture, tile: np.ndarray, rng: np.random.Generator) -> None:
    size = (int(tile[2]), int(tile[3]))
    view, matrix = cut_out(picture.image, *_choose_view(picture, tile, rng), size, rng)
    mosaic.image[pixel_slices(tile)] = relight(view, rng)
    for label in picture.complete_for:
        mosaic.judged[LABELS.index(label)][pixel_slices(tile / STRIDE)] = 1
    whole = move_boxes(picture.objects.boxes, matrix)
    boxes = clipped(whole, size)
    visible = areas(boxes) / np.maximum(areas(whole), 1)
    boxes[:, :2] += tile[:2]
    # Small objects come last, so that they keep their cells where two overlap.
    for index in np.argsort(-areas(boxes)):
        layer, box = LABELS.index(picture.objects.labels[index]), boxes[index]
        enough = visible[index] > LEAST_VISIBLE or areas(box) > 0.3 * areas(tile)
        if picture.objects.confidences[index] == 1 and enough and box[2:].min() >= 8:
            _mark(mosaic, layer, box)
        elif visible[index] > 0:
            cells = pixel_slices(box / STRIDE)
            mosaic.judged[layer][cells] *= mosaic.heat[layer][cells] > 0.05


def _mark(mosaic: Mosaic, layer: int, box: np.ndarray) -> None:
    column, row = (centres(box) // STRIDE).astype(int)
    spread_x, spread_y = np.maximum(box[2:] * CENTRE_SPREAD / STRIDE, 0.5)
    cells = np.arange(mosaic.heat.shape[1])
    bell = np.outer(
        np.exp(-0.5 * ((cells - row) / spread_y) ** 2),
        np.exp(-0.5 * ((cells - column) / spread_x) ** 2),
    )
    near = bell > 0.1
    np.maximum(mosaic.heat[layer], bell, out=mosaic.heat[layer])
    mosaic.judged[layer][near] = 1
    mosaic.corners[layer][near] = (*box[:2], *(box[:2] + box[2:]))
    mosaic.corner_weight[layer][near] = bell[near] / bell[near].sum()
