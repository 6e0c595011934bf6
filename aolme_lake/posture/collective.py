"""What a class does together: the shares of its states, their transition, and events.

`states` has a row for each half second and a column for each person.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from aolme_lake.posture.states import NO_STATE
from aolme_lake.vision.keypoints import POSES_PER_S

PAPER_THRESHOLD = 0.2e-3
"""Per second. An event ends under half of its threshold, as in the paper."""
LEAST_MOVERS, LEAST_SHARE = 3, 0.25
"""An event is at least what so many give by leaving different states for the same one."""
CHANCE_HOURS, CHANCE_EVENTS_PER_HOUR = 20, 1


def counts(states: np.ndarray, count: int) -> np.ndarray:
    """The people in each state at each moment."""
    cells = (np.arange(len(states))[:, None] * count + states)[states != NO_STATE]
    return np.bincount(cells, minlength=len(states) * count).reshape(len(states), count)


def distribution(states: np.ndarray, count: int) -> np.ndarray:
    people = counts(states, count)
    return people / people.sum(1, keepdims=True).clip(1)


class Transition(NamedTuple):
    """For each moment but those of the last window."""

    people: np.ndarray
    """Those seen both then and a window later. So coming and going is no transition."""
    squares: np.ndarray
    """The sum over the states of the squared change in their number of people."""
    window_s: int

    @property
    def rate(self) -> np.ndarray:
        """Equation 2."""
        return self.as_rate(self.squares)

    def as_rate(self, squares: np.ndarray | float) -> np.ndarray:
        return squares / self.people.clip(1) ** 2 / self.window_s


def transition(states: np.ndarray, count: int, window_s: int) -> Transition:
    lag = window_s * POSES_PER_S
    before, after = states[:-lag], states[lag:]
    is_seen = (before != NO_STATE) & (after != NO_STATE)
    earlier, later = (counts(np.where(is_seen, each, NO_STATE), count) for each in (before, after))
    return Transition(is_seen.sum(1), ((later - earlier) ** 2).sum(1), window_s)


def group_threshold(states: np.ndarray, count: int, window_s: int, seed: int) -> np.ndarray:
    """What these very people would seldom reach if each moved at moments of their own.

    Each person's states are shifted in time, again and again, and the highest peaks are noted.
    """
    own = transition(states, count, window_s)
    rng, lag, peaks = np.random.default_rng(seed), window_s * POSES_PER_S, list[int]()
    rounds = min(math.ceil(CHANCE_HOURS * 3600 * POSES_PER_S / len(states)), 500)
    # Changes are shifted rather than states, or the seam would be a change too.
    is_seen = (states[:-lag] != NO_STATE) & (states[lag:] != NO_STATE)
    when, who = np.nonzero(is_seen & (states[:-lag] != states[lag:]))
    steps = len(own.people)
    for _ in range(rounds if len(when) else 0):
        shifts = rng.integers(0, steps, (states.shape[1],))
        moved = (when + shifts[who]) % steps * count
        earlier, later = (
            np.bincount(moved + states[when + step, who], minlength=steps * count)
            for step in (0, lag)
        )
        squares = ((later - earlier).reshape(steps, count) ** 2).sum(1)
        peaks += np.maximum.reduceat(squares, np.arange(0, steps, 2 * lag)).tolist()
    allowed = int(rounds * len(states) / POSES_PER_S / 3600 * CHANCE_EVENTS_PER_HOUR)
    by_chance = sorted(peaks)[-allowed - 1] if len(peaks) > allowed else 0
    movers = np.maximum(LEAST_MOVERS, LEAST_SHARE * own.people)
    return own.as_rate(np.maximum(movers**2 + movers - 1, by_chance))


def find_events(rate: np.ndarray, threshold: np.ndarray) -> Iterator[tuple[int, int]]:
    """From the moment above the threshold to the first one under half of it."""
    edges = np.flatnonzero(np.diff(np.pad(rate >= threshold / 2, 1)))
    for first, end in edges.reshape(-1, 2).tolist():
        if (above := np.flatnonzero(rate[first:end] > threshold[first:end])).size:
            yield first + int(above[0]), end


class Reaction(NamedTuple):
    person: int
    from_state: int
    to_state: int | None
    reaction_s: float | None
    """Both are None for someone who stayed as they were."""


def reactions(states: np.ndarray, first: int, end: int, window_s: int) -> Iterator[Reaction]:
    """Of those seen when the event began: their first change among the states that it compares."""
    for person, own in enumerate(states[first : end + window_s * POSES_PER_S].T):
        if own[0] == NO_STATE:
            continue
        if (changes := np.flatnonzero((own != own[0]) & (own != NO_STATE))).size:
            yield Reaction(person, int(own[0]), int(own[changes[0]]), changes[0] / POSES_PER_S)
        else:
            yield Reaction(person, int(own[0]), None, None)


def summary(own: list[Reaction]) -> dict[str, float | None]:
    """The variance is equation 3, over those who reacted."""
    times = [each.reaction_s for each in own if each.reaction_s is not None]
    return {
        "people": len(own),
        "reacted": len(times),
        "reacted_share": len(times) / len(own),
        "reaction_mean_s": float(np.mean(times)) if times else None,
        "reaction_variance_s2": float(np.var(times, ddof=1)) if len(times) > 1 else None,
    }
