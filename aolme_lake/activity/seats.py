"""Seats for a session that has no drawn regions: where people stay, and where their hands work."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components

from aolme_lake.activity.credit import claims
from aolme_lake.vision.boxes import (
    areas,
    as_boxes,
    centres,
    grown,
    intersections,
    iou,
    share_inside,
)

SAME_BODY_IOU, PART_OF_BODY = 0.5, 0.6
STAYS_SHARE, WORKS_SHARE = 0.25, 0.08
"""Of the windows: those in which a body must be seen, or else something must move, for a seat."""
ENOUGH_WINDOWS = 100
"""Five minutes make a seat, however long the session."""
LEAST_SIZE, LEAST_SIZE_BEHIND = 0.45, 0.65
"""Of the nearest people's: a body, and the hands of someone who is also behind them all."""
MOST_SAMPLED = 1500
HANDS, WORK = ("hand", "work", "active"), ("work", "active")


class Signs(NamedTuple):
    """Boxes in the order of their windows, labelled as in `Findings.signs_of_people`."""

    windows: np.ndarray
    labels: np.ndarray
    boxes: np.ndarray

    def of(self, *labels: str) -> "Signs":
        return self.where(np.isin(self.labels, labels))

    def where(self, kept: np.ndarray | slice) -> "Signs":
        return Signs(self.windows[kept], self.labels[kept], self.boxes[kept])

    def during(self, window: int) -> "Signs":
        return self.where(slice(*self.windows.searchsorted([window, window + 1])))

    @property
    def window_count(self) -> int:
        return len(np.unique(self.windows))


class Seat(NamedTuple):
    home: np.ndarray
    """Where its hands usually are."""
    body: np.ndarray
    """Where its occupant usually is. With no person seen, a square round the hands."""
    is_person_seen: bool = True


def find_seats(signs: Signs) -> list[Seat]:
    """From left to right."""
    total, hands = signs.window_count, signs.of(*HANDS)
    bodies = find_bodies(signs)
    owners = _holders(grown(bodies, 1.1), hands.boxes)
    seats = [Seat(_home(hands.where(owners == at), body), body) for at, body in enumerate(bodies)]
    # Hands that someone leans to, such as those at a shared keyboard, make no seat of their own.
    strays = hands.where(owners < 0)
    strays = strays.where(_leaners(bodies, signs.of("person"), strays) < 0)
    least = max(min(WORKS_SHARE * total, ENOUGH_WINDOWS / 2), min(total, 2))
    usual_px = float(np.median(_sizes(bodies))) if len(bodies) else None
    seats += _seats_of_hands(strays, least, usual_px, as_boxes([seat.home for seat in seats]))
    return sorted(
        nearest_table(_joined(seats), signs.of("hand")), key=lambda seat: tuple(centres(seat.home))
    )


def find_bodies(signs: Signs) -> np.ndarray:
    total = signs.window_count
    bodies = _bodies(signs.of("person"), min(max(STAYS_SHARE * total, 2), total, ENOUGH_WINDOWS))
    if total > 2:
        # A poster, or a coat on a chair, never moves.
        bodies = bodies[
            np.isin(range(len(bodies)), _holders(grown(bodies, 1.1), signs.of(*WORK).boxes))
        ]
    return bodies[~_are_legs(bodies, signs.of("active"))]


def find_reaches(seats: list[Seat], signs: Signs) -> Iterator[tuple[int, int, np.ndarray]]:
    """The window, seat and box of each active hand that its owner's home would not claim."""
    homes, bodies = as_boxes([s.home for s in seats]), as_boxes([s.body for s in seats])
    active, hands = signs.of("active"), signs.of("hand")
    leaners = _leaners(bodies, signs.of("person"), active)
    at_home, by_body = _holders(homes, active.boxes), _holders(grown(bodies, 1.1), active.boxes)
    for window, box, leaner, home, body in zip(
        active.windows.tolist(), active.boxes, leaners, at_home, by_body, strict=True
    ):
        owner = home if home >= 0 else body
        # A box that merely swelled is no leaning: the hands must have left home too.
        if leaner >= 0 and (owner < 0 or leaner not in _holders(homes, hands.during(window).boxes)):
            owner = leaner
        if owner != home:
            yield window, int(owner), box


def _sizes(boxes: np.ndarray) -> np.ndarray:
    return np.sqrt(areas(boxes))


def _holders(places: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """For each box, the place that holds its middle deepest, or -1."""
    depths = claims(places, centres(boxes)[:, None])
    return np.column_stack([np.zeros(len(boxes)), depths]).argmax(1) - 1


def _bodies(people: Signs, least_windows: float) -> np.ndarray:
    """The places in which a person stays. Passers-by are never long in one."""
    seeds = people.boxes[:: len(people.boxes) // MOST_SAMPLED + 1]
    alike = (iou(seeds, seeds) > SAME_BODY_IOU) | np.eye(len(seeds), dtype=bool)
    bodies, free = list[np.ndarray](), np.ones(len(seeds), bool)
    while free.any():
        members = alike[np.argmax(alike[:, free].sum(1) * free)] & free
        free &= ~members
        body = np.median(seeds[members], 0)[None]
        stays = people.where(iou(people.boxes, body)[:, 0] > SAME_BODY_IOU).window_count
        if stays < least_windows:
            continue
        others = as_boxes(bodies)
        # It is no one new if it lies in someone, or is mostly made of others.
        if (
            max(share_inside(body, others).sum(), share_inside(others, body).max(initial=0))
            < PART_OF_BODY
        ):
            bodies.append(body[0])
    return as_boxes(bodies)


def _are_legs(bodies: np.ndarray, active: Signs) -> np.ndarray:
    """Low and wide, under a larger body: a table has cut that person in two."""
    beneath = bodies.copy()
    beneath[:, 1] += bodies[:, 3]
    is_under = (share_inside(bodies, grown(beneath, 1.1)) > 0.5) & (
        areas(bodies)[:, None] < areas(bodies) / 2
    )
    is_idle = ~np.isin(range(len(bodies)), _holders(bodies, active.boxes))
    return is_under.any(1) & is_idle & (bodies[:, 2] > bodies[:, 3])


def _leaners(bodies: np.ndarray, people: Signs, hands: Signs) -> np.ndarray:
    """For each hand, the one body that has stretched from its usual place to hold it, or -1."""
    leaners = np.full(len(hands.boxes), -1)
    if not len(bodies):
        return leaners
    overlaps = iou(people.boxes, bodies)
    is_one = (overlaps.max(1) > 0.3) & ((share_inside(bodies, people.boxes) > 0.5).sum(0) == 1)
    seen, whose = people.where(is_one), overlaps.argmax(1)[is_one]
    firsts, ends = (seen.windows.searchsorted(hands.windows + step) for step in (0, 1))
    for at, (point, first, end) in enumerate(zip(centres(hands.boxes), firsts, ends, strict=True)):
        now = whose[first:end]
        stretched = (claims(seen.boxes[first:end], point) > 0) & (claims(bodies[now], point) == 0)
        if len(found := set(now[stretched].tolist())) == 1:
            leaners[at] = found.pop()
    return leaners


def _home(hands: Signs, body: np.ndarray) -> np.ndarray:
    """Round most of the hands. What moves counts thrice, since a still "hand" may be a cup."""
    boxes = np.concatenate([hands.boxes, *[hands.of(*WORK).boxes] * 2])
    if len(boxes) < 3:
        return body.round()
    # A large stirring thing says little of where the hands are.
    sizes = np.minimum(boxes[:, 2:], body[2:] / 2)
    low = np.quantile(centres(boxes) - sizes / 2, 0.05, axis=0)
    high = np.quantile(centres(boxes) + sizes / 2, 0.95, axis=0)
    size = np.maximum(high - low, body[2:] * 0.6)
    return np.concatenate([(low + high - size) / 2, size]).round().astype(np.float32)


def _seats_of_hands(
    hands: Signs, least_windows: float, body_px: float | None, homes: np.ndarray
) -> Iterator[Seat]:
    """Where movement persists and no person is recognised: the camera may see only their arms."""
    middles, free = centres(hands.boxes), np.ones(len(hands.boxes), bool)
    is_work = np.isin(hands.labels, WORK)
    while (free & is_work).any():
        side = max(body_px or 0, 2 * np.median(_sizes(hands.boxes[free])), 0 if body_px else 160)
        seeds = middles[free & is_work]
        seeds = seeds[:: len(seeds) // MOST_SAMPLED + 1]
        is_near = np.linalg.norm(seeds[:, None] - seeds, axis=2) < side / 2
        seed = seeds[is_near.sum(1).argmax()]
        middle = seeds[is_near[is_near.sum(1).argmax()]].mean(0)
        reach = np.minimum(*(np.linalg.norm(middles - each, axis=1) for each in (seed, middle)))
        members = free & (reach < 0.65 * side)
        free &= ~members
        if hands.where(members & is_work).window_count < least_windows:
            continue
        body = np.array([*(middle - side / 2), side, side], np.float32)
        home = _home(hands.where(members), body)
        if share_inside(home[None], homes).sum() < 0.35:
            homes = np.concatenate([homes, home[None]])
            yield Seat(home, body, False)


def _joined(seats: list[Seat]) -> list[Seat]:
    """Two homes that are mostly the same place are one person's."""
    homes = as_boxes([seat.home for seat in seats])
    _, groups = connected_components(share_inside(homes, homes) > 0.5)
    joined = []
    for group in range(len(set(groups))):
        own = homes[groups == group]
        low, high = own[:, :2].min(0), (own[:, :2] + own[:, 2:]).max(0)
        first = seats[list(groups).index(group)]
        joined.append(first._replace(home=np.concatenate([low, high - low])))
    return joined


def nearest_table(seats: list[Seat], hands: Signs) -> list[Seat]:
    """Nearer people look larger, and one table's people sit within a body's size of each other."""
    if not seats:
        return []
    bodies = as_boxes([seat.body for seat in seats])
    near_px = np.sort(_sizes(bodies))[-2:][0]  # The largest may be standing at the lens.
    is_near = _sizes(bodies) >= 0.8 * near_px
    if (is_seen := is_near & [seat.is_person_seen for seat in seats]).any():
        is_near = is_seen
    # Someone across the table is smaller too, but their hands lie among the others'.
    owners, hand_px = _holders(bodies, hands.boxes), pd.Series(_sizes(hands.boxes))
    own_px = hand_px.groupby(owners).median().reindex(range(len(seats)))
    scales = (own_px / own_px[is_near].min()).fillna(pd.Series(_sizes(bodies) / near_px))
    is_behind = bodies[:, 1] + bodies[:, 3] < centres(bodies[is_near])[:, 1].min()
    is_far = is_behind & (scales.to_numpy() < LEAST_SIZE_BEHIND)
    kept = np.flatnonzero((_sizes(bodies) >= LEAST_SIZE * near_px) & ~is_far)
    reach = bodies[kept] + near_px * 0.75 * np.array([-1, -1, 2, 2])
    _, tables = connected_components(intersections(reach, reach) > 0)
    nearest = np.bincount(tables, areas(bodies[kept])).argmax()
    return [seats[at] for at in kept[tables == nearest]]
