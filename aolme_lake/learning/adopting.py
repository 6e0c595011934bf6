"""Storing a model that was trained elsewhere: the lab's dyadic classifiers, or a Faster R-CNN."""

import re
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from aolme_lake.engine.pipeline_files import load_pipeline
from aolme_lake.errors import AolmeError, InputError
from aolme_lake.formats.boxed_pictures import common_label
from aolme_lake.lake.ledger import sha256_of
from aolme_lake.lake.models import WEIGHTS, StoredModel, free_name, store_model
from aolme_lake.learning.detector_families import (
    TRAINABLE,
    FasterRcnnFamily,
    detector_settings,
)
from aolme_lake.learning.request import CLASSIFIERS, check_activity
from aolme_lake.learning.torch_files import read_state
from aolme_lake.training import faster_rcnn
from aolme_lake.training.dyadic_net import DEPTHS, FRAME_RATES, DyadicNet

TORCHVISION_SHORT_SIDE_PX = 800
_OUR_NAMES = {
    r"model\.Conv_(\d)(?:_0)?\.": r"dyads.\1.0.",
    r"model\.BN_(\d)\.": r"dyads.\1.1.",
    r"model\.Dense\.": "head.2.",
}


def add_model(
    root: Path,
    path: Path,
    name: str | None,
    activity: str | None,
    frames_per_s: int | None,
    labels: Sequence[str],
) -> StoredModel:
    state = read_state(path)
    with TemporaryDirectory(prefix="aolme-") as work:
        if "model.Dense.weight" in state:
            model, weights = _dyadic(path, state, activity, frames_per_s, Path(work))
        elif faster_rcnn.CLASS_WEIGHTS in state and "backbone.body.conv1.weight" in state:
            model, weights = _faster_rcnn(path, state, labels, Path(work))
        else:
            raise InputError(
                f"{path}: it is neither a dyadic 3D-CNN nor torchvision's Faster R-CNN. For "
                "another detector, such as MMDetection's, give its detections to `aolme import`."
            )
        model.name = free_name(root, name, model.name)
        model.data = {"file": path.name, "sha256": sha256_of(path.read_bytes())}
        store_model(root, model, weights)
    return model


def dyadic_network(path: Path, state: dict[str, torch.Tensor], frames_per_s: int) -> DyadicNet:
    """The earliest checkpoints pool three frames first, whatever their rate."""
    for theirs, ours in _OUR_NAMES.items():
        state = {re.sub(f"^{theirs}", ours, name): value for name, value in state.items()}
    depth = sum(name.endswith(".0.weight") for name in state)
    for first_pool in (None, 3) if depth in DEPTHS else ():
        try:
            network = DyadicNet(depth, frames_per_s, first_pool)
            network.load_state_dict(state)
        except (RuntimeError, ValueError):
            continue
        return network.eval()
    raise InputError(
        f"{path}: its layers fit no dyadic model at {frames_per_s} frames a second. Check --fps."
    )


def _dyadic(
    path: Path, state: dict[str, torch.Tensor], activity: str | None, rate: int | None, work: Path
) -> tuple[StoredModel, Path]:
    if not activity or rate not in FRAME_RATES:
        raise AolmeError(
            f"{path} is a dyadic model, which records neither its activity nor its frame rate. "
            "Give --activity, and --fps 10, 20 or 30."
        )
    check_activity(activity)
    network = dyadic_network(path, state, rate)
    network.export(work / WEIGHTS)
    papers = load_pipeline("paper").activities
    entry = papers.get(activity, papers["writing"]).model_dump(exclude={"classifier"})
    entry["classifier"] = {"use": CLASSIFIERS["dyadic"], "weights": WEIGHTS}
    model = StoredModel(
        name=activity,
        activity=activity,
        family="dyadic",
        pipeline_settings={"frames_per_s": rate, "activities": {activity: entry}},
        settings={"depth": len(network.dyads)},
    )
    return model, work / WEIGHTS


def _faster_rcnn(
    path: Path, state: dict[str, torch.Tensor], labels: Sequence[str], work: Path
) -> tuple[StoredModel, Path]:
    count, of_coco = len(state[faster_rcnn.CLASS_WEIGHTS]) - 1, faster_rcnn.COCO.meta["categories"]
    labels = list(map(common_label, labels or (of_coco[1:] if count == len(of_coco) - 1 else ())))
    detects = tuple(label for label in TRAINABLE if label in labels)
    if len(labels) != count or not detects:
        raise AolmeError(
            f"{path} is a Faster R-CNN with {count} classes besides the background. Name each, in "
            "order, with --label. One must be hand or keyboard."
        )
    family = FasterRcnnFamily(labels, TORCHVISION_SHORT_SIDE_PX, path)
    weights = family.save(family.network(keep_classes=True), work)
    model = StoredModel(
        name=detects[0],
        detects=detects,
        family="faster-rcnn",
        pipeline_settings=detector_settings(detects, family.model(weights)),
    )
    return model, weights
