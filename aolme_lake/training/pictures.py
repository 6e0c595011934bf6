"""The still pictures that the starter models learn from. No `test.json` is read here."""

import csv
import itertools
import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from aolme_lake.drawn.classroom import Classroom
from aolme_lake.training.basics import read_picture
from aolme_lake.training.teacher import TeacherBox, label_pictures
from aolme_lake.vision.boxes import Detections, as_boxes, share_inside

HAND_SETS = ("oxford-hands", "egohands")
FIRST_DRAWN_SEED = 1000
"""The demo and the tests draw their lessons from lower seeds, which are never trained on."""
TEACHER_IS_SURE = 0.8
ROOMS = ("computer", "writing", "other")
"""The kinds of picture that show people in their surroundings."""


@dataclass
class Picture:
    """Boxes with a confidence under 1 are doubtful: neither the object nor background."""

    image: np.ndarray
    objects: Detections
    complete_for: frozenset[str]
    """The labels of which every object is boxed. For the others, no box means nothing."""
    kind: str


def load_photographs(folder: Path, work: Path) -> list[Picture]:
    """Hand pictures and action stills, with keyboards and people added by the teacher."""
    hands: dict[str, list[tuple[str, list[float], float]]] = defaultdict(list)
    kinds: dict[str, str] = {}
    for name in HAND_SETS:
        coco = json.loads((folder / name / "train.json").read_text())
        files = {image["id"]: f"{name}/{image['file_name']}" for image in coco["images"]}
        kinds |= dict.fromkeys(files.values(), name)
        for note in coco["annotations"]:
            hands[files[note["image_id"]]].append(("hand", note["bbox"], 1.0))
    # The hand pictures hold few keyboards, so a third of them is enough background.
    to_label = [name for name, kind in kinds.items() if kind == HAND_SETS[0]][::3]
    with (folder / "actions" / "manifest.csv").open(newline="") as file:
        actions = {f"actions/{row['file']}": row["label"] for row in csv.DictReader(file)}
    taught = label_pictures(folder, [*actions, *to_label], work / "teacher.jsonl")

    pictures = []
    for name, kind in (kinds | actions).items():
        rows = hands[name] + _taught_rows(taught.get(name, []))
        complete = {"keyboard", "person"} if name in taught else set()
        # The teacher is shy of a keyboard with no room round it. Its silence proves nothing.
        if kind == "keyboard_only" and not any(row[0::2] == ("keyboard", 1) for row in rows):
            complete.remove("keyboard")
        if kind in HAND_SETS or kind == "keyboard_only":
            complete.add("hand")
        image = read_picture(folder / name)
        pictures.append(Picture(image, Detections.of(rows), frozenset(complete), kind))
    return pictures


def _taught_rows(found: list[TeacherBox]) -> list[tuple[str, list[float], float]]:
    """A laptop is one keyboard, so the keys inside it get no box of their own."""
    laptops = as_boxes([b for label, s, *b in found if label == "laptop" and s >= TEACHER_IS_SURE])
    return [
        ("person" if label == "person" else "keyboard", box, 1 if s >= TEACHER_IS_SURE else s)
        for label, s, *box in found
        if label != "keyboard" or not (share_inside(as_boxes(box), laptops) > 0.8).any()
    ]


def draw_pictures(count: int) -> list[Picture]:
    """Frames of drawn lessons, so that the demo can run the very models that users get."""
    everything = frozenset({"hand", "keyboard", "person"})
    moments = itertools.islice(drawn_moments(), count)
    return [Picture(*room.draw(time_s), everything, "drawn") for room, time_s in moments]


def drawn_moments(lasting_s: float = 0) -> Iterator[tuple[Classroom, float]]:
    """Lesson after lesson, each at another point of its minute."""
    for index in itertools.count():
        yield Classroom(FIRST_DRAWN_SEED + index, 60), index * 7.3 % (60 - lasting_s)
