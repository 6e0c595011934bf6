"""Which of all that was ever imported counts now, and for which session."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from aolme_lake.corpus.names import UNKNOWN, Session
from aolme_lake.corpus.people import Person, Roster
from aolme_lake.formats.contents import Entry
from aolme_lake.lake.bulk import in_bulk
from aolme_lake.lake.ledger import EDIT_FORM, Import, Ledger
from aolme_lake.lake.records import SessionRecord
from aolme_lake.lake.state_model import StateModel, current_states
from aolme_lake.lake.withdrawals import Withdrawals
from aolme_lake.publishing.locating import Locator, Place


@dataclass(frozen=True, eq=False)
class Held:
    """An entry, with the import that it came in and the video that it is about."""

    source: Import
    number: int
    entry: Entry
    place: Place | None
    subject: str
    """The video's id. For a sessions file, which decides that id, the video's own identity."""
    is_found: bool = False

    @property
    def session(self) -> Session | None:
        return self.place.session if self.place else self.entry.session

    @property
    def is_adrift(self) -> bool:
        """Whether nothing but its name is known of its video."""
        return bool(
            self.place and self.place.session.cohort == UNKNOWN.cohort and not self.is_found
        )

    @property
    def shelf(self) -> tuple[str, Session | None]:
        """Only entries on one shelf can replace each other."""
        return self.entry.kind, None if self.entry.kind == "placement" else self.session

    @property
    def claim(self) -> tuple[object, ...]:
        return (*self.shelf, self.entry.topic, self.entry.is_negative, _coder(self.entry))

    @property
    def about(self) -> tuple[object, ...]:
        """Two files of one name that share this are versions of one file."""
        return (*self.shelf, self.subject or self.entry.topic, _coder(self.entry))


def _coder(entry: Entry) -> str:
    return (entry.coder or "").casefold()


class Entered:
    @in_bulk()
    def __init__(
        self, ledger: Ledger, records: Iterable[SessionRecord], withdrawn: Withdrawals | None = None
    ) -> None:
        self.ledger, self.withdrawn = ledger, withdrawn or ledger.withdrawn
        # A name must still mean the withdrawn video, and not the next best one.
        self.locator = Locator([*self.withdrawn.sessions, *records])
        self.replaced: dict[str, list[Import]] = defaultdict(list)
        """For each import's id, the imports from which it took over."""
        self._located: dict[tuple, tuple[Place, str, bool]] = {}
        placements = self._replay(imports := ledger.imports, placements=True)
        self.locator.placements = {
            h.subject: h.entry.placement for h in placements if h.entry.placement
        }
        self._located.clear()
        gone = {record.session for record in self.withdrawn.sessions}
        every = placements + self._replay(imports, placements=False)
        self.held = [held for held in every if held.session not in gone]
        self.by_session: dict[Session, list[Held]] = defaultdict(list)
        self.names_by_group: dict[str, set[str]] = defaultdict(set)
        for held in self.held:
            if session := held.session:
                self.by_session[session].append(held)
        for session, own in self.by_session.items():
            self.names_by_group[session.group_name].update(*(held.entry.people for held in own))
        for person in self.withdrawn.people.values():
            for session, name in person.known_as:
                self.names_by_group[session.group_name].add(name)

    @cached_property
    def roster(self) -> Roster:
        rows = [row for person in self.withdrawn.people.values() for row in person.roster_rows]
        rows += [(held.source.id, row) for held in self.held if (row := held.entry.roster_row)]
        return Roster(rows)

    @cached_property
    def states(self) -> StateModel | None:
        return current_states(self.ledger.root)

    def person_called(self, session: Session, name: str) -> Person:
        in_group = self.names_by_group[session.group_name]
        return self.roster.identify(session, [name], (), in_group)[name]

    @cached_property
    def stand_ins(self) -> dict[str, str]:
        """By the `person_id` of each withdrawn person. A later roster may give them another."""
        return {
            self.person_called(session, name).person_id: stand_in
            for stand_in, person in self.withdrawn.people.items()
            for session, name in person.known_as
        }

    def rows(self, held: Held) -> pd.DataFrame | None:
        return self.ledger.rows(held.source, held.number)

    def _replay(self, imports: Sequence[Import], placements: bool) -> list[Held]:
        """The entries that are left after each import in turn has replaced what it corrects."""
        current: dict[Held, None] = {}
        index: dict[object, list[Held]] = defaultdict(list)
        for source in imports:
            if placements and source.form == EDIT_FORM:
                continue
            new = [
                self.locate(source, number)
                for number, entry in enumerate(source.entries)
                if (entry.kind == "placement") == placements
            ]
            if source.form == EDIT_FORM:
                current |= dict.fromkeys(new)
                continue
            keys = {held.shelf for held in new}
            rivals = {
                old: None for key in [*keys, source.path] for old in index[key] if old in current
            }
            for old in _superseded(list(rivals), source, new):
                del current[old]
                if old.source.sha256 != source.sha256 and old.entry.kind != "roster":
                    self.replaced[source.id].append(old.source)
            for key in keys:
                index[key] = [old for old in index[key] if old in current]
            for held in new:
                current[held] = None
                index[held.shelf].append(held)
                index[source.path].append(held)
        return list(current)

    def locate(self, source: Import, number: int) -> Held:
        if not (entry := source.entries[number]).video:
            return Held(source, number, entry, None, "")
        # An audit leaves hundreds of edits about each video.
        key = entry.video, entry.opening, entry.placement, source.form == EDIT_FORM or source.path
        if key not in self._located:
            place = self.locator.place(entry, source.path)
            subject = (
                self.locator.identify(entry, source.path) if entry.placement else place.video_id
            )
            self._located[key] = place, subject, self.locator.has(place)
        return Held(source, number, entry, *self._located[key])


def _superseded(rivals: list[Held], source: Import, new: list[Held]) -> list[Held]:
    identities = {(held.claim, held.subject) for held in new}
    whole = {h.claim for h in new if source.is_whole_session and h.entry.kind == "labels"}
    about, shelves = {held.about for held in new}, {held.shelf for held in new}
    kinds, name = {held.entry.kind for held in new}, source.path.name.casefold()
    versions = {
        old.source.id
        for old in rivals
        if old.about in about and old.source.path.name.casefold() == name
    }

    def is_superseded(old: Held) -> bool:
        if (old.claim, old.subject) in identities or old.claim in whole:
            return True
        if old.entry.kind not in kinds:
            return False
        if old.source.id in versions:
            # Rows that the new version has dropped. Files of one name in other folders may
            # hold other sessions or other people.
            return old.source.path == source.path or (old.shelf in shelves and bool(old.shelf[1]))
        if old.source.path == source.path and old.is_adrift:
            return old.source.rows_key == source.rows_key  # Only a mistyped name was corrected.
        # The same file again, now with its coder named.
        return (
            old.source.sha256 == source.sha256
            and bool(source.declared_coder)
            and not old.entry.coder
        )

    return list(filter(is_superseded, rivals))
