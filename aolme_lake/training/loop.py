"""The training loop, with checkpoints."""

import logging
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

WARM_UP_STEPS = 60
CHECKPOINT_STEPS = 200

log = logging.getLogger(__name__)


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
    # On a CPU the gradient of a depthwise convolution is ten times slower in bfloat16.
    depthwise = [
        layer
        for layer in network.modules()
        if type(layer) is torch.nn.Conv2d and layer.groups > 1 and layer.training
    ]
    for layer in depthwise:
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
    for layer in depthwise:
        layer.__class__ = torch.nn.Conv2d
    network.eval()
