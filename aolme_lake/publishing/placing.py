"""Everyone's place through a session: drawn or found, followed, and doubted where it must be."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from aolme_lake.activity.arrays import boxes_of
from aolme_lake.activity.camera import HIDDEN
from aolme_lake.activity.edits import Confirmed
from aolme_lake.activity.following import Place, anchored, boxes_at, without
from aolme_lake.activity.grid import WINDOW_S
from aolme_lake.activity.intervals import Span, subtract, union
from aolme_lake.activity.occupants import (
    find_absences,
    find_exchanges,
    looks_of,
    looks_with_clothes,
)
from aolme_lake.corpus.people import naming
from aolme_lake.publishing.findings import Findings
from aolme_lake.publishing.footage import Footage
from aolme_lake.publishing.found_seats import Stage, found_seats, usual_bodies, with_choices
from aolme_lake.publishing.parts import Part
from aolme_lake.publishing.poses import Poses, seatings_by_pose
from aolme_lake.publishing.regions import drawn_regions
from aolme_lake.publishing.seating import Seating
from aolme_lake.publishing.session import SessionInputs
from aolme_lake.vision.boxes import BOX_COLUMNS

NO_REGIONS = pd.DataFrame(columns=["person", "start_s", "end_s", *BOX_COLUMNS, "source"])


def seatings(
    root: Path,
    inputs: SessionInputs,
    findings: Mapping[Part, Findings],
    poses: Mapping[Part, Poses],
) -> dict[Part, Seating]:
    drawn = drawn_regions(inputs)
    found = {part: Seating(drawn.get(part, NO_REGIONS)) for part in {*drawn, *findings}}
    for camera in sorted(
        {part.camera for part, own in findings.items() if own.spots and part.info}
    ):
        footage = Footage(root, {p: own for p, own in findings.items() if p.camera == camera})
        found |= _Seater(inputs, footage, drawn).seatings()
    for camera in sorted({part.camera for part in poses.keys() - drawn.keys()}):
        own = {p: each for p, each in poses.items() if p.camera == camera and p not in drawn}
        has_hands = any(findings[part].spots_of_hands for part in own.keys() & findings.keys())
        found.update(seatings_by_pose(inputs, own, has_hands))
    return found


class _Seater:
    def __init__(
        self, inputs: SessionInputs, footage: Footage, drawn: Mapping[Part, pd.DataFrame]
    ) -> None:
        self._inputs, self._footage, self._camera = inputs, footage, footage.camera
        self._drawn = {part: drawn[part] for part in footage.starts if part in drawn}
        self._changes: dict[tuple[str, str | None, bool], list[Span]] = defaultdict(list)

    def seatings(self) -> dict[Part, Seating]:
        footage, seated = self._footage, {}
        self._note_moves()
        places = [*self._drawn_places(), *self._found_places()]
        self._note_new_seats(places)
        places = without(places, self._absences([p for p in places if p.source != "reach"]))
        for part in footage.starts:
            rows = footage.regions(part, places)
            if part in self._drawn:
                # Whoever the file names keeps a row, if only one of no length.
                unseen = self._drawn[part].drop_duplicates("person").assign(start_s=0.0, end_s=0.0)
                rows = pd.concat([rows, unseen])
            changes = [
                (*key, *span)
                for key, spans in self._changes.items()
                for span in footage.within(part, union(spans))
            ]
            rows = rows.sort_values(["person", "start_s", "end_s", *BOX_COLUMNS], ignore_index=True)
            changes.sort(key=lambda row: (row[3], str(row)))
            seated[part] = Seating(rows, changes, footage.within(part, self._camera.blurred))
        return seated

    def _note_moves(self) -> None:
        scene = next(shot.scene for shot in self._camera.shots if shot.scene != HIDDEN)
        for before, shot in pairwise(self._camera.shots):
            if shot.scene == HIDDEN or (before.scene == HIDDEN and shot.scene == scene):
                what = "view hidden"
            else:
                what, scene = "small move" if shot.scene == scene else "large move", shot.scene
            self._changes[what, None, False].append(shot.arrival)

    def _note_new_seats(self, places: list[Place]) -> None:
        """After a large move nothing says who is who, until the seats there are named or merged."""
        first_scenes: dict[str, int] = {}
        for place in sorted(places, key=lambda place: place.start_s):
            scene = self._camera.shots[self._camera.at(place.start_s)].scene
            is_later = first_scenes.setdefault(place.person, scene) != next(
                iter(first_scenes.values())
            )
            if is_later and place.source == "auto" and naming(place.person) == "seat":
                self._changes["new seats", None, True].append((place.start_s, place.end_s))

    def _drawn_places(self) -> list[Place]:
        """What is in doubt goes to nobody, until the region is drawn anew or confirmed."""
        footage, followed = self._footage, []
        given = [each for part, rows in self._drawn.items() for each in footage.places(part, rows)]
        confirmed_s = sorted(
            footage.starts[part] + edit.time_s
            for part, _, edit in self._inputs.edits()
            if isinstance(edit, Confirmed) and part in footage.starts
        )
        for place in anchored(given, confirmed_s):
            pieces, elsewhere = self._camera.follow(place, self._camera.drawn_on(place.drawn_s))
            followed += pieces
            self._changes["large move", place.person, True] += elsewhere
        doubts = _misseated(followed, self._exchanges(followed))
        for person, spans in doubts.items():
            self._changes["exchange", person, True] += spans
        return without(followed, doubts)

    def _found_places(self) -> list[Place]:
        footage = self._footage
        spans = [footage.span_of(part) for part in footage.starts if part not in self._drawn]
        places = found_seats(footage, spans) if spans else []
        homes = [place for place in places if place.source == "auto"]
        exchanges = list(self._exchanges(homes))
        # A seat's number goes with its occupant.
        occupant, since_s, followed = {p.person: p.person for p in homes}, 0.0, []
        for (start_s, end_s), came_from in [*exchanges, ((math.inf, math.inf), {})]:
            during = without(places, {}, [(0, since_s), (start_s, math.inf)])
            during += [
                p for p in without(places, {}, [(0, start_s), (end_s, math.inf)])
                if p.person not in came_from
            ]  # fmt: skip
            followed += [place._replace(person=occupant[place.person]) for place in during]
            occupant |= {seat: occupant[before] for seat, before in came_from.items()}
            self._changes["exchange", None, False] += [(start_s, end_s)] * bool(came_from)
            since_s = end_s
        return with_choices(self._inputs, Stage(footage.starts, footage.size), followed)

    def _exchanges(self, places: list[Place]) -> Iterator[tuple[Span, dict[str, str]]]:
        """When people changed seats, and from whose seat each seat's new occupant came."""
        people, times = sorted({place.person for place in places}), self._footage.times
        if np.isnan(boxes := boxes_at(places, people, times)).all():
            return
        staying = usual_bodies(self._footage)
        bodies = boxes_at(staying, sorted({place.person for place in staying}), times)
        looks = looks_with_clothes(self._footage.glances, boxes, bodies)
        for last, first, came_from in find_exchanges(looks):
            span = times[last] // WINDOW_S * WINDOW_S, (times[first] // WINDOW_S + 1) * WINDOW_S
            yield span, {people[seat]: people[other] for seat, other in came_from.items()}

    def _absences(self, places: list[Place]) -> dict[str, list[Span]]:
        footage, people = self._footage, sorted({place.person for place in places})
        boxes, starts = (
            boxes_at(places, people, footage.times),
            footage.times // WINDOW_S * WINDOW_S,
        )
        if not boxes.size:
            return {}
        signs = footage.signs
        at = starts.searchsorted(signs["time_s"], "right").clip(1) - 1
        own, theirs = boxes_of(signs)[:, None], boxes[at]
        low, high = (
            np.maximum(own[..., :2], theirs[..., :2]),
            np.minimum(own[..., :2] + own[..., 2:], theirs[..., :2] + theirs[..., 2:]),
        )
        touches = (high > low).all(-1)
        has_hands, has_life = np.zeros((2, *boxes.shape[:2]), bool)
        np.logical_or.at(has_life, at, touches)
        np.logical_or.at(
            has_hands, at, touches & np.isin(signs["label"], ["hand", "active"])[:, None]
        )
        absent = find_absences(looks_of(footage.glances, boxes), has_hands, has_life)
        return {
            person: union((start_s, start_s + WINDOW_S) for start_s in starts[own].tolist())
            for person, own in zip(people, absent.T, strict=True)
        }


def _misseated(
    places: list[Place], exchanges: Iterable[tuple[Span, dict[str, str]]]
) -> dict[str, list[Span]]:
    """While someone else is in a person's region: until they go back, or it is drawn anew."""
    doubts: dict[str, list[Span]] = defaultdict(list)
    occupant: dict[str, str] = {}
    for (start_s, end_s), came_from in exchanges:
        occupant = {who: other for who, other in occupant.items() if doubts[who][-1][1] > start_s}
        occupant |= {who: occupant.get(before, before) for who, before in came_from.items()}
        for who in came_from:
            redrawn = (p.start_s for p in places if p.person == who and p.drawn_s >= start_s)
            until_s = end_s if occupant[who] == who else min(redrawn, default=math.inf)
            doubts[who] = [*subtract(doubts[who], [(start_s, math.inf)]), (start_s, until_s)]
    return doubts
