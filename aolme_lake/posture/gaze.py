"""Which way a head is turned. Where two gazes cross is `gazes_cross` in schemas/macros.sql."""

import numpy as np

from aolme_lake.vision.keypoints import EARS, EYES, NOSE, seen

NOSE_AHEAD_OF_EARS, NOSE_AHEAD_OF_EYES = 1.4, 0.9
"""In halves of the distance between the two."""
PROFILE_DEGREES = 80


def head_directions(points: np.ndarray) -> np.ndarray:
    """In degrees: 0 faces the camera, 90 the picture's right, and 180 away. NaN if unknown."""
    across = seen(points)[..., 0]
    nose = across[:, NOSE]

    def by_pair(pair: list[int], ahead: float) -> np.ndarray:
        left, right = across[:, pair].T
        return np.degrees(np.arctan2((nose - (left + right) / 2) / ahead, (left - right) / 2))

    one_ear = np.fmax(*across[:, EARS].T)
    is_from_behind = np.isnan(nose) & (across[:, EARS[0]] < across[:, EARS[1]])
    directions = by_pair(EARS, NOSE_AHEAD_OF_EARS)
    for weaker in (
        by_pair(EYES, NOSE_AHEAD_OF_EYES),
        np.sign(nose - one_ear) * PROFILE_DEGREES,
        np.where(is_from_behind, 180, np.nan),
    ):
        directions = np.where(np.isnan(directions), weaker, directions)
    return directions
