"""A stratified random sample of one person's windows, and what verdicts on it say of them all.

The model only sorts the windows into strata. So a poor model makes the estimate less precise, and
never biases it. `schemas/macros.sql` turns these sums into intervals, for one session or many.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

SPREADS = {"credited": 0.45, "rejected": 0.3, "unproposed": 0.2}
"""The standard deviation of the truth that is expected in each stratum."""
LEAST_JUDGED = 4
USUAL_PER_PERSON, MOST_PER_PERSON = 40, 160
UNSEEN_COUNT = 1.92
"""The likelihood ratio's upper 95% limit for a count, when none was seen."""


class Tally(NamedTuple):
    """One stratum's windows."""

    size: int
    active: int
    inactive: int
    unclear: int = 0


class Sums(NamedTuple):
    """As in the table `participation`."""

    audited_windows: int
    estimate_s: float
    variance_s2: float = 0
    unseen_above_s: float = 0
    unseen_below_s: float = 0
    unclear_s: float = 0


def draw(sizes: Mapping[str, int], rng: np.random.Generator) -> list[tuple[str, int]]:
    """Strata and places within them, in such an order that every beginning is a sound sample."""
    turns: list[tuple[float, str, int]] = []
    for stratum, size in sizes.items():
        places = rng.choice(size, min(size, MOST_PER_PERSON), replace=False).tolist()
        # Neyman's allocation, after the few that each stratum must have.
        due = (np.arange(len(places)) + rng.random(len(places))) / max(size * SPREADS[stratum], 1)
        due[:LEAST_JUDGED] = -rng.random(len(due[:LEAST_JUDGED]))
        turns += zip(np.sort(due).tolist(), [stratum] * len(places), places, strict=True)
    return [(stratum, place) for _, stratum, place in sorted(turns)[:MOST_PER_PERSON]]


def estimate(tallies: Iterable[Tally], observed_s: float) -> Sums | None:
    """None until every stratum has had its first verdicts."""
    own: Sequence[Tally] = [tally for tally in tallies if tally.size]
    size, active, inactive, unclear = np.array(own, float).reshape(-1, 4).T
    judged = active + inactive
    if not own or (judged + unclear < np.minimum(size, LEAST_JUDGED)).any():
        return None
    seconds = size * observed_s / size.sum()
    rate, unjudged = active / judged.clip(1), 1 - (judged + unclear) / size
    variance = seconds**2 * unjudged * rate * (1 - rate) / (judged - 1).clip(1)
    # Where all verdicts agree the variance is 0, yet the stratum may hold some of the other kind.
    unseen = seconds * unjudged * -np.expm1(-UNSEEN_COUNT / judged.clip(1))
    return Sums(
        int((judged + unclear).sum()),
        float(seconds @ rate),
        float(variance.sum()),
        float((unseen * (active == 0)).max()),
        float((unseen * (inactive == 0)).max()),
        float(seconds @ (unclear / (judged + unclear))),
    )
