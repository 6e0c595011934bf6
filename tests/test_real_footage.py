"""The shipped models on real clips.

Their motion heads have seen these subjects, so this guards the pipeline and measures nothing.
`benchmarks/accuracy.py` measures on subjects that were left out.
"""

import os
from contextlib import contextmanager

import pandas as pd
import pytest

from aolme_lake.activity.intervals import intersect, total_s
from benchmarks.table_sessions import build_sessions, count_seconds, rates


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
