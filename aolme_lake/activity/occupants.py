"""Who is in each seat, told by colours alone: exchanges of seats, and seats empty or hidden."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.ndimage import binary_opening, uniform_filter1d
from scipy.optimize import linear_sum_assignment

from aolme_lake.vision.boxes import centres, pixel_slices, share_inside
from aolme_lake.vision.glance import CELL_PX, COLOURS, Glance

REMEMBERED, LEAST_BEFORE, AFTER = 60, 3, 4
"""Glances: the most and the fewest that give a seat's usual look, and those that give its new."""
LEAST_CHANGE, LEAST_GAIN = 0.15, 1.5
"""After an exchange, seats are this far from their own looks, and this much nearer others'."""
USUAL_OVER = 200
EMPTY_CHANGE, HIDDEN_CHANGE, LEAST_ABSENT = 0.12, 0.7, 2


class Exchange(NamedTuple):
    last_before: int
    first_after: int
    """The glances between these two fit neither seating."""
    came_from: dict[int, int]
    """For each seat that changed hands, the seat in which its new occupant was before."""


def looks_of(glances: Sequence[Glance], boxes: np.ndarray) -> np.ndarray:
    """The share of each colour, by glance and seat. `boxes` are by glance and seat, or NaN."""
    looks = np.zeros((*boxes.shape[:2], COLOURS), np.float32)
    for at, seat in zip(*np.nonzero(~np.isnan(boxes[..., 0])), strict=True):
        cells = glances[at].colour_map[pixel_slices(boxes[at, seat] / CELL_PX)].ravel()
        looks[at, seat] = np.bincount(cells, minlength=COLOURS) / max(len(cells), 1)
    return looks


def looks_with_clothes(
    glances: Sequence[Glance], regions: np.ndarray, bodies: np.ndarray
) -> np.ndarray:
    """Half from each region, and half from the body that it lies most in. Both are by glance."""
    worn = regions.copy()
    for at, (own, theirs) in enumerate(zip(regions, bodies, strict=True)):
        shares = np.nan_to_num(share_inside(own, theirs))
        if (has_body := shares.max(1, initial=0) > 0.2).any():
            worn[at, has_body] = theirs[shares.argmax(1)[has_body]]
    return (looks_of(glances, _of_one_size(regions)) + looks_of(glances, _of_one_size(worn))) / 2


def _of_one_size(boxes: np.ndarray) -> np.ndarray:
    """So that a person fills the same share of whichever seat they are in."""
    size = np.nanmedian(boxes[..., 2:], (0, 1)) * 1.1
    return np.concatenate([centres(boxes) - size / 2, boxes[..., 2:] * 0 + size], -1)


def _apart(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The share of the area that has another colour."""
    return np.abs(first - second).sum(-1) / 2


def _mean(sums: np.ndarray) -> np.ndarray:
    return sums / sums.sum(-1, keepdims=True).clip(1e-6)


def find_exchanges(looks: np.ndarray) -> Iterator[Exchange]:
    """Only an exchange counts. A seat that merely looks different may just have new papers."""
    sums = np.concatenate([looks[:1] * 0, looks.cumsum(0, np.float64)])
    since, at = 0, LEAST_BEFORE
    undoing: dict[int, int] = {}
    earlier = sums[0]
    while at + AFTER <= len(looks):
        first = max(since, at - REMEMBERED)
        usual, new = sums[at] - sums[first], sums[at + AFTER] - sums[at]
        seats = np.flatnonzero((usual.sum(1) > LEAST_BEFORE - 0.5) & (new.sum(1) > AFTER / 2))
        usual, new = _mean(usual), _mean(new)
        has_returned = set(undoing) <= set(seats) and _are_back(list(undoing), earlier, usual, new)
        if came_from := undoing if has_returned else _exchanged(seats, usual, new):
            undoing, earlier = {then: now for now, then in came_from.items()}, usual
            last, after = _moment(looks[first : at + AFTER], usual, came_from)
            yield Exchange(first + last, first + after, came_from)
            since = max(first + after, since + 1)
            at = max(at, since + LEAST_BEFORE - 1)
        at += 1


def _exchanged(seats: np.ndarray, usual: np.ndarray, new: np.ndarray) -> dict[int, int]:
    changed = seats[_apart(usual[seats], new[seats]) > LEAST_CHANGE]
    if len(changed) < 2:
        return {}
    costs = _apart(new[changed, None], usual[changed])
    rows, columns = linear_sum_assignment(costs)
    others = rows != columns
    own, theirs = costs.diagonal()[others], costs[rows, columns][others]
    if (own <= theirs).any() or own.sum() < LEAST_GAIN * theirs.sum():
        return {}
    return dict(zip(changed[others].tolist(), changed[columns[others]].tolist(), strict=True))


def _are_back(seats: list[int], earlier: np.ndarray, usual: np.ndarray, new: np.ndarray) -> bool:
    """Going back is easier to see than an exchange, since each has been seen in that very seat."""
    own, before = (_apart(new[seats], each[seats]) for each in (usual, earlier))
    return bool(seats and (own > np.maximum(LEAST_GAIN * before, LEAST_CHANGE)).all())


def _moment(looks: np.ndarray, usual: np.ndarray, came_from: dict[int, int]) -> tuple[int, int]:
    now, then = list(came_from), list(came_from.values())
    kept, swapped = (_apart(looks[:, now], usual[which]).sum(1) for which in (now, then))
    split = int(np.argmin(np.cumsum(kept - swapped)))
    clearly_before = np.flatnonzero((swapped > 1.2 * kept)[: split + 1])
    clearly_after = split + 1 + np.flatnonzero((kept > 1.2 * swapped)[split + 1 :])
    return int(clearly_before.max(initial=0)), int(clearly_after.min(initial=len(looks) - 1))


def find_absences(looks: np.ndarray, has_hands: np.ndarray, has_life: np.ndarray) -> np.ndarray:
    """By glance and seat. `has_life` is for a person or any movement there.

    Hands are often missed, so a seat must also look unlike itself: a little if it is empty, and
    very much if something that moves is in the way.
    """
    occupied = looks * (has_hands[..., None] + 0.001)
    nearby = uniform_filter1d(occupied, USUAL_OVER, 0, mode="constant") + occupied.mean(0) / 20
    change = _apart(looks, _mean(nearby))
    absent = ~has_hands & (change > np.where(has_life, HIDDEN_CHANGE, EMPTY_CHANGE))
    return binary_opening(absent & looks.any(2), np.ones((LEAST_ABSENT, 1)))
