"""Revoked consent: what is erased, what stays as it was, and that nothing brings it back."""

import shutil
import subprocess

import pytest
from pandas.testing import assert_frame_equal

from aolme_lake import AolmeError, Lake
from aolme_lake.activity.edits import Rename, SeatAt, SeatChoice, Verdict
from aolme_lake.engine.editor import Editor
from aolme_lake.lake.models import StoredModel, store_model
from aolme_lake.lake.records import load_video
from aolme_lake.lake.store import Store
from aolme_lake.learning.examples import find_examples
from benchmarks.rig import AOLME
from tests.conftest import all_tables, mentions, tuples, write
from tests.lessons import A1, LATER, write_lessons
from tests.videos import write_video

FIRST, SECOND = "C9L1Z-A-20250303", "C9L1Z-A-20250310"


def add_derived(lake, session):
    """A training clip, a playable copy and a model, as the session would have given rise to."""
    fingerprint = load_video(lake.path, f"{session}-c1-p01").file.fingerprint
    derived = [f"cache/{fingerprint}/clip.npz", f"proxies/{fingerprint}.mp4", "cache/trials/a/b.pt"]
    weights = write(lake.path.parent / "weights.onnx", "weights")
    for name, used in (("theirs", session), ("other", "C1L1P-B-20170302")):
        data = {"sessions": {"train": [used]}}
        model = StoredModel(name=name, family="default", pipeline_settings={}, data=data)
        store_model(lake.path, model, weights)
    return fingerprint, [write(lake.path / path, "pixels") for path in derived]


def labels_file(videos, folder):
    first, _, last = sorted(path.name for path in videos.glob("*.mp4"))
    rows = f"{first},Maple,writing,1,9\n{first},Birch,writing,1.5,7.25\n{last},Birch,writing,2,4\n"
    return write(folder / "labels.csv", f"video,person,activity,start,end\n{rows}")


def test_a_session_is_erased_and_stays_out(own_copy, tmp_path):
    lake, videos = own_copy
    lake.run(videos)
    lake.import_files(labels := labels_file(videos, tmp_path))
    fingerprint, derived = add_derived(lake, FIRST)
    before = all_tables(lake)
    assert lake.withdraw(session=FIRST, dry_run=True).models == ["theirs"]
    assert all(path.exists() for path in derived)

    done = lake.withdraw(session="c9l1z-a/20250303")
    assert (done.sessions, done.models) == ([FIRST], ["theirs"])
    assert tuples(lake.models(), "name withdrawn_sessions") == [("theirs", FIRST), ("other", None)]
    shutil.copy(done.videos[0], videos / "renamed.mp4")
    write(labels, labels.read_text() + "\n")
    for bring_back in (lambda: None, lambda: lake.import_files(labels), lambda: lake.run(videos)):
        bring_back()
        for table, rows in all_tables(lake).items():
            kept = before[table]
            kept = kept[kept["date"].astype(str) != "2025-03-03"] if "date" in kept else kept
            assert tuples(rows) == tuples(kept), table
        assert not any(path.exists() for path in derived)
        assert not list(lake.path.rglob(f"*{fingerprint}*"))
        assert mentions(lake, r"[ ,]7\.25\b") == set()
    assert list(lake.status()["session"]) == [SECOND] and lake.check().empty


def test_a_child_is_erased_and_no_neighbour_gets_their_minutes(own_copy, tmp_path):
    lake, videos = own_copy
    lake.run(videos)
    lake.import_files(labels := labels_file(videos, tmp_path))
    editor = Editor(Store.open(lake.path))
    verdict = Verdict(person="Maple", activity="writing", is_active=True, start_s=3, end_s=8.75)
    editor.save(FIRST, "Reviewer", [(f"{FIRST}-c1-p02", verdict)])
    _, derived = add_derived(lake, FIRST)
    others = lake.sql("FROM episodes WHERE person <> 'Maple' AND activity = 'typing' ORDER BY ALL")
    assert len(lake.sql("FROM episodes WHERE person = 'Maple' AND activity = 'typing'"))

    done = lake.withdraw(person="maple")
    assert (done.sessions, done.models) == ([FIRST, SECOND], ["theirs"])
    for path in (labels, videos / "video_roi.csv", videos / "roster.csv"):
        path.write_text(path.read_text().replace("Maple", "MAPLE"))
    steps = (
        lambda: editor.republish(FIRST),
        lambda: lake.import_files(labels),
        lambda: lake.run(videos),
    )
    for bring_back in steps:
        bring_back()
        assert mentions(lake, "maple") == {"withdrawn.json"}
        assert not any("withdrawn" in str(tuples(rows)) for rows in all_tables(lake).values())
        assert_frame_equal(lake.sql("FROM episodes WHERE activity = 'typing' ORDER BY ALL"), others)
        assert set(lake.sql("FROM labels")["person"]) == {"Birch"}
        assert not any(path.exists() for path in derived)
    assert not any("8.75" in page.read_text() for page in lake.path.glob("inputs/ledger/*"))
    assert lake.check().empty and set(lake.status()["state"]) == {"done"}
    assert find_examples(Store.open(lake.path), "writing", ()).examples.empty
    assert "Someone is withdrawn" in lake.ask("who-typed-most").attrs["notes"][-1]
    with pytest.raises(AolmeError, match="cannot get a name"):
        editor.save(
            FIRST, "Reviewer", [(f"{FIRST}-c1-p01", Rename(person="withdrawn-1", new_name="M"))]
        )
    with pytest.raises(AolmeError, match="withdrawn"):
        lake.export_video(tmp_path / "clip", f"{FIRST}-c1-p01")


def test_a_namesake_in_another_group_is_untouched(lake, tmp_path):
    lake.import_files(files := write_lessons(tmp_path / "in"))
    query = "SELECT person_id, activity, date, active_s FROM participation ORDER BY ALL"
    others = [row for row in tuples(lake.sql(query)) if row[0] != "Robin1P"]
    with pytest.raises(AolmeError, match="any of: Robin1P, Robin4P"):
        lake.withdraw(person="Robin")
    lake.withdraw(person="Robin", group_id="A")
    assert tuples(lake.sql(query)) == others
    more = f"video,person,activity,start,end\n{LATER},Robin,pointing,0,9\n{A1},kid 1,pointing,0,9\n"
    lake.import_files(write(files / "more.csv", more), files)
    assert lake.sql("FROM labels WHERE activity = 'pointing'").empty
    assert mentions(lake, r"robin1p|kid ?1\b") == {"withdrawn.json"}
    assert "Kid4" in set(lake.sql("FROM roster")["kid_number"])


def test_a_later_roster_carries_a_withdrawal_to_their_other_names(lake, tmp_path):
    rows = f"{A1},Robin,typing,0,9\n{LATER},Kid7,typing,0,9\n{LATER},Kid8,typing,9,20\n"
    lake.import_files(write(tmp_path / "l.csv", f"video,person,activity,start,end\n{rows}"))
    assert "also one of: Kid7, Kid8" in lake.withdraw(person="Robin").notes[0]
    lake.import_files(
        write(tmp_path / "roster.csv", "pseudonym,kid_number,role\nRobin,Kid7,student")
    )
    assert set(lake.sql("FROM labels")["person"]) == {"Kid8"}


def test_unnamed_seats_have_no_results_until_the_childs_own_is_known(own_copy, tmp_path):
    lake, videos = own_copy
    (videos / "video_roi.csv").unlink()
    lake.remove_imports(lake.sql("FROM imports WHERE path LIKE '%video_roi.csv'")["path"][0])
    lake.import_files(labels_file(videos, tmp_path))
    of_seats = "FROM model_episodes WHERE day(date) = 10 ORDER BY ALL"
    before = lake.sql(of_seats)
    lake.withdraw(person="Maple")
    assert lake.sql(of_seats).empty
    assert set(lake.sql("FROM model_coverage")["state"]) <= {"needs_look", "not_in_view"}

    theirs = before["person"][0]
    seat = lake.sql(
        "FROM regions WHERE day(date) = 10 AND source = 'auto' AND person = $p", p=theirs
    )
    x, y, width, height, time_s = seat.loc[0, ["x", "y", "width", "height", "start_s"]]
    at = SeatAt(part=1, time_s=time_s, across=(x + width / 2) / 858, down=(y + height / 2) / 480)
    choice = SeatChoice(what="name_seat", seat=at, new_name="Maple")
    Editor(Store.open(lake.path)).save(SECOND, "Reviewer", [(f"{SECOND}-c1-p01", choice)])
    assert tuples(lake.sql(of_seats)) == tuples(before[before["person"] != theirs])


def test_a_video_of_any_name_stays_out_with_its_labels(lake, tmp_path):
    video = write_video(tmp_path / "in" / "lesson.mp4", 2)
    lake.scan(video)
    lake.withdraw(session=lake.status()["session"][0])
    labels = "video,person,activity,start,end\nlesson.mp4,Ash,typing,0,1\n"
    lake.import_files(write(tmp_path / "labels.csv", labels))
    lake.scan(video.rename(video.with_name(A1)))
    assert lake.status().empty and mentions(lake, r"\bAsh\b") == set()


def test_the_command_asks_first_and_refuses_what_it_cannot_find(coded, tmp_path):
    lake = Lake(shutil.copytree(coded.path, tmp_path / "lake"))

    def withdraw(*arguments, answer=""):
        command = [AOLME, "withdraw", *arguments]
        return subprocess.run(command, input=answer, text=True, capture_output=True, cwd=tmp_path)

    assert "knows no 'Lux'" in withdraw("--person=Lux").stderr
    assert withdraw("--person=Luz", answer="n\n").returncode == 2
    assert len(lake.sql("FROM labels WHERE person = 'Luz'"))
    assert "C1L1P-B-20170302" in withdraw("--person=Luz", "--whole-sessions", answer="y\n").stdout
    assert set(lake.sql("FROM videos")["group_id"]) == {"A"}
