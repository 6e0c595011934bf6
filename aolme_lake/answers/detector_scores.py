"""A detector's average precision on labelled pictures, by COCO's own implementation."""

import io
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pandas as pd
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from aolme_lake.engine.pipeline import Pipeline
from aolme_lake.errors import AolmeError
from aolme_lake.formats.coco import read_coco
from aolme_lake.vision.detector import LABELS

LEAST_CONFIDENCE = 0.02
"""Average precision is over every threshold, so the pipeline's own is set aside."""
ALSO = {"laptop": "keyboard", "hands": "hand"}


def evaluate_detector(path: Path, pipeline: Pipeline, min_area: float) -> pd.DataFrame:
    coco, model = read_coco(path), pipeline.detector
    names = {
        each.id: ALSO.get(each.name.casefold(), each.name.casefold()) for each in coco.categories
    }
    labels = [label for label in LABELS if label in names.values()]
    if not labels:
        raise AolmeError(
            f"{path}: none of its classes is {', '.join(LABELS)} or laptop. Rename them."
        )
    if "least_confidence" in model.options:
        model = model.model_copy(
            update={"options": model.options | {"least_confidence": LEAST_CONFIDENCE}}
        )
    detector, numbers = model.build(), {picture.id: at for at, picture in enumerate(coco.images)}
    found = [
        _box(at, labels.index(label), box.tolist()) | {"score": confidence}
        for at, picture in enumerate(coco.images)
        for label, box, confidence in detector.detect(_picture(path, picture.file_name)).rows()
        if label in labels
    ]
    true = [
        _box(numbers[each.image_id], labels.index(names[each.category_id]), each.bbox)
        | {"iscrowd": each.iscrowd}
        for each in coco.annotations
        if names[each.category_id] in labels
    ]
    precisions = _precisions(true, found, len(numbers), len(labels), min_area)
    counts = [
        sum(
            box["category_id"] == at and box["area"] >= min_area and not box["iscrowd"]
            for box in true
        )
        for at in range(len(labels))
    ]
    answer = pd.DataFrame({"label": labels, "ap50": precisions.round(3), "objects": counts})
    others = sorted(set(names.values()) - set(labels))
    answer.attrs["notes"] = [f"The detector does not look for: {', '.join(others)}."] * bool(others)
    return answer


def _picture(annotations: Path, name: str) -> np.ndarray:
    for path in (annotations.parent / name, annotations.parent / "images" / name):
        if path.is_file() and (image := cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)) is not None:
            return image
    raise AolmeError(
        f"{annotations}: its picture {name} is missing or damaged. Put it beside the file."
    )


def _box(picture: int, label: int, box: Any) -> dict[str, Any]:
    return {"image_id": picture, "category_id": label, "bbox": list(box), "area": box[2] * box[3]}


def _precisions(
    true: list[dict], found: list[dict], pictures: int, labels: int, min_area: float
) -> np.ndarray:
    """Smaller objects count neither as misses nor as finds. NaN for a class with no object."""
    sets = [COCO(), COCO()]
    with redirect_stdout(io.StringIO()):
        for coco, boxes in zip(sets, (true, found), strict=True):
            coco.dataset = {
                "images": [{"id": at} for at in range(pictures)],
                "categories": [{"id": at} for at in range(labels)],
                "annotations": [box | {"id": at + 1} for at, box in enumerate(boxes)],
            }
            coco.createIndex()
        scoring = COCOeval(*sets, "bbox")
        scoring.params.iouThrs, scoring.params.maxDets = np.array([0.5]), [100]
        scoring.params.areaRng, scoring.params.areaRngLbl = [[min_area, np.inf]], ["chosen"]
        scoring.evaluate()
        scoring.accumulate()
    precisions = scoring.eval["precision"][0, :, :, 0, 0].mean(0)
    return np.where(precisions < 0, np.nan, precisions)
