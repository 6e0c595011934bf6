"""Windows of 3 s with a known answer, made from the clips and from drawn lessons.

Real resting hands are never quite still, and real cameras shake and flicker. So each clip is also
rehearsed at rest: held still, creeping, or with one brief twitch, under the same disturbances.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from aolme_lake.activity.grid import WINDOW_S
from aolme_lake.activity.looks_and_motion import FRAMES_PER_S
from aolme_lake.drawn.classroom import Classroom
from aolme_lake.training.augment import log_uniform, relight
from aolme_lake.training.clips import Clip
from aolme_lake.training.pictures import FIRST_DRAWN_SEED, Picture
from aolme_lake.training.staging import CLASSES, set_stage
from aolme_lake.video.decode import sample_frames
from aolme_lake.video.probe import probe
from aolme_lake.vision.boxes import grown, pixel_slices

CLIP_FPS = 30
CLIP_WIDTH_PX = 448
RESTING = "resting"


@dataclass
class Rehearsal:
    subject: str
    picture: np.ndarray
    """The frame that the detector sees."""
    greys: list[np.ndarray]
    actions: list[tuple[np.ndarray, str]]
    """Boxes, each with the class of what is done inside it, or `resting`."""


def rehearse_clip(
    folder: Path, clip: Clip, count: int, neighbours: Sequence[Picture], rng: np.random.Generator
) -> Iterator[Rehearsal]:
    frames = _load(folder, clip)
    frames += frames[-2:0:-1]
    extent = np.array(frames[0].shape[1::-1])
    for index in range(count):
        stage = set_stage(neighbours, log_uniform(rng, 135, 420), rng)
        zoom = (stage.seat[2:] / extent).max() * rng.uniform(1, 1.15)
        focus = (np.array([clip["focus_x"], clip["focus_y"]], float) + rng.normal(0, 0.08, 2)).clip(
            0, 1
        )
        size = stage.seat[2:] / zoom
        shown = pixel_slices(np.concatenate([(extent - size) * focus, size]))
        action, facing = RESTING if index % 3 == 2 else clip["label"], rng.choice([-1, 1])
        views = [
            cv2.resize(
                _frame_at(frames, place)[shown], stage.seat_size, interpolation=cv2.INTER_AREA
            )[:, ::facing]
            for place in _places(action, len(frames), rng)
        ]
        greys = [cv2.cvtColor(stage.showing(view), cv2.COLOR_RGB2GRAY) for view in views]
        middle = np.ascontiguousarray(views[FRAMES_PER_S])
        picture = stage.showing(relight(middle, rng) if rng.random() < 0.5 else middle)
        shake = 0.6 if action == RESTING else 0.2
        yield Rehearsal(
            clip["subject"], picture, _disturb(greys, shake, rng), [(stage.seat, action)]
        )


def rehearse_drawn(count: int, rng: np.random.Generator) -> Iterator[Rehearsal]:
    for index in range(count):
        room, start_s = Classroom(FIRST_DRAWN_SEED + index, 60), rng.uniform(0, 60 - WINDOW_S)
        drawn = [
            room.draw(start_s + step / FRAMES_PER_S) for step in range(WINDOW_S * FRAMES_PER_S)
        ]
        picture, objects = drawn[FRAMES_PER_S]
        actions = []
        for (seat, side), hand in zip(room.HANDS, objects.labelled("hand").boxes, strict=True):
            first, last = (room.action_of(seat, side, start_s + later) for later in (0, WINDOW_S))
            if first == last:
                actions.append(
                    (grown(hand, 1.5), first if first in (*CLASSES, RESTING) else "other")
                )
        greys = [cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) for image, _ in drawn]
        yield Rehearsal("drawn", picture, _disturb(greys, 0.1, rng), actions)


def _load(folder: Path, clip: Clip) -> list[np.ndarray]:
    path = folder / clip["file"]
    frames = sample_frames(path, probe(path), float(clip["from_s"]), float(clip["to_s"]), CLIP_FPS)
    images = (frame.rgb for frame in frames)
    return [
        cv2.resize(
            image,
            None,
            fx=(zoom := CLIP_WIDTH_PX / image.shape[1]),
            fy=zoom,
            interpolation=cv2.INTER_AREA,
        )
        for image in images
    ]


def _places(action: str, length: int, rng: np.random.Generator) -> np.ndarray:
    """Where in the clip each frame of the window comes from."""
    steps = np.full(WINDOW_S * FRAMES_PER_S, CLIP_FPS / FRAMES_PER_S * log_uniform(rng, 0.7, 1.5))
    playing = len(steps) if rng.random() < 0.75 else rng.integers(9, len(steps))
    if action == RESTING:
        kind = rng.integers(3)
        playing = (0, rng.integers(1, 5), len(steps))[kind]
        steps *= log_uniform(rng, 0.01, 0.05) if kind == 2 else 1
    steps[playing:] = 0
    shift = rng.integers(len(steps)) if action == RESTING else rng.choice([0, len(steps) - playing])
    return rng.integers(length) + np.cumsum(np.roll(steps, shift))


def _frame_at(frames: list[np.ndarray], place: float) -> np.ndarray:
    return frames[int(place) % len(frames)]


def _disturb(
    greys: list[np.ndarray], shake_chance: float, rng: np.random.Generator
) -> list[np.ndarray]:
    """Sensor noise always. Sometimes a shaking or drifting camera, flicker and compression."""
    offsets = np.zeros((len(greys), 2))
    if rng.random() < shake_chance:
        offsets += rng.normal(0, log_uniform(rng, 0.15, 1.2), offsets.shape)
        offsets += np.outer(np.arange(len(greys)) - FRAMES_PER_S, rng.normal(0, 0.4, 2))
    flicker = rng.uniform(0, 0.035) if rng.random() < shake_chance else 0
    quality = int(rng.integers(40, 90)) if rng.random() < 0.5 else 0
    height, width = greys[0].shape
    noise = rng.standard_normal((height + 64, width), np.float32) * np.float32(rng.uniform(0.5, 4))
    disturbed = []
    for grey, offset in zip(greys, offsets, strict=True):
        if offset.any():
            matrix = np.column_stack([np.eye(2), offset])
            grey = cv2.warpAffine(grey, matrix, (width, height), borderMode=cv2.BORDER_REFLECT)
        # Video keeps its brightness between levels 16 and 235.
        gain = 219 / 255 * (1 + rng.normal(0, flicker))
        grey = cv2.addWeighted(
            grey, gain, noise[rng.integers(64) :][:height], 1, 16, dtype=cv2.CV_8U
        )
        if quality:
            _, packed = cv2.imencode(".jpg", grey, [cv2.IMWRITE_JPEG_QUALITY, quality])
            grey = np.asarray(cv2.imdecode(packed, cv2.IMREAD_GRAYSCALE))
        disturbed.append(grey)
    return disturbed
