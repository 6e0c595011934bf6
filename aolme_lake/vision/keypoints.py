"""Upper-body keypoints. A pose is (14, 3): each point's x, y and confidence, NaN if not found."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import numpy as np
import pandas as pd

NAMES = (
    "nose", "left_eye", "right_eye", "left_ear", "right_ear", "left_shoulder", "right_shoulder",
    "left_elbow", "right_elbow", "left_wrist", "right_wrist", "left_hip", "right_hip", "neck",
)  # fmt: skip
"""COCO's first thirteen, and the neck. Left is the person's own."""
NOSE, NECK = 0, 13
EYES, EARS, SHOULDERS, ELBOWS, WRISTS, HIPS = ([at, at + 1] for at in range(1, 13, 2))
FACE = [NOSE, *EYES, *EARS]
BONES = [(0, 1), (0, 2), (1, 3), (2, 4), (0, 13), (5, 6), (5, 7), (7, 9), (6, 8), (8, 10),
         (5, 11), (6, 12), (11, 12)]  # fmt: skip
POINT_COLUMNS = [f"{name}_{part}" for name in NAMES for part in ("x", "y", "confidence")]
POSES_PER_S = 2
LEAST_CONFIDENCE = 0.3
WIDTHS_PER_FACE, WIDTHS_PER_NECK = 2.0, 1.2


def with_neck(points: np.ndarray) -> np.ndarray:
    """From COCO's thirteen. The neck lies between the shoulders, and is as sure as both."""
    shoulders = points[:, SHOULDERS]
    neck = np.column_stack([shoulders[..., :2].mean(1), shoulders[..., 2].min(1)])
    return np.concatenate([points[:, :NECK], neck[:, None]], 1)


def as_rows(times_s: np.ndarray, points: np.ndarray) -> pd.DataFrame:
    flat = points.reshape(len(points), len(POINT_COLUMNS)).astype(np.float32)
    rows = pd.DataFrame(flat, columns=POINT_COLUMNS)
    rows.insert(0, "time_s", np.asarray(times_s, float))
    return rows


def no_poses() -> pd.DataFrame:
    return as_rows(np.zeros(0), np.zeros((0, len(NAMES), 3)))


def points_of(rows: pd.DataFrame) -> np.ndarray:
    return rows[POINT_COLUMNS].to_numpy(np.float32).reshape(-1, len(NAMES), 3)


def zoomed(rows: pd.DataFrame, factors: Iterable[float]) -> pd.DataFrame:
    by_axis = dict(zip(("_x", "_y"), factors, strict=True))
    return rows.assign(
        **{name: rows[name] * by_axis[name[-2:]] for name in POINT_COLUMNS if name[-2:] in by_axis}
    )


def seen(points: np.ndarray) -> np.ndarray:
    """Each point's x and y, or NaN where it is hidden or only guessed."""
    return np.where(points[..., 2:] >= LEAST_CONFIDENCE, points[..., :2], np.nan)


@contextmanager
def gaps_allowed() -> Iterator[None]:
    """A mean of points that are all hidden is NaN, as it should be, and no cause for a warning."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        yield


def torso_widths(points: np.ndarray) -> np.ndarray:
    """Shoulders seen from the side have no width, so the head's size sets a least one."""
    own = seen(points)
    shoulders, face = own[:, SHOULDERS], own[:, FACE, 0]
    return np.fmax.reduce(
        [
            np.linalg.norm(shoulders[:, 0] - shoulders[:, 1], axis=1),
            WIDTHS_PER_FACE * (np.fmax.reduce(face, 1) - np.fmin.reduce(face, 1)),
            WIDTHS_PER_NECK * np.linalg.norm(own[:, NOSE] - own[:, NECK], axis=1),
        ]
    )


def whereabouts(points: np.ndarray) -> np.ndarray:
    """The x and y of each neck, and the torso's width. A hidden neck lies under the face."""
    own, widths = seen(points), torso_widths(points)
    with gaps_allowed():
        under_face = np.nanmean(own[:, FACE], 1) + widths[:, None] * (0, 0.55)
    return np.column_stack([np.where(np.isnan(own[:, NECK]), under_face, own[:, NECK]), widths])
