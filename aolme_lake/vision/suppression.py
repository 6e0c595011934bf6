"""From many overlapping boxes to one for each object."""

from dataclasses import replace

import cv2
import numpy as np

from aolme_lake.vision.boxes import Detections, iou


def distinct(found: Detections, same_iou: float) -> Detections:
    """Surest first, without any box that overlaps a surer one by more than `same_iou`."""
    kept = cv2.dnn.NMSBoxes(found.boxes.tolist(), found.confidences.tolist(), 0, same_iou)
    return found[np.array(kept, int)]


def softened(found: Detections, least_confidence: float) -> Detections:
    """Soft-NMS: a box that overlaps a surer one only loses confidence. Hands do overlap."""
    confidences, kept = cv2.dnn.softNMSBoxes(
        found.boxes.round().astype(int).tolist(), found.confidences.tolist(), least_confidence, 0
    )
    return replace(found[np.array(kept, int)], confidences=np.array(confidences, np.float32))


def agreed(kept: Detections, voters: Detections) -> Detections:
    """Each box as the mean of those like it, which is steadier. `voters` include the kept ones."""
    votes = (iou(kept.boxes, voters.boxes) > 0.5) * voters.confidences**2
    return replace(kept, boxes=votes @ voters.boxes / votes.sum(1, keepdims=True).clip(1e-12))
