"""The 12 dyadic 3D-CNNs of "Long-term Human Video Activity Quantification in Collaborative
Learning Environments"."""

from pathlib import Path

import torch
from torch import nn

from aolme_lake.activity.dyadic import SIDE_PX
from aolme_lake.activity.grid import WINDOW_S
from aolme_lake.training.export import export_onnx

DEPTHS = (1, 2, 3, 4)
FRAME_RATES = (10, 20, 30)
FRAMES_AFTER_FIRST_POOL = 30


class DyadicNet(nn.Module):
    """Takes clips shaped (batch, 3, frames, 224, 224), and gives each a score from 0 to 1."""

    def __init__(
        self, depth: int = 4, frames_per_s: int = 10, first_pool: int | None = None
    ) -> None:
        """By default the first pool evens out the rates, so all have the same parameters."""
        super().__init__()
        if depth not in DEPTHS or frames_per_s not in FRAME_RATES:
            raise ValueError(
                f"depth must be one of {DEPTHS}, and frames_per_s one of {FRAME_RATES}"
            )
        self.frames_per_s = frames_per_s
        self.dyads = nn.Sequential()
        first_pool = first_pool or WINDOW_S * frames_per_s // FRAMES_AFTER_FIRST_POOL
        frames_left = WINDOW_S * frames_per_s // first_pool // 3 ** (depth - 1)
        if not frames_left:
            raise ValueError("the pools leave no frame")
        channels = 3
        for level in range(depth):
            kernels = 2 ** (level + 2)
            frames = first_pool if level == 0 else 3
            self.dyads.append(
                nn.Sequential(
                    nn.Conv3d(channels, kernels, 3, padding=1),
                    nn.BatchNorm3d(kernels),
                    nn.ReLU(),
                    nn.MaxPool3d((frames, 3, 3)),
                )
            )
            channels = kernels
        cells = frames_left * (SIDE_PX // 3**depth) ** 2
        self.head = nn.Sequential(nn.Flatten(), nn.Dropout(0.5), nn.Linear(channels * cells, 1))

    def forward(self, clips: torch.Tensor) -> torch.Tensor:
        return self.logits(clips).sigmoid()

    def logits(self, clips: torch.Tensor) -> torch.Tensor:
        return self.head(self.dyads(clips))[:, 0]

    def export(self, path: Path) -> None:
        """Write the file that `DyadicClassifier` runs."""
        example = torch.zeros(1, 3, WINDOW_S * self.frames_per_s, SIDE_PX, SIDE_PX)
        export_onnx(self, (example,), ((),), path, {"frames_per_s": str(self.frames_per_s)})
