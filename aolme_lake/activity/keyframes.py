"""From one person's keyframes to their box over each span of time."""

import math
from collections.abc import Iterator, Mapping
from itertools import groupby, pairwise

import numpy as np

from aolme_lake.activity.edits import Box, Keyframe


def boxes_over_time(keyframes: Mapping[float, Keyframe]) -> Iterator[tuple[float, float, Box]]:
    """`keyframes` are by their moment on one clock. The last one holds for ever."""
    for start_s, end_s in pairwise([*sorted(keyframes), math.inf]):
        here, there = keyframes[start_s].box, keyframes.get(end_s)
        if here and there and there.box and there.glides:
            yield from _glide(start_s, end_s, here, there.box)
        elif here:
            yield start_s, end_s, here


def _glide(
    start_s: float, end_s: float, here: Box, there: Box
) -> Iterator[tuple[float, float, Box]]:
    """A box for each second, as the lab has, in whole pixels."""
    moments = np.arange(start_s, end_s)
    shares = ((moments - start_s) / (end_s - start_s))[:, None]
    boxes = (np.add(here, shares * np.subtract(there, here))).round().tolist()
    for box, run in groupby(zip(boxes, moments.tolist(), strict=True), lambda step: step[0]):
        seconds = [moment for _, moment in run]
        yield seconds[0], min(seconds[-1] + 1, end_s), tuple(box)
