"""Whole runs on a real Dask cluster: what they give, and what they do not do again."""

import json
import os
import shutil

import duckdb
import pandas as pd
import pytest
from distributed import LocalCluster
from pandas.testing import assert_frame_equal

from aolme_lake import AolmeError, Lake
from aolme_lake.drawn.classroom import SIZE, Classroom
from aolme_lake.engine.pipeline_files import load_pipeline
from aolme_lake.lake.schema import TABLES
from aolme_lake.publishing.model_tables import MODEL_TABLES
from benchmarks.table_sessions import count_seconds, rates
from tests.conftest import all_tables, assert_same_tables
from tests.videos import cut_off, wreck, write_video


def pipeline_file(folder, text):
    (folder / "own.toml").write_text(f'extends = "fast"\n{text}')
    return folder / "own.toml"


@pytest.fixture(scope="module")
def long_lesson(tmp_path_factory):
    """Three blocks, the last one short, with keyframes that fall on no boundary."""
    room = Classroom(5, 130)
    options = {"preset": "ultrafast", "x264-params": "keyint=47:bframes=2"}
    path = tmp_path_factory.mktemp("long") / "lesson.mp4"
    return write_video(path, 127.3, 10, SIZE, options=options, draw=lambda t: room.draw(t)[0])


def test_the_demo_credits_the_right_people(demo_lake, drawn):
    truth = pd.read_csv(drawn.parent / "truth.csv")
    scores = rates(count_seconds(demo_lake.sql("FROM episodes"), truth))
    assert scores["f1"].min() >= 0.9
    assert scores.loc["typing", "wrong_person"] < 0.05


def test_tables_do_not_depend_on_chunk_length_or_workers(long_lesson, tmp_path):
    whole, pieces = Lake(tmp_path / "whole"), Lake(tmp_path / "pieces")
    whole.run(long_lesson, workers=1, chunk_minutes=9)
    with LocalCluster(
        n_workers=1, threads_per_worker=3, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        pieces.run(long_lesson, scheduler=cluster.scheduler_address, chunk_minutes=1)
    filled = {table for table, rows in all_tables(whole).items() if len(rows)}
    assert filled >= {*MODEL_TABLES, "episodes", "coverage"} - {"scene_changes"}
    assert_same_tables(all_tables(whole), all_tables(pieces))

    for checkpoint in (pieces.path / "checkpoints").glob("*/*/[02]-*"):
        checkpoint.unlink()
    assert pieces.run(long_lesson, workers=2).decoded_s == pytest.approx(67.3)
    assert_same_tables(all_tables(whole), all_tables(pieces))
    assert set(whole.ask("who-typed-most")["person"]) == {f"seat-{n}" for n in range(1, 6)}


def test_a_second_run_decodes_nothing_even_after_a_move(own_copy, demo_lake):
    lake, videos = own_copy
    assert lake.run(videos).decoded_s == 0
    assert_frame_equal(all_tables(lake)["episodes"], all_tables(demo_lake)["episodes"])
    written = {path: path.stat().st_mtime_ns for path in lake.path.rglob("*.parquet")}
    lake.run(videos)
    assert written == {path: path.stat().st_mtime_ns for path in lake.path.rglob("*.parquet")}
    assert set(lake.status()["state"]) == {"done"}


def test_new_thresholds_and_regions_decode_nothing(own_copy, tmp_path):
    lake, videos = own_copy
    strict = pipeline_file(tmp_path, "activities.typing.episodes.threshold = 1.0")
    assert set(lake.status(strict)["state"]) == {"stale"}
    assert lake.run(videos, pipeline=strict).decoded_s == 0
    assert set(lake.sql("FROM episodes")["activity"]) == {"writing"}

    regions = videos / "video_roi.csv"
    regions.write_text(regions.read_text().replace("Maple", "Rowan"))
    assert set(lake.status()["state"]) == {"stale"}
    assert lake.run(videos).decoded_s == 0
    people = set(lake.ask("who-typed-most")["person"])
    assert "Rowan" in people and "Maple" not in people
    assert len(list(lake.path.glob("inputs/originals/*/video_roi.csv"))) == 2


def test_a_bad_region_file_is_reported_and_the_earlier_regions_stay(own_copy):
    lake, videos = own_copy
    before = all_tables(lake)["episodes"]
    with (videos / "video_roi.csv").open("a") as file:
        file.write("here,,,,,0,video.mp4,15\n")
    (problem,) = lake.run(videos).problems
    assert "video_roi.csv, line 137" in problem
    assert_frame_equal(all_tables(lake)["episodes"], before)


def test_a_third_activity_reuses_the_detections_and_leaves_the_rest(own_copy, tmp_path):
    lake, videos = own_copy
    before = all_tables(lake)
    detections = {
        path: path.stat().st_mtime_ns for path in lake.path.glob("checkpoints/*/detections*/*")
    }
    third = """
        [activities.fidgeting]
        proposed_by = ["hand"]
        classifier = { use = "tests.plugins:Constant", options = { score = 0.75 } }
        episodes = { threshold = 0.5, fill_gaps_s = 0, least_length_s = 1 }
    """
    first_part = min(videos.glob("*.mp4"))
    assert lake.run(first_part, pipeline=pipeline_file(tmp_path, third)).decoded_s == 45
    episodes = all_tables(lake)["episodes"]
    is_new = episodes["activity"] == "fidgeting"
    assert set(episodes[is_new]["file_name"]) == {first_part.name}
    assert_frame_equal(episodes[~is_new].reset_index(drop=True), before["episodes"])
    assert detections == {
        path: path.stat().st_mtime_ns for path in lake.path.glob("checkpoints/*/detections*/*")
    }
    states = lake.sql("SELECT state FROM coverage WHERE activity = 'fidgeting' GROUP BY ALL")
    assert set(states["state"]) == {"observed", "not_analysed"}


def test_a_failed_run_keeps_the_earlier_results(own_copy, tmp_path):
    lake, videos = own_copy
    before = all_tables(lake)["episodes"]
    broken = 'activities.typing.classifier = { use = "tests.plugins:Constant", options.score = 7 }'
    report = lake.run(min(videos.glob("*.mp4")), pipeline=pipeline_file(tmp_path, broken))
    assert "one score from 0 to 1" in report.problems[0]
    assert list(lake.status()["state"]) == ["failed", "done", "done"]
    assert_frame_equal(all_tables(lake)["episodes"], before)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("activities.typing.episodes.treshold = 0.7", "activities.typing.episodes.treshold"),
        ("detector.weights = 'none.onnx'", "'none.onnx' do not exist"),
        ("detector.use = 'no_such:Detector'", "no_such:Detector cannot be loaded"),
        ("frames_per_s = ", "cannot be read as TOML"),
    ],
)
def test_a_wrong_pipeline_file_names_its_fault(text, message, lake, tmp_path):
    with pytest.raises(AolmeError, match=message):
        lake.run(write_video(tmp_path / "v.mp4", 1), pipeline=pipeline_file(tmp_path, text))


def test_bad_videos_each_get_one_line_and_coverage_and_the_rest_go_on(lake, tmp_path):
    folder = tmp_path / "in"
    write_video(folder / "sound.mp4", 7)
    write_video(folder / "one-frame.mp4", 1 / 30)
    (folder / "empty.mp4").touch()
    cut_off(write_video(folder / "no-index.mp4", first_number=50), 0.5)
    cut_off(write_video(folder / "cut.mkv", 30, options={"preset": "ultrafast"}), 0.6)
    rotten = write_video(folder / "rotten.mp4", 12, first_number=100)
    original = shutil.copy(rotten, tmp_path / "original")
    wreck(rotten, 4.5, 7.5)

    problems = lake.run(folder).problems
    bad = ["cut.mkv", "empty.mp4", "no-index.mp4", "rotten.mp4"]
    assert sorted(os.path.basename(problem.split(": ")[0]) for problem in problems) == bad  # noqa: PTH119
    gaps = lake.sql(
        "FROM coverage WHERE state = 'unreadable' AND activity = 'typing' ORDER BY file_name"
    )
    assert list(gaps["file_name"]) == bad
    assert gaps.loc[0, "start_s"] > 5 and gaps.loc[0, "end_s"] == 30
    assert 4 < gaps.loc[3, "start_s"] < 5 and 7 <= gaps.loc[3, "end_s"] <= 8
    assert lake.sql("FROM coverage WHERE state = 'not_analysed'").empty
    assert sorted(lake.status()["state"]) == ["damaged"] * 2 + ["done"] * 2 + ["unreadable"] * 2

    shutil.copy(original, rotten)
    assert lake.run(rotten).problems == []
    assert len(lake.sql("FROM videos WHERE file_name = 'rotten.mp4'")) == 1


def test_someone_out_of_view_is_not_shown_as_idle(own_copy):
    lake, videos = own_copy
    regions = pd.read_csv(videos / "video_roi.csv")
    regions["Birch"] = None
    regions.loc[regions["f0"] >= 15 * 15, "Maple"] = None
    regions.to_csv(videos / "video_roi.csv", index=False)
    lake.run(videos)
    answer = lake.ask("who-typed-most").set_index("person")
    assert pd.isna(answer.loc["Birch", "minutes"])
    assert list(answer.loc[["Birch", "Maple", "Cedar"], "observed_minutes"]) == [0, 0.75, 2.25]
    assert lake.sql("FROM episodes WHERE person = 'Maple' AND end_s > 15").empty


def test_a_second_camera_adds_no_episodes(own_copy):
    lake, videos = own_copy
    before = lake.ask("who-typed-most")
    first = min(videos.glob("*.mp4"))
    shutil.copy(first, videos / first.name.replace("Tutor", "Camera2"))
    lake.run(videos)
    assert len(lake.sql("FROM scores JOIN videos USING (video_id) WHERE camera = 2"))
    assert_frame_equal(lake.ask("who-typed-most"), before)


def test_a_larger_frame_gives_the_same_people_in_its_own_pixels(tmp_path):
    room = Classroom(6, 24)

    def analysed(zoom):
        folder = tmp_path / str(zoom)
        write_video(
            folder / "v.mov", 24, 10, (858 * zoom, 480 * zoom), options={"preset": "ultrafast"},
            draw=lambda t: room.draw(t)[0].repeat(zoom, 0).repeat(zoom, 1),
        )  # fmt: skip
        cells = ",".join(
            "-".join(str(round(zoom * side)) for side in box) for box in room.regions()
        )
        (folder / "video_roi.csv").write_text(f"A,B,C,D,E,f0,f,video_names\n{cells},0,240,v.mov")
        lake = Lake(folder / "lake")
        lake.run(folder)
        return lake.sql("FROM episodes"), lake.sql("FROM scores")["x"].max()

    (usual, usual_x), (large, large_x) = analysed(1), analysed(2)
    assert rates(count_seconds(large, usual))["f1"].min() > 0.85
    assert large_x == pytest.approx(2 * usual_x, rel=0.1)


def test_plain_duckdb_and_pandas_read_the_tables(demo_lake):
    for table, rows in all_tables(demo_lake).items():
        if TABLES[table].is_sparse:
            continue
        plain = duckdb.sql(f"FROM '{demo_lake.path}/{table}/**/*.parquet'").df()
        assert len(plain) == len(rows) == len(pd.read_parquet(demo_lake.path / table))
        assert set(plain.columns) - {"import_id"} == set(rows.columns)


def test_session_times_and_the_runs_record(demo_lake):
    later = demo_lake.sql("SELECT e.* FROM episodes e JOIN videos USING (video_id) WHERE part = 2")
    assert len(later) and list(later["session_start_s"]) == pytest.approx(
        list(later["start_s"] + 45)
    )
    log = json.loads(min((demo_lake.path / "runs").iterdir()).read_text())
    assert len(log["pipeline"]["detector"]["weights_sha256"]) == 64
    assert log["report"]["decoded_s"] == 135


def test_a_pipeline_that_names_a_detector_uses_it_for_keyboards_too(tmp_path):
    def keyboards(text):
        return load_pipeline(pipeline_file(tmp_path, text)).detectors["keyboard"].weights.name

    assert keyboards("detector.options.soft_nms = true") == "keyboards.onnx"
    assert keyboards("detector.weights = 'detector.onnx'") == "detector.onnx"
