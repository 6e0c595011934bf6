"""What every network and training loop here shares."""

import logging
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

import cv2
import numpy as np
import torch

from aolme_lake.errors import AolmeError

BACKBONE = "mobilenetv3_large_100.ra_in1k"
IMAGENET_MEAN = (123.675, 116.28, 103.53)
IMAGENET_STD = (58.395, 57.12, 57.375)
WARM_UP_STEPS = 60
CHECKPOINT_STEPS = 200

log = logging.getLogger(__name__)


def read_picture(path: Path) -> np.ndarray:
    image = cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)
    if image is None:
        raise AolmeError(f"{path} is missing or is not a picture. Restore it and train again.")
    return image


def normalise(images: torch.Tensor) -> torch.Tensor:
    """RGB bytes shaped (batch, height, width, 3), as an ImageNet backbone expects them."""
    mean, std = (
        torch.tensor(values, device=images.device).view(1, 3, 1, 1)
        for values in (IMAGENET_MEAN, IMAGENET_STD)
    )
    return (images.permute(0, 3, 1, 2).float() - mean) / std


def fast_precision() -> AbstractContextManager[object]:
    """bfloat16 on processors that compute it natively. Elsewhere it is slower than float32."""
    return torch.autocast("cpu", torch.bfloat16, enabled=torch.cpu._is_avx512_bf16_supported())


class _Float32Convolution(torch.nn.Conv2d):
    def forward(self, input: torch.Tensor) -> torch.Tensor:
        with torch.autocast("cpu", enabled=False):
            return super().forward(input.float())


def fit(
    network: torch.nn.Module,
    loss_at: Callable[[int], torch.Tensor],
    steps: int,
    learning_rates: dict[torch.nn.Module, float],
    checkpoint: Path,
) -> None:
    """Train the parts named in `learning_rates` and freeze the rest. Resumes from `checkpoint`."""
    network.requires_grad_(False).eval().to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    for part in learning_rates:
        part.requires_grad_(True).train()
    for layer in network.modules():
        # On a CPU the gradient of a depthwise convolution is ten times slower in bfloat16.
        if type(layer) is torch.nn.Conv2d and layer.groups > 1 and layer.training:
            layer.__class__ = _Float32Convolution
    groups = [{"params": part.parameters(), "lr": rate} for part, rate in learning_rates.items()]
    optimiser = torch.optim.AdamW(groups, weight_decay=0.02, fused=True)
    done = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, weights_only=True)
        network.load_state_dict(saved["network"])
        optimiser.load_state_dict(saved["optimiser"])
        done = saved["done"]
    losses = []
    for step in range(done, steps):
        pace = min((step + 1) / WARM_UP_STEPS, 1, 1.6 * (1 - step / steps))
        for group, rate in zip(optimiser.param_groups, learning_rates.values(), strict=True):
            group["lr"] = rate * pace
        loss = loss_at(step)
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 10)
        optimiser.step()
        losses.append(loss.item())
        if (step + 1) % CHECKPOINT_STEPS == 0 or step + 1 == steps:
            state = {"network": network.state_dict(), "optimiser": optimiser.state_dict()}
            torch.save({**state, "done": step + 1}, checkpoint.with_suffix(".part"))
            checkpoint.with_suffix(".part").replace(checkpoint)
            log.info(
                "%s: step %d of %d, loss %.3f", checkpoint.stem, step + 1, steps, np.mean(losses)
            )
            losses.clear()
    network.eval()
