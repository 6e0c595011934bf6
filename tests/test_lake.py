"""Storage that survives crashes and rivals, and SQL that can only read."""

import datetime as dt
import json
import shutil
import subprocess
import sys
import threading

import numpy as np
import pandas as pd
import pytest

from aolme_lake import AolmeError, Lake
from aolme_lake.corpus.video_file import inspect
from aolme_lake.lake.checkpoints import Checkpoints
from aolme_lake.lake.query import VIEWS
from aolme_lake.lake.schema import TABLES
from aolme_lake.lake.store import Store
from aolme_lake.vision.watcher import Sighting

NAMES = " UNION ".join(
    f"SELECT person FROM {table}" for table in ("regions", "scores", "episodes", "coverage")
)
CRASHING_RUN = """
import os, pathlib, sys
from aolme_lake import Lake

left, replace = int(sys.argv[3]), pathlib.Path.replace

def replace_or_die(path, target):
    global left
    if sys.argv[4] in path.parts and (left := left - 1) < 0:
        os._exit(9)
    return replace(path, target)

pathlib.Path.replace = replace_or_die
Lake(sys.argv[1]).run(sys.argv[2])
"""


def rename_person(videos, old, new):
    (videos / "video_roi.csv").write_text((videos / "video_roi.csv").read_text().replace(old, new))


@pytest.mark.parametrize(
    ("folder", "renames", "name"),
    [
        ("ledger", 0, "Maple"),
        ("staging", 4, "Rowan"),
        ("committed", 0, "Rowan"),
        ("committed", 3, "Rowan"),
    ],
)
def test_a_crash_while_publishing_leaves_a_session_wholly_old_or_wholly_new(
    folder, renames, name, own_copy
):
    lake, videos = own_copy
    rename_person(videos, "Maple", "Rowan")
    crashed = subprocess.run(
        [sys.executable, "-c", CRASHING_RUN, lake.path, videos, str(renames), folder]
    )
    assert crashed.returncode == 9
    first_session = NAMES.replace(" UNION", " WHERE day(date) = 3 UNION") + " WHERE day(date) = 3"
    assert set(lake.sql(first_session)["person"]) & {"Maple", "Rowan"} == {name}
    lake.run(videos)
    assert set(lake.sql(NAMES)["person"]) & {"Maple", "Rowan"} == {"Rowan"}


def test_a_reader_never_sees_half_of_a_commit(own_copy):
    lake, videos = own_copy
    paths = [path for table in TABLES for path in (lake.path / table).rglob("*.parquet")]
    versions = [{path: path.read_bytes() for path in paths}]
    rename_person(videos, "Maple", "Rowan")
    lake.run(videos)
    versions.append({path: path.read_bytes() for path in paths})
    store = Store.open(lake.path)
    writer = threading.Thread(
        target=lambda: [store.commit(versions[turn % 2]) for turn in range(150)]
    )
    writer.start()
    seen = []
    while writer.is_alive():
        seen.append(set(lake.sql(NAMES)["person"]) & {"Maple", "Rowan"})
    assert seen and all(len(names) == 1 for names in seen)


def test_one_run_at_a_time(own_copy):
    lake, videos = own_copy
    with Store.open(lake.path).sole_writer(), pytest.raises(AolmeError, match="Another run"):
        lake.run(videos)


def test_a_lake_is_closed_to_other_users(demo_lake):
    assert demo_lake.path.stat().st_mode & 0o007 == 0


def test_a_folder_of_other_files_or_of_a_newer_format_is_refused(drawn, lake):
    with pytest.raises(AolmeError, match="not a lake"):
        Lake(drawn).scan(drawn)
    Store.create(lake.path)
    (lake.path / "lake.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(AolmeError, match="newer format"):
        lake.status()


def test_an_empty_lake_has_the_same_columns_as_a_full_one(lake, demo_lake):
    Store.create(lake.path)
    for table in [*TABLES, *VIEWS]:
        query = f"SELECT column_name, column_type FROM (DESCRIBE {table})"
        assert lake.sql(query).equals(demo_lake.sql(query))
    assert lake.ask("who-typed-most").empty and lake.status().empty


def test_a_lake_may_lie_in_an_awkward_folder(demo_lake, tmp_path):
    Store.create(tmp_path / "run=7" / "Ada's 1")
    lake = Lake(shutil.copytree(demo_lake.path, tmp_path / "run=7" / "Ada's [1]"))
    assert lake.ask("who-typed-most").equals(demo_lake.ask("who-typed-most"))


@pytest.mark.parametrize(
    "query",
    [
        "COPY (SELECT 1) TO '{lake}/episodes/extra.parquet'",
        "SELECT 1; DROP VIEW episodes",
        "SET enable_external_access = true",
        "FROM read_text('{lake}/lake.json')",
        "FROM read_text('{lake}/episodes/../lake.json')",
        "FROM '{lake}/inputs/**/*.csv'",
        "",
    ],
)
def test_sql_reads_the_tables_and_nothing_else(query, demo_lake):
    with pytest.raises(AolmeError, match=r"one SELECT|Permission"):
        demo_lake.sql(query.format(lake=demo_lake.path))


def test_who_typed_most_adds_up_the_episodes(demo_lake):
    answer = demo_lake.ask("who-typed-most").set_index("person")
    episodes = demo_lake.sql("FROM episodes WHERE activity = $name", name="typing")
    minutes = episodes.groupby("person")["duration_s"].sum() / 60
    assert answer["minutes"].to_dict() == pytest.approx(minutes.to_dict(), abs=0.006)
    assert answer["minutes"].is_monotonic_decreasing
    assert answer["share"].sum() == pytest.approx(1, abs=0.003)
    assert answer.query("role == 'facilitator'").index.tolist() == ["Tutor"]


def test_filters_choose_sessions_and_stay_text(demo_lake):
    one_day = demo_lake.ask("who-wrote-most", date=dt.date(2025, 3, 10), school="z", cohort=9)
    assert set(one_day["observed_minutes"]) == {0.75}
    assert demo_lake.ask("who-wrote-most", group_id="A' OR '1'='1").empty


def test_automatic_seats_are_not_joined_across_sessions(own_copy):
    lake, videos = own_copy
    (videos / "video_roi.csv").unlink()
    lake.remove_imports(lake.sql("FROM imports WHERE path LIKE '%video_roi.csv'")["path"][0])
    lake.run(videos)
    seats = lake.ask("who-typed-most").query("person == 'seat-1'")
    assert sorted(seats["observed_minutes"]) == [0.75, 1.5]


def test_checkpoints_that_are_empty_overlap_or_hold_whole_numbers_read_as_one(tmp_path):
    saved = Checkpoints(Store.create(tmp_path).root, inspect(tmp_path / "v.mp4"), "key")

    def save(blocks, *rows):
        rows = [(time_s, label, 1, 2, 3, 4, np.nan, "imported") for time_s, label in rows]
        saved.save(blocks, pd.DataFrame(rows, columns=Sighting._fields), [])

    def read():
        return saved.load().array(Sighting.__annotations__)

    save(range(1))
    assert len(read()) == 0 and read()["x"].dtype == float
    save(range(10, 11), (601, "late"))
    save(range(1, 3), (61.5, "kept"), (121.5, "replaced"))
    save(range(2, 3), (122.5, "anew"))
    assert read()[["time_s", "label"]].tolist() == [(61.5, "kept"), (122.5, "anew"), (601, "late")]
    assert read()["x"].dtype == float and np.isnan(read()["confidence"]).all()
