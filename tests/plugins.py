"""A user's own classifier, as a pipeline file names it."""

import numpy as np


class Constant:
    def __init__(self, score):
        self._score = score

    def score(self, window, boxes):
        return np.full(len(boxes), self._score)
