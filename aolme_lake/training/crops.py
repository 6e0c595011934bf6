"""Training crops of single hands: a clean one for the teacher, a worse one for the student."""

from typing import NamedTuple

import cv2
import numpy as np

from aolme_lake.activity.looks_and_motion import CROP_PX
from aolme_lake.training.augment import cut_out, log_uniform, move_boxes, relight
from aolme_lake.training.grips import SHARES, Hand
from aolme_lake.training.staging import CLASSES, set_stage
from aolme_lake.vision.boxes import areas, centres, clipped, grown, pixel_slices
from aolme_lake.vision.spots import crop_round

CLASS_OF_GRIP = {"keys": "typing", "pen": "writing"}
UNKNOWN = -1


class Crop(NamedTuple):
    image: np.ndarray
    seat: np.ndarray
    """The box within the crop that shows the hand's own picture. The rest is bare table."""
    answer: int
    """An index into `CLASSES`, or `UNKNOWN`."""


def draw_crop(pools: dict[str, list[Hand]], rng: np.random.Generator) -> Crop:
    """One hand at a seat's size, cropped as a proposal would be."""
    shares = np.array(list(SHARES.values()))
    pool = list(SHARES)[rng.choice(len(shares), p=shares / shares.sum())]
    hand = pools[pool][rng.integers(len(pools[pool]))]
    own_px = np.sqrt(areas(hand.box))
    hand_px = min(log_uniform(rng, 26, 140), 3.5 * own_px)
    stage = set_stage([], max(log_uniform(rng, 130, 560), 1.5 * hand_px), rng)
    zoom = hand_px / own_px
    # Some hands end up at the seat's edge, partly out of view.
    centre = centres(hand.box) + rng.uniform(-0.45, 0.45, 2) * stage.seat[2:] / zoom
    view, matrix = cut_out(hand.image, centre, zoom, stage.seat_size, rng)
    box = move_boxes(hand.box[None], matrix)[0]
    # A loose box round an idle hand might take in the busy one beside it.
    loose = pool != "nothing" and rng.random() < 0.25
    box = grown(box, rng.uniform(1.3, 2.4) if loose else log_uniform(rng, 0.7, 1.25))
    box[:2] += rng.normal(0, 0.1, 2) * box[2:]
    box = clipped(box, stage.seat_size)
    box[:2] += stage.seat[:2]
    on_seat = np.zeros_like(stage.backdrop)
    on_seat[pixel_slices(stage.seat)] = 255
    seat = cv2.boundingRect((crop_round(on_seat, box, CROP_PX)[..., 0] > 200).astype(np.uint8))
    answer = (
        UNKNOWN if hand.grip == "unknown" else CLASSES.index(CLASS_OF_GRIP.get(hand.grip, "other"))
    )
    return Crop(crop_round(stage.showing(view), box, CROP_PX), np.array(seat), answer)


def worsen(crop: Crop, neighbour: Crop, rng: np.random.Generator) -> np.ndarray:
    """The crop as a crowded table and a poor camera would give it."""
    image, seat = crop.image.copy(), pixel_slices(crop.seat)
    own = crop.image[seat]
    if rng.random() < 0.6:
        image[:] = neighbour.image
        gap = log_uniform(rng, 1, 25)
        cv2.rectangle(
            image,
            (crop.seat + np.array([-1, -1, 2, 2]) * gap).astype(int).tolist(),
            rng.uniform(80, 200, 3).tolist(),
            cv2.FILLED,
        )
    if own.size:
        image[seat] = relight(_backlit(own, rng) if rng.random() < 0.1 else own, rng)
    return image[:, :: rng.choice([-1, 1])]


def _backlit(view: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Little but the outline is left: a dark hand against glare, or a lit one in the dark."""
    grey = cv2.cvtColor(view, cv2.COLOR_RGB2GRAY)
    level = grey.mean() + rng.uniform(-20, 30)
    curve = 1 / (1 + np.exp((level - np.arange(256)) / rng.uniform(10, 30)))
    tint = np.array([1, rng.uniform(0.6, 1), rng.uniform(0.3, 1)])
    glare = (curve[:, None] ** (1 / tint) * tint * 235 + 20 * tint).astype(np.uint8)
    return cv2.addWeighted(glare[grey], 0.8, view, 0.2, 0)
