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
                frames[int(place) % len(frames)][shown],
                stage.seat_size,
                interpolation=cv2.INTER_AREA,
            )[:, ::facing]
            for place in _places(action, len(frames), rng)
        ]
        greys = [cv2.cvtColor(stage.showing(view), cv2.COLOR_RGB2GRAY) for view in views]
        middle = np.ascontiguousarray(views[FRAMES_PER_S])
        picture = stage.showing(relight(middle, rng) if rng.random() < 0.5 else middle)
        unrest = 0.8 if action == RESTING else 0.15
        yield Rehearsal(
            clip["subject"], picture, _disturb(greys, unrest, rng), [(stage.seat, action)]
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
    playing = len(steps) if rng.random() < 0.75 else int(rng.integers(9, len(steps)))
    if action == RESTING:
        kind = rng.integers(3)
        playing = (0, int(rng.integers(1, 5)), len(steps))[kind]
        steps *= log_uniform(rng, 0.01, 0.05) if kind == 2 else 1
    steps[playing:] = 0
    shift = rng.integers(len(steps)) if action == RESTING else rng.choice([0, len(steps) - playing])
    return rng.integers(length) + np.cumsum(np.roll(steps, shift))


def _disturb(greys: list[np.ndarray], chance: float, rng: np.random.Generator) -> list[np.ndarray]:
    """Sensor noise always. By `chance` a moving camera or flicker, and often compression."""
    height, width = greys[0].shape
    shake = log_uniform(rng, 0.15, 1.2) if rng.random() < chance / 2 else 0
    # Per frame: pixels across, pixels down, degrees and zoom.
    drift = rng.normal(0, (1.2, 0.6, 0.25, 0.003)) * rng.random() * (rng.random() < chance * 0.7)
    flicker = rng.uniform(0, 0.035) if rng.random() < chance / 2 else 0
    quality = int(rng.integers(40, 90)) if rng.random() < 0.5 else 0
    noise = rng.standard_normal((height + 64, width), np.float32) * np.float32(rng.uniform(0.5, 4))
    disturbed = []
    for step, grey in enumerate(greys):
        if shake or drift.any():
            *offset, degrees, zoom = drift * (step - FRAMES_PER_S)
            matrix = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, 1 + zoom)
            matrix[:, 2] = matrix[:, 2] + rng.normal(offset, shake)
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
