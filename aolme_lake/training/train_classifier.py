"""Fitting the default classifier's heads: looks from still pictures, motion from clips.

The clips have so few subjects that a head which saw their looks would learn their desks.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch.nn import functional

from aolme_lake.activity.looks_and_motion import CROP_PX
from aolme_lake.training.basics import fast_precision
from aolme_lake.training.classifier_net import LooksAndMotionNet, MotionHead
from aolme_lake.training.grips import Hand, draw_crop
from aolme_lake.training.pictures import Picture
from aolme_lake.training.rehearsals import RESTING, Rehearsal
from aolme_lake.training.staging import CLASSES
from aolme_lake.vision.boxes import as_boxes, share_inside
from aolme_lake.vision.detector import CentrePointDetector
from aolme_lake.vision.motion import find_stirs, measure_motion
from aolme_lake.vision.spots import propose_spots

BATCH = 16
LOOKS_PENALTY = 0.24
"""Strong, because the stills are portraits and the hands to be scored are not."""
DRAWN_WEIGHT = 0.3
DETECTOR_ZOOM = 352 / 480


def describe_looks(
    network: LooksAndMotionNet,
    pools: dict[str, list[Hand]],
    neighbours: Sequence[Picture],
    count: int,
) -> tuple[torch.Tensor, torch.Tensor]:
    """The backbone's features of about `count` random crops, and their classes."""
    rng = np.random.default_rng(0)
    network.eval().to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    features, classes = [], []
    for _ in range(count // BATCH):
        crops, own = zip(
            *(draw_crop(pools, neighbours, CROP_PX, rng) for _ in range(BATCH)), strict=True
        )
        with torch.no_grad(), fast_precision():
            features.append(network.features(torch.from_numpy(np.stack(crops))).float())
        classes += own
    return torch.cat(features), torch.tensor(classes)


def fit_looks(head: torch.nn.Linear, features: torch.Tensor, classes: torch.Tensor) -> None:
    """Logistic regression on standardised features, with the standardising folded into the head."""
    centre, spread = features.mean(0), features.std(0) + features.std(0).mean() / 2
    standard, balance = (features - centre) / spread, 1 / torch.bincount(classes)
    optimiser = torch.optim.LBFGS(head.parameters(), max_iter=80, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        value = (
            functional.cross_entropy(head(standard), classes, balance)
            + LOOKS_PENALTY * head.weight.square().sum()
        )
        value.backward()
        return value

    optimiser.step(loss)
    with torch.no_grad():
        head.weight /= spread
        head.bias -= head.weight @ centre


def describe_motion(rehearsals: Iterable[Rehearsal], detector_weights: Path) -> pd.DataFrame:
    """A row for each moving spot that the pipeline's own code proposes in the rehearsals."""
    rows = []
    for rehearsal in rehearsals:
        short_side_px = round(min(rehearsal.picture.shape[:2]) * DETECTOR_ZOOM)
        seen = CentrePointDetector(detector_weights, short_side_px, 0.3).detect(rehearsal.picture)
        spots = propose_spots(seen, as_boxes([]), find_stirs(rehearsal.greys)).boxes
        for place, action in rehearsal.actions:
            own = spots[share_inside(spots, place[None])[:, 0] > 0.6]
            moving = [
                motion
                for box in own
                if (motion := measure_motion(rehearsal.greys, box)).is_sustained
            ]
            weight = (DRAWN_WEIGHT if rehearsal.subject == "drawn" else 1) / max(len(moving), 1)
            rows += [(rehearsal.subject, action, weight, motion.descriptors) for motion in moving]
    return pd.DataFrame(rows, columns=["subject", "action", "weight", "descriptors"])


def fit_motion(network: LooksAndMotionNet, spots: pd.DataFrame) -> None:
    """One head tells work from rest. The other tells the kinds of work apart."""
    working = spots[spots["action"] != RESTING]
    _fit_head(network.at_work, spots, (spots["action"] != RESTING).tolist(), blur=0.1, decay=3e-4)
    _fit_head(
        network.manner, working, list(map(CLASSES.index, working["action"])), blur=0.6, decay=3e-3
    )


def _fit_head(
    head: MotionHead, spots: pd.DataFrame, answers: Sequence[int], blur: float, decay: float
) -> None:
    """`blur` is noise on the descriptors, in standard deviations. It keeps the head from subjects."""
    descriptors, classes = (
        torch.tensor(np.stack(spots["descriptors"].tolist())),
        torch.tensor(answers).long(),
    )
    weights = torch.tensor(spots["weight"].to_numpy(np.float32))
    weights /= torch.bincount(classes, weights)[classes] * len(classes.unique())
    torch.manual_seed(0)
    head.load_state_dict(MotionHead(int(classes.max()) + 1).state_dict())
    head.centre, head.spread = descriptors.mean(0), descriptors.std(0)
    optimiser = torch.optim.Adam(head.parameters(), 0.01, weight_decay=decay)
    for _ in range(500):
        optimiser.zero_grad()
        logits = head(descriptors + blur * head.spread * torch.randn_like(descriptors))
        (functional.cross_entropy(logits, classes, reduction="none") @ weights).backward()
        optimiser.step()
