"""Each everyday command beside the decode floor: `python -m benchmarks.speed`."""

import csv
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import av
import psutil
import typer
from dask.system import CPU_COUNT

from aolme_lake import Lake
from benchmarks.rig import AOLME
from benchmarks.table_sessions import WORK, build_sessions

SEED = 77
SOURCE_S = 60


class Cost(NamedTuple):
    wall_s: float
    peak_mb: float
    """Of the largest child process, which in a run is a worker."""
    own_mb: float


def measure(command: Sequence[object], status: int = 0) -> Cost:
    started, peak, own = time.perf_counter(), 0, 0
    quiet = subprocess.DEVNULL
    with subprocess.Popen(list(map(str, command)), stdout=quiet, stderr=quiet) as process:
        watched, polls = psutil.Process(process.pid), 0
        while process.poll() is None:
            time.sleep(0.01)
            if (polls := polls + 1) % 25 == 0:
                with suppress(psutil.Error):
                    own = max(own, watched.memory_info().rss)
                    peak = max(
                        [peak, *(child.memory_info().rss for child in watched.children(True))]
                    )
    if process.returncode != status:
        raise SystemExit(f"{command} failed")
    return Cost(time.perf_counter() - started, peak / 1e6, own / 1e6)


def repeat_video(source: Path, target: Path, times: int) -> None:
    """Without re-encoding."""
    with av.open(str(target), "w") as out:
        for turn in range(times):
            with av.open(str(source)) as file:
                stream = file.streams.video[0]
                copy = out.streams.video[0] if turn else out.add_stream_from_template(stream)
                for packet in file.demux(stream):
                    if packet.pts is not None and packet.dts is not None:
                        offset = int(turn * SOURCE_S / packet.time_base)
                        packet.pts, packet.dts, packet.stream = (
                            packet.pts + offset,
                            packet.dts + offset,
                            copy,
                        )
                        out.mux(packet)


def lengthen(
    sources: Sequence[Path], folder: Path, minutes: int, names: Sequence[str] = ()
) -> list[Path]:
    """Each source as a video of this many minutes, with its regions."""
    folder.mkdir()
    rows = []
    for source, name in zip(sources, names or [each.name for each in sources], strict=True):
        repeat_video(source, folder / name, minutes * 60 // SOURCE_S)
        with source.with_name("video_roi.csv").open(newline="") as file:
            first = next(csv.DictReader(file))
        rows += [first | {"f0": second * 30, "video_names": name} for second in range(minutes * 60)]
    with (folder / "video_roi.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return sorted(folder.glob("*.mp4"))


def five_seat_videos(count: int = 6) -> list[Path]:
    options = "--sessions", count, "--parts", 1, "--seconds", SOURCE_S, "--seed", SEED
    return sorted(build_sessions(WORK / f"speed-{count}", *options).rglob("*.mp4"))


def main(minutes: int = 30, videos: int = 6, rounds: int = 1) -> None:
    """Each video is a five-seat session of its own. Give a multiple of the number of cores."""
    sources = five_seat_videos(videos)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "videos")
        paths = lengthen(sources, folder, minutes // videos)
        video_s = minutes // videos * videos * 60
        print(f"{video_s / 60:.0f} minutes in {videos} videos, on {CPU_COUNT} cores")
        for turn in range(rounds):
            lake = Path(scratch, f"lake-{turn}")
            floor = measure(
                [sys.executable, Path(__file__).with_name("decode_floor.py"), CPU_COUNT, *paths]
            )
            run = measure([AOLME, "run", folder, "--lake", lake])
            print(
                f"floor {floor.wall_s:.1f} s, run {run.wall_s:.1f} s: "
                f"{run.wall_s / floor.wall_s:.2f} times the "
                f"floor, {video_s / run.wall_s:.0f}x real time, largest worker {run.peak_mb:.0f} MB"
            )
        (unmarked := Path(scratch, "unmarked")).mkdir()
        for path in paths:
            (unmarked / path.name).hardlink_to(path)
        found = measure([AOLME, "run", unmarked, "--lake", Path(scratch, "lake-unmarked")])
        print(
            f"automatic seats: {found.wall_s:.1f} s, {found.wall_s / run.wall_s:.2f} times the run"
        )
        commands = {
            "run with nothing to do": ["run", folder],
            "scan": ["scan", folder],
            "status": ["status"],
            "check": ["check"],
            "sql": ["sql", "SELECT count(*) FROM detections"],
            "ask": ["ask", "who-typed-most"],
            "--help": ["run", "--help"],
        }
        for name, arguments in commands.items():
            wall_s = measure([AOLME, *arguments, "--lake", lake]).wall_s  # type: ignore[misc]
            print(f"aolme {name}: {wall_s:.2f} s, {wall_s / floor.wall_s:.3f} times the floor")
        Lake(lake).ask("who-typed-most")
        started = time.perf_counter()
        Lake(lake).ask("who-wrote-most")
        print(f"Lake.ask, once imported: {time.perf_counter() - started:.2f} s")


if __name__ == "__main__":
    typer.run(main)
