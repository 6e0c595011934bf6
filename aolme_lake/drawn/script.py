"""Who does what, and when, in a drawn lesson. The script is also the lesson's truth."""

from typing import NamedTuple

import numpy as np

HAND_OVER_S = 3


class Turn(NamedTuple):
    seat: int
    action: str
    start_s: int
    end_s: int


def write_script(seats: int, seconds: int, rng: np.random.Generator) -> list[Turn]:
    """One keyboard goes from seat to seat, while the others write, gesture or rest."""
    turns: list[Turn] = []
    busy = np.zeros((seats, seconds), bool)
    start, order = 1, rng.permutation(seats).tolist()
    while start < seconds - 5:
        seat, end = order[len(turns) % seats], min(start + int(rng.integers(8, 20)), seconds)
        turns.append(Turn(seat, "typing", start, end))
        pause = int(rng.integers(0, 4))
        busy[seat, max(start - HAND_OVER_S, 0) : end + pause + HAND_OVER_S] = True
        start = end + pause + HAND_OVER_S
    for seat in range(seats):
        start = int(rng.integers(0, 10))
        while start < seconds - 5:
            writes = rng.random() < 0.55
            end = min(start + int(rng.integers(7, 16) if writes else rng.integers(3, 7)), seconds)
            if busy[seat, start:end].any():
                start += 2
                continue
            turns.append(Turn(seat, "writing" if writes else "gesturing", start, end))
            start = end + int(rng.integers(4, 14))
    return turns
