"""`fast` beside the floor on video unlike the lab's: `python -m benchmarks.inputs`."""

import os
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import av
import cv2
import numpy as np
import typer

from benchmarks.conditions import CONDITIONS, seats_of
from benchmarks.long_videos import SOURCE_S, repeat_video
from benchmarks.rig import AOLME
from benchmarks.table_sessions import WORK, build_sessions
from benchmarks.timing import decode_floor, measure

SEED, SOURCES = 78, 2
"""Other people and layouts than those on which the code was profiled."""
SHORT_S = 10


class Encoding(NamedTuple):
    x264: str = "keyint=30"
    size: tuple[int, int] = (858, 480)
    fps: int = 30
    bit_rate: int = 2_500_000
    preset: str = "medium"
    changes: tuple[str, ...] = ()


def _encoded(source: Path, name: str, encoding: Encoding) -> Path:
    target = WORK / "inputs" / name / source.name
    if target.exists():
        return target
    target.parent.mkdir(parents=True, exist_ok=True)
    (width, height), copies, seats = encoding.size, encoding.fps // 30, seats_of(source)
    noise = np.random.default_rng(0).normal(0, 2, (2 * height, width, 1)).astype(np.int8)
    noise = noise.repeat(3, 2)
    with av.open(source) as file, av.open(partly := target.with_suffix(".part"), "w", "mp4") as out:
        options = {"x264-params": f"scenecut=0:{encoding.x264}", "preset": encoding.preset}
        stream: Any = out.add_stream("libx264", encoding.fps, options)
        stream.codec_context.width, stream.codec_context.height = width, height
        stream.codec_context.bit_rate = encoding.bit_rate
        for number, frame in enumerate(file.decode(video=0)):
            image: Any = frame.to_ndarray(format="bgr24")
            for change in encoding.changes:
                image = CONDITIONS[change](image, number / 30, seats)
            image = cv2.resize(image, encoding.size)
            for copy in range(copies):
                # Fresh noise, since a frame that repeats another costs nothing to decode.
                shift = (number * copies + copy) * 137 % height
                noisy: Any = cv2.add(image, noise[shift : shift + height], dtype=cv2.CV_8U)
                out.mux(stream.encode(av.VideoFrame.from_ndarray(noisy, "bgr24")))
        out.mux(stream.encode())
    return partly.rename(target)


def _re_encoded(
    name: str, encoding: Encoding, minutes: int, sources: Sequence[Path], folder: Path
) -> None:
    with ThreadPoolExecutor() as pool:
        for video in pool.map(partial(_encoded, name=name, encoding=encoding), sources):
            repeat_video(video, folder / video.name, minutes // len(sources))


def _short_files(sources: Sequence[Path], folder: Path) -> None:
    """Each is a session of its own."""
    for number in range(500):
        start_s = number // len(sources) * SHORT_S % SOURCE_S
        with (
            av.open(sources[number % len(sources)]) as file,
            av.open(folder / f"clip-{number}.mp4", "w", options={"movflags": "faststart"}) as out,
        ):
            out.metadata["title"] = str(number)  # Equal files would count as copies.
            copy = out.add_stream_from_template(file.streams.video[0])
            for packet in file.demux(video=0):
                offset = int(start_s / packet.time_base)
                if packet.size and 0 <= (packet.pts - offset) * packet.time_base < SHORT_S:  # type: ignore[operator]
                    packet.pts, packet.dts = packet.pts - offset, packet.dts - offset  # type: ignore[operator]
                    packet.stream = copy
                    out.mux(packet)


INPUTS: dict[str, Callable[[Sequence[Path], Path], None]] = {
    "1080p60": partial(
        _re_encoded, "1080p60", Encoding("keyint=60", (1920, 1080), 60, 25_000_000, "veryfast"), 2
    ),
    "no-b-frames": partial(_re_encoded, "no-b-frames", Encoding("keyint=30:bframes=0"), 20),
    "long-gop": partial(_re_encoded, "long-gop", Encoding("keyint=300"), 20),
    "constant-motion": partial(
        _re_encoded, "constant-motion", Encoding(changes=("fidgeting", "shake")), 20
    ),
    "500-files": _short_files,
    "three-hours": lambda sources, folder: repeat_video(sources[0], folder / sources[0].name, 180),
}


def source_videos() -> list[Path]:
    options = "--sessions", SOURCES, "--parts", 1, "--seconds", SOURCE_S, "--seed", SEED
    return sorted(build_sessions(WORK / "inputs" / "sources", *options).rglob("*.mp4"))


def main(only: list[str] | None = None, rounds: int = 1) -> None:
    """No input has regions, so the seats are found too. The floor and the run take turns."""
    sources = source_videos()
    for name in only or INPUTS:
        with tempfile.TemporaryDirectory() as scratch:
            (folder := Path(scratch, "videos")).mkdir()
            INPUTS[name](sources, folder)
            os.sync()  # Or writing the input would go on during the floor.
            floors, runs = [], []
            for number in range(rounds):
                floors.append(decode_floor(folder.iterdir()).wall_s)
                runs.append(measure([AOLME, "run", folder, "--lake", Path(scratch, str(number))]))
        times = np.array([run.wall_s for run in runs])
        print(
            f"{name}: floor {np.mean(floors):.1f} s, {times.sum() / sum(floors):.2f} times, "
            f"by round {(times / floors).round(2)}; {max(run.peak_mb for run in runs):.0f} MB",
            flush=True,
        )


if __name__ == "__main__":
    typer.run(main)
