"""The objects in a stream of frames: detected, tracked between detections, and projected."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from aolme_lake.video.frame import Frame
from aolme_lake.vision.detector import Detector
from aolme_lake.vision.projection import project_hands
from aolme_lake.vision.tracking import KeyboardTracker

MOST_TRACKED = 8


class Sighting(NamedTuple):
    time_s: float
    label: str
    x: float
    y: float
    width: float
    height: float
    confidence: float
    source: str


@dataclass
class Watcher:
    """Make a new one for each block, so that no tracker outlives a possible chunk boundary."""

    detector: Detector
    hands_every_s: int
    keyboards_every_s: int
    track_every_s: int
    least_cluster_area_px: float
    _tracked: list[tuple[KeyboardTracker, float]] = field(default_factory=list)

    def watch(self, frames: Sequence[Frame], start_s: float) -> list[Sighting]:
        """What is seen in one segment of 12 s."""
        sightings, hands = [], []
        for frame in frames:
            wants_hands = _is_due(frame, self.hands_every_s)
            wants_keyboards = _is_due(frame, self.keyboards_every_s)
            if wants_hands or wants_keyboards:
                found = self.detector.detect(frame.rgb)
                found = found[np.where(found.labels == "keyboard", wants_keyboards, wants_hands)]
                sightings += [_sighting(frame.time_s, *row, "detector") for row in found.rows()]
                if wants_hands:
                    hands.append(found.labelled("hand").boxes)
            if wants_keyboards:
                self._tracked = [
                    (KeyboardTracker(frame.rgb, box), confidence)
                    for _, box, confidence in found.labelled("keyboard").rows()[:MOST_TRACKED]
                ]
            elif _is_due(frame, self.track_every_s):
                sightings += [
                    _sighting(frame.time_s, "keyboard", moved, confidence, "tracker")
                    for tracker, confidence in self._tracked
                    if (moved := tracker.update(frame.rgb)) is not None
                ]
        height, width = frames[0].grey.shape
        clusters = project_hands(hands, (width, height), self.least_cluster_area_px)
        return sightings + [
            _sighting(start_s, "hand_cluster", box, np.nan, "projection") for box in clusters
        ]


def _is_due(frame: Frame, every_s: int) -> bool:
    """One second into each period, which for a window of 3 s is near its middle."""
    return (frame.time_s - 1) % every_s == 0


def _sighting(
    time_s: float, label: str, box: np.ndarray, confidence: float, source: str
) -> Sighting:
    x, y, width, height = box.tolist()
    return Sighting(time_s, label, x, y, width, height, confidence, source)
