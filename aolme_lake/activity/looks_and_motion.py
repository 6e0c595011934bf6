"""Running the default classifier."""

from functools import partial
from pathlib import Path

import numpy as np

from aolme_lake.activity.window import Window
from aolme_lake.errors import AolmeError
from aolme_lake.vision.onnx_model import load_model
from aolme_lake.vision.spots import crop_round

CROP_PX = 160
FRAMES_PER_S = 5


class LooksAndMotion:
    """One activity's score from a network that gives them all. A box at rest scores 0 unseen."""

    def __init__(self, weights: Path, activity: str) -> None:
        self._model = load_model(weights)
        classes = self._model.metadata["classes"].split(",")
        if activity not in classes:
            raise AolmeError(f"{weights.name} knows only {', '.join(classes)}")
        self._column = classes.index(activity)

    def score(self, window: Window, boxes: np.ndarray) -> np.ndarray:
        if window.frames_per_s % FRAMES_PER_S:
            raise AolmeError(
                f"this classifier needs `frames_per_s` to be a multiple of {FRAMES_PER_S}"
            )
        window = window.thinned(FRAMES_PER_S)
        return np.array(
            [
                window.remember(self._model, box, partial(self._run, window, box))[self._column]
                if window.motion(box).is_sustained
                else 0
                for box in boxes
            ]
        )

    def _run(self, window: Window, box: np.ndarray) -> np.ndarray:
        crop = crop_round(window.still, box, CROP_PX)
        return self._model.run(crop[None], window.motion(box).descriptors[None])[0][0]
