"""All that one session's tables are built from."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

import pandas as pd

from aolme_lake.activity.edits import Edit, Rename
from aolme_lake.corpus.people import Person
from aolme_lake.lake.records import SessionRecord, digest
from aolme_lake.lake.state_model import StateModel
from aolme_lake.publishing.entered import Entered, Held
from aolme_lake.publishing.parts import Part, parts_of

PUBLISHING_VERSION = 2
"""Raise this when a change to the code changes the tables that the same inputs give."""


class SessionInputs:
    def __init__(self, record: SessionRecord, entered: Entered) -> None:
        self.record, self.session, self._entered = record, record.session, entered
        self.held = entered.by_session.get(record.session, [])
        self.parts = parts_of(record, self.held)
        self.first_camera = [part for part in self.parts if part.is_first_camera]
        self.notes: list[str] = []
        """What publishing finds that the user should know."""
        self.facilitators = sorted({part.facilitator for part in self.parts if part.facilitator})
        self.members = entered.roster.members(self.session)
        self._names = {name for held in self.held for name in held.entry.people}
        self.people = self.identify(())
        """By each name that the session's imports, file names and roster use."""
        self.withdrawn_names = set(entered.withdrawn.people)
        """Those that stand in for withdrawn people. No table shows them."""
        self.withdrawn_of_group = {
            stand_in
            for stand_in, person in entered.withdrawn.people.items()
            if any(own.group_name == self.session.group_name for own, _ in person.known_as)
        } | (self.withdrawn_names & {person.person for person in self.people.values()})
        self.is_withheld = bool(self.withdrawn_of_group)

    @property
    def digest(self) -> str:
        return digest(
            PUBLISHING_VERSION,
            self.record.model_dump(include={"videos", "activities"}),
            [(held.source.id, held.number, held.subject) for held in self.held],
            self.people,
            *sorted(self.withdrawn_of_group),
            *([self.states.name] if self.states else []),
        )

    @cached_property
    def states(self) -> StateModel | None:
        """None for a session without poses, which new states then leave alone."""
        has_poses = any(video.poses for video in self.record.videos.values())
        return self._entered.states if has_poses or self.of_kind("poses") else None

    @property
    def leaders(self) -> list[str]:
        return sorted({each.person for each in self.people.values() if each.role == "facilitator"})

    @property
    def is_published(self) -> bool:
        """Whether the tables have taken in every import and edit."""
        return self.record.published == self.digest

    def identify(self, other_names: Iterable[str]) -> dict[str, Person]:
        stand_ins = self._entered.stand_ins
        return {
            name: Person(own, own, "unknown")
            if (own := stand_ins.get(person.person_id))
            else person
            for name, person in self.true_people(other_names).items()
        }

    def true_people(self, other_names: Iterable[str] = ()) -> dict[str, Person]:
        """Withdrawn people under their own names."""
        return self._entered.roster.identify(
            self.session,
            {*self._names, *self.facilitators, *self.members, *other_names},
            self.facilitators,
            self._entered.names_by_group[self.session.group_name],
        )

    def shown_name(self, name: str) -> str:
        return self.people[name].person

    def named_in_regions(self) -> dict[str, set[str]]:
        """By `video_id`, everyone whom its region files name, even if they are never in view."""
        named: dict[str, set[str]] = defaultdict(set)
        for held in self.of_kind("regions"):
            for video_id in (
                [held.subject] if held.place else [p.video_id for p in self.first_camera]
            ):
                named[video_id].update(map(self.shown_name, held.entry.people))
        for *_, edit in self.edits():
            if isinstance(edit, Rename):
                old, new = self.shown_name(edit.person), self.shown_name(edit.new_name)
                for video_id, names in named.items():
                    named[video_id] = {new if name == old else name for name in names}
        return named

    def of_kind(self, kind: str) -> list[Held]:
        return [held for held in self.held if held.entry.kind == kind]

    def part_of(self, held: Held) -> Part | None:
        return next((part for part in self.parts if part.video_id == held.subject), None)

    def edits(self) -> Iterator[tuple[Part, Held, Edit]]:
        """In the order in which they were made, with boxes in their video's present pixels."""
        for held in self.of_kind("edit"):
            if (edit := held.entry.edit) and (part := self.part_of(held)):
                if (box := getattr(edit, "box", None)) and (
                    zoom := part.zoom(held.entry)
                ) is not None:
                    edit = edit.model_copy(update={"box": tuple((box * zoom).tolist())})
                yield part, held, edit

    def rows(self, held: Held) -> pd.DataFrame | None:
        return self._entered.rows(held)

    def rows_on(self, part: Part, kind: str) -> Iterator[tuple[Held, pd.DataFrame]]:
        """In that video's own seconds and pixels."""
        for held in part.of_kind(kind):
            if (rows := self.rows(held)) is not None:
                yield held, part.adopt(held.entry, rows)
