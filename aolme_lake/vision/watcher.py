"""The objects in a stream of frames: detected, tracked between detections, and projected."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from aolme_lake.video.frame import Frame
from aolme_lake.vision.boxes import Detections, as_boxes
from aolme_lake.vision.detector import Detector
from aolme_lake.vision.projection import project_hands
from aolme_lake.vision.tracking import KeyboardTracker

MOST_TRACKED = 8
SAME_MOMENT_S = 0.5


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

    detectors: Mapping[str, Detector]
    """By label. One that serves several labels looks once."""
    imported: Mapping[str, Sequence[Sighting]]
    """By label, what another program detected. It takes the place of that label's detector."""
    hands_every_s: int
    keyboards_every_s: int
    track_every_s: int
    detect_when_lost: bool
    least_cluster_area_px: float
    _tracked: list[tuple[KeyboardTracker, float]] = field(default_factory=list)

    def watch(self, frames: Sequence[Frame], start_s: float) -> list[Sighting]:
        """What is seen in one segment of 12 s."""
        sightings, hands = [], []
        for frame in frames:
            due = ["hand", "person"] * _is_due(frame, self.hands_every_s)
            if _is_due(frame, self.keyboards_every_s):
                due.append("keyboard")
            elif _is_due(frame, self.track_every_s):
                followed = self._follow(frame)
                if self.detect_when_lost and len(followed) < len(self._tracked):
                    due.append("keyboard")
                else:
                    sightings += followed
            seen = self._detect(frame, due)
            sightings += seen
            if "hand" in due:
                hands.append(as_boxes([each[2:6] for each in seen if each.label == "hand"]))
            if "keyboard" in due:
                keyboards = [each for each in seen if each.label == "keyboard"][:MOST_TRACKED]
                self._tracked = [
                    (KeyboardTracker(frame.rgb, as_boxes(each[2:6])[0]), each.confidence)
                    for each in keyboards
                ]
                if self.detect_when_lost:
                    # OpenCV's KCF learns only from its first update, and so misses a move before.
                    self._follow(frame)
        height, width = frames[0].grey.shape
        clusters = project_hands(hands, (width, height), self.least_cluster_area_px)
        return sightings + [
            _sighting(start_s, "hand_cluster", box, np.nan, "projection") for box in clusters
        ]

    def _follow(self, frame: Frame) -> list[Sighting]:
        return [
            _sighting(frame.time_s, "keyboard", moved, confidence, "tracker")
            for tracker, confidence in self._tracked
            if (moved := tracker.update(frame.rgb)) is not None
        ]

    def _detect(self, frame: Frame, labels: Sequence[str]) -> list[Sighting]:
        found: dict[int, Detections] = {}
        sightings = []
        for label in labels:
            if label in self.imported:
                sightings += _nearest(self.imported[label], frame.time_s)
                continue
            if id(detector := self.detectors[label]) not in found:
                found[id(detector)] = detector.detect(frame.rgb)
            own = found[id(detector)].labelled(label)
            sightings += [_sighting(frame.time_s, *row, "detector") for row in own.rows()]
        return sightings


def _nearest(imported: Sequence[Sighting], time_s: float) -> list[Sighting]:
    """Those of the one frame that is closest to the moment, if any is close."""
    near = [each for each in imported if abs(each.time_s - time_s) <= SAME_MOMENT_S]
    best_s = min((each.time_s for each in near), key=lambda at: abs(at - time_s), default=None)
    return [each._replace(time_s=time_s) for each in near if each.time_s == best_s]


def _is_due(frame: Frame, every_s: int) -> bool:
    """One second into each period, which for a window of 3 s is near its middle."""
    return (frame.time_s - 1) % every_s == 0


def _sighting(
    time_s: float, label: str, box: np.ndarray, confidence: float, source: str
) -> Sighting:
    x, y, width, height = box.tolist()
    return Sighting(time_s, label, x, y, width, height, confidence, source)
