"""Keyboard and person boxes from DETR, for training pictures that nobody has boxed."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import torch
from rich.progress import track

from aolme_lake.training.basics import fast_precision, normalise, read_picture

TEACHER = "facebook/detr-resnet-50"
SHORT_SIDE_PX = 352
LEAST_CONFIDENCE = 0.3
WANTED = {"keyboard", "laptop", "person"}

TeacherBox = tuple[str, float, float, float, float, float]
"""Label, confidence, x, y, width, height."""


def label_pictures(root: Path, names: Sequence[str], cache: Path) -> dict[str, list[TeacherBox]]:
    """The teacher's boxes for each picture. Each is added to `cache`, so a stopped job resumes."""
    lines = cache.read_text().splitlines() if cache.exists() else []
    known = dict(json.loads(line) for line in lines)
    if missing := [name for name in names if name not in known]:
        from transformers import DetrForObjectDetection

        teacher = DetrForObjectDetection.from_pretrained(TEACHER).eval()
        with cache.open("a", buffering=1) as file:
            for name in track(missing, "Labelling pictures"):
                known[name] = _detect(teacher, root / name)
                file.write(json.dumps([name, known[name]]) + "\n")
    return {name: known[name] for name in names}


@torch.inference_mode()
def _detect(teacher: Any, path: Path) -> list[TeacherBox]:
    image = read_picture(path)
    height, width = image.shape[:2]
    zoom = SHORT_SIDE_PX / min(height, width)
    pixels = torch.from_numpy(cv2.resize(image, None, fx=zoom, fy=zoom))[None]
    with fast_precision():
        found = teacher(pixel_values=normalise(pixels))
    confidences, classes = found.logits[0].float().softmax(-1)[:, :-1].max(-1)
    boxes = found.pred_boxes[0].float() * torch.tensor([width, height, width, height])
    boxes[:, :2] -= boxes[:, 2:] / 2
    names = teacher.config.id2label
    return [
        (names[label], confidence, *box)
        for label, confidence, box in zip(
            classes.tolist(), confidences.tolist(), boxes.tolist(), strict=True
        )
        if confidence >= LEAST_CONFIDENCE and names[label] in WANTED
    ]
