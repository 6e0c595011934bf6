"""Who a name stands for: kid numbers, pseudonyms and student codes resolved to one person."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import product
from typing import Literal, NamedTuple

from pydantic import BaseModel, ConfigDict

from aolme_lake.corpus.names import Session

Role = Literal["student", "facilitator", "unknown"]
Group = tuple[int | None, int | None, str | None, str | None]
"""Cohort, level, school and group. None stands for any."""
ANY_GROUP: Group = (None, None, None, None)


@lru_cache(4096)
def name_key(name: str) -> str:
    """Equal for `Kid 091` and `kid91`, and for `Robin` and `ROBIN`."""
    key = " ".join(unicodedata.normalize("NFKC", name).casefold().split())
    return re.sub(r"^kid[ _-]?0*(?=\d+$)", "kid", key)


def is_nobody(name: str) -> bool:
    return name_key(name) in ("kidx", "no focal subject")


def is_student_code(name: str) -> bool:
    return bool(re.fullmatch(r"\D+\d+[A-Za-z]", name))


def naming(name: str) -> str:
    if re.fullmatch(r"(kid)?\d+", name_key(name)):
        return "kid number"
    if re.fullmatch(r"seat-\d+", name):
        return "seat"
    return "student code" if is_student_code(name) else "name"


class RosterRow(BaseModel):
    model_config = ConfigDict(frozen=True)

    name: str
    is_pseudonym: bool = False
    kid_number: str | None = None
    student_code: str | None = None
    role: Role | None = None
    group: Group = ANY_GROUP

    @property
    def codes(self) -> set[str]:
        return {name_key(code) for code in (self.kid_number, self.student_code) if code}

    @property
    def is_coded(self) -> bool:
        return bool(self.codes)

    @property
    def key(self) -> str:
        """Tells this row from the others of its file. Each school may have its own Kid1."""
        school = self.student_code[-1].upper() if self.student_code else ""
        who = name_key(self.kid_number or self.student_code or self.name)
        return " ".join(str(part) for part in (who, school, *self.group) if part)

    def holds_for(self, session: Session) -> bool:
        return _holds(self.group, session)

    def spelt_alike(self) -> tuple[object, ...]:
        return name_key(self.name), self.codes, self.role


class Person(NamedTuple):
    person: str
    person_id: str
    role: Role
    kid_number: str | None = None
    student_code: str | None = None
    is_pseudonym: bool = False


def may_be_one(first: Person, second: Person) -> bool:
    """Whether they have no naming in common that would show them to be two."""
    one, other = (
        {naming(name) for name in (each.person, each.kid_number, each.student_code) if name}
        for each in (first, second)
    )
    return one.isdisjoint(other)


@dataclass(eq=False)
class _Listed:
    """One coded person, from all the rows that share a code. Later rows win."""

    row: RosterRow
    groups: list[Group] = field(default_factory=list)
    files: set[str] = field(default_factory=set)

    def is_in(self, session: Session) -> bool:
        return any(group != ANY_GROUP and _holds(group, session) for group in self.groups)

    def may_be_in(self, session: Session) -> bool:
        return self.is_in(session) or set(self.groups) == {ANY_GROUP}

    def is_of_school(self, session: Session) -> bool:
        return (self.row.student_code or "").upper().endswith(session.school)


def _holds(group: Group, session: Session) -> bool:
    return all(key is None or key == own for key, own in zip(group, session[:4], strict=True))


class Roster:
    """Only a code joins a person across groups. A row without one gives a name its role."""

    def __init__(self, rows: Iterable[tuple[str, RosterRow]]) -> None:
        """Each row with the file that it is from, oldest first."""
        self._by_code: dict[str, list[_Listed]] = defaultdict(list)
        self._by_name: dict[str, list[_Listed]] = defaultdict(list)
        self._plain: dict[str, list[tuple[str, RosterRow]]] = defaultdict(list)
        self._listed: list[_Listed] = []
        for file, row in rows:
            if row.is_coded:
                self._merge(file, row)
            else:
                self._plain[name_key(row.name)].append((file, row))
        # Each session asks about its own group, which must not cost a pass over everyone.
        self._by_name_and_group: dict[tuple[str, tuple], list[_Listed]] = defaultdict(list)
        placed = [(row, row.group) for own in self._plain.values() for _, row in own]
        for listed in self._listed:
            self._by_name[key := name_key(listed.row.name)].append(listed)
            for group in set(listed.groups):
                self._by_name_and_group[key, group].append(listed)
                placed.append((listed.row, group))
        self._students: dict[Group, set[str]] = defaultdict(set)
        for row, group in placed:
            if row.role != "facilitator":
                self._students[group].add(row.student_code or row.kid_number or row.name)

    def _merge(self, file: str, row: RosterRow) -> None:
        def is_same(other: RosterRow) -> bool:
            if row.student_code and other.student_code:
                return name_key(row.student_code) == name_key(other.student_code)
            return name_key(row.name) in {name_key(other.name), *row.codes} or (
                name_key(other.name) in other.codes
            )

        known = (each for code in sorted(row.codes) for each in self._by_code[code])
        listed = next((each for each in known if is_same(each.row)), None)
        if listed is None:
            self._listed.append(listed := _Listed(row))
        given = {name: value for name, value in row if value}
        if name_key(row.name) in row.codes:
            del given["name"]
        listed.row = listed.row.model_copy(update=given)
        listed.groups.append(row.group)
        listed.files.add(file)
        for code in row.codes:
            if listed not in self._by_code[code]:
                self._by_code[code].append(listed)

    def members(self, session: Session) -> list[str]:
        """A name for each student whom the roster puts in this very group."""
        return sorted(self._students.get(session[:4], ()))

    def identify(
        self,
        session: Session,
        names: Collection[str],
        facilitators: Collection[str],
        names_in_group: Collection[str],
    ) -> dict[str, Person]:
        """`facilitators` are the names in the session's file names. `names_in_group`, from all
        the group's sessions, help to tell apart two people of one pseudonym."""
        clues = _Clues(
            session, *(set(map(name_key, each)) for each in (names, names_in_group, facilitators))
        )
        spelling = {name_key(name): name for name in sorted(names, reverse=True)}
        people = {name: self._person(spelling[name_key(name)], clues) for name in names}
        sharing = Counter(name_key(person.person) for person in set(people.values()))
        return {
            name: person._replace(person=person.student_code or person.kid_number or person.person)
            if sharing[name_key(person.person)] > 1
            else person
            for name, person in people.items()
        }

    def _person(self, name: str, clues: "_Clues") -> Person:
        key, session = name_key(name), clues.session
        is_code = bool(self._by_code.get(key))
        candidates = self._by_code[key] if is_code else self._namesakes(key, clues)
        for fits in clues.tests():
            candidates = list(filter(fits, candidates)) or candidates
        if len(candidates) == 1:
            return self._coded(candidates[0], clues)
        rows = [row for _, row in self._plain_rows(key, session)]
        roles = [row.role for row in rows if row.role]
        if roles:
            role = roles[-1]
        elif key in clues.facilitators:
            role = "facilitator"
        else:
            are_students = candidates and all(c.row.role != "facilitator" for c in candidates)
            role = "student" if are_students else "unknown"
        scope = session.name if naming(name) == "seat" else session.group_name
        return Person(
            rows[-1].name if rows else name,
            f"{scope}/{key}",
            role,
            is_pseudonym=any(row.is_pseudonym for row in rows),
        )

    def _namesakes(self, key: str, clues: "_Clues") -> list[_Listed]:
        """A student elsewhere may have the name of this session's facilitator as a pseudonym."""
        groups = product(*((own, None) for own in clues.session[:4]))
        near = [each for own in groups for each in self._by_name_and_group.get((key, own), ())]
        near += [each for code in clues.names_in_group for each in self._by_code.get(code, ())]
        namesakes = [
            each
            for each in dict.fromkeys(near)
            if name_key(each.row.name) == key
            and (each.may_be_in(clues.session) or clues.is_in_group(each))
        ]
        if key not in clues.facilitators:
            return namesakes
        return [each for each in namesakes if each.row.role == "facilitator"] or [
            each
            for each in namesakes
            if clues.is_in_group(each) and not self._has_listed_namesake(each, clues.session)
        ]

    def _has_listed_namesake(self, listed: _Listed, session: Session) -> bool:
        """Whether one file lists both this person and someone else of the name."""
        key = name_key(listed.row.name)
        return any(file in listed.files for file, _ in self._plain_rows(key, session)) or any(
            each is not listed and each.row.role == "facilitator" for each in self._by_name[key]
        )

    def _plain_rows(self, key: str, session: Session) -> list[tuple[str, RosterRow]]:
        return [(file, row) for file, row in self._plain.get(key, []) if _holds(row.group, session)]

    def _coded(self, listed: _Listed, clues: "_Clues") -> Person:
        row, key = listed.row, name_key(listed.row.name)
        said = [
            plain.role
            for name in (key, *sorted(row.codes))
            for file, plain in self._plain_rows(name, clues.session)
            if plain.role and file not in listed.files
        ]
        leads = key in clues.facilitators and not self._has_listed_namesake(listed, clues.session)
        role = row.role or (said[-1] if said else "facilitator" if leads else "student")
        is_shared = len(self._by_code.get(name_key(row.kid_number or ""), [])) > 1
        person_id = row.student_code or f"{row.kid_number}{f' {row.name}' if is_shared else ''}"
        return Person(row.name, person_id, role, row.kid_number, row.student_code, row.is_pseudonym)


class _Clues(NamedTuple):
    session: Session
    names: set[str]
    names_in_group: set[str]
    facilitators: set[str]

    def is_in_group(self, listed: _Listed) -> bool:
        return listed.is_in(self.session) or bool(listed.row.codes & self.names_in_group)

    def tests(self) -> list[Callable[[_Listed], bool]]:
        """What tells namesakes apart, the strongest first."""
        return [
            lambda listed: listed.is_in(self.session),
            lambda listed: bool(listed.row.codes & self.names),
            self.is_in_group,
            lambda listed: listed.is_of_school(self.session),
        ]
