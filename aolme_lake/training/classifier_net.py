"""The default classifier: what a hand looks like, and how it moves."""

from pathlib import Path
from typing import Any

import timm
import torch
from torch import nn

from aolme_lake.activity.looks_and_motion import CROP_PX
from aolme_lake.training.basics import BACKBONE, normalise
from aolme_lake.training.export import export_onnx
from aolme_lake.training.staging import CLASSES
from aolme_lake.vision.motion import DESCRIPTORS

LOOKS_FEATURES = 1280 + 960
HIDDEN = 32


class MotionHead(nn.Module):
    """A small network on a box's motion descriptors."""

    centre: torch.Tensor
    spread: torch.Tensor

    def __init__(self, outputs: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(DESCRIPTORS))
        self.register_buffer("spread", torch.ones(DESCRIPTORS))
        self.layers = nn.Sequential(
            nn.Linear(DESCRIPTORS, HIDDEN), nn.ReLU(), nn.Linear(HIDDEN, outputs)
        )

    def forward(self, descriptors: torch.Tensor) -> torch.Tensor:
        return self.layers((descriptors - self.centre) / self.spread)


class LooksAndMotionNet(nn.Module):
    """Takes RGB crops as bytes with their motion descriptors, and gives a score for each class."""

    def __init__(self, pretrained: bool = False) -> None:
        super().__init__()
        self.backbone: Any = timm.create_model(BACKBONE, pretrained=pretrained, num_classes=0)
        self.looks = nn.Linear(LOOKS_FEATURES, len(CLASSES))
        self.manner = MotionHead(len(CLASSES))
        self.at_work = MotionHead(2)

    def features(self, crops: torch.Tensor) -> torch.Tensor:
        """Of the whole crop, and of its middle alone, since a neighbour may be at the rim."""
        maps = self.backbone.forward_features(normalise(crops))
        return torch.cat([self.backbone.forward_head(maps), maps[:, :, 1:-1, 1:-1].mean((2, 3))], 1)

    def forward(self, crops: torch.Tensor, descriptors: torch.Tensor) -> torch.Tensor:
        classes = (self.looks(self.features(crops)) + self.manner(descriptors)).softmax(1)
        return classes * self.at_work(descriptors).softmax(1)[:, 1:]

    def export(self, path: Path) -> None:
        examples = (
            torch.zeros(2, CROP_PX, CROP_PX, 3, dtype=torch.uint8),
            torch.zeros(2, DESCRIPTORS),
        )
        export_onnx(self, examples, ((0,), (0,)), path, {"classes": ",".join(CLASSES)}, halve=True)
