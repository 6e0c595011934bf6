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

from aolme_lake.drawn.classroom import Classroom
from aolme_lake.training.augment import cut_out, log_uniform, move_boxes, relight
from aolme_lake.training.basics import read_picture
from aolme_lake.training.pictures import FIRST_DRAWN_SEED, Picture
from aolme_lake.training.staging import CLASSES, set_stage
from aolme_lake.vision.boxes import BOX_COLUMNS, areas, centres, clipped, grown
from aolme_lake.vision.spots import crop_round

CLASS_OF_GRIP = {"keys": "typing", "pen": "writing"}
SHARES = {
    "pen": 27, "keys": 22, "mouse": 4,
    "other": 15, "hand_up": 1, "oxford-hands": 6, "egohands": 3, "keyboard_only": 3, "clutter": 4,
    "drawn nothing": 3, "drawn keys": 2, "drawn pen": 2,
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
    for picture in pictures:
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
        for hand, box in zip(room.HANDS, objects.labelled("hand").boxes, strict=True):
            action = room.action_of(*hand, time_s)
            grip = {"typing": "keys", "writing": "pen", "gesturing": "nothing"}.get(action)
            if grip:
                pools[f"drawn {grip}"].append(Hand(image, box, grip))
    return pools


def draw_crop(
    pools: dict[str, list[Hand]],
    neighbours: Sequence[Picture],
    side_px: int,
    rng: np.random.Generator,
) -> tuple[np.ndarray, int]:
    """One hand at a seat's size, cropped as a proposal would be, and its index in `CLASSES`."""
    shares = np.array(list(SHARES.values()))
    pool = list(SHARES)[rng.choice(len(shares), p=shares / shares.sum())]
    hand = pools[pool][rng.integers(len(pools[pool]))]
    own_px = np.sqrt(areas(hand.box))
    hand_px = min(log_uniform(rng, 24, 130), 3 * own_px)
    stage = set_stage(neighbours, max(log_uniform(rng, 130, 520), 1.6 * hand_px), rng)
    zoom = hand_px / own_px
    # Some hands end up at the seat's edge, partly out of view.
    centre = centres(hand.box) + rng.uniform(-0.45, 0.45, 2) * stage.seat[2:] / zoom
    view, matrix = cut_out(hand.image, centre, zoom, stage.seat_size, rng)
    box = move_boxes(hand.box[None], matrix)[0]
    if rng.random() < 0.15:
        view = _backlit(view, box, rng)
    loose = rng.random() < 0.25
    box = grown(box, rng.uniform(1.3, 2.4) if loose else log_uniform(rng, 0.7, 1.25))
    box[:2] += rng.normal(0, 0.1, 2) * box[2:]
    box = clipped(box, stage.seat_size)
    box[:2] += stage.seat[:2]
    return crop_round(stage.showing(relight(view, rng)), box, side_px), CLASSES.index(
        CLASS_OF_GRIP.get(hand.grip, "other")
    )


def _halo(size: tuple[int, ...], box: np.ndarray, reach: float) -> np.ndarray:
    """1 over the box, fading to 0 at `reach` times its size."""
    down, across = (
        ((np.arange(length, dtype=np.float32) - centres(box)[axis]) / (box[2 + axis] / 2 + 1)) ** 2
        for axis, length in ((1, size[0]), (0, size[1]))
    )
    return ((reach - np.sqrt(down[:, None] + across)) * 2.5).clip(0, 1).astype(np.float32)


def _backlit(view: np.ndarray, box: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Only the outline is left: a dark hand against glare, or a lit one in the dark."""
    grey = cv2.cvtColor(view, cv2.COLOR_RGB2GRAY)
    halo = _halo(view.shape, box, 1.1)
    level = float((grey * halo).sum() / (halo.sum() + 1)) + rng.uniform(-10, 40)
    curve = 1 / (1 + np.exp((level - np.arange(256)) / rng.uniform(10, 30)))
    tint = np.array([1, rng.uniform(0.6, 1), rng.uniform(0.3, 1)])
    glare = (curve[:, None] ** (1 / tint) * tint * 235 + 20 * tint).astype(np.uint8)
    return cv2.addWeighted(glare[grey], 0.8, view, 0.2, 0)
