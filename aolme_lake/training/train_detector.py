"""Training the two starter detectors.

Only the hand pictures have hand boxes, and hardly any of those hands type or write. So the first
round's detector boxes the hands in the action stills, and later rounds learn from them too.
Keyboards are in so few pictures that a training this long learns them by heart, so they get a
network of their own.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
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
from aolme_lake.training.targets import Targets
from aolme_lake.vision.boxes import Detections, iou, scaled
from aolme_lake.vision.detector import LABELS, STRIDE, network_size, read_peaks
from aolme_lake.vision.suppression import distinct


@dataclass(frozen=True)
class Round:
    shares: dict[str, int]
    """How often each kind of picture is shown."""
    subjects: tuple[float, float, float] = (6, 4, 0.7)
    """For each of `LABELS`, the odds that a view is centred on one."""
    say: tuple[float, float, float] = (1, 1, 0.4)
    """Each label's weight in the loss."""
    backbone_rate: float = 7e-4


FIRST_ROUND = Round({
    "oxford-hands": 50, "egohands": 14, "computer": 16, "writing": 3, "other": 5, "hand_up": 1,
    "keyboard_only": 7, "drawn": 4,
})  # fmt: skip
SECOND_ROUND = Round(FIRST_ROUND.shares | {
    "oxford-hands": 42, "egohands": 10, "computer": 22, "writing": 12, "other": 12,
})  # fmt: skip
THIRD_ROUND = Round(
    SECOND_ROUND.shares | {"oxford-hands": 62, "computer": 18, "keyboard_only": 3, "furnished": 8}
)
KEYBOARD_ROUND = Round(
    {
        "oxford-hands": 6, "computer": 40, "writing": 3, "other": 8, "hand_up": 1,
        "keyboard_only": 10, "drawn": 4, "furnished": 26,
    },
    subjects=(0.7, 4, 0.5), say=(0, 1, 0.15), backbone_rate=3e-4,
)  # fmt: skip


def train_round(
    network: DetectorNet, pictures: Sequence[Picture], plan: Round, steps: int, checkpoint: Path
) -> None:
    pictures = [picture for picture in pictures if picture.kind in plan.shares]
    counts = Counter(picture.kind for picture in pictures)
    chances = np.array([plan.shares[picture.kind] / counts[picture.kind] for picture in pictures])
    chances /= chances.sum()

    def loss_at(step: int) -> torch.Tensor:
        rng = np.random.default_rng([steps, step])
        # Every fourth batch has large pictures, for things that fill a close-up.
        side, count = (352, 6) if step % 4 == 0 else (224, 14)
        mosaics = [make_mosaic(pictures, chances, plan.subjects, side, rng) for _ in range(count)]
        return detection_loss(network, mosaics, plan.say)

    rates = {network.stages: plan.backbone_rate, network.head: 2.5e-3}
    fit(network, loss_at, steps, rates, checkpoint)


def detection_loss(
    network: DetectorNet, batch: Sequence[Targets], say: Sequence[float]
) -> torch.Tensor:
    device = next(network.parameters()).device
    images, heat, judged, corners, corner_weight = (
        torch.from_numpy(np.stack(part)).to(device)
        for part in zip(*(vars(each).values() for each in batch), strict=True)
    )
    with fast_precision():
        logits, sides = network(images)
    weights = torch.tensor(say, device=device).view(1, -1, 1, 1)
    return _centre_loss(logits, heat, judged, weights) + 2.5 * _box_loss(
        sides, corners, corner_weight * weights
    )


def _centre_loss(
    logits: torch.Tensor, heat: torch.Tensor, judged: torch.Tensor, weights: torch.Tensor
) -> torch.Tensor:
    """The focal loss of "Objects as Points", over the cells that count."""
    chance, centre = logits.sigmoid(), heat == 1
    missed = -functional.logsigmoid(logits) * (1 - chance) ** 2
    invented = -functional.logsigmoid(-logits) * chance**2 * (1 - heat) ** 4
    loss = torch.where(centre, missed, invented * judged) * weights
    return loss.sum() / (centre * weights).sum().clamp(min=1)


def _box_loss(sides: torch.Tensor, corners: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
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
