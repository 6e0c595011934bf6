"""Proposing the nameless boxes of a 3 s window that are worth classifying."""

import cv2
import numpy as np

from aolme_lake.vision.boxes import Detections, areas, centres, intersections, share_inside
from aolme_lake.vision.suppression import distinct

LEAST_SIDE_PX = 8
SAME_SPOT_IOU = 0.3
MOST_SPOTS = 48


def propose_spots(seen: Detections, hand_clusters: np.ndarray, stirs: np.ndarray) -> Detections:
    """The hands seen in the window, and each other sign of work that no hand accounts for.

    A cluster stands in for a hand that is hidden for a moment. A keyboard or a place that keeps
    moving stands in for hands that the detector does not recognise. A moving place round two
    hands has a label of its own: it shows typing well, but in writing they are two people's.
    """
    spots = distinct(seen.labelled("hand"), SAME_SPOT_IOU)
    hands = spots.boxes
    stand_ins = {
        "hand_cluster": hand_clusters,
        "motion": stirs[np.argsort(-areas(stirs), kind="stable")],
        "keyboard": distinct(seen.labelled("keyboard"), SAME_SPOT_IOU).boxes,
    }
    for label, boxes in stand_ins.items():
        for box in boxes:
            explained = intersections(box[None], spots.boxes).sum() / max(areas(box), 1)
            if explained < 0.4 and not (share_inside(box[None], spots.boxes) > 0.7).any():
                holds_two = label == "motion" and (share_inside(hands, box[None]) > 0.8).sum() > 1
                spots = Detections.of(
                    [*spots.rows(), ("two_hands" if holds_two else label, box, 0)]
                )
    return spots[np.flatnonzero(spots.boxes[:, 2:].min(1) >= LEAST_SIDE_PX)[:MOST_SPOTS]]


def crop_round(image: np.ndarray, box: np.ndarray, side_px: int) -> np.ndarray:
    """A square view of the box with the pen, paper or keys near it. Small boxes get more room."""
    side = round(1.25 * np.sqrt(areas(box)) + 50)
    left, top = (centres(box) - side / 2).round().astype(int).tolist()
    inside = image[max(top, 0) : top + side, max(left, 0) : left + side]
    before_y, before_x = max(-top, 0), max(-left, 0)
    after_y, after_x = side - before_y - inside.shape[0], side - before_x - inside.shape[1]
    view = cv2.copyMakeBorder(
        inside, before_y, after_y, before_x, after_x, cv2.BORDER_CONSTANT, value=(114, 114, 114)
    )
    method = cv2.INTER_AREA if side > 1.5 * side_px else cv2.INTER_LINEAR
    return cv2.resize(view, (side_px, side_px), interpolation=method)
