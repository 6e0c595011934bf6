"""Running a dyadic 3D-CNN, the classifier of the activity paper."""

from pathlib import Path

import cv2
import numpy as np

from aolme_lake.activity.grid import WINDOW_S
from aolme_lake.activity.window import Window
from aolme_lake.errors import AolmeError
from aolme_lake.vision.boxes import pixel_slices
from aolme_lake.vision.onnx_model import load_model

SIDE_PX = 224


class DyadicClassifier:
    """`weights` is an export of `aolme_lake.training.dyadic_net.DyadicNet`."""

    def __init__(self, weights: Path) -> None:
        self._model = load_model(weights)
        self._frames_per_s = int(self._model.metadata["frames_per_s"])

    def score(self, window: Window, boxes: np.ndarray) -> np.ndarray:
        if window.frames_per_s != self._frames_per_s:
            raise AolmeError(
                f"the dyadic model takes {self._frames_per_s} frames a second, so the pipeline "
                f"needs `frames_per_s = {self._frames_per_s}`"
            )
        return np.array([self._model.run(cut_clip(window, box)[None])[0].item() for box in boxes])


def cut_clip(window: Window, box: np.ndarray) -> np.ndarray:
    """The paper's input: blue, green and red from 0 to 255, stretched square, channels first.

    A video's last window may be short. Its last frame is held to fill it.
    """
    crops = [
        cv2.resize(frame.rgb[pixel_slices(box)], (SIDE_PX, SIDE_PX)) for frame in window.frames
    ]
    crops += crops[-1:] * (WINDOW_S * window.frames_per_s - len(crops))
    return np.stack(crops)[..., ::-1].transpose(3, 0, 1, 2).astype(np.float32, order="C")
