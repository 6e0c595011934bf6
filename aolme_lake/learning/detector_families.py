"""The two kinds of detector that can be trained, behind one interface."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar

import cv2
import numpy as np
import torch
from safetensors.torch import save_file

from aolme_lake.engine.pipeline import FASTER_RCNN, SHIPPED_WEIGHTS, Model
from aolme_lake.errors import InputError
from aolme_lake.lake.models import WEIGHTS
from aolme_lake.learning.torch_files import read_state
from aolme_lake.training import faster_rcnn
from aolme_lake.training.augment import move_boxes
from aolme_lake.training.detector_net import DetectorNet
from aolme_lake.training.export import export_like, load_weights
from aolme_lake.training.loop import Rates, adamw
from aolme_lake.training.pictures import Picture
from aolme_lake.training.targets import Targets
from aolme_lake.training.train_detector import detection_loss
from aolme_lake.vision.boxes import centres, clipped
from aolme_lake.vision.detector import LABELS

TRAINABLE = ("hand", "keyboard")
CENTRE_POINT = "aolme_lake.vision.detector:CentrePointDetector"
VIEW_PX = 256


def detector_settings(labels: Sequence[str], model: Model) -> dict[str, Any]:
    """In the form of a pipeline file that lies beside the weights."""
    assert model.weights is not None
    entry = {"use": model.use, "weights": model.weights.name, "options": model.options}
    return {f"{label}s": {"detector": entry} for label in labels}


@dataclass(frozen=True)
class SmallFamily:
    """Our own detector, tuned on from the weights of `start`."""

    labels: Sequence[str]
    start: Model
    batch_size: ClassVar = 4
    views_per_picture: ClassVar = 2
    optimiser: ClassVar = staticmethod(adamw)

    @property
    def short_side_px(self) -> int:
        return self.start.options["short_side_px"]

    def network(self) -> DetectorNet:
        assert self.start.weights is not None
        load_weights(network := DetectorNet(), self.start.weights)
        return network

    def rates(self, network: Any) -> Rates:
        return {network.stages: 2e-4, network.head: 1e-3}

    def loss(self, network: Any, batch: list[Picture], rng: np.random.Generator) -> torch.Tensor:
        views = [
            _square_view(picture, rng) for picture in batch for _ in range(self.views_per_picture)
        ]
        return detection_loss(network, views, [float(label in self.labels) for label in LABELS])

    def save(self, network: Any, folder: Path) -> Path:
        export_like(network, SHIPPED_WEIGHTS / "detector.onnx", folder / WEIGHTS)
        return folder / WEIGHTS

    def model(self, weights: Path, device: str = "cpu") -> Model:
        return Model(use=CENTRE_POINT, weights=weights, options=self.start.options)


def _square_view(picture: Picture, rng: np.random.Generator) -> Targets:
    """Mostly round an object, since most of a frame holds none."""
    extent, boxes = np.array(picture.image.shape[1::-1]), picture.objects.boxes
    middle = rng.random(2) * extent
    if len(boxes) and rng.random() < 0.6:
        middle = centres(boxes)[rng.integers(len(boxes))] + rng.uniform(-0.4, 0.4, 2) * VIEW_PX
    corner = (middle - VIEW_PX / 2).clip(0, np.maximum(extent - VIEW_PX, 0)).round()
    shift, targets = np.column_stack([np.eye(2), -corner]), Targets.blank(VIEW_PX)
    targets.show(
        cv2.warpAffine(picture.image, shift, (VIEW_PX, VIEW_PX)),
        replace(picture.objects, boxes=move_boxes(boxes, shift)),
        picture.complete_for,
        np.array([0, 0, VIEW_PX, VIEW_PX]),
    )
    return targets


@dataclass(frozen=True)
class FasterRcnnFamily:
    """With the hand paper's batch and learning rate. Without `start`, from COCO's weights."""

    labels: Sequence[str]
    short_side_px: int
    start: Path | None
    batch_size: ClassVar = 2

    def network(self, keep_classes: bool = False) -> Any:
        state = read_state(self.start) if self.start else faster_rcnn.coco_weights()
        try:
            return faster_rcnn.build(state, None if keep_classes else len(self.labels))
        except RuntimeError:
            raise InputError(
                f"{self.start}: it is not torchvision's fasterrcnn_resnet50_fpn. Give one that is."
            ) from None

    def rates(self, network: Any) -> Rates:
        body = network.backbone.body
        parts = (body.layer2, body.layer3, body.layer4, network.backbone.fpn)
        return dict.fromkeys((*parts, network.rpn, network.roi_heads), 0.001)

    @staticmethod
    def optimiser(groups: list[dict]) -> torch.optim.Optimizer:
        return torch.optim.SGD(groups, momentum=0.9, weight_decay=1e-4)

    def loss(self, network: Any, batch: list[Picture], rng: np.random.Generator) -> torch.Tensor:
        network.training, network.transform.min_size = True, (self.short_side_px,)
        images, targets = [faster_rcnn.as_input(each.image, network) for each in batch], []
        for picture in batch:
            boxes = clipped(picture.objects.boxes, picture.image.shape[1::-1])
            shown = (boxes[:, 2:].min(1) >= 2) & (picture.objects.confidences == 1)
            corners = np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]])[shown]
            classes = [self.labels.index(label) + 1 for label in picture.objects.labels[shown]]
            target = {"boxes": torch.from_numpy(corners), "labels": torch.tensor(classes).long()}
            targets.append({name: own.to(images[0].device) for name, own in target.items()})
        return torch.stack(list(network(images, targets).values())).sum()

    def save(self, network: Any, folder: Path) -> Path:
        state = {name: own.cpu().contiguous() for name, own in network.state_dict().items()}
        save_file(state, path := folder / "weights.safetensors")
        return path

    def model(self, weights: Path, device: str = "cpu") -> Model:
        options = {"labels": list(self.labels), "short_side_px": self.short_side_px}
        return Model(
            use=FASTER_RCNN,
            weights=weights,
            options=options
            | {"least_confidence": 0.5}
            | ({"device": device} if device != "cpu" else {}),
        )
