"""`aolme check` finds each kind of damage, and mends what it says it will."""

import os
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.conftest import all_tables, aolme, assert_same_tables


def first(lake, pattern):
    return min(lake.path.glob(pattern))


def rewrite(table, change):
    def damage(lake):
        path = first(lake, f"{table}/**/*.parquet")
        pq.write_table(change(pq.ParquetFile(path).read()), path)

    return damage


def copy_beside(lake):
    path = first(lake, "episodes/**/*.parquet")
    shutil.copy(path, path.with_name("rows - Copy.parquet"))


MENDABLE = {
    "absent": (lambda lake: first(lake, "scores/**/*.parquet").unlink(), "`scores` is absent"),
    "cut off": (lambda lake: os.truncate(first(lake, "regions/**/*.parquet"), 99), "damaged"),
    "columns": (rewrite("episodes", lambda rows: rows.drop(["role"])), "other columns"),
    "edited": (rewrite("episodes", lambda rows: rows[1:]), "changed since it was published"),
    "doubled": (rewrite("episodes", lambda rows: pa.concat_tables([rows] * 2)), "time twice"),
    "keys": (rewrite("videos", lambda rows: pa.concat_tables([rows, rows[:1]])), "has 1 twice"),
    "hole": (rewrite("model_coverage", lambda rows: rows[:0]), "each second of typing once"),
    "stray": (copy_beside, "No session owns it"),
}


def test_sound_lakes_have_no_findings(demo_lake, coded):
    result = aolme("check", "--lake", demo_lake.path)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "The lake is sound.\n")
    assert coded.check().empty


@pytest.mark.parametrize("kind", MENDABLE)
def test_a_damaged_table_is_found_and_rebuilt(kind, own_copy, demo_lake):
    lake, (damage, message) = own_copy[0], MENDABLE[kind]
    damage(lake)
    assert lake.check().query("level == 'fault'")["what"].str.contains(message).any()
    assert lake.check(repair=True).empty
    assert_same_tables(all_tables(lake), all_tables(demo_lake))


def test_damage_outside_the_tables_is_found(toys, lake, tmp_path):
    lake.run(videos := shutil.copytree(toys[0], tmp_path / "videos"), pipeline=toys[1], workers=1)
    video = min(videos.glob("*.mp4"))
    before = video.stat()
    with video.open("r+b") as file:
        file.write(b"rot")
    os.utime(video, ns=(before.st_atime_ns, before.st_mtime_ns))
    for pattern in ("checkpoints/*/scores*/*", "inputs/rows/*", "inputs/originals/*/*"):
        os.truncate(first(lake, pattern), 9)
    result = aolme("check", "--lake", lake.path, "--format", "csv")
    assert result.returncode == 1
    assert sorted(line.split(",")[1] for line in result.stdout.splitlines()[1:]) == [
        "checkpoint", "fingerprint", "inputs", "inputs",
    ]  # fmt: skip


def test_videos_not_analysed_are_gaps_and_the_same_content_twice_is_noted(lake, drawn, tmp_path):
    video = min(drawn.glob("*.mp4"))
    lake.scan(video, shutil.copy(video, tmp_path / video.name.replace("Mar03", "Apr07")))
    findings = lake.check()
    assert list(findings.query("level == 'note'")["check"]) == ["duplicates"]
    assert findings.query("level == 'gap'")["what"].str.startswith("45 s are not").sum() == 2
