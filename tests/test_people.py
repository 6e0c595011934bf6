import datetime as dt

import pytest

from aolme_lake.corpus.names import Session
from aolme_lake.corpus.people import Roster, may_be_one
from aolme_lake.formats.contents import Hints
from aolme_lake.formats.recognise import read_file
from tests.conftest import write

SESSION = Session(1, 1, "P", "B", dt.date(2017, 3, 16))
MAP = "numeric_code,pseudonym,student_code\n"


@pytest.fixture
def identify(tmp_path):
    def identify(files, names, facilitators=(), in_group=(), session=SESSION):
        contents = {text: read_file(write(tmp_path / "r.csv", text), Hints()) for text in files}
        roster = Roster(
            (text, e.roster_row) for text, each in contents.items() for e in each.entries
        )
        people = roster.identify(session, names, facilitators, [*names, *in_group])
        return [people[name] for name in names]

    return identify


def test_three_names_are_one_person_in_every_group(identify):
    names = ["Kid 091", "ROBIN", "robin91p"]
    people = identify([MAP + "91,Robin,Robin91P"], names)
    people += identify([MAP + "91,Robin,Robin91P"], names, session=SESSION._replace(cohort=2))
    assert {person[:4] for person in people} == {("Robin", "Robin91P", "student", "Kid91")}


def test_without_a_code_a_name_holds_within_its_group(identify):
    sessions = [SESSION, SESSION._replace(date=dt.date(2017, 4, 1)), SESSION._replace(group_id="C")]
    roster = ["person,role\nRobin,student"]
    (a, seat_a), (b, seat_b), (c, _) = (
        identify(roster, ["Robin", "seat-1"], session=s) for s in sessions
    )
    assert a.person_id == b.person_id != c.person_id and a.role == "student"
    assert seat_a.person_id != seat_b.person_id


@pytest.mark.parametrize(
    ("rows", "in_group", "expected"),
    [
        ("Kid1,Robin,Robin1W\nKid2,Robin,Robin2P", [], "Robin2P"),
        ("Kid1,Robin,Robin1P\nKid2,Robin,Robin2P", ["Kid1"], "Robin1P"),
        ("Kid1,Robin,Robin1P\nKid2,Robin,Robin2P", [], "C1L1P-B/robin"),
    ],
)
def test_namesakes_are_told_apart_by_evidence_or_not_at_all(rows, in_group, expected, identify):
    assert identify([MAP + rows], ["Robin"], in_group=in_group)[0].person_id == expected


def test_each_school_may_have_its_own_kid_1(identify):
    assert identify([MAP + "Kid1,Ada,Ada1W\nKid1,Bo,Bo1P"], ["Kid1"])[0].person == "Bo"


def test_namesakes_in_one_session_are_shown_by_code(identify):
    people = identify([MAP + "Kid1,Robin,Robin1P\nKid2,Robin,Robin2P"], ["Kid1", "Kid2", "Robin"])
    assert [person.person for person in people] == ["Robin1P", "Robin2P", "Robin"]
    assert may_be_one(people[0], people[2]) and not may_be_one(people[0], people[1])


def test_a_student_may_have_a_facilitators_name_as_pseudonym(identify):
    student = MAP + "Kid7,Alex,Alex7P"
    assert identify([student], ["Alex"], ["Sam"])[0].role == "student"
    assert identify([student], ["Alex"], ["Alex"])[0][1:3] == ("C1L1P-B/alex", "facilitator")
    both = identify([student + "\n,Alex,Alex"], ["Kid7", "Alex"], ["Alex"])
    assert [(each.person, each.role) for each in both] == [
        ("Alex7P", "student"),
        ("Alex", "facilitator"),
    ]


def test_a_coded_person_who_is_in_the_videos_name_is_its_facilitator(identify):
    people = identify([MAP + "Kid7,Alex,Alex7P"], ["Kid7", "Alex"], ["Alex"])
    assert people[0] == people[1] and people[0].role == "facilitator"


@pytest.mark.parametrize("order", [1, -1])
def test_a_roster_adds_roles_to_the_labs_map(order, identify):
    files = [
        MAP + "Kid1,Ada,Ada1P\nKid2,Bo,Bo2P\nKid3,Cy,Cy3P",
        "person,role\nBo,Facilitator\nKid3,tutor\nSam,teacher",
    ]
    people = identify(files[::order], ["Kid1", "Kid2", "Cy", "Sam", "Luz"])
    assert [person.role for person in people] == ["student", *["facilitator"] * 3, "unknown"]
