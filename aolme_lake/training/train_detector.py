"""Training the starter detector in two rounds.

Only the hand pictures have hand boxes, and hardly any of those hands type or write. So the first
round's detector boxes the hands in the action stills, and the second round learns from them too.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import torch
from torch.nn import functional
from torchvision.ops import generalized_box_iou_loss

from aolme_lake.training.basics import fast_precision
from aolme_lake.training.detector_net import DetectorNet
from aolme_lake.training.loop import fit
from aolme_lake.training.mosaics import make_mosaic
from aolme_lake.training.pictures import Picture
from aolme_lake.vision.boxes import Detections, iou, scaled
from aolme_lake.vision.detector import LABELS, STRIDE, network_size, read_peaks
from aolme_lake.vision.suppression import distinct

FIRST_ROUND = {
    "oxford-hands": 50, "egohands": 14, "computer": 16, "writing": 3, "other": 5, "hand_up": 1,
    "keyboard_only": 7, "drawn": 4,
}  # fmt: skip
SECOND_ROUND = FIRST_ROUND | {
    "oxford-hands": 42,
    "egohands": 10,
    "computer": 22,
    "writing": 12,
    "other": 12,
}
"""How often each kind of picture is shown."""
LABEL_WEIGHTS = torch.tensor([1.0, 1.0, 0.4]).view(1, -1, 1, 1)


def train_round(
    network: DetectorNet,
    pictures: Sequence[Picture],
    shares: dict[str, int],
    steps: int,
    checkpoint: Path,
) -> None:
    counts = Counter(picture.kind for picture in pictures)
    chances = np.array([shares[picture.kind] / counts[picture.kind] for picture in pictures])

    def loss_at(step: int) -> torch.Tensor:
        rng = np.random.default_rng([steps, step])
        # Every fourth batch has large pictures, for hands that fill a close-up.
        side, count = (352, 6) if step % 4 == 0 else (224, 14)
        mosaics = [make_mosaic(pictures, chances / chances.sum(), side, rng) for _ in range(count)]
        images, *targets = (
            torch.from_numpy(np.stack(part))
            for part in zip(*(vars(m).values() for m in mosaics), strict=True)
        )
        with fast_precision():
            logits, sides = network(images)
        return _centre_loss(logits, *targets[:2]) + 2.5 * _box_loss(sides, *targets[2:])

    fit(network, loss_at, steps, {network.stages: 7e-4, network.head: 2.5e-3}, checkpoint)


def _centre_loss(logits: torch.Tensor, heat: torch.Tensor, judged: torch.Tensor) -> torch.Tensor:
    """The focal loss of "Objects as Points", over the cells that count."""
    chance, centre = logits.sigmoid(), heat == 1
    missed = -functional.logsigmoid(logits) * (1 - chance) ** 2
    invented = -functional.logsigmoid(-logits) * chance**2 * (1 - heat) ** 4
    loss = torch.where(centre, missed, invented * judged) * LABEL_WEIGHTS
    return loss.sum() / (centre * LABEL_WEIGHTS).sum().clamp(min=1)


def _box_loss(sides: torch.Tensor, corners: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
    weight = weight * LABEL_WEIGHTS
    picture, label, row, column = cells = weight.nonzero(as_tuple=True)
    distances = sides.unflatten(1, (len(LABELS), 4))[picture, label, :, row, column]
    middles = (torch.stack([column, row], 1) + 0.5) * STRIDE
    boxes = torch.cat([middles - distances[:, :2], middles + distances[:, 2:]], 1)
    loss: torch.Tensor = generalized_box_iou_loss(boxes, corners[cells]) * weight[cells]
    return loss.sum() / weight.sum().clamp(min=1)


def with_found_hands(network: DetectorNet, picture: Picture) -> Picture:
    """Add hand boxes where the picture has none: sure ones where several views agree."""
    if "hand" in picture.complete_for:
        return picture
    views = [_find_hands(network, picture.image, *view) for view in ((192, 1), (288, -1), (416, 1))]
    found = Detections.of(row for view in views for row in view.rows())
    rows = []
    for best in distinct(found, 0.3).boxes:
        same = found[iou(best[None], found.boxes)[0] > 0.45]
        support = np.sort(same.confidences)[-2:].sum() / 2
        box = np.average(same.boxes, 0, same.confidences**2)
        rows.append(("hand", box, 1.0 if support > 0.33 else support))
    objects = Detections.of(picture.objects.rows() + rows)
    return replace(picture, objects=objects, complete_for=picture.complete_for | {"hand"})


@torch.inference_mode()
def _find_hands(
    network: DetectorNet, image: np.ndarray, short_side: int, facing: int
) -> Detections:
    size = (image.shape[1], image.shape[0])
    input_size = network_size(size, short_side)
    with fast_precision():
        logits, sides = network(torch.from_numpy(cv2.resize(image[:, ::facing], input_size))[None])
    hands = read_peaks(logits[0].numpy(), sides[0].numpy(), 0.15).labelled("hand")
    boxes = scaled(hands.boxes, np.divide(size, input_size))
    if facing < 0:
        boxes[:, 0] = size[0] - boxes[:, 0] - boxes[:, 2]
    return replace(hands, boxes=boxes)
