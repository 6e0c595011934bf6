"""Steadying scores over time. A hand that goes on working in one place goes on doing one thing."""

from statistics import median

import numpy as np

from aolme_lake.activity.arrays import boxes_of, with_columns
from aolme_lake.vision.boxes import iou

SAME_PLACE_IOU = 0.35


def smoothed(spots: np.ndarray, reach_s: float) -> np.ndarray:
    """Give each spot the median score at its place within `reach_s`. `spots` are in time order.

    A score of 0 says "at rest". It stays 0 and has no vote, or pauses would erase short turns.
    """
    if not reach_s:
        return spots
    scores = spots["score"].copy()
    working = np.flatnonzero(scores)
    starts, boxes = spots["start_s"][working], boxes_of(spots)[working]
    votes = scores[working]
    for start_s in np.unique(starts):
        own, near = (
            slice(
                starts.searchsorted(start_s - reach), starts.searchsorted(start_s + reach, "right")
            )
            for reach in (0, reach_s)
        )
        alike = iou(boxes[own], boxes[near]) > SAME_PLACE_IOU
        scores[working[own]] = [median(votes[near][row].tolist()) for row in alike]
    return with_columns(spots, score=scores)
