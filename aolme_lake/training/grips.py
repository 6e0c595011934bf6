"""Single hands in still pictures, each with what it holds.

`grips.csv` is model-labelled: a model viewed the hands that the first round's detector found in the
writing and computer stills, and noted which hold a pen, touch keys, hold a mouse or do none of it.
"""

import csv
from collections import defaultdict
from collections.abc import Sequence
from importlib.resources import files
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from aolme_lake.training.basics import read_picture
from aolme_lake.training.pictures import ROOMS, Picture, drawn_moments
from aolme_lake.vision.boxes import BOX_COLUMNS, areas, grown, intersections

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
        if picture.kind in ROOMS:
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
    for room, time_s in islice(drawn_moments(), 120):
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
