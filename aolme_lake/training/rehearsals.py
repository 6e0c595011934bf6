"""Windows of 3 s with a known answer, made from the clips and from drawn lessons.

Real resting hands are never quite still, and real cameras shake and flicker. So each clip is also
rehearsed at rest: held still, creeping, twitching or fidgeting, under the same disturbances.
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
from aolme_lake.training.disturbances import fidget, film, obstruct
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


class Footage:
    """One clip's labelled span, forwards and then backwards."""

    def __init__(self, folder: Path, clip: Clip, width_px: int = CLIP_WIDTH_PX) -> None:
        self.label, path = clip["label"], folder / clip["file"]
        self._focus = np.array([clip["focus_x"], clip["focus_y"]], float)
        info, span = probe(path), (float(clip["from_s"]), float(clip["to_s"]))
        zoom = width_px / info.working_size[0]
        self._frames = [
            cv2.resize(frame.rgb, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
            for frame in sample_frames(path, info, *span, CLIP_FPS)
        ]
        self._frames += self._frames[-2:0:-1]

    def views(
        self, action: str, size: tuple[int, int], frames_per_s: int, rng: np.random.Generator
    ) -> list[np.ndarray]:
        """A window of it as it plays, or at rest, filling a seat of this size."""
        extent = np.array(self._frames[0].shape[1::-1])
        taken = np.array(size) / ((size / extent).max() * rng.uniform(1, 1.15))
        focus = (self._focus + rng.normal(0, 0.08, 2)).clip(0, 1)
        shown = pixel_slices(np.concatenate([(extent - taken) * focus, taken]))
        places = _places(action, len(self._frames), frames_per_s, rng).astype(int)
        facing = rng.choice([-1, 1])
        fitted = {
            place: cv2.resize(
                self._frames[place % len(self._frames)][shown], size, interpolation=cv2.INTER_AREA
            )[:, ::facing].copy()
            for place in set(places)
        }
        views = [fitted[place] for place in places]
        if rng.random() < (0.45 if action == RESTING else 0.25):
            views = fidget(views, frames_per_s, rng)
        return obstruct(views, rng) if rng.random() < 0.2 else views


def rehearse_clip(
    folder: Path, clip: Clip, count: int, neighbours: Sequence[Picture], rng: np.random.Generator
) -> Iterator[Rehearsal]:
    footage = Footage(folder, clip)
    for index in range(count):
        stage = set_stage(neighbours, log_uniform(rng, 135, 420), rng)
        action = RESTING if index % 2 else clip["label"]
        views = footage.views(action, stage.seat_size, FRAMES_PER_S, rng)
        greys = [cv2.cvtColor(stage.showing(view), cv2.COLOR_RGB2GRAY) for view in views]
        middle = views[FRAMES_PER_S]
        picture = stage.showing(relight(middle, rng) if rng.random() < 0.5 else middle)
        unrest = 0.7 if action == RESTING else 0.4
        yield Rehearsal(clip["subject"], picture, film(greys, unrest, rng), [(stage.seat, action)])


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
        yield Rehearsal("drawn", picture, film(greys, 0.1, rng), actions)


def _places(action: str, length: int, frames_per_s: int, rng: np.random.Generator) -> np.ndarray:
    """Where in the clip each frame of the window comes from."""
    steps = np.full(WINDOW_S * frames_per_s, CLIP_FPS / frames_per_s * log_uniform(rng, 0.7, 1.5))
    playing = len(steps) if rng.random() < 0.75 else int(len(steps) * rng.uniform(0.6, 1))
    if action == RESTING:
        kind = rng.integers(3)
        playing = (0, int(len(steps) * rng.uniform(0.07, 0.3)), len(steps))[kind]
        steps *= log_uniform(rng, 0.01, 0.05) if kind == 2 else 1
    steps[playing:] = 0
    shift = rng.integers(len(steps)) if action == RESTING else rng.choice([0, len(steps) - playing])
    return rng.integers(length) + np.cumsum(np.roll(steps, shift))
