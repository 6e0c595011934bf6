"""Disks that fill, drives that vanish, files that are still arriving, and what is left behind."""

import json
import shutil
import subprocess
import threading
import time

import pytest

from aolme_lake import AolmeError, Lake, Stopped
from benchmarks.rig import AOLME, CHECKOUT
from tests.conftest import all_tables, assert_same_tables, write
from tests.videos import write_video

FILLING = """
    mount -t tmpfs -o size=4m none disk
    run() { "$@" --lake disk/lake 2>> said; echo $? >> codes; }
    run "$1" scan "$2"
    cat /dev/zero > disk/filler 2> /dev/null
    truncate --size=-$4 disk/filler
    run "$1" run "$2" --pipeline "$3" --workers 1
    run "$1" sql "FROM videos"
    rm disk/filler
    run "$1" run "$2" --pipeline "$3" --workers 1
    cp -r disk/lake lake
"""


@pytest.fixture
def own_toys(toys, tmp_path):
    videos, pipeline, done = toys
    return shutil.copytree(videos, tmp_path / "videos"), pipeline, done


def episodes(lake):
    return all_tables(lake)["episodes"]


@pytest.mark.parametrize("room", ["40K", "120K"], ids=["for a checkpoint", "for a publish"])
def test_a_full_disk_stops_the_run_and_loses_nothing(room, toys, lake, tmp_path, own_mounts):
    videos, pipeline, undisturbed = toys
    (tmp_path / "disk").mkdir()
    script = ["sh", "-c", FILLING, "sh", AOLME, videos, pipeline, room]
    subprocess.run([*own_mounts, "env", f"PYTHONPATH={CHECKOUT}", *script], cwd=tmp_path)
    said = (tmp_path / "said").read_text()
    assert (tmp_path / "codes").read_text().split() == ["0", "1", "0", "0"], said
    assert "is full. Make room on it. Finished work is kept" in said and "Traceback" not in said
    assert_same_tables(all_tables(lake), all_tables(undisturbed))


@pytest.mark.parametrize("drive", ["videos", "lake"])
def test_a_drive_that_vanishes_stops_the_run_and_loses_nothing(drive, own_toys, lake, tmp_path):
    videos, pipeline, undisturbed = own_toys
    mounted, away = tmp_path / drive, tmp_path / "away"

    def unmount(done_s, _):
        if done_s and not away.exists():
            mounted.rename(away)
            mounted.mkdir()

    orders = write(tmp_path / "trouble.json", '{"pause_s": 0.02}')
    with pytest.MonkeyPatch.context() as patch, pytest.raises(Stopped, match=f"{drive} has vanis"):
        patch.setenv("TROUBLE", str(orders))
        lake.run(videos, pipeline=pipeline, workers=1, chunk_minutes=1, on_progress=unmount)
    assert list(mounted.iterdir()) == []
    if drive == "videos":
        with pytest.raises(AolmeError, match="held 4 videos and shows none now"):
            lake.run(videos, pipeline=pipeline)
        assert list(lake.status()["state"]) == ["pending"] * 4
    away.replace(mounted)
    assert 0 < lake.run(videos, pipeline=pipeline, workers=1).decoded_s < 480
    assert episodes(lake).equals(episodes(undisturbed))


def test_videos_that_are_away_or_cannot_be_opened_keep_their_results(own_toys, lake):
    videos, pipeline, undisturbed = own_toys
    lake.run(videos, pipeline=pipeline, workers=1)
    first, second, *_ = sorted(videos.glob("*.mp4"))
    first.unlink()
    second.unlink()
    second.symlink_to("/on/a/drive/that/is/away")
    report = lake.run(videos, pipeline=pipeline)
    assert any("1 videos of the lake are not where they were" in note for note in report.notes)
    assert [second.name in line and "results are kept" in line for line in report.problems] == [1]
    assert episodes(lake).equals(episodes(undisturbed))
    assert set(lake.check()["level"]) == {"note"}


@pytest.mark.parametrize("copier", ["stalled", "on another machine"])
def test_a_video_still_being_copied_is_left_for_later(copier, lake, tmp_path):
    content = write_video(tmp_path / "whole.mkv", 20).read_bytes()
    write_video(tmp_path / "in" / "done.mp4", 1, first_number=9)
    arriving, is_over = tmp_path / "in" / "arriving.mkv", threading.Event()
    arriving.write_bytes(content[:9000])

    def trickle():
        while not is_over.wait(0.2):
            with arriving.open("ab") as file:
                file.write(content[file.tell() :][:10])

    if copier == "stalled":
        with arriving.open("ab"):
            report = lake.scan(tmp_path / "in")
    else:
        (thread := threading.Thread(target=trickle)).start()
        report = lake.scan(tmp_path / "in")
        is_over.set()
        thread.join()
    assert report.problems == [] and "arriving.mkv: it is still being written" in report.notes[0]
    assert list(lake.status()["file_name"]) == ["done.mp4"]
    arriving.write_bytes(content)
    assert lake.scan(tmp_path / "in").video_s == pytest.approx(21, abs=0.1)


def test_stale_checkpoints_go_and_those_of_recent_settings_stay(own_toys, lake, tmp_path):
    videos, pipeline, _ = own_toys
    lake.run(videos, pipeline=pipeline, workers=1)

    def stored():
        return {path.relative_to(lake.path) for path in lake.path.glob("checkpoints/*/*/*")}

    needed = stored()
    folder = lake.path / min(needed).parent
    write(folder / ".crashed.part", "half")
    earlier = write(folder.with_name("scores-of-other-settings") / "0-2.parquet", "rows")
    lake.run(videos, pipeline=pipeline)
    assert stored() == needed | {earlier.relative_to(lake.path)}

    dates = lake.path / "checkpoints" / "spare.json"
    long_ago = dict.fromkeys(json.loads(dates.read_text()), time.time() - 15 * 86_400)
    dates.write_text(json.dumps(long_ago))
    assert lake.run(videos, pipeline=pipeline).decoded_s == 0
    assert stored() == needed

    write_video(min(videos.glob("*.mp4")), 30, 1, first_number=700)
    lake.scan(videos)
    assert len(list(lake.path.glob("checkpoints/*/"))) == 3


def test_a_session_that_cannot_be_published_costs_no_other(toys, lake):
    videos, pipeline, undisturbed = toys
    lake.run(min(videos.glob("*.mp4")), pipeline=pipeline, workers=1)
    min(lake.path.glob("checkpoints/*/scores*/*")).write_bytes(b"rot")
    (problem,) = lake.run(videos, pipeline=pipeline, workers=1).problems
    assert "20170206: its tables could not be built" in problem and "Run again" in problem
    assert list(lake.status()["state"])[2:] == ["done", "done"]
    assert lake.run(videos, pipeline=pipeline, workers=1).problems == []
    assert_same_tables(all_tables(lake), all_tables(undisturbed))


def test_runs_and_imports_that_start_together_leave_a_sound_lake(toys, tmp_path, monkeypatch):
    videos, pipeline, undisturbed = toys
    monkeypatch.setenv("PYTHONPATH", str(CHECKOUT))
    run = [AOLME, "run", videos, "--pipeline", pipeline, "--workers=1"]
    commands = [run, run, [AOLME, "import", videos / "video_roi.csv"]]
    started = [
        subprocess.Popen(c, cwd=tmp_path, stderr=subprocess.PIPE, text=True) for c in commands
    ]
    said = [process.communicate()[1] for process in started]
    for process, own in zip(started, said, strict=True):
        assert process.returncode == 0 or "Another run or import is writing" in own, own
    lake = Lake(tmp_path / "lake")
    lake.run(videos, pipeline=pipeline, workers=1)
    assert_same_tables(all_tables(lake), all_tables(undisturbed))
    assert lake.check().empty
