"""Fitting the default classifier's motion heads, on rehearsals of the clips.

They see no pixels. The clips have so few subjects that a head which did would learn their desks.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch.nn import functional

from aolme_lake.training.classifier_net import LooksAndMotionNet, MotionHead
from aolme_lake.training.rehearsals import RESTING, Rehearsal
from aolme_lake.training.staging import CLASSES
from aolme_lake.vision.boxes import as_boxes, share_inside
from aolme_lake.vision.detector import CentrePointDetector
from aolme_lake.vision.motion import find_stirs, measure_motion
from aolme_lake.vision.spots import propose_spots

DRAWN_WEIGHT = 0.3
DETECTOR_ZOOM = 352 / 480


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
    _fit_head(network.at_work, spots, (spots["action"] != RESTING).tolist(), blur=0.2, decay=1e-4)
    _fit_head(
        network.manner, working, list(map(CLASSES.index, working["action"])), blur=1.0, decay=3e-3
    )


def _fit_head(
    head: MotionHead, spots: pd.DataFrame, answers: Sequence[int], blur: float, decay: float
) -> None:
    """`blur` is noise on the descriptors, in standard deviations, against learning subjects."""
    descriptors, classes = (
        torch.tensor(np.stack(spots["descriptors"].tolist())),
        torch.tensor(answers).long(),
    )
    weights = torch.tensor(spots["weight"].to_numpy(np.float32))
    weights /= torch.bincount(classes, weights)[classes] * len(classes.unique())
    torch.manual_seed(0)
    head.load_state_dict(MotionHead(int(classes.max()) + 1).state_dict())
    head.centre, head.spread = descriptors.mean(0), descriptors.std(0).clamp(min=1e-3)
    optimiser = torch.optim.Adam(head.parameters(), 0.01, weight_decay=decay)
    for _ in range(500):
        optimiser.zero_grad()
        logits = head(descriptors + blur * head.spread * torch.randn_like(descriptors))
        (functional.cross_entropy(logits, classes, reduction="none") @ weights).backward()
        optimiser.step()
