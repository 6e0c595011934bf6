"""Scoring one window's nameless boxes for each activity."""

from typing import NamedTuple

import numpy as np

from aolme_lake.activity.proposals import Proposals
from aolme_lake.activity.rules import ProposalRules
from aolme_lake.activity.window import Classifier
from aolme_lake.errors import AolmeError


class ScoredSpot(NamedTuple):
    start_s: float
    end_s: float
    x: float
    y: float
    width: float
    height: float
    score: float
    focus_x: float
    focus_y: float
    """The middle of the movement, which says whose hands are at work."""
    moving_from_s: float
    moving_to_s: float
    """The part of the window in which it moved, which places an episode's ends."""


def score_window(
    proposals: Proposals, rules: ProposalRules, classifier: Classifier
) -> list[ScoredSpot]:
    window, span, boxes = proposals.window, proposals.span, proposals.boxes(rules)
    if not len(boxes):
        return []
    scores = np.asarray(classifier.score(window, boxes), float)
    if scores.shape != (len(boxes),) or not ((scores >= 0) & (scores <= 1)).all():
        raise AolmeError(f"{type(classifier).__name__} must give one score from 0 to 1 per box")
    scored = []
    for box, score in zip(boxes, scores.tolist(), strict=True):
        focus, moving = proposals.movement(box, rules)
        scored.append(ScoredSpot._make([*span, *box.tolist(), score, *focus.tolist(), *moving]))
    return scored
