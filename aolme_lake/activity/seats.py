"""Seats for a session that has no drawn regions: the places where hands stay."""

import numpy as np

from aolme_lake.vision.boxes import areas, as_boxes, centres

PAIR_REACH_PX = 60
"""A box belongs to a seat if their middles are within this, plus half the larger one's size."""
LEAST_SHARE = 0.1
"""A place where nobody is active is a seat only with this share of the busiest one's clusters."""


def find_seats(hand_clusters: np.ndarray, active_spots: np.ndarray) -> np.ndarray:
    """A box for each seat, from left to right. Every active spot lies in one."""
    boxes = np.concatenate([hand_clusters, active_spots])
    middles, sizes = centres(boxes), np.sqrt(areas(boxes))
    seats, free = [], np.ones(len(boxes), bool)
    busiest = 0
    # Seats grow from the most visited places, so that a stray box does not start one.
    _, cell, visits = np.unique(
        middles // PAIR_REACH_PX, axis=0, return_inverse=True, return_counts=True
    )
    for seed in np.argsort(-visits[cell], kind="stable"):
        if not free[seed]:
            continue
        members = np.arange(len(boxes)) == seed
        for _ in range(3):
            middle, size = np.median(middles[members], 0), np.median(sizes[members])
            near = (
                np.linalg.norm(middles - middle, axis=1)
                < PAIR_REACH_PX + np.maximum(sizes, size) / 2
            )
            members = free & near
            members[seed] = True
        free &= ~members
        clusters = int(members[: len(hand_clusters)].sum())
        busiest = max(busiest, clusters)
        if members[len(hand_clusters) :].any() or clusters >= LEAST_SHARE * busiest:
            seats.append(_extent(boxes[members]))
    return as_boxes(sorted(seats))


def _extent(boxes: np.ndarray) -> list[float]:
    """Round most of the boxes, and round the middles of them all."""
    middles = centres(boxes)
    low = np.minimum(np.quantile(boxes[:, :2], 0.1, axis=0), middles.min(0))
    high = np.maximum(np.quantile(boxes[:, :2] + boxes[:, 2:], 0.9, axis=0), middles.max(0))
    return [*low.round().tolist(), *(high - low).round().tolist()]
