"""Table sessions made harder, one way at a time. The truth stays the same."""

import shutil
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np
import pandas as pd

from aolme_lake.vision.boxes import pixel_slices

KEPT_FPS = 10
Seats = Sequence[np.ndarray]
Change = Callable[[np.ndarray, float, Seats], np.ndarray]
"""Of a BGR frame, at a time, given the box of each seat's clip."""
_NOISE = np.random.default_rng(0).normal(0, 2.5, (960, 858, 3)).round().astype(np.int16)


def _occlusion(image: np.ndarray, time_s: float, seats: Seats) -> np.ndarray:
    """A sleeve, a fifth as wide as the seat, creeps to and fro across each."""
    for number, (x, y, width, height) in enumerate(seats):
        middle = x + width * (0.5 + 0.45 * np.sin(time_s / 11 + 2 * number))
        ends = [
            (round((middle + side * 15) * 16), int(at * 16))
            for side, at in ((-1, y), (1, y + height))
        ]
        cv2.line(image, ends[0], ends[1], (70, 50, 40), int(width / 5), cv2.LINE_AA, 4)
    return image


def _fidgeting(image: np.ndarray, time_s: float, seats: Seats) -> np.ndarray:
    """Everyone sways and bends by a pixel or two, and jerks by 5 px about every 4 s."""
    for number, seat in enumerate(seats):
        view = image[pixel_slices(seat)]
        phases = np.random.default_rng(number).uniform(0, 7, (3, 3, 2))
        sway = 1.5 * np.sin(time_s * (0.6 + phases / 5) + phases)
        jerk = 5 * np.exp(-((((time_s + number) % (3.6 + 0.2 * number) - 1) / 0.25) ** 2))
        sway[1, 1] += jerk * np.cos(phases[1, 1])
        flow = cv2.resize(sway.astype(np.float32), view.shape[1::-1], interpolation=cv2.INTER_CUBIC)
        flow = flow + np.indices(view.shape[:2], np.float32)[::-1].transpose(1, 2, 0)
        view[:] = cv2.remap(view, flow, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)  # type: ignore[call-overload]
    return image


def _shake(image: np.ndarray, time_s: float, seats: Seats) -> np.ndarray:
    """A tripod that never settles: a pixel of jitter, on a slow wander of three."""
    jitter = np.random.default_rng(round(time_s * 100)).normal(0, (1, 1, 0.05))
    matrix = cv2.getRotationMatrix2D((429, 240), jitter[2], 1)
    matrix[:, 2] += jitter[:2] + 3 * np.sin(time_s * np.array([0.5, 0.37]))
    return cv2.warpAffine(image, matrix, image.shape[1::-1], borderMode=cv2.BORDER_REFLECT)


def _dim_light(image: np.ndarray, time_s: float, seats: Seats) -> np.ndarray:
    """A third of the brightness, with the noise of the full."""
    noise = _NOISE[round(time_s * 1370) % 480 :][: len(image)]
    return cv2.add(cv2.convertScaleAbs(image, alpha=0.35), noise, dtype=cv2.CV_8U)


def _darker_skin(image: np.ndarray, time_s: float, seats: Seats) -> np.ndarray:
    """Whatever has the colour of skin, at half its brightness."""
    for seat in seats:
        view = image[pixel_slices(seat)]
        red = cv2.cvtColor(view, cv2.COLOR_BGR2YCrCb)[..., 1:2].astype(np.float32)
        view[:] = view * (1 - 0.5 * ((red - 132) / 8).clip(0, 1))
    return image


CONDITIONS: dict[str, Change] = {
    "occlusion": _occlusion,
    "fidgeting": _fidgeting,
    "shake": _shake,
    "dim light": _dim_light,
    "darker skin": _darker_skin,
}


def changed_copies(built: Path, changes: dict[str, Change]) -> dict[str, Path]:
    """For each change, a folder like `built`. Every third frame is kept, to save time."""
    folders = {name: built.with_name(f"{built.name}-{name.split()[0]}") for name in changes}
    if all((folder / "truth.csv").exists() for folder in folders.values()):
        return folders
    for video in sorted(built.glob("videos/*/*/*.mp4")):
        inside = video.relative_to(built)
        for folder in folders.values():
            (folder / inside).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(video.with_name("video_roi.csv"), (folder / inside).parent)
        rewrite(
            video, {folders[name] / inside: each for name, each in changes.items()}, seats_of(video)
        )
    for folder in folders.values():
        shutil.copy(built / "truth.csv", folder)
    return folders


def seats_of(video: Path) -> Seats:
    """The labels have the box of each seat's clip."""
    labels = video.parents[3].joinpath("labels", *video.parts[-3:-1], "gTruth-wnw_30fps.csv")
    return list(pd.read_csv(labels)[["w0", "h0", "w", "h"]].drop_duplicates().to_numpy())


def rewrite(video: Path, changes: dict[Path, Change], seats: Seats) -> None:
    with ExitStack() as stack:
        source = stack.enter_context(av.open(video))
        streams: dict[Path, Any] = {}
        for path in changes:
            options = {"preset": "ultrafast", "crf": "23", "g": str(KEPT_FPS)}
            stream = stack.enter_context(av.open(path, "w")).add_stream(
                "libx264", KEPT_FPS, options
            )
            stream.codec_context.width, stream.codec_context.height = (
                getattr(source.streams.video[0].codec_context, k) for k in ("width", "height")
            )
            streams[path] = stream
        for number, frame in enumerate(source.decode(video=0)):
            if number % 3 == 0:
                image = frame.to_ndarray(format="bgr24")
                for path, stream in streams.items():
                    changed = changes[path](image.copy(), number / 30, seats)
                    stream.container.mux(
                        stream.encode(av.VideoFrame.from_ndarray(changed, "bgr24"))
                    )
        for stream in streams.values():
            stream.container.mux(stream.encode())
