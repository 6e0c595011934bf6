"""What the dashboard's edits do to the tables."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aolme_lake.activity.edits import Checked, Keyframe, Rename, Verdict
from aolme_lake.activity.keyframes import boxes_over_time
from aolme_lake.answers.map_bars import UNSEEN, agreement_bars, episode_bars
from aolme_lake.answers.timeline import Timeline
from aolme_lake.engine.editor import Editor
from aolme_lake.lake.store import Store
from tests.conftest import all_tables, assert_same_tables, tuples, write
from tests.lessons import write_lessons

SESSION, LESSON = "C9L1Z-A-20250303", "C1L1P-A-20170302"
ONE, TWO = f"{SESSION}-c1-p01", f"{SESSION}-c1-p02"


def editor_of(lake):
    return Editor(Store.open(lake.path))


def verdict(person, is_active, start_s, end_s, box=None):
    return Verdict(
        person=person, activity="typing", is_active=is_active, start_s=start_s, end_s=end_s, box=box
    )


@given(
    st.dictionaries(st.integers(0, 50), st.none() | st.integers(0, 500), min_size=1), st.booleans()
)
def test_boxes_meet_their_keyframes_and_stay_between_them(places, glides):
    keyframes = {
        float(at): Keyframe(
            person="Ada", time_s=at, box=None if x is None else (x, 0, 9, 9), glides=glides
        )
        for at, x in places.items()
    }
    spans = list(boxes_over_time(keyframes))
    for second in range(55):
        now = [box[0] for start, end, box in spans if start <= second < end]
        before = max((at for at in places if at <= second), default=None)
        after = min((at for at in places if at > second), default=None)
        here, there = places.get(before), places.get(after) if glides else None
        if here is None:
            assert now == []
        else:
            expected = (
                here
                if there is None
                else here + (there - here) * (second - before) / (after - before)
            )
            assert now == [pytest.approx(expected, abs=0.51)]


def test_a_keyframe_takes_over_from_an_imported_region_through_later_parts(own_copy):
    lake, videos = own_copy
    before, editor = all_tables(lake), editor_of(lake)
    steps = [
        editor.save(
            SESSION, "Ana", [(ONE, Keyframe(person="Maple", time_s=30, box=(170, 110, 170, 140)))]
        ),
        editor.save(SESSION, "Ana", [(ONE, Rename(person="Maple", new_name="Rowan"))]),
        editor.save(SESSION, "Ana", [(TWO, Keyframe(person="Rowan", time_s=10))]),
    ]
    assert editor.is_stale(SESSION) and list(lake.status()["state"]) == ["stale", "stale", "done"]
    assert lake.run(videos).decoded_s == 0 and not editor.is_stale(SESSION)
    rows = lake.sql(
        "FROM regions WHERE day(date) = 3 AND person IN ('Maple', 'Rowan') ORDER BY video_id, start_s"
    )
    assert tuples(rows, "person video_id start_s end_s") == [
        ("Rowan", ONE, 0, 30),
        ("Rowan", ONE, 30, 45),
        ("Rowan", TWO, 0, 10),
    ]
    assert "Maple" not in set(lake.ask("who-is-who", date="2025-03-03")["person"])
    for step in steps:
        editor.undo(step)
    editor.republish(SESSION)
    assert_same_tables(all_tables(lake), before)


def test_the_latest_verdict_wins_over_imports_and_no_import_removes_it(lake, tmp_path):
    lake.import_files(write_lessons(tmp_path / "in"))
    editor, video = editor_of(lake), f"{LESSON}-c1-p01"
    robin = "SELECT start_s, end_s FROM episodes WHERE person_id = 'Robin1P' AND activity = 'typing' ORDER BY 1"
    editor.save(LESSON, "Ana", [(video, verdict("Robin", False, 10, 95))])
    editor.save(LESSON, "Ben", [(video, verdict("Robin", True, 20, 25))])
    labels = tmp_path / "in" / "labels.csv"
    lake.import_files(write(labels, labels.read_text().replace("90,100", "90,99")))
    assert tuples(lake.sql(robin)) == [(0, 10), (20, 25), (95, 99)]
    lake.export(tmp_path / "out")
    assert len(json.loads((tmp_path / "out" / "provenance.json").read_text())["edits"]) == 2


def test_a_verdict_on_a_seat_follows_it_to_its_name(drawn, lake, tmp_path):
    (folder := tmp_path / "in").mkdir()
    lake.run(shutil.copy(min(drawn.glob("*.mp4")), folder))
    episode = lake.sql("FROM episodes WHERE activity = 'typing' ORDER BY start_s").iloc[0]
    hands = lake.sql(
        "FROM scores WHERE person = $who AND activity = 'typing' AND start_s = 6",
        who=episode.person,
    )
    box = tuples(hands, "x y width height")[0]
    editor_of(lake).save(
        SESSION, "Ana", [(ONE, verdict(episode.person, False, 0, episode.end_s, box))]
    )
    assert list(lake.sql("FROM labels")["person"]) == [episode.person]
    lake.import_files(drawn / "video_roi.csv")
    assert list(lake.sql("FROM labels")["person"]) == ["Tutor"]
    assert lake.sql(
        "FROM episodes WHERE activity = 'typing' AND start_s < $end", end=episode.end_s
    ).empty


def test_verdicts_made_during_a_run_and_by_many_editors_all_count(own_copy, tmp_path):
    lake, videos = own_copy
    shutil.rmtree(lake.path / "checkpoints")

    def judge(at):
        editor_of(lake).save(SESSION, "Ana", [(ONE, verdict("Aspen", True, at, at + 1))])

    def meanwhile(done_s, total_s):
        if not done_s:
            with ThreadPoolExecutor(4) as pool:
                list(pool.map(judge, range(0, 16, 2)))

    lake.run(videos, on_progress=meanwhile)
    sources = lake.sql("FROM episodes WHERE day(date) = 3")["source"].value_counts()
    assert sources["labels"] == 8 and sources["model"] > 8


def test_accepting_the_models_episodes_does_not_score_it_until_a_part_is_checked(own_copy):
    lake, _ = own_copy
    editor = editor_of(lake)
    found = tuples(
        lake.sql("FROM episodes WHERE activity = 'typing' AND video_id = $v", v=ONE),
        "person start_s end_s",
    )
    editor.save(
        SESSION, "Ana", [(ONE, verdict(who, n > 0, *span)) for n, (who, *span) in enumerate(found)]
    )
    assert lake.evaluate_activity().empty
    editor.save(SESSION, "Ana", [(ONE, Checked(activity="typing", start_s=0, end_s=45))])
    overall = lake.evaluate_activity().iloc[-1]
    assert overall.recall == 1 and 0 < overall.precision < 1

    bars = list(agreement_bars(Timeline.load(Store.open(lake.path), SESSION), "typing"))
    assert [(bar.who, bar.left, bar.right) for bar in bars if "model only" in bar.what] == found[:1]
    assert {(bar.left, bar.right) for bar in bars if bar.colour == UNSEEN} == {(45, 90)}


def test_the_map_hatches_what_was_not_observed(lake, tmp_path):
    first, third = (f"G-C1L1P-Mar02-A-Alex_q2_0{part}-03.mp4" for part in (1, 3))
    write(tmp_path / "in" / "p.csv", f"name,dur\n{first},10\n{third},8")
    write(
        tmp_path / "in" / "l.csv",
        f"video,person,activity,start,end\n{third},Ada,typing,1,2\n{third},Ada,notyping,2,5",
    )
    lake.import_files(tmp_path / "in")
    bars = [
        bar
        for bar in episode_bars(Timeline.load(Store.open(lake.path), LESSON))
        if "writing" not in bar.what
    ]
    unseen = sorted(bar[:2] for bar in bars if bar.colour == UNSEEN)
    assert unseen == [(0, 10), (10, 20), (20, 21), (25, 28)]
    assert [bar[:2] for bar in bars if bar.colour != UNSEEN] == [(21, 22)]


def test_a_verdict_follows_a_region_that_is_renamed(own_copy):
    lake, _ = own_copy
    editor = editor_of(lake)
    box = tuples(lake.sql("FROM regions WHERE person = 'Tutor' ORDER BY ALL"), "x y width height")[
        0
    ]
    editor.save(SESSION, "Ana", [(ONE, verdict("Tutor", False, 0, 20, box))])
    editor.save(SESSION, "Ana", [(ONE, Rename(person="Tutor", new_name="Rowan"))])
    editor.republish(SESSION)
    assert list(lake.sql("FROM labels")["person"]) == ["Rowan"]


def test_a_verdict_for_someone_without_a_seat_does_not_set_the_model_aside(drawn, lake, tmp_path):
    (folder := tmp_path / "in").mkdir()
    lake.run(shutil.copy(min(drawn.glob("*.mp4")), folder))
    before = len(lake.sql("FROM episodes"))
    editor_of(lake).save(SESSION, "Ana", [(ONE, verdict("Rowan", True, 20, 21))])
    assert len(lake.sql("FROM episodes")) == before + 1
