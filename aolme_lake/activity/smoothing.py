"""Steadying scores over time. A hand that goes on working in one place goes on doing one thing."""

from statistics import median

import numpy as np
import pandas as pd

from aolme_lake.vision.boxes import BOX_COLUMNS, iou

SAME_PLACE_IOU = 0.35


def smoothed(spots: pd.DataFrame, reach_s: float) -> pd.DataFrame:
    """Give each spot the median score at its place within `reach_s`. `spots` are in time order.

    A score of 0 says "at rest". It stays 0 and has no vote, or pauses would erase short turns.
    """
    if not reach_s:
        return spots
    scores = spots["score"].to_numpy(copy=True)
    working = np.flatnonzero(scores)
    starts, boxes = spots["start_s"].to_numpy()[working], spots[BOX_COLUMNS].to_numpy()[working]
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
    return spots.assign(score=scores)
