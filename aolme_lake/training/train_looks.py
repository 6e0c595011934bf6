"""Teaching the classifier's backbone to see hands as a larger network does.

A few hundred labelled hands are soon learnt by heart. So the main task is to reproduce DINOv2's
features of each crop, from a worse view than DINOv2 had, and the labels are only a side task.
No clip is seen here, so the clips' subjects stay new to the backbone.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import cast

import cv2
import numpy as np
import torch
from torch import nn
from torch.nn import functional

from aolme_lake.training.basics import fast_precision, normalise
from aolme_lake.training.classifier_net import LOOKS_FEATURES, LooksAndMotionNet
from aolme_lake.training.grips import UNKNOWN, Crop, worsen
from aolme_lake.training.loop import fit
from aolme_lake.training.staging import CLASSES

TEACHER = "facebook/dinov2-small"
TEACHER_PATCHES, PATCH_PX = 10, 14
BATCH = 32
LABEL_WEIGHT = 0.05
LOOKS_PENALTY = 0.07
"""Strong, because the stills are portraits and the hands to be scored are not."""


def teacher_features(crops: Sequence[Crop], cache: Path) -> torch.Tensor:
    """For each crop, DINOv2's summary of the whole and the mean of its middle patches."""
    if not cache.exists():
        from transformers import AutoModel

        teacher, features = AutoModel.from_pretrained(TEACHER).eval(), []
        size = (TEACHER_PATCHES * PATCH_PX,) * 2
        for first in range(0, len(crops), BATCH // 2):
            images = np.stack(
                [cv2.resize(crop.image, size) for crop in crops[first : first + BATCH // 2]]
            )
            with torch.no_grad(), fast_precision():
                tokens = teacher(pixel_values=normalise(torch.from_numpy(images))).last_hidden_state
            patches = tokens[:, 1:].unflatten(1, (TEACHER_PATCHES, TEACHER_PATCHES))
            features.append(
                torch.cat([tokens[:, 0], patches[:, 2:-2, 2:-2].mean((1, 2))], 1).float()
            )
        np.save(cache, torch.cat(features).numpy())
    return torch.from_numpy(np.load(cache))


def train_backbone(
    network: LooksAndMotionNet,
    crops: Sequence[Crop],
    targets: torch.Tensor,
    steps: int,
    checkpoint: Path,
) -> nn.Linear:
    """Returns the layer that turns the backbone's features into the teacher's, standardised."""
    targets = (targets - targets.mean(0)) / targets.std(0)
    heads = nn.ModuleList(
        nn.Linear(LOOKS_FEATURES, size) for size in (targets.shape[1], len(CLASSES))
    )
    blocks = network.backbone.blocks

    def loss_at(step: int) -> torch.Tensor:
        rng = np.random.default_rng(step)
        chosen, neighbours = rng.integers(len(crops), size=(2, BATCH))
        images = np.stack(
            [
                worsen(crops[own], crops[other], rng)
                for own, other in zip(chosen, neighbours, strict=True)
            ]
        )
        with fast_precision():
            features = network.features(torch.from_numpy(images))
            mimicked, logits = (head(features).float() for head in heads)
        answers = torch.tensor([crops[index].answer for index in chosen])
        wrong = functional.cross_entropy(logits, answers, ignore_index=UNKNOWN, label_smoothing=0.1)
        return functional.mse_loss(mimicked, targets[chosen]) + LABEL_WEIGHT * wrong

    rates = {blocks[2:]: 4e-4, network.backbone.conv_head: 4e-4, heads: 6e-4}
    fit(nn.ModuleList([network.backbone, heads]), loss_at, steps, rates, checkpoint)
    return cast(nn.Linear, heads[0])


def fit_looks(network: LooksAndMotionNet, mimic: nn.Linear, crops: Sequence[Crop]) -> None:
    """Logistic regression on the mimicked features. Both layers fold into the `looks` head."""
    labelled = [crop for crop in crops if crop.answer != UNKNOWN]
    rng, batches = np.random.default_rng(0), []
    for first in range(0, len(labelled), BATCH):
        images = [
            worsen(crop, crops[int(rng.integers(len(crops)))], rng)
            for crop in labelled[first : first + BATCH]
        ]
        with torch.no_grad(), fast_precision():
            batches.append(network.features(torch.from_numpy(np.stack(images))).float())
    features = mimic(torch.cat(batches)).detach()
    answers = torch.tensor([crop.answer for crop in labelled])
    centre, spread = features.mean(0), features.std(0) + features.std(0).mean() / 2
    standard, balance = (features - centre) / spread, 1 / torch.bincount(answers)
    head = nn.Linear(features.shape[1], len(CLASSES))
    optimiser = torch.optim.LBFGS(head.parameters(), max_iter=80, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        value = functional.cross_entropy(head(standard), answers, balance)
        value = value + LOOKS_PENALTY * head.weight.square().sum()
        value.backward()
        return value

    optimiser.step(loss)
    weight = head.weight / spread
    network.looks.load_state_dict(
        {"weight": weight @ mimic.weight, "bias": weight @ (mimic.bias - centre) + head.bias}
    )
