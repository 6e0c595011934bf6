"""Teaching the classifier's backbone to see hands as a larger network does.

A few hundred labelled hands are soon learnt by heart. So the main task is to reproduce DINOv2's
features of each crop, from a worse view than DINOv2 had, and the labels are only a side task.
Training is kept short, since a long one forgets ImageNet and does worse on new people.
No clip is seen here, so the clips' subjects stay new to the backbone.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import cast

import cv2
import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from torch import nn
from torch.nn import functional

from aolme_lake.training.basics import fast_precision, normalise
from aolme_lake.training.classifier_net import LOOKS_FEATURES, SHARED_STAGES, LooksAndMotionNet
from aolme_lake.training.crops import UNKNOWN, Crop, worsen
from aolme_lake.training.loop import fit
from aolme_lake.training.staging import CLASSES

TEACHER = "facebook/dinov2-small"
TEACHER_PATCHES, PATCH_PX = 10, 14
BATCH = 32
LABEL_WEIGHT = 0.05
TEACHER_PENALTY, TUNED_PENALTY, GENERAL_PENALTY = 0.007, 0.035, 0.23
"""Strong, because the stills are portraits and the hands to be scored are not."""
BIASES = {"typing": 0.4, "writing": 0.3}
"""Added to the tuned head's logits: without them, it misses far more than it invents. With more,
a hand on the mouse passes for typing."""


def teacher_features(crops: Sequence[Crop], cache: Path) -> torch.Tensor:
    """For each crop, DINOv2's summary of the whole and mean of its middle patches, standardised."""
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
    stored = torch.from_numpy(np.load(cache))
    return (stored - stored.mean(0)) / stored.std(0)


def train_backbone(
    network: LooksAndMotionNet,
    crops: Sequence[Crop],
    targets: torch.Tensor,
    steps: int,
    checkpoint: Path,
) -> nn.Linear:
    """Returns the layer that turns the backbone's features into the teacher's."""
    heads = nn.ModuleList(
        nn.Linear(LOOKS_FEATURES, size) for size in (targets.shape[1], len(CLASSES))
    )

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
            features = network.tuned_features(network.shared_maps(torch.from_numpy(images)))
            mimicked, logits = (head(features).float() for head in heads)
        answers = torch.tensor([crops[index].answer for index in chosen])
        wrong = functional.cross_entropy(logits, answers, ignore_index=UNKNOWN, label_smoothing=0.1)
        return functional.mse_loss(mimicked, targets[chosen]) + LABEL_WEIGHT * wrong

    rates = {network.tuned.blocks[SHARED_STAGES:]: 4e-4, network.tuned.conv_head: 4e-4, heads: 6e-4}
    fit(nn.ModuleList([network.tuned, heads]), loss_at, steps, rates, checkpoint)
    return cast(nn.Linear, heads[0])


def fit_looks(
    network: LooksAndMotionNet, mimic: nn.Linear, crops: Sequence[Crop], targets: torch.Tensor
) -> None:
    """The tuned backbone's head is the mean of two, folded with `mimic`.

    One is fitted on the teacher's features and one on the mimicked ones. They err in other places.
    """
    labelled = [crop for crop in crops if crop.answer != UNKNOWN]
    rng, tuned, general = np.random.default_rng(0), [], []
    network.eval().to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    for first in range(0, len(labelled), BATCH):
        images = [
            worsen(crop, crops[int(rng.integers(len(crops)))], rng)
            for crop in labelled[first : first + BATCH]
        ]
        with torch.no_grad(), fast_precision():
            shared = network.shared_maps(torch.from_numpy(np.stack(images)))
            tuned.append(network.tuned_features(shared).float())
            general.append(network.general_features(shared).float())
    answers = torch.tensor([crop.answer for crop in labelled])
    weight, bias = _regress(torch.cat(general), answers, GENERAL_PENALTY)
    network.general_looks.load_state_dict({"weight": weight, "bias": bias})
    taught = targets[[index for index, crop in enumerate(crops) if crop.answer != UNKNOWN]]
    heads = (
        _regress(taught, answers, TEACHER_PENALTY),
        _regress(mimic(torch.cat(tuned)).detach(), answers, TUNED_PENALTY),
    )
    weight, bias = (torch.stack(parts).mean(0) for parts in zip(*heads, strict=True))
    bias += torch.tensor([BIASES.get(name, 0) for name in CLASSES])
    network.tuned_looks.load_state_dict(
        {"weight": weight @ mimic.weight, "bias": weight @ mimic.bias + bias}
    )


def _regress(
    features: torch.Tensor, answers: torch.Tensor, penalty: float
) -> tuple[torch.Tensor, torch.Tensor]:
    """The weight and bias of a logistic regression in which each class counts the same."""
    centre, spread = features.mean(0), features.std(0) + features.std(0).mean() / 2
    regression = LogisticRegression(C=1 / (2 * penalty * len(answers)), class_weight="balanced")
    regression.fit(((features - centre) / spread).numpy(), answers.numpy())
    weight = torch.tensor(regression.coef_).float() / spread
    return weight, torch.tensor(regression.intercept_).float() - weight @ centre
