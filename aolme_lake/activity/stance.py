"""The people of a 3 s window, and numbers that say how each holds their arms and head."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from aolme_lake.vision import keypoints
from aolme_lake.vision.bodies import link_bodies
from aolme_lake.vision.keypoints import EARS, ELBOWS, NOSE, SHOULDERS, WRISTS, gaps_allowed

STILL_DESCRIPTORS = 16
BOX_WIDTHS = 2.6


class Body(NamedTuple):
    points: np.ndarray
    """Its poses in the window."""
    box: np.ndarray
    """Round the head and the arms, with the neck in its middle."""


def bodies_in(poses: pd.DataFrame) -> list[Body]:
    points = keypoints.points_of(poses)
    places = keypoints.whereabouts(points)
    numbers, bodies = link_bodies(poses["time_s"].to_numpy(), places), []
    for number in np.unique(numbers):
        x, y, width = np.median(places[numbers == number], 0)
        side = BOX_WIDTHS * width
        box = np.array([x - side / 2, y - side / 2, side, side], np.float32)
        bodies.append(Body(points[numbers == number], box))
    return bodies


def describe_stills(points: np.ndarray) -> np.ndarray:
    """For each pose, in torso widths from the neck. The higher arm is first, whichever it is."""
    places = keypoints.whereabouts(points)
    own = (points[..., :2] - places[:, None, :2]) / places[:, None, 2:].clip(1)
    nose, arms = own[:, NOSE], []
    for wrist, elbow, shoulder in zip(WRISTS, ELBOWS, SHOULDERS, strict=True):
        outwards = np.column_stack([np.where(own[:, shoulder, 0] < 0, -1, 1), np.ones(len(own))])
        to_ears = np.linalg.norm(own[:, EARS] - own[:, [wrist]], axis=2).min(1)
        to_nose = np.linalg.norm(own[:, wrist] - nose, axis=1)
        arm = own[:, wrist] * outwards, own[:, elbow] * outwards, points[:, wrist, 2]
        arms.append(np.column_stack([*arm, to_nose, to_ears]))
    is_swapped = (arms[1][:, 1] < arms[0][:, 1])[:, None]
    higher, lower = np.where(is_swapped, arms[::-1], arms)
    described = np.column_stack([higher, lower, nose[:, 1], higher[:, 1] - nose[:, 1]])
    return np.nan_to_num(described).clip(-3, 3).astype(np.float32)


def describe(body: Body) -> np.ndarray:
    """The usual stance, which way the body and the head face, and how much each part moves."""
    stills, own = describe_stills(body.points), body.points[..., :2] / body.box[2] * BOX_WIDTHS
    with gaps_allowed():
        facing = [own[:, left, 0] - own[:, right, 0] for left, right in (SHOULDERS, EARS)]
        turned = np.abs(own[:, NOSE, 0] - own[:, EARS, 0].mean(1))
        moving = np.nanstd(own[:, [NOSE, *WRISTS]], 0).sum(1)
        extra = [*np.nanmedian([*facing, turned], 1), moving[0], *np.sort(moving[1:])]
    return np.nan_to_num([*np.median(stills, 0), *extra]).astype(np.float32)
