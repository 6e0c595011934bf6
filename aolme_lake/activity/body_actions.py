"""The classifiers of whole people: a raised hand, and any action that a lab has trained."""

from pathlib import Path

import numpy as np

from aolme_lake.activity.looks_and_motion import CROP_PX
from aolme_lake.activity.stance import describe, describe_stills
from aolme_lake.activity.window import Window
from aolme_lake.vision.onnx_model import load_model
from aolme_lake.vision.spots import crop_round


class HandRaising:
    """Each pose is judged alone. A hand must be up in two of them, so for about a second."""

    def __init__(self, weights: Path) -> None:
        self._model = load_model(weights)

    def score_poses(self, points: np.ndarray) -> np.ndarray:
        return self._model.run(describe_stills(points))[0]

    def score(self, window: Window, boxes: np.ndarray) -> np.ndarray:
        each = (np.sort([0, *self.score_poses(window.body_at(box).points)]) for box in boxes)
        return np.array([scores[-2] for scores in each])


class LooksAndStance:
    """A head from `aolme train classifier`, on the person's picture and their keypoints."""

    def __init__(self, weights: Path) -> None:
        self._model = load_model(weights)

    def score(self, window: Window, boxes: np.ndarray) -> np.ndarray:
        inputs = (looks_and_stance(window, box) for box in boxes)
        return np.array(
            [self._model.run(*(own[None] for own in each))[0].item() for each in inputs]
        )


def looks_and_stance(window: Window, box: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The same shapes as a hand's looks and motion, so that one network serves for both."""
    return crop_round(window.still, box, CROP_PX), describe(window.body_at(box))
