"""Where the camera pointed, from a session's glances."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from aolme_lake.activity.grid import WINDOW_S
from aolme_lake.vision.boxes import centres
from aolme_lake.vision.glance import CELL_PX, LANDMARK, Glance

HIDDEN = -1
SAME_PX, SUPPORT_CELL_PX = 4, 48
LEAST_SUPPORT, LEAST_SPAN = 6, 0.3
"""Matched corners must lie in this many cells, across this share of the frame's width."""
MOST_SHIFT, MOST_ZOOM, MOST_DEGREES = 0.3, 1.6, 15
"""Beyond these, a move is large. The shift is a share of the frame's width."""
CHANGED_SHARE = 0.55
LEAST_SCENE_S = 15
SCENES_REMEMBERED = 6
STILL = np.eye(3)


@dataclass(frozen=True, eq=False)
class Shot:
    """It lasts until the next. The camera came to it after `since_s`, the glance before."""

    start_s: float
    since_s: float
    scene: int
    """The same for all that small moves join. `HIDDEN` for a view too brief to be one."""
    pose: np.ndarray
    """From the pixels of the scene's first view to this one's."""

    @property
    def arrival(self) -> tuple[float, float]:
        """The windows in which the camera may have been on its way."""
        return self.since_s // WINDOW_S * WINDOW_S, self.start_s + WINDOW_S


def moved(boxes: np.ndarray, pose: np.ndarray) -> np.ndarray:
    sizes = boxes[..., 2:] * np.hypot(*pose[0, :2])
    return np.concatenate([centres(boxes) @ pose[:2, :2].T + pose[:2, 2] - sizes / 2, sizes], -1)


def find_shots(glances: Sequence[Glance], end_s: float) -> list[Shot]:
    """Where the corners say nothing and the colours are much the same, the camera has not moved."""
    shots = [Shot(0, 0, 0, STILL)]
    known: dict[int, list[tuple[Glance, np.ndarray]]] = {0: []}
    for before, glance in zip([*glances[:1], *glances], glances, strict=False):
        if not glance.has_landmarks:
            continue
        shot = shots[-1]
        scene, pose = shot.scene, _locate(glance, known[shot.scene])
        is_lost = pose is None and _changed_share(before, glance) > CHANGED_SHARE
        # A view without corners, such as a covered lens, is left as soon as another is known.
        if pose is None or not _is_small(pose, glance):
            earlier = [each for each in reversed(known) if each != scene][:SCENES_REMEMBERED]
            poses = ((each, _locate(glance, known[each])) for each in earlier)
            back = next(((s, p) for s, p in poses if p is not None and _is_small(p, glance)), None)
            is_new = is_lost or pose is not None
            scene, pose = back or ((len(known), STILL) if is_new else (scene, None))
        views = known.setdefault(scene, [])
        if pose is None:
            views[1:] = [(glance, shot.pose)]
        elif scene != shot.scene or shift_px(shot.pose, pose, glance) > SAME_PX:
            shots.append(Shot(glance.time_s // WINDOW_S * WINDOW_S, before.time_s, scene, pose))
            views[:] = [(glance, pose)]
        else:
            # The older view is kept, or a slow drift would never add up to a move.
            views[1:] = [(glance, pose)]
    return _with_brief_scenes_hidden(shots, end_s)


def shift_px(first: np.ndarray, second: np.ndarray, glance: Glance) -> float:
    """How far the middle half of the picture moves at most, from one pose to the other."""
    width, height = np.array(glance.colour_map.shape[::-1]) * CELL_PX
    points = np.array([(width * x, height * y, 1) for x in (0.25, 0.75) for y in (0.25, 0.75)]).T
    return float(np.linalg.norm(second @ np.linalg.inv(first) @ points - points, axis=0).max())


def _locate(glance: Glance, views: list[tuple[Glance, np.ndarray]]) -> np.ndarray | None:
    for view, pose in views:
        if (step := _link(view, glance)) is not None:
            return step @ pose
    return None


def _link(first: Glance, second: Glance) -> np.ndarray | None:
    """One person may hold more corners than the room does, so support is counted by area."""
    ours, theirs = (np.frombuffer(each.landmarks, LANDMARK) for each in (first, second))
    if min(len(ours), len(theirs)) < LEAST_SUPPORT:
        return None
    matches = cv2.BFMatcher(cv2.NORM_HAMMING, True).match(
        ours["code"].copy(), theirs["code"].copy()
    )
    pairs = np.array([(each.queryIdx, each.trainIdx) for each in matches if each.distance < 56])
    if len(pairs) < LEAST_SUPPORT:
        return None
    here, there = ours["point"][pairs[:, 0]], theirs["point"][pairs[:, 1]]

    def support(fits: np.ndarray) -> int:
        return len(np.unique(here[fits] // SUPPORT_CELL_PX, axis=0))

    at_rest = support(np.linalg.norm(here - there, axis=1) < SAME_PX / 2)
    matrix, fits = cv2.estimateAffinePartial2D(here, there, ransacReprojThreshold=SAME_PX)
    if matrix is not None and np.hypot(*matrix[0, :2]) > 0.2:
        fits = fits[:, 0] > 0
        is_wide = np.ptp(here[fits], axis=0).max() > LEAST_SPAN * first.columns * CELL_PX
        if is_wide and support(fits) >= max(LEAST_SUPPORT, 2 * at_rest):
            return np.vstack([matrix, (0, 0, 1)])
    return STILL if at_rest >= LEAST_SUPPORT else None


def _is_small(pose: np.ndarray, glance: Glance) -> bool:
    size = np.array(glance.colour_map.shape[::-1]) * CELL_PX
    zoom, degrees = np.hypot(*pose[0, :2]), np.degrees(np.arctan2(pose[1, 0], pose[0, 0]))
    shift = np.linalg.norm(pose[:2] @ (*size / 2, 1) - size / 2) / size[0]
    return bool(
        shift <= MOST_SHIFT and 1 / MOST_ZOOM <= zoom <= MOST_ZOOM and abs(degrees) <= MOST_DEGREES
    )


def _changed_share(first: Glance, second: Glance) -> float:
    if len(first.colours) != len(second.colours):
        return 1
    return float((first.colour_map != second.colour_map).mean())


def _with_brief_scenes_hidden(shots: list[Shot], end_s: float) -> list[Shot]:
    lengths: Counter[int] = Counter()
    for shot, until_s in zip(shots, ends_of(shots, end_s), strict=True):
        lengths[shot.scene] += round(until_s - shot.start_s)
    least_s = min(LEAST_SCENE_S, max(lengths.values()))
    return [s if lengths[s.scene] >= least_s else replace(s, scene=HIDDEN) for s in shots]


def ends_of(shots: Sequence[Shot], end_s: float) -> list[float]:
    return [*(shot.start_s for shot in shots[1:]), end_s]
