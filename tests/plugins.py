"""A user's own models, as a pipeline file names them."""

import ctypes
import json
import os
import signal
import time
from pathlib import Path

import numpy as np

from aolme_lake.vision.boxes import Detections
from tests.videos import number_of


class Constant:
    def __init__(self, score):
        self._score = score

    def score(self, window, boxes):
        return np.full(len(boxes), self._score)


class TwoHands:
    """Instant stand-ins for the networks, for tests of the cluster rather than of vision."""

    def detect(self, image):
        return Detections.of(("hand", (x, 200, 60, 60), 0.9) for x in (100, 600))


class ByFrameNumber:
    """A score from the number that the frame shows. It misbehaves as the file `$TROUBLE` says."""

    def score(self, window, boxes):
        number = number_of(window.frames[0].grey)
        orders = Path(os.environ.get("TROUBLE", "absent"))
        trouble = json.loads(orders.read_text()) if orders.exists() else {}
        time.sleep(trouble.get("pause_s", 0))
        if action := trouble.get(str(number)):
            with orders.with_suffix(".tries").open("a") as tries:
                print(number, file=tries)
            ACTIONS[action]()
        return np.array([(number // 9 + int(box[0] > 400)) % 3 / 2 for box in boxes])


ACTIONS = {
    "crash": lambda: os.kill(os.getpid(), signal.SIGKILL),
    "hang": lambda: time.sleep(999),
    "hang with the lock": lambda: ctypes.PyDLL(None).sleep(999),
    "raise": lambda: 1 / 0,
}
