"""Our two classifiers beside two usual ones: `python -m benchmarks.classifiers`."""

import multiprocessing
import resource
import time
from collections.abc import Callable

import torch
from torch import nn
from torchvision import models

from aolme_lake.activity.dyadic import SIDE_PX
from aolme_lake.activity.looks_and_motion import CROP_PX
from aolme_lake.training.classifier_net import LooksAndMotionNet
from aolme_lake.training.dyadic_net import DyadicNet
from aolme_lake.vision.motion import DESCRIPTORS

BATCH, ROUNDS, SEGMENTS = 4, 3, 3


class SegmentNetwork(nn.Module):
    """As TSN: a ResNet-50 on one frame from each segment of the clip, and the mean verdict."""

    def __init__(self) -> None:
        super().__init__()
        self.frames = models.resnet50(num_classes=1)

    def forward(self, clips: torch.Tensor) -> torch.Tensor:
        return self.frames(clips.flatten(0, 1)).view(len(clips), -1).mean(1)


NETWORKS: dict[str, tuple[Callable[[], nn.Module], list[tuple[int, ...]]]] = {
    "default": (LooksAndMotionNet, [(CROP_PX, CROP_PX, 3), (DESCRIPTORS,)]),
    "dyadic, depth 4 at 10 fps": (DyadicNet, [(3, 30, SIDE_PX, SIDE_PX)]),
    "TSN-style ResNet-50, 3 frames": (SegmentNetwork, [(SEGMENTS, 3, SIDE_PX, SIDE_PX)]),
    "R3D-18, 16 frames of 112 px": (
        lambda: models.video.r3d_18(num_classes=1),
        [(3, 16, 112, 112)],
    ),
}


def _peak_mb() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


@torch.inference_mode()
def measure(name: str) -> tuple[int, float, float]:
    """Parameters, seconds a clip, and megabytes over what importing torch took."""
    torch.set_num_threads(1)
    before_mb, (build, shapes) = _peak_mb(), NETWORKS[name]
    network, inputs, costs = build().eval(), [torch.rand(BATCH, *shape) for shape in shapes], []
    for _ in range(ROUNDS + 1):
        started = time.perf_counter()
        network(*inputs)
        costs.append((time.perf_counter() - started) / BATCH)
    return sum(map(torch.numel, network.parameters())), min(costs[1:]), _peak_mb() - before_mb


if __name__ == "__main__":
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        results = dict(zip(NETWORKS, pool.map(measure, NETWORKS, 1), strict=True))
    for name, (parameters, clip_s, memory_mb) in results.items():
        print(
            f"{name:32}{parameters:12,} parameters {clip_s * 1000:6.0f} ms a clip "
            f"({clip_s / results['default'][1]:.1f} times the default) {memory_mb:5.0f} MB"
        )
