"""Automatic seats for the videos that nobody has marked up, and what people then chose of them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from aolme_lake.activity.arrays import boxes_of
from aolme_lake.activity.camera import HIDDEN, Shot, moved
from aolme_lake.activity.credit import claims
from aolme_lake.activity.edits import SeatAt, SeatChoice
from aolme_lake.activity.following import Place, without
from aolme_lake.activity.grid import WINDOW_S
from aolme_lake.activity.intervals import Span, subtract
from aolme_lake.activity.seats import Signs, find_bodies, find_reaches, find_seats
from aolme_lake.corpus.people import naming
from aolme_lake.publishing.footage import Footage
from aolme_lake.publishing.parts import Part
from aolme_lake.publishing.session import SessionInputs
from aolme_lake.vision.boxes import as_boxes, clipped


def _scenes(footage: Footage, spans: Sequence[Span]) -> Iterator[tuple[Shot, Signs]]:
    """Each scene's first view, and its signs in that view's pixels."""
    camera, signs = footage.camera, footage.signs
    times, boxes = signs["time_s"], boxes_of(signs)
    is_wanted = np.any([(start_s <= times) & (times < end_s) for start_s, end_s in spans], 0)
    windows, scenes = (times // WINDOW_S).astype(int), np.full(len(times), HIDDEN)
    firsts = windows.searchsorted([shot.start_s // WINDOW_S for shot in camera.shots])
    for shot, first, end in zip(camera.shots, firsts, [*firsts[1:], len(times)], strict=True):
        boxes[first:end] = moved(boxes[first:end], np.linalg.inv(shot.pose))
        scenes[first:end] = shot.scene
    for scene in dict.fromkeys(scenes[is_wanted & (scenes != HIDDEN)].tolist()):
        own = Signs(windows, signs["label"], boxes)
        yield Shot(0, 0, scene, np.eye(3)), own.where(is_wanted & (scenes == scene))


def usual_bodies(footage: Footage) -> list[Place]:
    """Where people stay, whether or not their regions are drawn."""
    return [
        piece
        for origin, signs in _scenes(footage, [(0, np.inf)])
        for at, body in enumerate(find_bodies(signs))
        for piece in footage.camera.follow(Place(str(at), 0, np.inf, body), origin)[0]
    ]


def found_seats(footage: Footage, spans: Sequence[Span]) -> list[Place]:
    """Each scene has seats of its own."""
    places: list[Place] = []
    count = 0
    for origin, own in _scenes(footage, spans):
        seats = find_seats(own)
        names = [f"seat-{count + at + 1}" for at in range(len(seats))]
        count += len(seats)
        found = [
            Place(name, 0, spans[-1][1], seat.home, source="auto")
            for name, seat in zip(names, seats, strict=True)
        ]
        found += [
            Place(names[seat], at * WINDOW_S, (at + 1) * WINDOW_S, box, source="reach")
            for at, seat, box in find_reaches(seats, own)
        ]
        places += [piece for place in found for piece in footage.camera.follow(place, origin)[0]]
    places = [place._replace(box=clipped(place.box, footage.size)) for place in places]
    return without(places, {}, subtract([(0, spans[-1][1])], spans))


class Stage(NamedTuple):
    """Where each part starts on the seats' clock, and the size of their picture."""

    starts: Mapping[Part, float]
    size: tuple[int, int]


def with_choices(inputs: SessionInputs, stage: Stage, places: list[Place]) -> list[Place]:
    """In the order in which they were made. One whose seat is no longer found does nothing."""
    count = len({place.person for place in places})
    for part, _, choice in inputs.edits():
        if not (isinstance(choice, SeatChoice) and part in stage.starts):
            continue
        seat, other = (_seat_at(stage, places, each) for each in (choice.seat, choice.other))
        own = [place for place in places if place.person == seat]
        places = [place for place in places if place.person != seat]
        if choice.new_name:
            own = _called(own, inputs.shown_name(choice.new_name))
        elif choice.what == "merge_seats" and seat and other:
            # A name outlasts a number.
            kept = other if naming(seat) == "seat" else seat
            places = [p._replace(person=kept) if p.person == other else p for p in places]
            own = _called(own, kept)
        elif choice.what != "merge_seats":
            count += 1
            first, second = _split(own, choice, stage.starts[part] + choice.time_s)
            own = first + _called(second, f"seat-{count}")
        places += own
    return places


def _called(places: list[Place], name: str) -> list[Place]:
    return [place._replace(person=name) for place in places]


def _split(places: list[Place], choice: SeatChoice, time_s: float) -> tuple[list[Place], ...]:
    if choice.what == "split_seat_in_time":
        return without(places, {}, [(time_s, np.inf)]), without(places, {}, [(0, time_s)])
    homes = [place for place in places if place.source == "auto"]
    along = np.eye(2, dtype=np.float32)[np.argmax(homes[0].box[2:]) if homes else 0] / 2
    return tuple(
        [
            place._replace(box=np.hstack([corner + size * along * half, size * (1 - along)]))
            for place in homes
            for corner, size in [np.split(place.box, 2)]
        ]
        for half in (0, 1)
    )


def _seat_at(stage: Stage, places: list[Place], at: SeatAt | None) -> str | None:
    start_s = next((s for part, s in stage.starts.items() if at and part.part == at.part), None)
    if at is None or start_s is None:
        return None
    then = [p for p in places if p.source == "auto" and p.start_s <= start_s + at.time_s < p.end_s]
    boxes, point = as_boxes([p.box for p in then]), np.multiply((at.across, at.down), stage.size)
    depths = claims(boxes, point)
    # A seat that a new model has drawn elsewhere must not hand its name to a neighbour.
    return then[depths.argmax()].person if depths.max(initial=0) > 0.3 else None
