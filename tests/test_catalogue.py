import shutil

import pytest

from aolme_lake import AolmeError
from tests.conftest import tuples
from tests.videos import cut_off, write_video


def part(number, who="Alex", quality=2, suffix=""):
    return f"G-C1L1P-Mar16-B-{who}_q{quality}_{number:02}-04{suffix}.mp4"


def rows(lake, columns):
    return tuples(lake.sql(f"SELECT {columns} FROM videos ORDER BY ALL"))


def test_parts_are_joined_by_measured_length_up_to_a_missing_one(lake, tmp_path):
    for number, seconds in ((1, 2.5), (2, 1), (4, 3)):
        write_video(tmp_path / "in" / part(number), seconds)
    report = lake.scan(tmp_path / "in")
    assert rows(lake, "part, session_start_s") == [(1, 0), (2, 2.5), (4, None)]
    assert "missing part 3" in report.notes[0]
    assert list(lake.status()["state"]) == ["pending", "pending", "missing", "pending"]

    lake.scan(write_video(tmp_path / "late" / part(3, who="Sam"), 2))
    assert rows(lake, "part, session_start_s") == [(1, 0), (2, 2.5), (3, 3.5), (4, 5.5)]


def test_copies_count_once_and_work_files_not_at_all(lake, tmp_path):
    folder = tmp_path / "in"
    original = write_video(folder / "b" / part(1, suffix="_30fps"))
    write_video(folder / "a" / part(1, quality=1), fps=60, size=(320, 192))
    for name in ("renamed.mp4", "session_video.mp4", part(1, suffix="_gt"), f"._{part(2)}"):
        shutil.copy(original, folder / name)
    report = lake.scan(folder)
    assert rows(lake, "file_name") == [(original.name,)]
    assert sum("counted once" in note for note in report.notes) == 2
    assert sum("left out" in note for note in report.notes) == 2
    assert report.problems == []


def test_a_second_camera_is_reported_and_kept_apart(lake, tmp_path):
    write_video(tmp_path / "in" / part(1))
    write_video(tmp_path / "in" / part(1, who="Camera2"), 2)
    report = lake.scan(tmp_path / "in")
    assert rows(lake, "camera, is_first_camera") == [(1, True), (2, False)]
    assert any("camera 2 is scored" in note for note in report.notes)


def test_camcorder_files_of_one_name_never_collide(lake, tmp_path):
    for seconds, card in ((2, "a"), (3, "b"), (4, "a")):
        lake.scan(write_video(tmp_path / card / "00000.MTS", seconds))
    assert len(set(rows(lake, "group_id"))) == 3
    assert set(rows(lake, "cohort, school, date")) == {(None, None, None)}


def test_a_video_edited_in_place_replaces_its_earlier_self(lake, tmp_path):
    lake.scan(write_video(tmp_path / "lesson.mp4", 4))
    report = lake.scan(write_video(tmp_path / "lesson.mp4", 3))
    assert rows(lake, "duration_s") == [(3,)]
    assert "replaces the earlier one" in report.notes[0]


def test_a_lake_among_the_videos_is_not_searched(lake, tmp_path):
    write_video(tmp_path / "v.mp4")
    (tmp_path / "video_roi.csv").write_text("Ada,f0,f,video_names\n1-1-50-50,0,30,v.mp4")
    lake.scan(tmp_path)
    assert lake.scan(tmp_path).notes == []


def test_regions_keep_their_place_when_a_larger_copy_takes_over(lake, tmp_path):
    write_video(tmp_path / "a" / part(1), 1)
    (tmp_path / "a" / "video_roi.csv").write_text(
        f"Ada,f0,f,video_names\n11-1-50-50,0,30,{part(1)}"
    )
    lake.scan(tmp_path / "a")
    lake.scan(write_video(tmp_path / "b" / part(1, quality=1), 9, size=(320, 192)))
    assert lake.sql("SELECT x, width FROM regions").to_numpy().tolist() == [[20, 100]]


def test_a_renamed_video_is_not_counted_twice(lake, tmp_path):
    path = write_video(tmp_path / "in" / "lesson.mp4")
    for name in ("other.mp4", part(1), part(2)):
        lake.scan(path.parent)
        path = path.rename(path.with_name(name))
        lake.scan(path.parent)
        assert rows(lake, "file_name") == [(name,)]
    assert len(list((lake.path / "videos").rglob("*.parquet"))) == 1


@pytest.mark.parametrize("name", ["lesson.mp4", part(1)])
def test_a_bad_file_gives_way_to_its_sound_copy(name, lake, tmp_path):
    path = write_video(tmp_path / "in" / name)
    cut_off(path, 0.5)
    assert name in lake.scan(path.parent).problems[0]
    write_video(path)
    assert lake.scan(path.parent).problems == []
    assert rows(lake, "duration_s") == [(4,)]


def test_a_video_on_an_absent_drive_is_not_replaced_by_a_worse_copy(lake, tmp_path):
    lake.scan(write_video(tmp_path / "drive" / part(1), 8))
    shutil.rmtree(tmp_path / "drive")
    lake.scan(write_video(tmp_path / "in" / part(1), 2))
    assert rows(lake, "duration_s") == [(8,)]


def test_a_wrong_source_makes_no_lake(lake, tmp_path):
    with pytest.raises(AolmeError, match="does not exist"):
        lake.scan(tmp_path / "typo")
    with pytest.raises(AolmeError, match="no videos"):
        lake.scan(tmp_path)
    assert not lake.path.exists()
