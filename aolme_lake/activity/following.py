"""Regions through a session's camera moves and exchanges of seats. Times are on one clock."""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from aolme_lake.activity.camera import HIDDEN, Shot, moved, shift_px
from aolme_lake.activity.intervals import Span, subtract, union
from aolme_lake.vision.boxes import centres
from aolme_lake.vision.glance import Glance

BLURRED_PX = 24
"""While the camera moves further than this, hands cannot be judged."""


class Place(NamedTuple):
    """Where one person is over a span."""

    person: str
    start_s: float
    end_s: float
    box: np.ndarray
    drawn_s: float = 0
    """The moment for which the box was drawn, or last confirmed."""
    source: str = "file"


Spans = Mapping[str, list[Span]]


def anchored(places: Sequence[Place], confirmed_s: Sequence[float]) -> Iterator[Place]:
    """A box that is merely repeated, even in a later part, was drawn for where it first stood."""
    before: dict[str, dict[bytes, float]] = defaultdict(dict)
    latest_s: dict[str, float] = {}
    for place in sorted(places, key=lambda place: place.start_s):
        key, own = place.box.round().tobytes(), before[place.person]
        if key not in own and place.start_s > latest_s.get(place.person, -1):
            own.clear()
        drawn_s, latest_s[place.person] = own.setdefault(key, place.start_s), place.start_s
        cuts = [at for at in confirmed_s if place.start_s < at < place.end_s]
        for start_s, end_s in zip([place.start_s, *cuts], [*cuts, place.end_s], strict=True):
            vouched_s = max([drawn_s, *(at for at in confirmed_s if at <= start_s)])
            yield place._replace(start_s=start_s, end_s=end_s, drawn_s=vouched_s)


class Camera:
    def __init__(self, shots: Sequence[Shot], glance: Glance | None, size: tuple[int, int]) -> None:
        self.shots, self._size = shots, size
        self._starts = [shot.start_s for shot in shots]
        self.blurred = union(
            shot.arrival
            for before, shot in pairwise(shots)
            if glance
            and (
                shot.scene != before.scene or shift_px(before.pose, shot.pose, glance) > BLURRED_PX
            )
        )

    def at(self, time_s: float) -> int:
        return max(bisect_right(self._starts, time_s) - 1, 0)

    def drawn_on(self, time_s: float) -> Shot:
        """The view of the first glance from that moment on, unless something hides it."""
        at = self.at(time_s)
        at += at + 1 < len(self.shots) and self.shots[at + 1].since_s < time_s
        in_order = [*self.shots[at:], *self.shots[at::-1]]
        return next(shot for shot in in_order if shot.scene != HIDDEN)

    def follow(self, place: Place, origin: Shot) -> tuple[list[Place], list[Span]]:
        """Its pieces, moved from `origin` into each view, and the spans spent in other scenes."""
        pieces, elsewhere = [], []
        for at in range(self.at(place.start_s), bisect_left(self._starts, place.end_s)):
            shot, until_s = self.shots[at], (self._starts[at + 1 : at + 2] or [math.inf])[0]
            span = max(place.start_s, shot.start_s), min(place.end_s, until_s)
            if shot.scene != origin.scene:
                elsewhere += [span] * (shot.scene != HIDDEN)
                continue
            box = place.box
            if shot is not origin:
                box = moved(box, shot.pose @ np.linalg.inv(origin.pose)).round()
                if not ((centres(box) > 0) & (centres(box) < self._size)).all():
                    continue
            pieces.append(place._replace(start_s=span[0], end_s=span[1], box=box))
        return pieces, elsewhere


def without(places: Sequence[Place], gaps: Spans, everyones: Sequence[Span] = ()) -> list[Place]:
    """The places, less each person's gaps."""
    kept = []
    merged = {who: union([*gaps.get(who, ()), *everyones]) for who in {p.person for p in places}}
    ends = {who: [end for _, end in own] for who, own in merged.items()}
    for place in places:
        first = bisect_right(ends[place.person], place.start_s)
        near = merged[place.person][first : bisect_left(ends[place.person], place.end_s) + 1]
        if not near or near[0][0] >= place.end_s:
            kept.append(place)
            continue
        kept += [
            place._replace(start_s=start_s, end_s=end_s)
            for start_s, end_s in subtract([(place.start_s, place.end_s)], near)
        ]
    return kept


def boxes_at(places: Sequence[Place], people: Sequence[str], times: np.ndarray) -> np.ndarray:
    """By moment and person. NaN where they have no place."""
    boxes = np.full((len(times), len(people), 4), np.nan, np.float32)
    columns = {person: at for at, person in enumerate(people)}
    for place in places:
        boxes[slice(*times.searchsorted([place.start_s, place.end_s])), columns[place.person]] = (
            place.box
        )
    return boxes
