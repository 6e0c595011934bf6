"""Generated keypoints of a class, with noise, dropouts and events whose moments are known."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np

from aolme_lake.vision.keypoints import POSES_PER_S

# In shoulder widths: across, down and towards the camera. The head's are from its own middle.
HEAD = np.array(
    [(0, 0.04, 0.28), (0.09, -0.05, 0.2), (-0.09, -0.05, 0.2), (0.2, 0, 0), (-0.2, 0, 0)]
)
BODY = np.array([(0.5, 0), (-0.5, 0), (0.65, 0.7), (-0.65, 0.7), (0.25, 0.9), (-0.25, 0.9)])
POSTURES = np.array(
    [(0, 0, 0), (0, 45, 0), (55, 0, 0.05), (-55, 0, -0.05), (10, 10, 0.3), (0, -30, 0)]
)
"""The head's turn and nod in degrees, and its lean: ahead, down, to each side, propped, and up."""
USUAL_SHARES = (0.5, 0.2, 0.08, 0.08, 0.09, 0.05)
SEATS_PER_ROW = 10


class Lecture(NamedTuple):
    people: int = 30
    minutes: float = 20
    event_every_s: float | None = 90
    fidget_every_s: float | None = 45
    """How long someone keeps a posture, on average, if nothing happens."""
    noise: float = 0.03
    """In shoulder widths."""
    dropouts: float = 0.1
    seed: int = 0

    def generate(self) -> tuple[np.ndarray, np.ndarray]:
        """Points shaped (moments, people, 13, 3), and the seconds at which events begin."""
        rng, steps = np.random.default_rng(self.seed), int(self.minutes * 60 * POSES_PER_S)
        events = np.zeros(0)
        if every_s := self.event_every_s:
            events = np.arange(every_s / 2, self.minutes * 60 - every_s / 2, every_s)
            events = (events + rng.uniform(-0.2, 0.2, len(events)) * every_s).round()
        targets = rng.integers(1, 4, len(events))
        shares = (
            rng.uniform(0.5, 0.9, len(events)) if self.people > 6 else np.full(len(events), 0.95)
        )
        people = [
            self._drawn(rng, seat, self._angles(rng, steps, events, targets, shares))
            for seat in range(self.people)
        ]
        return np.stack(people, 1), events

    def _angles(self, rng: np.random.Generator, steps: int, *events: np.ndarray) -> np.ndarray:
        rate = 1 / (self.fidget_every_s or np.inf) / POSES_PER_S
        changes = {
            step: rng.choice(len(POSTURES), p=USUAL_SHARES)
            for step in [0, *np.flatnonzero(rng.random(steps) < rate)]
        }
        for start_s, target, share in zip(*events, strict=True):
            if rng.random() < share:
                step = int((start_s + rng.gamma(2, 0.7)) * POSES_PER_S)
                changes[step], changes[step + int(rng.uniform(8, 50) * POSES_PER_S)] = target, 0
        angles = np.zeros((steps, 3))
        for step in sorted(changes):
            # No one takes up a posture in quite the same way twice.
            angles[step:] = POSTURES[changes[step]] + rng.normal(0, (7, 5, 0.03))
        return angles

    def _drawn(self, rng: np.random.Generator, seat: int, angles: np.ndarray) -> np.ndarray:
        turn, nod = np.radians(angles[:, :2]).T[:, :, None]
        x, y, z = HEAD.T * rng.uniform(0.9, 1.1)
        y, z = y * np.cos(nod) + z * np.sin(nod), z * np.cos(nod) - y * np.sin(nod)
        head = np.stack(
            [x * np.cos(turn) + z * np.sin(turn) + angles[:, 2:], y + 0.2 * np.sin(nod)], 2
        )
        head += rng.normal((0, -0.6), 0.03)
        body = np.broadcast_to(BODY, (len(angles), *BODY.shape))
        points = np.concatenate([head, body, np.zeros((len(angles), 2, 2))], 1)
        points += rng.normal(0, self.noise, points.shape)
        row, column = divmod(seat, SEATS_PER_ROW)
        width_px = 110 * 0.87**row
        neck = (960 + (column - 4.5 + row % 2 / 2) * 1.6 * width_px, 900 - 880 * (1 - 0.85**row))
        is_found = rng.random(points.shape[:2]) > self.dropouts
        is_found[:, -2:] = False  # The desk hides the hips.
        is_found[:, 3] &= angles[:, 0] < 40  # And a turned head hides an ear.
        is_found[:, 4] &= angles[:, 0] > -40
        is_found &= np.repeat(rng.random(len(angles)) > self.dropouts / 3, 6)[: len(angles), None]
        return (
            np.dstack([points * width_px + neck, np.full(is_found.shape, 0.8)])
            * is_found[..., None]
        )


def write_coco(points: np.ndarray, path: Path) -> Path:
    """As a list of results, for a video of two frames a second."""
    legs = [0] * 12
    results = [
        {"image_id": frame, "keypoints": [*pose.round(1).ravel().tolist(), *legs]}
        for frame, poses in enumerate(points)
        for pose in poses
        if pose.any()
    ]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(results))
    return path


def write_events(times_s: np.ndarray, video: str, path: Path) -> Path:
    path.write_text("video,event,time\n" + "".join(f"{video},planted,{at}\n" for at in times_s))
    return path
