"""`aolme withdraw`: finding who or what is meant, and telling what the lake cannot reach."""

from collections import defaultdict

from aolme_lake.corpus.names import UNKNOWN, Session, find_session, parse_group
from aolme_lake.corpus.people import Person, may_be_one, name_key, naming
from aolme_lake.engine.erasing import erase_from_logs
from aolme_lake.engine.report import Withdrawal
from aolme_lake.engine.writer import WRITER, Writer, writing
from aolme_lake.errors import AolmeError
from aolme_lake.lake.models import stored_models
from aolme_lake.lake.records import SessionRecord
from aolme_lake.lake.store import Store
from aolme_lake.lake.tidying import remove, tidy
from aolme_lake.lake.withdrawals import Withdrawals, WithdrawnPerson, withdrawals_file
from aolme_lake.publishing.session import SessionInputs

Sightings = list[tuple[Session, Person]]


def withdraw(
    store: Store,
    session: str | None,
    person: str | None,
    group: str | None,
    whole_sessions: bool,
    is_trial: bool,
) -> Withdrawal:
    if bool(session) == bool(person) or (session and (group or whole_sessions)):
        raise AolmeError("Give either --session, or --person with any --group or --whole-sessions.")
    with writing(store, "withdraw") as writer:
        records, withdrawn = writer.catalogue.records, writer.ledger.withdrawn.model_copy(deep=True)
        notes = []
        if person:
            sightings = _find_person(writer, person, group)
            groups = {own.group_name for own, _ in sightings}
            sessions = [own for own in sorted(records) if own.group_name in groups]
            _add_person(withdrawn, sightings, writer)
            notes += [] if whole_sessions else _unlinked_notes(writer, sightings[0][1], sessions)
        else:
            sessions = [_find_session(writer, session or "")]
        if session or whole_sessions:
            new = (own for own in sessions if not withdrawn.has_session(own))
            withdrawn.sessions += [SessionRecord(session=own) for own in new]
        outcome = _outcome(writer, sessions, notes)
        if not is_trial:
            _carry_out(writer, withdrawn)
            outcome.notes += [note for note in writer.report.notes if "left out, as" not in note]
            writer.report.notes.clear()  # They are not for the log.
    return outcome


def _carry_out(writer: Writer, withdrawn: Withdrawals) -> None:
    """Once the list is stored, the next command finishes the job after a crash."""
    store = writer.store
    remove(store.root / "cache" / "trials")
    store.flag_unpublished(WRITER)
    withdrawn.rewrites += 1
    with store.sole_publisher():
        store.commit({withdrawals_file(store.root): withdrawn.model_dump_json().encode()})
    writer.join_up()
    erase_from_logs(store.root, writer.entered)
    writer.publish_all()
    # Those of a video's earlier content are known by no record.
    forgotten = [path.name for path in store.root.glob("checkpoints/*/")]
    with store.sole_publisher():
        tidy(store.root, writer.catalogue.records.values(), forgotten)


def _find_session(writer: Writer, name: str) -> Session:
    """A lab name needs no video, so a session can be withdrawn before it arrives."""
    known = [*writer.catalogue.records, *(own.session for own in writer.ledger.withdrawn.sessions)]
    exact = (session for session in known if session.name.casefold() == name.casefold())
    if not (session := next(exact, None) or find_session(name)):
        raise AolmeError(f"The lake has no session {name!r}. `aolme status` lists them.")
    return session


def _find_person(writer: Writer, name: str, group: str | None) -> Sightings:
    if naming(name) == "seat":
        raise AolmeError(f"{name} is only a number, which can change. Name the seat first.")
    entered, key = writer.entered, name_key(name)
    by_id: dict[str, Sightings] = defaultdict(list)
    for session, record in sorted(writer.catalogue.records.items()):
        for person in set(SessionInputs(record, entered).true_people().values()):
            by_id[person.person_id].append((session, person))
    # Someone may be known only to the roster so far, or be withdrawn already.
    listed = [
        (session, own) for p in entered.withdrawn.people.values() for session, own in p.known_as
    ]
    for row in filter(None, (held.entry.roster_row for held in entered.held)):
        keys = parse_group(group or "") if None in row.group else row.group
        if key in {name_key(row.name), *row.codes} and (keys or row.is_coded):
            session = Session(*keys, UNKNOWN.date) if keys else UNKNOWN  # type: ignore[arg-type]
            listed.append((session, row.student_code or row.kid_number or row.name))
    for session, own in listed:
        person = entered.person_called(session, own)
        by_id.setdefault(person.person_id, [(session, person)])
    found = {
        person_id: own
        for person_id, own in by_id.items()
        if any(key in _names(person) and _is_of(session, group) for session, person in own)
    }
    if not found:
        where = f" in group {group}" if group else ""
        raise AolmeError(
            f"The lake knows no {name!r}{where}. `aolme ask who-is-who` lists everyone."
        )
    if len(found) > 1:
        raise AolmeError(
            f"{name!r} may be any of: {', '.join(sorted(found))}. Give one of these as --person. "
            "If they are one child, withdraw each."
        )
    return next(iter(found.values()))


def _names(person: Person) -> set[str]:
    names = (person.person, person.person_id, person.kid_number, person.student_code)
    return {name_key(name) for name in names if name}


def _is_of(session: Session, group: str | None) -> bool:
    return not group or group.upper() in (session.group_id.upper(), session.group_name.upper())


def _add_person(withdrawn: Withdrawals, sightings: Sightings, writer: Writer) -> None:
    if sightings[0][1].person_id not in writer.entered.stand_ins:
        by_group = {
            session.group_name: (session, person.student_code or person.kid_number or person.person)
            for session, person in sightings
        }
        stand_in = f"withdrawn-{len(withdrawn.people) + 1}"
        withdrawn.people[stand_in] = WithdrawnPerson(known_as=list(by_group.values()))


def _unlinked_notes(writer: Writer, person: Person, sessions: list[Session]) -> list[str]:
    others = {
        other.person
        for session in sessions
        for other in SessionInputs(
            writer.catalogue.records[session], writer.entered
        ).people.values()
        if may_be_one(person, other) and other.role != "facilitator"
    } - set(writer.entered.withdrawn.people)
    return [
        f"Nothing says whether they are also one of: {', '.join(sorted(others))}. "
        "Withdraw that name too, or import a roster that links the two."
    ] * bool(others)


def _outcome(writer: Writer, sessions: list[Session], notes: list[str]) -> Withdrawal:
    root, names = writer.store.root, [session.name for session in sessions]
    models = [model.name for model in stored_models(root) if model.sessions & set(names)]
    records = filter(None, map(writer.catalogue.records.get, sessions))
    videos = [file.path for record in records for file in record.files_and_copies()]
    if exports := len(list(root.glob("exports/[0-9]*.json"))):
        notes.append(
            f"{exports} exports were made from this lake. They and any backups are not changed."
        )
    return Withdrawal(names, models, videos, notes)
