"""Scoring one window's nameless boxes for each activity."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from aolme_lake.activity.window import Classifier, Window
from aolme_lake.errors import AolmeError
from aolme_lake.vision.boxes import Detections, as_boxes
from aolme_lake.vision.motion import find_stirs
from aolme_lake.vision.spots import propose_spots
from aolme_lake.vision.watcher import Sighting

LEAST_FRAMES = 3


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


def spots_of(
    window: Window, span: tuple[float, float], sightings: Sequence[Sighting]
) -> Detections:
    """`sightings` are those of the segment that holds the window."""
    if len(window.frames) < LEAST_FRAMES:
        return Detections.of([])
    seen = Detections.of(
        (seen.label, seen[2:6], seen.confidence)
        for seen in sightings
        if span[0] <= seen.time_s < span[1] and seen.source != "projection"
    )
    clusters = as_boxes([seen[2:6] for seen in sightings if seen.source == "projection"])
    return propose_spots(seen, clusters, find_stirs(window.greys))


def score_spots(
    window: Window,
    span: tuple[float, float],
    spots: Detections,
    proposed_by: Collection[str],
    classifier: Classifier,
) -> list[ScoredSpot]:
    boxes = spots.boxes[np.isin(spots.labels, list(proposed_by))]
    if not len(boxes):
        return []
    scores = np.asarray(classifier.score(window, boxes), float)
    if scores.shape != (len(boxes),) or not ((scores >= 0) & (scores <= 1)).all():
        raise AolmeError(f"{type(classifier).__name__} must give one score from 0 to 1 per box")
    scored = []
    for box, score in zip(boxes, scores.tolist(), strict=True):
        motion = window.motion(box)
        moving = _moving_span(window, motion.moving, span)
        scored.append(
            ScoredSpot._make([*span, *box.tolist(), score, *motion.focus.tolist(), *moving])
        )
    return scored


def _moving_span(
    window: Window, moving: np.ndarray, span: tuple[float, float]
) -> tuple[float, float]:
    """A box that never moved keeps the whole window: an activity need not be a movement."""
    steps = np.flatnonzero(moving)
    if not len(steps):
        return span
    times = [frame.time_s for frame in window.frames]
    return times[steps[0]], span[1] if steps[-1] == len(moving) - 1 else times[steps[-1] + 1]
