"""A detector's average precision on labelled pictures, by COCO's own implementation."""

import io
from collections.abc import Mapping, Sequence
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pandas as pd
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from aolme_lake.engine.pipeline import Model, Pipeline
from aolme_lake.errors import InputError
from aolme_lake.formats.boxed_pictures import BoxedPicture, read_boxed_pictures
from aolme_lake.vision.boxes import Detections, areas, scaled

LEAST_CONFIDENCE = 0.02
"""Average precision is over every threshold, so the pipeline's own is set aside."""


def evaluate_detector(path: Path, pipeline: Pipeline, min_area: float) -> pd.DataFrame:
    pictures = read_boxed_pictures(path)
    boxed = pictures[0].complete_for
    models = {label: model for label, model in pipeline.detectors.items() if label in boxed}
    if not models:
        raise InputError(
            f"{path}: no class is {', '.join(pipeline.detectors)} or laptop. Rename them."
        )
    answer = pd.DataFrame(average_precisions(models, pictures, min_area))
    others = sorted(boxed - set(models))
    answer.attrs["notes"] = [f"The detector does not look for: {', '.join(others)}."] * bool(others)
    return answer


def load_picture(picture: BoxedPicture) -> tuple[np.ndarray, Detections]:
    """In RGB, with its boxes. They may have been drawn on a copy of another size."""
    if not picture.path.is_file():
        raise InputError(f"{picture.path}: it is not there. Mount its drive on every worker.")
    image = cv2.imread(str(picture.path), cv2.IMREAD_COLOR_RGB)
    if image is None:
        raise InputError(f"{picture.path}: it does not open as a picture. Save it as PNG or JPEG.")
    objects, size = Detections.of(picture.objects), image.shape[1::-1]
    zoom = np.divide(size, picture.size or size)
    if abs(zoom[0] / zoom[1] - 1) > 0.05:
        raise InputError(
            f"{picture.path}: it is {size[0]} by {size[1]} px, and its boxes were drawn on a "
            "picture of another shape. Use the pictures that were labelled."
        )
    objects = replace(objects, boxes=scaled(objects.boxes, zoom))
    return image, objects[objects.boxes[:, 2:].min(1) > 0]


def average_precisions(
    models: Mapping[str, Model], pictures: Sequence[BoxedPicture], min_area: float = 0
) -> list[dict[str, Any]]:
    """A row for each label, from the pictures in which all its objects are boxed."""
    detectors = {model.id: _eager(model).build() for model in models.values()}
    pairs: dict[str, list[tuple[Detections, Detections]]] = {label: [] for label in models}
    for picture in pictures:
        image, true = load_picture(picture)
        labels = picture.complete_for & set(models)
        found = {key: detectors[key].detect(image) for key in {models[each].id for each in labels}}
        for label in labels:
            pairs[label].append((true.labelled(label), found[models[label].id].labelled(label)))
    return [{"label": label, **_score(own, min_area)} for label, own in pairs.items()]


def _eager(model: Model) -> Model:
    if "least_confidence" not in model.options:
        return model
    options = model.options | {"least_confidence": LEAST_CONFIDENCE}
    return model.model_copy(update={"options": options})


def _score(pairs: list[tuple[Detections, Detections]], min_area: float) -> dict[str, Any]:
    """Smaller objects count neither as misses nor as finds. With no object, the AP is NaN."""
    sets = [COCO(), COCO()]
    with redirect_stdout(io.StringIO()):
        for side, coco in enumerate(sets):
            boxes = [
                {"image_id": at, "category_id": 0, "bbox": box.tolist(), "area": float(areas(box))}
                | {"score": confidence, "iscrowd": side == 0 and confidence < 1}
                for at, pair in enumerate(pairs)
                for _, box, confidence in pair[side].rows()
            ]
            coco.dataset = {
                "images": [{"id": at} for at in range(len(pairs))],
                "categories": [{"id": 0}],
                "annotations": [box | {"id": at + 1} for at, box in enumerate(boxes)],
            }
            coco.createIndex()
        scoring = COCOeval(*sets, "bbox")
        scoring.params.iouThrs, scoring.params.maxDets = np.array([0.5]), [100]
        scoring.params.areaRng, scoring.params.areaRngLbl = [[min_area, np.inf]], ["chosen"]
        scoring.evaluate()
        scoring.accumulate()
    count = sum(box["area"] >= min_area and not box["iscrowd"] for box in sets[0].anns.values())
    precision = round(float(scoring.eval["precision"].mean()), 3) if count else np.nan
    return {"ap50": precision, "objects": count}
