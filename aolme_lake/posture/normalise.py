"""Poses centred on the neck and scaled by the torso, so that near and far people compare."""

import numpy as np
import pandas as pd

from aolme_lake.vision import keypoints
from aolme_lake.vision.keypoints import HIPS, NECK, gaps_allowed

HEIGHT_PER_WIDTH = 1.4
"""Of a torso whose hips are hidden."""
LEAST_HEIGHT_PER_WIDTH = 0.8
HIPS_SEEN_SHARE = 0.5


def torso_sizes(poses: pd.DataFrame) -> pd.DataFrame:
    """Each person's usual `torso_width` and `torso_height`, for each of their poses.

    One pose's own would change whenever a desk hides the hips, and so would its state.
    """
    points = keypoints.points_of(poses)
    own = keypoints.seen(points)
    with gaps_allowed():
        heights = np.nanmean(own[:, HIPS, 1], 1) - own[:, NECK, 1]
    sizes = pd.DataFrame({"width": keypoints.torso_widths(points), "height": heights}, poses.index)
    by_person = sizes.groupby(poses["person"])
    width, height = (by_person[side].transform("median") for side in ("width", "height"))
    is_seen = sizes["height"].notna().groupby(poses["person"]).transform("mean") >= HIPS_SEEN_SHARE
    height = height.clip(lower=LEAST_HEIGHT_PER_WIDTH * width)
    return pd.DataFrame(
        {"torso_width": width, "torso_height": np.where(is_seen, height, HEIGHT_PER_WIDTH * width)}
    )


def normalised(poses: pd.DataFrame) -> np.ndarray:
    """Shaped (poses, 14, 2). A hidden point is NaN, and so is all of a pose without a neck."""
    own = keypoints.seen(keypoints.points_of(poses))
    sizes = poses[["torso_width", "torso_height"]].to_numpy(np.float32).clip(1)
    return (own - own[:, [NECK]]) / sizes[:, None]
