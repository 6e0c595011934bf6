"""Which poses are one body's, going by where their necks are."""

import numpy as np


def apart(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The distance between `whereabouts`, in torso widths."""
    distance = np.linalg.norm(first[..., :2] - second[..., :2], axis=-1)
    return distance / np.maximum((first[..., 2] + second[..., 2]) / 2, 1)


def link_bodies(times_s: np.ndarray, places: np.ndarray, most_step: float = 0.9) -> np.ndarray:
    """A number for each pose, the same for one body through a few seconds. They are in order."""
    from scipy.optimize import linear_sum_assignment  # Slow to import, and only poses need it.

    numbers, latest = np.zeros(len(places), int), np.zeros((0, 3))
    for now in np.split(np.arange(len(places)), np.flatnonzero(np.diff(times_s)) + 1):
        steps = apart(places[now, None], latest[None]).clip(max=most_step)
        rows, bodies = linear_sum_assignment(steps)
        is_same = steps[rows, bodies] < most_step
        own = np.full(len(now), -1)
        own[rows[is_same]] = bodies[is_same]
        own[own < 0] = len(latest) + np.arange((own < 0).sum())
        latest = np.concatenate(
            [latest, np.zeros((max(own.max(initial=0) + 1 - len(latest), 0), 3))]
        )
        numbers[now], latest[own] = own, places[now]
    return numbers
