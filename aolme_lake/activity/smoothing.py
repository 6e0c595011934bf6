"""Steadying scores over time. A hand that goes on moving in one place goes on doing one thing."""

import numpy as np
import pandas as pd

from aolme_lake.vision.boxes import BOX_COLUMNS, iou

SAME_PLACE_IOU = 0.35
SUREST = 0.02
"""No single window may count as surer than this, either way."""


def smoothed(spots: pd.DataFrame, reach_s: float) -> pd.DataFrame:
    """Average the log-odds of moving spots over neighbouring windows. `spots` are in time order."""
    if not reach_s:
        return spots
    moving = np.flatnonzero(spots["keeps_moving"])
    scores = spots["score"].to_numpy(copy=True)
    starts, boxes = spots["start_s"].to_numpy()[moving], spots[BOX_COLUMNS].to_numpy()[moving]
    chances = scores[moving].clip(SUREST, 1 - SUREST)
    log_odds = np.log(chances / (1 - chances))
    for start_s in np.unique(starts):
        own, near = (
            slice(
                starts.searchsorted(start_s - reach), starts.searchsorted(start_s + reach, "right")
            )
            for reach in (0, reach_s)
        )
        alike = iou(boxes[own], boxes[near]) > SAME_PLACE_IOU
        scores[moving[own]] = 1 / (1 + np.exp(-(alike @ log_odds[near]) / alike.sum(1)))
    return spots.assign(score=scores)
