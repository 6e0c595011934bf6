"""Poses tied to seats, and seats found where poses stay."""

import numpy as np
import pandas as pd

from aolme_lake.activity.arrays import focus_of, rows_by
from aolme_lake.activity.credit import NOBODY, claims
from aolme_lake.activity.grid import SEGMENT_S, WINDOW_S
from aolme_lake.activity.seats import Seat, Signs, nearest_table
from aolme_lake.vision import keypoints
from aolme_lake.vision.bodies import apart, link_bodies
from aolme_lake.vision.boxes import BOX_COLUMNS, as_boxes, centres, grown

CHEST_WIDTHS = 0.7
"""Below the neck."""
SEAT_WIDTHS = np.array([1.6, 1.8])
SAME_SEAT_WIDTHS, LEANING_WIDTHS = 0.6, 1.5
STAYS_SHARE, ENOUGH_SEGMENTS = 0.25, 25
MOST_SEEDS = 3000
LEAST_CLAIM = 0.03
LECTURE_FROM_PEOPLE = 12


def find_stays(poses: pd.DataFrame) -> tuple[np.ndarray, pd.DataFrame]:
    """A stay is one body in one 12 s segment. Returns each pose's, and where each stay is."""
    points, times = keypoints.points_of(poses), poses["time_s"].to_numpy()
    places, numbers, count = keypoints.whereabouts(points), np.zeros(len(poses), int), 0
    for own in pd.Series(times).groupby(times // SEGMENT_S).indices.values():
        numbers[own] = count + link_bodies(times[own], places[own])
        count = numbers[own].max() + 1
    with keypoints.gaps_allowed():
        hands = np.nanmean(keypoints.seen(points)[:, keypoints.WRISTS], 1)
    columns = ["time_s", "x", "y", "width", "hands_x", "hands_y"]
    by_stay = pd.DataFrame(np.column_stack([times, places, hands]), columns=columns).groupby(
        numbers
    )
    return numbers, by_stay.median().assign(poses=by_stay.size())


def tie_to_regions(stays: pd.DataFrame, regions: pd.DataFrame) -> np.ndarray:
    """Whose each stay is, or `NOBODY`. No one gets two at once.

    A region may be drawn round a person, or only round where their hands work.
    """
    from scipy.optimize import linear_sum_assignment

    owners = np.full(len(stays), NOBODY, object)
    chests = np.column_stack([stays["x"], stays["y"] + CHEST_WIDTHS * stays["width"]])
    hands = stays[["hands_x", "hands_y"]].to_numpy()
    marks = np.stack([chests, np.where(np.isnan(hands), chests, hands)])[:, :, None]
    times, weights = stays["time_s"].to_numpy(), np.sqrt(stays["poses"].to_numpy())
    starts, ends, names = (regions[name].to_numpy() for name in ("start_s", "end_s", "person"))
    boxes = as_boxes(regions[BOX_COLUMNS])
    for own in pd.Series(times).groupby(times // SEGMENT_S).indices.values():
        then = np.flatnonzero((starts <= times[own].max()) & (ends > times[own].min()))
        fits = sum(claims(grown(boxes[then], by), marks[:, own]).sum(0) / by**2 for by in (1, 2))
        fits = fits * ((starts[then] <= times[own, None]) & (times[own, None] < ends[then]))
        people, columns = np.unique(names[then].astype(str), return_inverse=True)
        np.maximum.at((best := np.zeros((len(own), len(people)))).T, columns, fits.T)
        rows, whose = linear_sum_assignment(best * weights[own, None], maximize=True)
        is_near = best[rows, whose] > LEAST_CLAIM
        owners[own[rows[is_near]]] = people[whose[is_near]].tolist()
    return owners


def owners_of_spots(spots: np.ndarray, poses: pd.DataFrame) -> np.ndarray:
    """A person's spot has its focus on their neck. `poses` have `person`."""
    places = keypoints.whereabouts(keypoints.points_of(poses))
    windows = poses.groupby(poses["time_s"].to_numpy() // WINDOW_S * WINDOW_S).indices
    focus, people = focus_of(spots), poses["person"].to_numpy()
    owners = np.full(len(spots), NOBODY, object)
    for start_s, own in rows_by(spots["start_s"]).items():
        if (then := windows.get(start_s)) is not None:
            distances = np.linalg.norm(focus[own, None] - places[then, :2], axis=2)
            owners[own] = people[then[distances.argmin(1)]]
    return owners


def find_places(stays: pd.DataFrame) -> np.ndarray:
    """The neck and torso width of everyone who stays in one place. Passers-by do not."""
    stays = stays[stays["poses"] >= stays["poses"].max() / 3]
    places, segments = stays[["x", "y", "width"]].to_numpy(), stays["time_s"] // SEGMENT_S
    least = min(STAYS_SHARE * segments.nunique(), ENOUGH_SEGMENTS)
    seeds = np.random.default_rng(0).permutation(places)[:MOST_SEEDS]
    alike = apart(seeds[:, None], seeds[None]) < SAME_SEAT_WIDTHS
    votes, free = alike.sum(1), np.ones(len(seeds), bool)
    found: list[tuple[np.ndarray, set[float]]] = []
    while free.any():
        members = alike[np.argmax(votes * free)] & free
        free, votes = free & ~members, votes - alike[:, members].sum(1)
        place = np.median(seeds[members], 0)
        when = set(segments[apart(places, place) < SAME_SEAT_WIDTHS])
        # A place beside another, and used only while that one is empty, is its occupant leaning.
        is_leaning = any(
            apart(place, other) < SAME_SEAT_WIDTHS
            or (apart(place, other) < LEANING_WIDTHS and len(when & theirs) < len(when) / 2)
            for other, theirs in found
        )
        if len(when) >= least and not is_leaning:
            found.append((place, when))
    return np.reshape([place for place, _ in found], (-1, 3))


def is_lecture(places: np.ndarray, room: str) -> bool:
    return room == "lecture" or (room == "any" and len(places) >= LECTURE_FROM_PEOPLE)


def seats_at(places: np.ndarray, room: str) -> np.ndarray:
    """Their boxes, from left to right. At a table, the people behind it get none."""
    middles = places[:, :2] + places[:, 2:] * (0, CHEST_WIDTHS)
    homes = as_boxes(np.hstack([middles, places[:, 2:] * SEAT_WIDTHS]))
    homes[:, :2] -= homes[:, 2:] / 2
    if not is_lecture(places, room):
        no_hands = Signs(np.zeros(0), np.zeros(0, str), as_boxes([]))
        seats = nearest_table([Seat(home, grown(home, 1.4)) for home in homes], no_hands)
        homes = as_boxes([seat.home for seat in seats])
    return homes[np.argsort(centres(homes)[:, 0], kind="stable")].round()
