"""The starter head for a raised hand: `python -m aolme_lake.training.train_hand_raising DATA OUT`.

Half of the action stills are never fitted on. `benchmarks.posture` scores it on those.
"""

import sys
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch import nn
from torch.nn import functional

from aolme_lake.activity.stance import STILL_DESCRIPTORS, describe_stills
from aolme_lake.engine.downloads import DOWNLOADS, fetch
from aolme_lake.engine.pipeline_files import load_pipeline
from aolme_lake.training.basics import read_picture
from aolme_lake.training.export import export_onnx
from aolme_lake.vision.boxes import areas, as_boxes, iou
from aolme_lake.vision.detector import Detector
from aolme_lake.vision.keypoints import whereabouts, with_neck
from aolme_lake.vision.pose_watcher import PoseEstimator, faceless, loosened

HIDDEN, DECAY, RAISED_WEIGHT = 24, 2e-3, 1.6


def stills(data: Path, held_out: bool) -> pd.DataFrame:
    rows = pd.read_csv(data / "images" / "actions" / "manifest.csv").query(
        "label != 'keyboard_only'"
    )
    rows = rows[[zlib.crc32(name.encode()) % 2 == held_out for name in rows["file"]]]
    paths = [data / "images" / "actions" / name for name in rows["file"]]
    return rows.assign(path=paths, is_raised=rows["label"] == "hand_up")


def person_boxes(
    image: np.ndarray, stated: object, detectors: Sequence[Detector]
) -> dict[str, np.ndarray]:
    """The data set's box, and of those that a run would use, the most like it or the largest."""
    boxes = {"given": as_boxes(stated.split())[0]} if isinstance(stated, str) else {}
    by_body, by_face = (each.detect(image).labelled("person").boxes for each in detectors)
    if len(found := np.concatenate([by_face, faceless(by_body, by_face)])):
        fits = iou(found, boxes["given"][None])[:, 0] if boxes else areas(found)
        boxes["detected"] = loosened(found[fits.argmax()])
    return boxes


def pose_models(work: Path) -> tuple[PoseEstimator, list[Detector]]:
    fetch(work, DOWNLOADS, print)
    pipeline = load_pipeline("posture", work)
    assert pipeline.poses
    detectors = [pipeline.detector.build(), pipeline.poses.second_detector.build()]
    return pipeline.poses.estimator.build(), detectors


def _examples(data: Path, work: Path) -> Iterator[tuple[np.ndarray, bool]]:
    estimator, detectors = pose_models(work)
    for still in stills(data, held_out=False).to_dict("records"):
        image = read_picture(still["path"])
        for box in person_boxes(image, still["person_box"], detectors).values():
            mirrored = box * (-1, 1, 1, 1) + (image.shape[1] - box[2], 0, 0, 0)
            for picture, own in ((image, box), (image[:, ::-1].copy(), mirrored)):
                points = with_neck(estimator.estimate([picture], own))
                if np.isfinite(whereabouts(points)).all():
                    yield describe_stills(points)[0], still["is_raised"]


def fit(descriptors: np.ndarray, is_raised: np.ndarray) -> nn.Module:
    torch.manual_seed(0)
    layers = nn.Sequential(
        nn.Linear(STILL_DESCRIPTORS, HIDDEN), nn.Tanh(), nn.Linear(HIDDEN, 1), nn.Flatten(0)
    )
    inputs, verdicts = torch.from_numpy(descriptors), torch.from_numpy(is_raised).float()
    optimiser = torch.optim.Adam(layers.parameters(), 0.01, weight_decay=DECAY)
    for _ in range(1500):
        optimiser.zero_grad()
        functional.binary_cross_entropy_with_logits(
            layers(inputs), verdicts, pos_weight=torch.tensor(RAISED_WEIGHT)
        ).backward()
        optimiser.step()
    return nn.Sequential(layers, nn.Sigmoid())


def main(data: Path, work: Path) -> None:
    descriptors, is_raised = map(np.array, zip(*_examples(data, work), strict=True))
    example = (torch.zeros(2, STILL_DESCRIPTORS),)
    export_onnx(fit(descriptors, is_raised), example, ((0,),), work / "hand-raising.onnx")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
