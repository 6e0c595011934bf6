"""Imports in any order, twice, corrected, removed and cut short."""

import itertools
import os
import shutil

import pytest

from aolme_lake import AolmeError, Lake
from aolme_lake.engine import writer
from tests.conftest import all_tables, aolme, assert_same_tables, tuples, write
from tests.lessons import A1, A2, B1, FILES, write_lessons
from tests.videos import write_video


def truth(*rows):
    lines = [f"{video},{activity},Kid1,30,{30 * at},300" for video, activity, at in rows]
    return "\n".join(["name,activity,person,FPS,f0,f", *lines])


def own(*rows):
    return "\n".join(["video,person,activity,start,end", *rows])


def labels(lake, columns="file_name start_s"):
    return tuples(lake.sql("FROM labels ORDER BY video_id, start_s, coder"), columns)


def states(report):
    return [line.state for line in report.files]


@pytest.mark.parametrize("seed", [7, 58, 119])
def test_any_order_gives_the_same_tables(seed, coded, lake, tmp_path):
    write_lessons(tmp_path)
    for name in list(itertools.permutations(FILES))[seed]:
        lake.import_files(tmp_path / name)
    assert_same_tables(all_tables(lake), all_tables(coded))


def test_importing_twice_or_from_a_copy_changes_nothing(lake, tmp_path):
    folder = write_lessons(tmp_path / "in")
    lake.import_files(folder)

    def stored():
        kept = (path for path in lake.path.rglob("*") if path.suffix in (".parquet", ".csv"))
        return {
            path: path.stat().st_mtime_ns for path in [*kept, *lake.path.glob("inputs/ledger/*")]
        }

    before = stored()
    for again in (folder, folder / "labels.csv", shutil.copytree(folder, tmp_path / "copy")):
        assert set(states(lake.import_files(again))) == {"unchanged"}
    assert stored() == before


def test_a_corrected_file_replaces_its_own_session_and_no_other(lake, tmp_path):
    path = tmp_path / "gTruth-tynty_30fps.csv"
    lake.import_files(write(path, truth((B1, "typing", 1))))
    lake.import_files(write(path, truth((A1, "typing", 2), (A2, "notyping", 3))))
    lake.import_files(write(tmp_path / "gTruth-wnw_30fps.csv", truth((A2, "writing", 9))))
    report = lake.import_files(write(tmp_path / "fixed (1).csv", truth((A1, "typing", 4))))
    assert labels(lake) == [(A1, 4), (A2, 9), (B1, 1)]
    assert f"It replaces {path}" in report.files[0].detail
    assert len(list(lake.path.glob("inputs/originals/*/*"))) == 4


def test_files_for_different_parts_add_up_and_a_new_version_drops_rows(lake, tmp_path):
    lake.import_files(write(tmp_path / "2" / "labels.csv", own(f"{A2},Ada,typing,2,9")))
    path = write(tmp_path / "1" / "labels.csv", own(f"{A1},Ada,typing,1,9", f"{B1},Bo,writing,3,9"))
    lake.import_files(path)
    assert labels(lake) == [(A1, 1), (A2, 2), (B1, 3)]
    lake.import_files(write(path, own(f"{A1},Ada,typing,5,9")))
    assert labels(lake) == [(A1, 5), (A2, 2)]
    assert not list(lake.path.glob("*/cohort=1/level=1/school=P/group_id=B"))


def test_an_old_folder_does_not_undo_a_correction_unless_its_file_is_named(lake, tmp_path):
    old = write(tmp_path / "old" / "gTruth.csv", truth((A1, "typing", 1)))
    lake.import_files(old.parent)
    lake.import_files(new := write(tmp_path / "new.csv", truth((A1, "typing", 2))))
    lake.import_files(old.parent, shutil.copytree(old.parent, tmp_path / "backup"))
    assert labels(lake) == [(A1, 2)]
    lake.import_files(old)
    assert labels(lake) == [(A1, 1)]
    lake.remove_imports(old)
    assert labels(lake) == [(A1, 2)]
    lake.remove_imports(new)
    assert labels(lake) == [] and lake.sql("FROM videos").empty
    with pytest.raises(AolmeError, match="Nothing from"):
        lake.remove_imports(new)


def test_of_two_files_that_say_the_same_the_newer_counts(lake, tmp_path):
    os.utime(write(tmp_path / "in" / "z.csv", truth((A1, "typing", 1))), (1, 1))
    write(tmp_path / "in" / "a.csv", truth((A1, "typing", 2)))
    assert states(lake.import_files(tmp_path / "in")) == ["imported", "replaced"]
    assert labels(lake) == [(A1, 2)]


def test_rivals_that_are_named_together_do_not_take_turns(lake, tmp_path):
    rivals = [write(tmp_path / f"{at}.csv", truth((A1, "typing", at))) for at in (1, 2)]
    for _ in range(2):
        lake.import_files(*rivals)
        assert labels(lake) == [(A1, 2)]


def test_an_import_brings_back_what_was_removed_and_a_scan_does_not(lake, tmp_path):
    write_video(tmp_path / "in" / "v.mp4")
    regions = write(
        tmp_path / "in" / "regions.csv", "video,person,x,y,width,height\nv.mp4,Ada,1,2,3,4"
    )
    lake.scan(regions.parent)
    lake.remove_imports(regions)
    lake.scan(regions.parent)
    assert lake.sql("FROM regions").empty
    lake.import_files(regions.parent)
    assert len(lake.sql("FROM regions")) == 1


def test_coders_stand_side_by_side_and_keep_their_files(lake, tmp_path):
    ana, ben = (
        write(tmp_path / name / "gTruth.csv", truth((A1, "typing", at)))
        for name, at in (("a", 1), ("b", 5))
    )
    lake.import_files(ana)
    lake.import_files(ana, coder="Ana", exhaustive=[("0:00", "0:40")])
    lake.import_files(ben, coder="Ben")
    lake.import_files(tmp_path / "a", shutil.copytree(tmp_path / "b", tmp_path / "moved"))
    assert labels(lake, "coder start_s") == [("Ana", 1), ("Ben", 5)]
    assert tuples(lake.sql("FROM episodes"), "start_s end_s") == [(1, 15)]

    lake.import_files(write(ana, truth((A1, "typing", 2))))
    assert labels(lake, "coder start_s") == [("Ana", 2), ("Ben", 5)]
    assert tuples(lake.sql("FROM labelled_spans"), "coder activity start_s end_s") == [
        ("Ana", "typing", 0, 40)
    ]


def test_a_bad_row_keeps_its_whole_file_out_and_the_others_go_on(tmp_path):
    folder = write_lessons(tmp_path / "in")
    write(folder / "labels.csv", FILES["labels.csv"].replace("70,90", "70,soon"))
    write(folder / "shopping.csv", "apples,pears\n1,2")
    result = aolme("import", "in", cwd=tmp_path)
    assert result.returncode == 1
    assert "labels.csv, line 15: `end` is 'soon'" in result.stderr
    assert "Files: 4 imported, 1 refused, 1 skipped." in result.stderr
    assert labels(Lake(tmp_path / "lake")) == []


def test_an_import_that_is_cut_short_is_finished_by_the_next_command(
    coded, lake, tmp_path, monkeypatch
):
    calls, publish = itertools.count(), writer.publish

    def publish_once(*arguments):
        if next(calls):
            raise KeyboardInterrupt
        return publish(*arguments)

    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(writer, "publish", publish_once)
        lake.import_files(write_lessons(tmp_path / "in"))
    assert lake.ask("who-typed-most").equals(coded.ask("who-typed-most"))


@pytest.mark.parametrize("order", list(itertools.permutations(["videos", "labels", "sessions"])))
def test_labels_sessions_and_videos_join_up_in_any_order(order, lake, tmp_path):
    steps = {
        "labels": lambda: lake.import_files(
            write(tmp_path / "a" / "l.csv", own("Two.MP4,Ada,typing,1,2"))
        ),
        "sessions": lambda: lake.import_files(
            write(
                tmp_path / "b" / "s.csv",
                "video,group,date,part,facilitator\none.mp4,C4L1X-Red,2024-05-06,1,Ada\ntwo.mp4,C4L1X-Red,2024-05-06,2,",
            )
        ),
        "videos": lambda: lake.scan(
            *(
                write_video(tmp_path / "c" / f"{name}.mp4", s, first_number=s)
                for name, s in (("one", 2), ("two", 3))
            )
        ),
    }
    for step in order:
        assert steps[step]().problems == []
    assert tuples(lake.sql("FROM videos ORDER BY part"), "video_id file_name duration_s") == [
        ("C4L1X-RED-20240506-c1-p01", "one.mp4", 2),
        ("C4L1X-RED-20240506-c1-p02", "two.mp4", 3),
    ]
    assert tuples(lake.sql("FROM episodes"), "role session_start_s") == [("facilitator", 3)]
    assert len(list(lake.path.glob("catalogue/*.json"))) == 1


def test_a_video_keeps_its_results_when_a_sessions_file_moves_it(lake, drawn, tmp_path):
    (folder := tmp_path / "in").mkdir()
    shutil.copy(min(drawn.glob("*.mp4")), folder / "lesson.mp4")
    lake.run(folder)
    before = tuples(lake.sql("FROM episodes"), "person start_s")
    sessions = write(folder / "sessions.csv", "video,session\nlesson.mp4,C1L1P-B-20170316")
    for moved in (folder, folder.with_name("moved")):
        assert lake.run(folder.rename(moved)).decoded_s == 0
        assert tuples(lake.sql("FROM videos"), "group_id path") == [
            ("B", str(moved / "lesson.mp4"))
        ]
    assert before and tuples(lake.sql("FROM episodes WHERE cohort = 1"), "person start_s") == before
    lake.remove_imports(sessions)
    assert tuples(lake.sql("FROM episodes WHERE cohort IS NULL"), "person start_s") == before


def test_labels_go_to_the_video_beside_them_and_never_to_a_guess(lake, tmp_path):
    for seconds, card in ((2, "a"), (3, "b")):
        write_video(tmp_path / "cards" / card / "00000.MTS", seconds, first_number=seconds)
        write(tmp_path / "cards" / card / "labels.csv", own("00000.MTS,Ada,typing,0,1"))
    lake.import_files(tmp_path / "cards")
    lake.scan(tmp_path / "cards")
    joined = "SELECT v.duration_s FROM labels JOIN videos v USING (video_id) ORDER BY ALL"
    assert tuples(lake.sql(joined)) == [(2,), (3,)]
    report = lake.import_files(write(tmp_path / "else.csv", own("00000.MTS,Bo,writing,0,1")))
    assert "2 videos are called '00000.MTS'" in report.notes[0]
    lake.import_files(write(tmp_path / "else.csv", own("b/00000.MTS,Bo,writing,0,1")))
    assert tuples(lake.sql(joined)) == [(2,), (3,), (3,)]


def test_splits_need_no_videos(lake, tmp_path):
    lake.import_files(
        write(
            tmp_path / "writing-nowriting" / "trn-val-tst-splits.csv",
            "group,date,label\nC2L1W-A,Apr05,val",
        )
    )
    assert tuples(lake.sql("SELECT activity, split, school, date::VARCHAR FROM splits")) == [
        ("writing", "validation", "W", "2018-04-05")
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "nothing to import"),
        (["--exhaustive-span", "9-3"], "does not end after it starts"),
        (["--session", "Tuesday"], "C1L1P-B-20170316"),
    ],
)
def test_a_wrong_import_makes_no_lake(arguments, message, tmp_path):
    result = aolme("import", ".", *arguments, cwd=tmp_path)
    assert result.returncode == 2 and message in result.stderr and not list(tmp_path.iterdir())
