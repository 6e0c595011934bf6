"""What is kept of one frame in each window, to tell later whether the camera or the people moved.

Nothing in it can be looked at as a picture of anyone: it has a rough colour for each 16 px, and,
only where the view may have changed, the places and binary codes of some corners.
"""

from typing import NamedTuple

import cv2
import numpy as np

from aolme_lake.video.frame import Frame

CELL_PX = 16
LEVELS = (np.array([45, 90, 140, 195]), np.array([121, 134, 146]), np.array([110, 122, 135]))
"""The edges between the kinds of brightness, redness and blueness."""
COLOURS = 5 * 4 * 4
PROBES, LEAST_STILL_SHARE, STILL_PX = 60, 0.2, 0.5
LANDMARKS = 500
LANDMARK = np.dtype([("point", "f4", 2), ("code", "u1", 32)])


class Glance(NamedTuple):
    time_s: float
    columns: int
    colours: bytes
    landmarks: bytes
    """Empty if the view is that of the last glance that has any."""
    has_landmarks: bool

    @property
    def colour_map(self) -> np.ndarray:
        return np.frombuffer(self.colours, np.uint8).reshape(-1, self.columns)


class Glancer:
    """Make a new one for each block, so that results do not depend on the chunks."""

    def __init__(self) -> None:
        self._reference: np.ndarray | None = None
        self._probes: np.ndarray = np.zeros((0, 1, 2), np.float32)

    def glance(self, frame: Frame) -> Glance:
        colours, half = _colours(frame.rgb), cv2.resize(frame.grey, None, fx=0.5, fy=0.5)
        if self._is_still(half):
            return Glance(frame.time_s, colours.shape[1], colours.tobytes(), b"", False)
        corners = cv2.goodFeaturesToTrack(half, PROBES, 0.01, 16)
        self._reference, self._probes = half, self._probes[:0] if corners is None else corners
        return Glance(frame.time_s, colours.shape[1], colours.tobytes(), _landmarks(half), True)

    def _is_still(self, half: np.ndarray) -> bool:
        """People move, but never all of a room's corners at once. A zoom spares only its middle."""
        if self._reference is None or not len(self._probes):
            return False
        moved, found, errors = cv2.calcOpticalFlowPyrLK(  # type: ignore[call-overload]
            self._reference, half, self._probes, None, winSize=(9, 9), maxLevel=0
        )
        is_near = np.linalg.norm(moved - self._probes, axis=2) < STILL_PX
        still = self._probes[(found > 0) & is_near & (errors < 12)]
        return len(still) >= max(LEAST_STILL_SHARE * len(self._probes), 4) and bool(
            np.ptp(still, axis=0).max() > half.shape[1] / 4
        )


def _colours(rgb: np.ndarray) -> np.ndarray:
    size = (rgb.shape[1] // CELL_PX, rgb.shape[0] // CELL_PX)
    sampled = cv2.resize(rgb, (size[0] * 4, size[1] * 4))
    cells = cv2.cvtColor(
        cv2.resize(sampled, size, interpolation=cv2.INTER_AREA), cv2.COLOR_RGB2YCrCb
    )
    light, red, blue = (edges.searchsorted(cells[..., at]) for at, edges in enumerate(LEVELS))
    return (light * 16 + red * 4 + blue).astype(np.uint8)


def _landmarks(half: np.ndarray) -> bytes:
    finder = cv2.ORB.create(LANDMARKS, nlevels=4, edgeThreshold=12, patchSize=19, fastThreshold=8)
    points, codes = finder.detectAndCompute(half, None)
    found = np.zeros(len(points), LANDMARK)
    if points:
        found["point"], found["code"] = np.array(cv2.KeyPoint.convert(points)) * 2 + 0.5, codes
    return found.tobytes()
