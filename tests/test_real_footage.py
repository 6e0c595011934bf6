"""The shipped models on real clips.

Their motion heads have seen these subjects, so this guards the pipeline and measures nothing.
`benchmarks/accuracy.py` measures on subjects that were left out.
"""

import json
import os
from contextlib import contextmanager

import pandas as pd
import pytest

from aolme_lake.activity.intervals import intersect, total_s
from aolme_lake.training.clips import deal_folds, read_clips
from benchmarks.table_sessions import build_sessions, count_seconds, rates
from tests.conftest import aolme, tuples, write


@contextmanager
def one_core():
    """With several threads, x264's rate control gives other bytes each time."""
    if not hasattr(os, "sched_setaffinity"):
        yield
        return
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


# Small seats lose much of the typing, as docs/performance.md reports. In sessions this short, one
# window is then a tenth of the typing that is found.
@pytest.mark.parametrize(
    ("layout", "least_typing_f1", "most_misplaced"), [([], 0.75, 0.05), (["--crowded"], 0.3, 0.25)]
)
def test_table_sessions_give_the_right_people(
    layout, least_typing_f1, most_misplaced, shared_data, lake, tmp_path
):
    options = ["--sessions", 2, "--parts", 1, "--seconds", 45, "--preset", "superfast", "--seed", 1]
    with one_core():
        built = build_sessions(tmp_path / "built", *options, *layout)
    assert lake.run(built / "videos").problems == []
    scores = rates(count_seconds(lake.sql("FROM episodes"), pd.read_csv(built / "truth.csv")))
    assert scores.loc["typing", "f1"] >= least_typing_f1
    assert scores.loc["writing", "f1"] >= 0.65
    assert scores.loc["typing", "wrong_person"] < most_misplaced


def test_scenes_with_no_regions(shared_data, lake):
    scenes = shared_data / "video" / "scene"
    lake.run(scenes / "desk_type_mouse_write.mp4", scenes / "four_people.mp4")
    assert lake.sql("FROM episodes WHERE file_name = 'four_people.mp4'").empty
    for activity, noted in {"typing": [(0, 2.2), (6, 8.3)], "writing": [(9.5, 13.3)]}.items():
        rows = lake.sql("SELECT start_s, end_s FROM episodes WHERE activity = $a", a=activity)
        found = list(rows.itertuples(index=False, name=None))
        assert total_s(intersect(found, noted)) > 0.6 * total_s(noted)
        assert total_s(found) < 2 * total_s(noted)


def test_a_model_trained_on_labels_scores_clearly_better_on_a_session_it_never_saw(
    shared_data, lake, tmp_path
):
    """Small seats, and typists whom the starter misses. As in a lab, the people are the same in
    every session, and their seats and turns are not."""
    clips = read_clips(shared_data / "video")
    folds = deal_folds(clips)
    hard = [clip for clip in clips if folds.get(clip["subject"]) == folds["front_keyboard"]]
    options = [
        "--crowded",
        "--sessions",
        4,
        "--parts",
        1,
        "--seconds",
        60,
        "--preset",
        "ultrafast",
        "--seed",
        5,
    ]
    with one_core():
        built = build_sessions(tmp_path / "built", *options, clips=hard)
    *seen, unseen = sorted(built.glob("labels/*/2017*"))
    splits = write(tmp_path / "splits.csv", "group,date,label\nC1L1P-A,Mar04,tst")
    lake.import_files(*seen, built / "labels" / "kid-pseudonym-mapping.csv", splits)
    lake.scan(built / "videos")

    trained = aolme(
        "train", "classifier", "--activity", "typing", "--lake", lake.path, "--format", "json"
    )
    assert trained.returncode == 0, trained.stderr
    new, current = json.loads(trained.stdout)
    assert new["model"] == "typing-1" and new["f1"] > current["f1"]
    assert tuples(lake.models(), "name training_sessions test_f1") == [("typing-1", 2, new["f1"])]

    lake.import_files(unseen)

    def f1_with(models):
        assert lake.run(max(built.rglob("*.mp4")), models=models).problems == []
        return lake.evaluate_activity(activity="typing", date="2017-03-05")["f1"].iloc[-1]

    before, after = f1_with([]), f1_with(["typing-1"])
    print(f"per-second F1: {before} before, {after} after")
    assert after > max(before + 0.2, 0.7)
    assert lake.status()["state"].iloc[-1] == "done"
