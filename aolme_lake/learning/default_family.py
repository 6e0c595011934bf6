"""Fitting the default classifier to a lab's footage: a new head on the starter's features.

The head starts from the starter's own verdict and is drawn back towards it, so a few labels adjust
it and many replace it. Labels say that a person is active, not with which hand, so a window counts
by its highest spot, as it does in a run.
"""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import nn
from torch.nn import functional

from aolme_lake.activity.body_actions import looks_and_stance
from aolme_lake.activity.looks_and_motion import CROP_PX, FRAMES_PER_S
from aolme_lake.activity.window import Window
from aolme_lake.engine.pipeline import SHIPPED_WEIGHTS
from aolme_lake.learning.material import read
from aolme_lake.training.classifier_net import LOOKS_FEATURES, LooksAndMotionNet
from aolme_lake.training.export import export_onnx, load_weights
from aolme_lake.training.staging import CLASSES
from aolme_lake.vision.motion import DESCRIPTORS
from aolme_lake.vision.spots import crop_round

STARTER = SHIPPED_WEIGHTS / "looks-and-motion.onnx"
FEATURES = 1 + 2 * LOOKS_FEATURES + DESCRIPTORS
DECAYS, USUAL_DECAY = (3.0, 0.3, 0.03, 0.003), 0.3
STEPS, MOTION_SAY = 150, 5.0


@cache
def _starter() -> LooksAndMotionNet:
    load_weights(network := LooksAndMotionNet(), STARTER)
    return network


def _features(
    starter: LooksAndMotionNet, activity: str, crops: torch.Tensor, descriptors: torch.Tensor
) -> torch.Tensor:
    """First the starter's own logit, or 0 for an activity that it does not know."""
    looks = starter.looks(crops)
    scores = starter.scores(looks, descriptors)
    own = scores[:, [CLASSES.index(activity)]] if activity in CLASSES else scores[:, :1] * 0 + 0.5
    own = own.clamp(0.01, 0.99)
    return torch.cat([(own / (1 - own)).log(), looks, descriptors], 1)


class Cutter:
    def __init__(self, weights: Path, activity: str, of_people: bool = False) -> None:
        """`weights` are the starter's, named only so that the cache follows them."""
        self._activity, self._of_people = activity, of_people

    @torch.inference_mode()
    def cut(self, window: Window, boxes: np.ndarray, is_active: bool) -> dict[str, np.ndarray]:
        if self._of_people:
            inputs = [looks_and_stance(window, box) for box in boxes]
        else:
            window = window.thinned(FRAMES_PER_S)
            inputs = [
                (crop_round(window.still, box, CROP_PX), window.motion(box).descriptors)
                for box in boxes
                if window.motion(box).is_sustained
            ]
        if not inputs:
            return {}
        crops, descriptors = map(np.stack, zip(*inputs, strict=True))
        features = _features(
            _starter(), self._activity, *map(torch.from_numpy, (crops, descriptors))
        )
        return {"features": features.half().numpy()}


class Head(nn.Module):
    centre: torch.Tensor
    scale: torch.Tensor

    def __init__(self, features: torch.Tensor) -> None:
        super().__init__()
        spread = features[:, 1:].std(0)
        scale = 1 / (spread + 0.3 * spread.mean())
        # There are few measures of motion beside the thousands of looks, so each gets more say.
        scale[-DESCRIPTORS:] = MOTION_SAY / (spread[-DESCRIPTORS:] + 0.1)
        self.register_buffer("centre", features[:, 1:].mean(0))
        self.register_buffer("scale", scale)
        self.weight = nn.Parameter(torch.zeros(FEATURES - 1))
        self.trust, self.bias = nn.Parameter(torch.ones(())), nn.Parameter(torch.zeros(()))

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        own = (features[:, 1:] - self.centre) @ (self.scale * self.weight)
        return self.trust * features[:, 0] + own + self.bias


class Fitted(nn.Module):
    def __init__(self, activity: str, starter: LooksAndMotionNet, head: Head) -> None:
        super().__init__()
        self.activity, self.starter, self.head = activity, starter, head

    def forward(self, crops: torch.Tensor, descriptors: torch.Tensor) -> torch.Tensor:
        return self.head(_features(self.starter, self.activity, crops, descriptors)).sigmoid()[
            :, None
        ]


class _Bags:
    """The spots of many examples in one matrix."""

    def __init__(self, examples: pd.DataFrame, device: str) -> None:
        spots = list(read(examples, "features"))
        self.features = torch.from_numpy(np.concatenate(spots)).to(device).float()
        self.owner = torch.repeat_interleave(torch.tensor(list(map(len, spots)))).to(device)
        self.verdicts = torch.tensor(examples["is_active"].to_numpy(np.float32), device=device)
        # Each verdict weighs half, though at most five times what its numbers would give it.
        share = self.verdicts.mean().clamp(0.1, 0.9)
        self.weights = torch.where(self.verdicts == 1, 0.5 / share, 0.5 / (1 - share))

    def logits(self, head: Head) -> torch.Tensor:
        best = torch.zeros_like(self.verdicts)
        return best.scatter_reduce(0, self.owner, head(self.features), "amax", include_self=False)

    def loss(self, head: Head) -> torch.Tensor:
        return functional.binary_cross_entropy_with_logits(
            self.logits(head), self.verdicts, self.weights
        )


def train_default(
    examples: pd.DataFrame, activity: str, device: str, out: Path
) -> tuple[np.ndarray, dict[str, Any]]:
    """Writes the model. Returns its settings, after its scores for test examples with spots."""
    usable = examples[examples["has_spots"]]
    bags = {str(split): _Bags(rows, device) for split, rows in usable.groupby("split")}
    decay = USUAL_DECAY
    if usable.loc[usable["split"] == "validation", "is_active"].nunique() == 2:
        decay = min(
            DECAYS, key=lambda each: bags["validation"].loss(_fit(bags["train"], each)).item()
        )
    head = _fit(_Bags(usable[usable["split"] != "test"], device), decay)
    scores = bags["test"].logits(head).sigmoid().cpu().numpy() if "test" in bags else np.zeros(0)
    shapes = torch.zeros(2, CROP_PX, CROP_PX, 3, dtype=torch.uint8), torch.zeros(2, DESCRIPTORS)
    fitted = Fitted(activity, _starter(), head.cpu())
    export_onnx(fitted, shapes, ((0,), (0,)), out, {"classes": activity}, shrink=True)
    return scores, {"decay": decay}


def _fit(bags: _Bags, decay: float) -> Head:
    head = Head(bags.features).to(bags.features.device)
    optimiser = torch.optim.LBFGS(
        head.parameters(), max_iter=STEPS, history_size=20, line_search_fn="strong_wolfe"
    )

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        total = bags.loss(head) + decay * head.weight.square().sum() + 0.02 * (head.trust - 1) ** 2
        total.backward()
        return total

    optimiser.step(loss)
    return head.requires_grad_(False)
