"""The shipped detector's AP on the test pictures: `python -m benchmarks.detector`."""

import json
from collections.abc import Collection

import numpy as np

from aolme_lake.engine.pipeline import load_pipeline
from aolme_lake.training.basics import read_picture
from aolme_lake.vision.boxes import areas, as_boxes, iou
from benchmarks.table_sessions import SHARED

LEAST_AREA_PX = 900
CASES = [
    ("oxford-hands", "hand", {"hand"}),
    ("coco-desk", "keyboard", {"keyboard", "laptop"}),
    ("coco-desk", "person", {"person"}),
]


def average_precision(name: str, label: str, categories: Collection[str]) -> float:
    """At IoU 0.5, over all recall levels. Smaller objects, and finds of them, are left out."""
    model = load_pipeline("fast").detector
    detector = model.model_copy(
        update={"options": model.options | {"least_confidence": 0.02}}
    ).build()
    folder = SHARED / "data" / "images" / name
    coco = json.loads((folder / "test.json").read_text())
    wanted = {category["id"] for category in coco["categories"] if category["name"] in categories}
    outcomes, objects = [], 0
    for image in coco["images"]:
        notes = [note for note in coco["annotations"] if note["image_id"] == image["id"]]
        truth = as_boxes([note["bbox"] for note in notes if note["category_id"] in wanted])
        counts, free = areas(truth) >= LEAST_AREA_PX, np.ones(len(truth), bool)
        objects += counts.sum()
        for _, box, confidence in (
            detector.detect(read_picture(folder / image["file_name"])).labelled(label).rows()
        ):
            overlaps = iou(box[None], truth)[0] * free
            if overlaps.max(initial=0) >= 0.5:
                free[overlaps.argmax()] = False
                outcomes += [(confidence, True)] * int(counts[overlaps.argmax()])
            elif areas(box) >= LEAST_AREA_PX:
                outcomes.append((confidence, False))
    hits = np.array([hit for _, hit in sorted(outcomes, reverse=True)])
    precision = hits.cumsum() / np.arange(1, len(hits) + 1)
    return np.maximum.accumulate(precision[::-1])[::-1][hits].sum() / objects


if __name__ == "__main__":
    for case in CASES:
        print(f"{case[1]} on {case[0]}: {average_precision(*case):.2f}")
