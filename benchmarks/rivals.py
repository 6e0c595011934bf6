"""The floor, both pipelines, the plain design and Daft: `python -m benchmarks.rivals`."""

import os
import pickle
import subprocess
import sys
import tempfile
from itertools import chain
from pathlib import Path

import pandas as pd
import typer
from dask.system import CPU_COUNT

from aolme_lake import Lake
from aolme_lake.activity.given import NOTHING_GIVEN
from aolme_lake.engine.pipeline import DEFAULT
from aolme_lake.engine.pipeline_files import load_pipeline
from aolme_lake.engine.plan import cut, work_left
from aolme_lake.lake.records import load_records
from benchmarks.long_videos import SOURCE_S, five_seat_videos, lengthen
from benchmarks.rig import AOLME, CHECKOUT
from benchmarks.table_sessions import WORK, count_seconds, rates
from benchmarks.timing import Cost, decode_floor, measure

HERE = Path(__file__).parent
EXCERPT_S = 15
FLOOR = "decode floor"


def peer_python() -> Path:
    if not (folder := WORK / "peer").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        # Daft comes last, and gets the PyAV that it asks for. Ours decodes nothing there.
        for packages in (["--editable", CHECKOUT], ["daft[video]"]):
            subprocess.run([folder / "bin" / "pip", "install", "--quiet", *packages], check=True)
    return folder / "bin" / "python"


def run_peer(folder: Path, lake: Lake) -> Cost:
    """Its checkpoints are published afterwards, off the clock, so that they can be scored."""
    lake.scan(folder)
    work = [
        whole
        for record in load_records(lake.path).values()
        for video_id, video in record.videos.items()
        for whole in work_left(
            lake.path, video_id, video.file, load_pipeline(DEFAULT), NOTHING_GIVEN
        )
    ]
    (chunks := lake.path.with_suffix(".pickle")).write_bytes(pickle.dumps(list(cut(work, int, 1))))
    os.environ["DO_NOT_TRACK"] = "1"
    cost = measure([peer_python(), HERE / "peer_daft.py", CPU_COUNT, chunks])
    assert lake.run(folder).decoded_s == 0
    return cost


def run_ours(folder: Path, lake: Lake, pipeline: str) -> Cost:
    return measure([AOLME, "run", folder, "--lake", lake.path, "--pipeline", pipeline])


def run_plain(video: Path) -> float:
    command = sys.executable, HERE / "plain_baseline.py", CPU_COUNT, video, EXCERPT_S
    return float(subprocess.check_output(list(map(str, command))))


def f1_of(lake: Lake, truth: pd.DataFrame) -> dict[str, float]:
    """The shipped weights know these people, so F1 only shows what a way of running costs."""
    first = lake.sql("FROM episodes WHERE start_s < $until", until=SOURCE_S)
    first["end_s"] = first["end_s"].clip(upper=SOURCE_S)
    return {f"f1_{name}": f1 for name, f1 in rates(count_seconds(first, truth))["f1"].items()}


def main(minutes: int = 60, rounds: int = 3) -> None:
    """A shared machine's speed drifts, so the close rivals take turns, round the floor."""
    sources, rows = five_seat_videos(), []
    truth = pd.read_csv(
        next(up for up in sources[0].parents if (up / "truth.csv").exists()) / "truth.csv"
    )
    turns = [["fast", FLOOR, "Daft"] for _ in range(rounds)]
    turns[rounds // 2].insert(0, "paper")
    with tempfile.TemporaryDirectory() as scratch:
        paths = lengthen(sources, folder := Path(scratch, "videos"), minutes // len(sources))
        peer_python()
        os.sync()
        for number, job in enumerate(chain(*turns)):
            lake, scores = Lake(Path(scratch, f"lake-{number}")), {}
            if job == FLOOR:
                cost = decode_floor(paths)
            else:
                cost = run_peer(folder, lake) if job == "Daft" else run_ours(folder, lake, job)
                scores = f1_of(lake, truth)
            print(f"{job}: {cost.wall_s:.1f} s", flush=True)
            rows.append({"job": job, "seconds": cost.wall_s, "largest_mb": cost.peak_mb} | scores)
        table = pd.DataFrame(rows).groupby("job").mean()
        table["hours_per_hour"] = minutes * 60 / table["seconds"]
        table.loc["plain design", "hours_per_hour"] = EXCERPT_S / run_plain(paths[0])
    speeds = table["hours_per_hour"]
    table = table.assign(times_floor=speeds[FLOOR] / speeds, times_fast=speeds["fast"] / speeds)
    print(table.round(3).to_string())


if __name__ == "__main__":
    typer.run(main)
