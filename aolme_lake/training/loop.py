"""The training loop, with checkpoints."""

import logging
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

from aolme_lake.errors import AolmeError

WARM_UP_STEPS = 60
CHECKPOINT_EVERY_S = 60
LAYOUTS: dict[type, torch.memory_format] = {
    torch.nn.Conv2d: torch.channels_last,
    torch.nn.Conv3d: torch.channels_last_3d,
}
Rates = dict[torch.nn.Module, float]

log = logging.getLogger(__name__)


class _Float32Convolution(torch.nn.Conv2d):
    def forward(self, input: torch.Tensor) -> torch.Tensor:
        with torch.autocast("cpu", enabled=False):
            return super().forward(input.float())


def adamw(groups: list[dict]) -> torch.optim.Optimizer:
    return torch.optim.AdamW(groups, weight_decay=0.02, fused=True)


def fit(
    network: torch.nn.Module,
    loss_at: Callable[[int], torch.Tensor],
    steps: int,
    learning_rates: Rates,
    checkpoint: Path,
    make_optimiser: Callable[[list[dict]], torch.optim.Optimizer] = adamw,
) -> None:
    """Train the parts named in `learning_rates` and freeze the rest. Resumes from `checkpoint`."""
    network.requires_grad_(False).eval()
    for layer in network.modules():
        if layout := LAYOUTS.get(type(layer)):
            layer.to(memory_format=layout)  # type: ignore[call-overload]
    for part in learning_rates:
        part.requires_grad_(True).train()
    # On a CPU the gradient of a depthwise convolution is ten times slower in bfloat16.
    depthwise = [
        layer
        for layer in network.modules()
        if type(layer) is torch.nn.Conv2d and layer.groups > 1 and layer.training
    ]
    for layer in depthwise:
        layer.__class__ = _Float32Convolution
    groups = [{"params": part.parameters(), "lr": rate} for part, rate in learning_rates.items()]
    optimiser = make_optimiser(groups)
    done = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, "cpu", weights_only=True)
        network.load_state_dict(saved["network"])
        optimiser.load_state_dict(saved["optimiser"])
        done = saved["done"]
    losses, saved_at = [], time.monotonic()
    for step in range(done, steps):
        pace = min((step + 1) / min(WARM_UP_STEPS, steps / 5), 1, 1.6 * (1 - step / steps))
        for group, rate in zip(optimiser.param_groups, learning_rates.values(), strict=True):
            group["lr"] = rate * pace
        loss = loss_at(step)
        if not loss.isfinite():
            raise AolmeError("The training broke down. Check the boxes and the starting weights.")
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 10)
        optimiser.step()
        losses.append(loss.item())
        if time.monotonic() - saved_at >= CHECKPOINT_EVERY_S or step + 1 == steps:
            state = {"network": network.state_dict(), "optimiser": optimiser.state_dict()}
            torch.save({**state, "done": step + 1}, checkpoint.with_suffix(".part"))
            checkpoint.with_suffix(".part").replace(checkpoint)
            log.info(
                "%s: step %d of %d, loss %.3f", checkpoint.stem, step + 1, steps, np.mean(losses)
            )
            losses, saved_at = [], time.monotonic()
    for layer in depthwise:
        layer.__class__ = torch.nn.Conv2d
    network.eval()
