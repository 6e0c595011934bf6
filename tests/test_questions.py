"""Each question against answers worked out from `tests/lessons.py`, without the product."""

import datetime as dt
import math

import pandas as pd
import pytest
from scipy.stats import entropy

from aolme_lake import AolmeError, Lake
from aolme_lake.answers.ask import QUESTIONS
from tests.conftest import aolme, tuples, write
from tests.lessons import A1, A2, FILES, write_lessons

FIRST, SECOND = dt.date(2017, 3, 2), dt.date(2017, 3, 9)


def minutes(seconds):
    return round(seconds / 60, 2)


def share(part, whole):
    return pytest.approx(part / whole, abs=0.00051)


def test_start_and_stop(coded):
    answer = coded.ask("start-and-stop", group_id="c1l1p-a", date="2017-03-02")
    assert tuples(answer, "person part start stop session_start_s") == [
        ("Robin", 1, "0:00:00", "0:00:40", 0),
        ("Noa", 1, "0:00:45", "0:01:00", 45),
        ("Alex", 1, "0:01:02", "0:01:20", 62),
        ("Robin", 1, "0:01:30", "0:01:40", 90),
        ("Noa", 2, "0:00:05", "0:00:25", 105),
        ("Alex", 2, "0:01:35", "0:01:40", 195),
    ]
    assert tuples(coded.ask("start-and-stop", person="Kid4"), "group_id end_s") == [("B", 60)]


def test_first_and_last(coded):
    answer = coded.ask("first-and-last", date=FIRST)
    assert tuples(
        answer, "group_id person first_part first_start last_part last_stop episodes"
    ) == [
        ("A", "Robin", 1, "0:00:00", 1, "0:01:40", 2),
        ("A", "Noa", 1, "0:00:45", 2, "0:00:25", 2),
        ("A", "Alex", 1, "0:01:02", 2, "0:01:40", 2),
        ("A", "Kai", None, None, None, None, 0),
        ("B", "Robin", 1, "0:00:00", 1, "0:01:00", 1),
        ("B", "Luz", 1, "0:01:10", 1, "0:01:30", 1),
        ("B", "Dana", None, None, None, None, 0),
    ]


def test_who_typed_most(coded):
    answer = coded.ask("who-typed-most")
    assert list(answer.columns[:4]) == ["person", "role", "minutes", "share"]
    assert tuples(
        answer, "group_id person role minutes share observed_minutes per_observed_minute"
    ) == [
        ("B", "Robin", "student", 1, 0.75, 2, 0.5),
        ("A", "Robin", "student", minutes(50), share(50, 120), minutes(260), share(50, 260)),
        ("A", "Noa", "student", minutes(47), share(47, 120), minutes(260), share(47, 260)),
        ("A", "Alex", "facilitator", minutes(23), share(23, 120), minutes(200), share(23, 200)),
        ("B", "Luz", "student", minutes(20), 0.25, 2, share(20, 120)),
        ("A", "Kai", "student", 0, 0, minutes(200), 0),
        ("A", "Sam", "facilitator", 0, 0, 1, 0),
        ("B", "Dana", "facilitator", 0, 0, 2, 0),
    ]
    assert set(answer["observed_share"]) == {1} and answer.attrs["notes"] == []


def test_who_wrote_most(coded):
    answer = coded.ask("who-wrote-most")
    assert tuples(answer.head(3), "group_id person minutes share") == [
        ("A", "Robin", 0.75, share(45, 105)),
        ("A", "Kai", 0.5, share(30, 105)),
        ("A", "Noa", 0.5, share(30, 105)),
    ]
    assert answer["minutes"][3:].eq(0).all()
    assert coded.ask("who-did-most", activity="Writing").equals(answer)


def test_facilitator_share(coded):
    columns = "group_id facilitator minutes share takeovers takeovers_per_observed_minute"
    assert tuples(coded.ask("facilitator-share"), columns) == [
        ("A", "Alex", minutes(23), share(23, 108), 1, share(1, 200 / 60)),
        ("A", "Sam", 0, 0, 0, 0),
        ("B", "Dana", 0, 0, 0, 0),
    ]
    # Alex's second turn begins 70 s after Noa's ends.
    assert coded.ask("facilitator-share", within_s=70)["takeovers"][0] == 2


def test_challenge_engagement(coded):
    columns = "challenge engaged in_view share minutes observed_minutes sessions"
    # Loops: A's Robin types 10 s, Noa 10 s and then 20 s in the next part, B's Robin 60 s, Luz 20 s.
    assert tuples(coded.ask("challenge-engagement"), columns) == [
        ("Loops", 2, 5, 0.4, 2, minutes(3 * 150 + 2 * 120), 2),
        ("Pixels", 1, 3, share(1, 3), 0.75, 2.5, 1),
        ("Colours", 0, 2, 0, 0.2, 2, 1),
    ]
    assert list(coded.ask("challenge-engagement", least_s=10)["engaged"]) == [4, 1, 1]
    written = coded.ask("challenge-engagement", activity="writing")
    assert tuples(written, "challenge engaged") == [("Pixels", 2), ("Colours", 1), ("Loops", 0)]


def test_hand_overs(coded):
    assert tuples(
        coded.ask("hand-overs"), "group_id from_person to_person hand_overs per_observed_minute"
    ) == [
        ("A", "Robin", "Noa", 2, 0.6),  # The second is across the join of the parts.
        ("A", "Alex", "Robin", 1, 0.3),
        ("A", "Noa", "Alex", 1, 0.3),
        ("A", None, None, 0, 0),
        ("B", "Robin", "Luz", 1, 0.5),
    ]


def test_no_hand_over_is_counted_across_a_missing_part(lake, tmp_path):
    first, third = (f"G-C1L1P-Mar02-A-Alex_q2_0{part}-03.mp4" for part in (1, 3))
    write(tmp_path / "in" / "p.csv", f"name,dur\n{first},10\n{third},10")
    write(
        tmp_path / "in" / "l.csv",
        f"video,person,activity,start,end\n{first},Ada,typing,0,10\n{third},Bo,typing,0,5",
    )
    lake.import_files(tmp_path / "in")
    assert list(lake.ask("hand-overs")["hand_overs"]) == [0]


def test_evenness(coded):
    def pielou(*seconds):
        return share(entropy(seconds), math.log(len(seconds)))

    columns = "group_id evenness students active_students most_active"
    assert tuples(coded.ask("evenness"), columns) == [
        ("A", pielou(50, 47, 0), 3, 2, "Robin"),
        ("B", pielou(60, 20), 2, 2, "Robin"),
    ]
    assert tuples(coded.ask("evenness-by-session", group_id="A"), "date evenness") == [
        (FIRST, pielou(50, 35, 0)),
        (SECOND, 0),
    ]
    assert coded.ask("evenness", activity="writing", group_id="B")["evenness"].isna().all()


def test_paper_or_computer(coded):
    # Kai and Noa write at once for 20 s, which counts once.
    assert tuples(
        coded.ask("paper-or-computer"), "group_id mostly typing_minutes writing_minutes"
    ) == [
        ("A", "computer", minutes(108), minutes(40)),
        ("A", "paper", 0.2, 0.75),
        ("B", "computer", minutes(80), 0),
    ]


@pytest.mark.parametrize("name", ["Kid1", "robin1p"])
def test_student_over_time(name, coded):
    assert tuples(coded.ask("student-over-time", person=name), "date minutes share") == [
        (FIRST, minutes(50), share(50, 108)),
        (SECOND, 0, 0),
    ]


def test_a_shared_pseudonym_is_two_people_and_the_answer_says_so(coded):
    answer = coded.ask("student-over-time", person="Robin")
    assert tuples(answer, "person_id group_id") == [
        ("Robin1P", "A"),
        ("Robin1P", "A"),
        ("Robin4P", "B"),
    ]
    assert "Several people are called 'Robin': Robin1P, Robin4P." in answer.attrs["notes"]


def test_never_had_keyboard(coded):
    assert tuples(coded.ask("never-had-keyboard"), "person observed_minutes") == [
        ("Kai", minutes(200))
    ]
    assert list(coded.ask("never-had-keyboard", date=SECOND)["person"]) == ["Robin"]


def test_who_is_who(coded):
    assert tuples(coded.ask("who-is-who"), "group_id person role kid_number sessions") == [
        ("A", "Alex", "facilitator", None, 1),
        ("A", "Kai", "student", "Kid3", 1),
        ("A", "Noa", "student", "Kid2", 2),
        ("A", "Robin", "student", "Kid1", 2),
        ("A", "Sam", "facilitator", None, 1),
        ("B", "Dana", "facilitator", None, 1),
        ("B", "Luz", "student", "Kid5", 1),
        ("B", "Robin", "student", "Kid4", 1),
    ]


def test_lone_labels_give_no_rate_and_call_nobody_idle(lake, tmp_path):
    (write_lessons(tmp_path / "in") / "coded.csv").unlink()
    lake.import_files(tmp_path / "in")
    answer = lake.ask("who-typed-most", group_id="A").set_index("person")
    assert answer.loc["Robin", "minutes"] == answer.loc["Robin", "observed_minutes"] == minutes(50)
    assert pd.isna(answer.loc["Kai", "minutes"]) and answer["per_observed_minute"].isna().all()
    assert "lower bounds" in answer.attrs["notes"][0]
    assert lake.ask("never-had-keyboard").empty
    assert pd.isna(lake.ask("paper-or-computer", group_id="B")["mostly"][0])


def test_a_student_on_the_roster_with_no_label_never_had_the_keyboard(lake, tmp_path):
    write(
        tmp_path / "in" / "roster.csv",
        "person,role,group\nAda,student,C1L1P-A\nBo,student,C1L1P-A\nCy,student,C1L1P-B",
    )
    write(
        tmp_path / "in" / "l.csv",
        f"video,person,activity,start,end\n{A1},Ada,typing,0,9\n{A2},Ada,typing,0,9",
    )
    lake.import_files(tmp_path / "in", exhaustive=True)
    assert list(lake.ask("never-had-keyboard")["person"]) == ["Bo"]


@pytest.mark.parametrize("question", [name for name, own in QUESTIONS.items() if "chart" in own])
def test_every_answer_says_what_was_observed_and_runs_on_the_models_results(question, demo_lake):
    answer = demo_lake.ask(question)
    if question != "who-is-who":
        assert "observed_share" in answer and answer.filter(like="per_observed_minute").shape[1]
    if len(answer) and question != "who-is-who":
        assert set(answer["observed_share"]) == {1}
        assert "unchecked estimates" in answer.attrs["notes"][0]


@pytest.mark.parametrize(
    ("question", "options", "message"),
    [
        ("who-typed-most", {"person": "Noa"}, "takes no --person"),
        ("who-typed-most", {"activity": "writing"}, "takes no --activity"),
        ("evenness", {"activity": "typo"}, "They have: typing, writing"),
    ],
)
def test_an_option_that_would_do_nothing_is_refused(question, options, message, coded):
    with pytest.raises(AolmeError, match=message):
        coded.ask(question, **options)


def test_the_command_lists_the_questions_and_prints_the_notes(lake, tmp_path):
    assert all(name in aolme("ask").stdout for name in Lake.questions())
    lake.import_files(write(tmp_path / "labels.csv", FILES["labels.csv"]))
    assert "Import a roster" in aolme("ask", "who-typed-most", "--lake", lake.path).stderr
