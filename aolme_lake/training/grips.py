"""Single hands in still pictures, each with what it holds, and endless training crops of them.

`grips.csv` is model-labelled: a model viewed the hands that the first round's detector found in the
writing and computer stills, and noted which hold a pen, touch keys, hold a mouse or do none of it.
"""

import csv
from collections import defaultdict
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from aolme_lake.activity.looks_and_motion import CROP_PX
from aolme_lake.drawn.classroom import Classroom
from aolme_lake.training.augment import cut_out, log_uniform, move_boxes, relight
from aolme_lake.training.basics import read_picture
from aolme_lake.training.pictures import FIRST_DRAWN_SEED, Picture
from aolme_lake.training.staging import CLASSES, set_stage
from aolme_lake.vision.boxes import (
    BOX_COLUMNS,
    areas,
    centres,
    clipped,
    grown,
    intersections,
    pixel_slices,
)
from aolme_lake.vision.spots import crop_round

CLASS_OF_GRIP = {"keys": "typing", "pen": "writing"}
UNKNOWN = -1
SHARES = {
    "pen": 21, "keys": 16, "mouse": 3, "nothing": 10, "anything": 10,
    "other": 13, "hand_up": 1, "oxford-hands": 8, "egohands": 4, "keyboard_only": 3, "clutter": 5,
    "drawn nothing": 2, "drawn keys": 2, "drawn pen": 2,
}  # fmt: skip
"""How often each pool of hands is shown."""


class Hand(NamedTuple):
    image: np.ndarray
    box: np.ndarray
    grip: str


def gather_hands(folder: Path, pictures: Sequence[Picture]) -> dict[str, list[Hand]]:
    """Pools of hands, named as in `SHARES`. Some are of things that are no hand at all."""
    pools: dict[str, list[Hand]] = defaultdict(list)
    with (files("aolme_lake.training") / "grips.csv").open() as file:
        for row in csv.DictReader(file):
            box = np.array([row[side] for side in BOX_COLUMNS], np.float32)
            pools[row["grip"]].append(Hand(read_picture(folder / row["file"]), box, row["grip"]))
    rng = np.random.default_rng(0)
    for picture in pictures:
        if picture.kind in ("writing", "computer", "other"):
            extent = np.array(picture.image.shape[1::-1])
            for side in extent.min() * rng.uniform(0.12, 0.5, 8):
                box = np.array([*(extent - side) * rng.uniform((0, 0.4), 1), side, side])
                pools["anything"].append(Hand(picture.image, box, "unknown"))
        if picture.kind not in SHARES:
            continue
        for label, box, confidence in picture.objects.rows():
            if label == "keyboard" and picture.kind == "keyboard_only":
                pools[picture.kind].append(Hand(picture.image, grown(box, 0.45), "nothing"))
            elif label == "hand" and areas(box) > 20**2:
                pool = picture.kind if confidence == 1 else "clutter"
                pools[pool].append(Hand(picture.image, box, "nothing"))
    for index in range(120):
        room, time_s = Classroom(FIRST_DRAWN_SEED + index, 60), index * 7.3 % 60
        image, objects = room.draw(time_s)
        keyboard = objects.labelled("keyboard").boxes
        for hand, box in zip(room.HANDS, objects.labelled("hand").boxes, strict=True):
            action = room.action_of(*hand, time_s)
            grip = {"typing": "keys", "writing": "pen"}.get(action, "nothing")
            if action != "resting" or not (
                room.holds_pencil(*hand, time_s) or intersections(box[None], keyboard).any()
            ):
                pools[f"drawn {grip}"].append(Hand(image, box, grip))
    return pools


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
