"""The ledger, rewritten without the sessions and people that were withdrawn.

It is done again after every import, so a file that still holds them leaves nothing behind.
An entry is emptied rather than dropped, so that it still replaces what it replaced.
"""

from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

import pandas as pd

from aolme_lake.activity.edits import Audit, AuditVerdict, Edit, Verdict
from aolme_lake.corpus.names import Session
from aolme_lake.corpus.people import RosterRow, name_key
from aolme_lake.formats.contents import Entry
from aolme_lake.lake.ledger import Import
from aolme_lake.lake.parquet import partition_file, read_table
from aolme_lake.lake.records import SessionRecord
from aolme_lake.lake.withdrawals import Withdrawals
from aolme_lake.publishing.entered import Entered
from aolme_lake.publishing.session import SessionInputs


class Redactor:
    def __init__(
        self, root: Path, entered: Entered, records: Mapping[Session, SessionRecord]
    ) -> None:
        self._root, self._entered, self._ledger = root, entered, entered.ledger
        self.withdrawn: Withdrawals = entered.withdrawn.model_copy(deep=True)
        """With the further names and roster rows that the ledger has for them."""
        self.redacted: list[Import] = []
        self._inputs = cache(
            lambda session: SessionInputs(
                records.get(session) or SessionRecord(session=session), entered
            )
        )
        self._current = {(held.source.id, held.number) for held in entered.held}
        self._their_windows: set[tuple[str, int]] = set()
        self._their_verdicts = cache(self._published_verdicts)
        for session in records if self.withdrawn.people else ():
            # A roster may put them in a further group.
            self._stand_ins(session, self._inputs(session).members)

    def changed_pages(self) -> dict[Path, bytes]:
        return self._ledger.rewritten(self._import)

    def _import(self, source: Import) -> Import:
        entries, names_by_entry, emptied = [], {}, set()
        for number, entry in enumerate(source.entries):
            session = self._entered.locate(source, number).session
            if self.withdrawn.has_session(session):
                entries.append(entry.model_copy(update={"people": (), "edit": None}))
                emptied |= {number} if not source.is_redacted or entries[-1] != entry else set()
            elif entry.roster_row:
                entries.append(self._roster_entry(source, number, entry.roster_row))
            elif session and self.withdrawn.people:
                names_by_entry[number] = names = self._stand_ins(session, entry.people)
                entries.append(self._entry(source, session, entry, names))
            else:
                entries.append(entry)
        if entries == source.entries and not emptied:
            return source
        rows_key = source.rows_key
        if rows_key:
            rows = _rows_left(self._ledger.all_rows(rows_key), entries, names_by_entry, emptied)
            rows_key = self._ledger.keep_rows(rows) if len(rows) else None
        self.redacted.append(source)
        changes = {"entries": entries, "rows_key": rows_key, "is_redacted": True}
        return source.model_copy(update=changes)

    def _stand_ins(self, session: Session, names: tuple[str, ...] | list[str]) -> dict[str, str]:
        """For those of the names that are a withdrawn person's."""
        inputs = self._inputs(session)
        people = inputs.people if inputs.people.keys() >= set(names) else inputs.identify(names)
        found = {
            name: stand_in
            for name in names
            if (stand_in := people[name].person) in self.withdrawn.people and name != stand_in
        }
        for name, stand_in in found.items():
            known = self.withdrawn.people[stand_in].known_as
            if (session.group_name, name) not in {(own.group_name, as_) for own, as_ in known}:
                known.append((session, name))
        return found

    def _entry(
        self, source: Import, session: Session, entry: Entry, names: Mapping[str, str]
    ) -> Entry:
        people = tuple(names.get(name, name) for name in entry.people)
        edit = entry.edit and self._edit(source, session, entry.edit, names)
        if entry.kind in OF_CONDUCT or (entry.edit and not edit):
            people = tuple(name for name in entry.people if name not in names and not entry.edit)
        topic = min(names.values()) if names and entry.kind == "self_reports" else entry.topic
        return entry.model_copy(update={"people": people, "edit": edit, "topic": topic})

    def _edit(
        self, source: Import, session: Session, edit: Edit, names: Mapping[str, str]
    ) -> Edit | None:
        """What they did goes. Where they sat stays, under the stand-in."""
        if isinstance(edit, Verdict):
            is_theirs = (source.id, edit.start_s) in self._their_verdicts(session, "labels")
            return None if is_theirs or edit.person in names else edit
        if isinstance(edit, AuditVerdict):
            steps = {step for step, _ in self._their_verdicts(session, "audits")}
            is_theirs = source.id in steps or (edit.audit_id, edit.number) in self._their_windows
            return None if is_theirs else edit
        if isinstance(edit, Audit):
            self._their_windows |= {
                (source.id, number)
                for number, (who, *_) in enumerate(edit.windows)
                if edit.people[who].person in names
            }
            people = [
                each.model_copy(update={"person": names[each.person], "sizes": {}})
                if each.person in names
                else each
                for each in edit.people
            ]
            return edit.model_copy(update={"people": people})
        named = {key: getattr(edit, key, "") for key in ("person", "new_name")}
        return edit.model_copy(update={k: names[own] for k, own in named.items() if own in names})

    def _published_verdicts(self, session: Session, table: str) -> set[tuple[str, float]]:
        """Only the tables know whose a verdict is that was given before its seat had a name."""
        rows = []
        with suppress(FileNotFoundError):
            if self.withdrawn.may_show_someone(session.name):
                rows = read_table(partition_file(self._root, table, session)).to_pylist()
        names = self._stand_ins(session, sorted({row["person"] for row in rows if row["person"]}))
        return {(row["import_id"], row["start_s"]) for row in rows if row["person"] in names}

    def _roster_entry(self, source: Import, number: int, row: RosterRow) -> Entry:
        entry = source.entries[number]
        for stand_in, person in self.withdrawn.people.items():
            if any(self._is_row_of(row, session, stand_in) for session, _ in person.known_as):
                is_new = all(row != kept for _, kept in person.roster_rows)
                if is_new and (source.id, number) in self._current:
                    person.roster_rows.append((source.id, row))
                return entry.model_copy(update={"roster_row": None, "topic": stand_in})
        return entry

    def _is_row_of(self, row: RosterRow, session: Session, stand_in: str) -> bool:
        if not (row.student_code or row.holds_for(session)):
            return False
        name = row.student_code or row.kid_number or row.name
        person = self._entered.person_called(session, name)
        # Each school may have its own Kid1.
        is_named = row.student_code or name_key(row.name) in {name_key(person.person), *row.codes}
        return bool(is_named) and self._entered.stand_ins.get(person.person_id) == stand_in


OF_CONDUCT = ("labels", "self_reports")
"""The kinds of entry that say what a person did, rather than where they were."""


def _rows_left(
    rows: pd.DataFrame,
    entries: list[Entry],
    names_by_entry: Mapping[int, Mapping[str, str]],
    emptied: set[int],
) -> pd.DataFrame:
    rows = rows[~rows["entry"].isin(emptied)].copy()
    for number, names in names_by_entry.items():
        if names and "person" in rows:
            theirs = (rows["entry"] == number) & rows["person"].isin(names)
            if entries[number].kind in OF_CONDUCT:
                rows = rows[~theirs]
            else:
                rows.loc[theirs, "person"] = rows.loc[theirs, "person"].map(names)
    return rows
