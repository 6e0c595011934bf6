"""The detector: MobileNetV3, a light feature pyramid and a centre-point head."""

from pathlib import Path

import timm
import torch
from torch import nn
from torch.nn import functional

from aolme_lake.training.basics import BACKBONE, normalise
from aolme_lake.training.export import export_onnx
from aolme_lake.vision.detector import LABELS, STRIDE

WIDTH = 64


def _separable(kernel: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(WIDTH, WIDTH, kernel, padding=kernel // 2, groups=WIDTH, bias=False),
        nn.Conv2d(WIDTH, WIDTH, 1, bias=False),
        nn.BatchNorm2d(WIDTH),
        nn.ReLU(),
    )


class CentreHead(nn.Module):
    def __init__(self, channels: tuple[int, ...]) -> None:
        super().__init__()
        self.lateral = nn.ModuleList(
            nn.Sequential(nn.Conv2d(count, WIDTH, 1, bias=False), nn.BatchNorm2d(WIDTH))
            for count in channels
        )
        self.merge = nn.ModuleList(_separable(kernel) for kernel in (3, 5, 5))
        self.centres = nn.Sequential(_separable(3), last := nn.Conv2d(WIDTH, len(LABELS), 1))
        self.sides = nn.Sequential(_separable(3), nn.Conv2d(WIDTH, 4 * len(LABELS), 1))
        nn.init.constant_(last.bias, -4)  # type: ignore[arg-type]

    def forward(self, maps: list[torch.Tensor]) -> tuple[torch.Tensor, torch.Tensor]:
        merged = self.merge[2](self.lateral[2](maps[2]))
        for level in (1, 0):
            coarse = functional.interpolate(merged, scale_factor=2.0)
            merged = self.merge[level](self.lateral[level](maps[level]) + coarse)
        return self.centres(merged).float(), self.sides(merged).float().clamp(
            max=4
        ).exp() * 3 * STRIDE


class DetectorNet(nn.Module):
    """Takes RGB bytes whose sides are multiples of 32.

    For each label and each cell of 8 px, gives the logit that an object is centred there, and the
    distances in pixels from the cell to that object's left, top, right and bottom.
    """

    def __init__(self, pretrained: bool = False) -> None:
        super().__init__()
        backbone = timm.create_model(BACKBONE, pretrained=pretrained)
        blocks = backbone.get_submodule("blocks")
        assert isinstance(blocks, nn.Sequential)
        stem = [backbone.get_submodule(name) for name in ("conv_stem", "bn1")]
        self.early = nn.Sequential(*stem, *blocks[:2])
        self.stages = nn.ModuleList([blocks[2], nn.Sequential(*blocks[3:5]), blocks[5]])
        self.head = CentreHead((40, 112, 160))

    def forward(self, images: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        features, maps = self.early(normalise(images)), []
        for stage in self.stages:
            features = stage(features)
            maps.append(features)
        return self.head(maps)  # type: ignore[no-any-return]

    def export(self, path: Path) -> None:
        example = torch.zeros(2, 352, 640, 3, dtype=torch.uint8)
        export_onnx(self, (example,), ((0, 1, 2),), path, shrink=True)
