"""Whose hands? Giving each scored box to one person."""

import numpy as np
from scipy.sparse.csgraph import connected_components

from aolme_lake.activity.arrays import boxes_of, focus_of, rows_by
from aolme_lake.activity.grid import WINDOW_S
from aolme_lake.vision.boxes import centres, grown, intersections, share_inside

NOBODY = ""
REACH = 1.2
"""Drawn regions are tight, so a hand just outside one still counts, weakly."""
HANDS_APART = 1.3


def claims(regions: np.ndarray, points: np.ndarray) -> np.ndarray:
    """How deep each point lies in its region: 1 in the middle, falling to 0 just past the edge.

    Where regions overlap, a hand is deeper in its owner's than in the neighbour's.
    """
    offsets = np.abs(points - centres(regions)) / np.maximum(regions[..., 2:] * REACH / 2, 1)
    return (1 - offsets).clip(0).prod(-1)


def find_owners(spots: np.ndarray, regions: np.ndarray) -> np.ndarray:
    """For each spot, the person whose region holds its movement deepest, or `NOBODY`."""
    middle_s = (spots["moving_from_s"] + spots["moving_to_s"]) / 2
    order = np.argsort(middle_s, kind="stable")
    focus = focus_of(spots)
    firsts, lasts = (
        np.searchsorted(middle_s[order], regions[edge]) for edge in ("start_s", "end_s")
    )
    owners, best = np.full(len(spots), NOBODY, object), np.zeros(len(spots))
    boxes = boxes_of(regions)
    for person, box, first, last in zip(regions["person"], boxes, firsts, lasts, strict=True):
        during = order[first:last]
        claim = claims(box, focus[during])
        deeper = claim > best[during]
        owners[during[deeper]], best[during[deeper]] = person, claim[deeper]
    return owners


def one_person_each(active: np.ndarray, objects: np.ndarray) -> np.ndarray:
    """Keep one person's spots at each shared object in each window: those that score most.

    Spots are at the same object if they touch its box. Where it was not detected, they are if
    they lie as close as two hands on one keyboard.
    """
    windows = objects["time_s"] // WINDOW_S * WINDOW_S
    object_boxes, spot_boxes = boxes_of(objects), boxes_of(active)
    people, scores = active["person"], active["score"]
    keep = np.ones(len(active), bool)
    for start_s, rows in rows_by(active["start_s"]).items():
        if len(set(people[rows])) == 1:
            continue
        during = slice(*np.searchsorted(windows, [start_s, start_s + WINDOW_S]))
        _, places = connected_components(at_one_object(spot_boxes[rows], object_boxes[during]))
        for place in set(places):
            rivals = rows[places == place]
            winner = max(
                sorted(set(people[rivals])),
                key=lambda who: scores[rivals][people[rivals] == who].sum(),
            )
            keep[rivals] = people[rivals] == winner
    return active[keep]


def at_one_object(spots: np.ndarray, objects: np.ndarray) -> np.ndarray:
    """For each pair of spots, whether they are at the same object."""
    touches = share_inside(spots, objects) > 0.1
    unplaced = ~touches.any(1)
    near = intersections(grown(spots, HANDS_APART), grown(spots, HANDS_APART)) > 0
    return (touches @ touches.T) | (near & (np.logical_or.outer(unplaced, unplaced)))
