"""Non-maximum suppression."""

import cv2
import numpy as np

from aolme_lake.vision.boxes import Detections


def distinct(found: Detections, same_iou: float) -> Detections:
    """Surest first, without any box that overlaps a surer one by more than `same_iou`."""
    kept = cv2.dnn.NMSBoxes(found.boxes.tolist(), found.confidences.tolist(), 0, same_iou)
    return found[np.array(kept, int)]
