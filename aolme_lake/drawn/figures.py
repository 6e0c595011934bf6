"""Cartoon people and things, seen from above."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike

Colour = tuple[float, ...]
SUBPIXEL_BITS = 3
SKIN_TONES = np.array([(250, 212, 185), (224, 172, 125), (176, 120, 80), (105, 68, 45)])


def shade(colour: Colour, factor: float) -> Colour:
    return tuple(min(channel * factor, 255) for channel in colour)


def any_colour(rng: np.random.Generator, low: int = 30, high: int = 220) -> Colour:
    return tuple(rng.uniform(low, high, 3).tolist())


@dataclass(frozen=True)
class Pose:
    """A local frame of reference, whose y axis points the way that a figure faces."""

    origin: np.ndarray
    angle: float
    scale: float

    def place(self, points: ArrayLike) -> np.ndarray:
        cos, sin = np.cos(self.angle), np.sin(self.angle)
        return self.origin + self.scale * np.asarray(points) @ np.array([[cos, sin], [-sin, cos]])

    def moved(self, offset: ArrayLike, turn: float = 0) -> "Pose":
        return Pose(self.place(offset), self.angle + turn, self.scale)

    def bounds(self, left: float, top: float, right: float, bottom: float) -> np.ndarray:
        corners = self.place([(left, top), (right, top), (right, bottom), (left, bottom)])
        return np.concatenate([corners.min(0), np.ptp(corners, axis=0)])

    def stroke(self, image: np.ndarray, points: ArrayLike, width: float, colour: Colour) -> None:
        thickness = max(round(width * self.scale), 1)
        path = [self._pixels(points)]
        cv2.polylines(image, path, False, colour, thickness, cv2.LINE_AA, SUBPIXEL_BITS)

    def limb(self, image: np.ndarray, points: ArrayLike, width: float, colour: Colour) -> None:
        self.stroke(image, points, width + 2, shade(colour, 0.62))
        self.stroke(image, points, width, colour)

    def slab(self, image: np.ndarray, sides: tuple[float, ...], colour: Colour) -> None:
        left, top, right, bottom = sides
        corners = self._pixels([(left, top), (right, top), (right, bottom), (left, bottom)])
        cv2.fillConvexPoly(image, corners, colour, cv2.LINE_AA, SUBPIXEL_BITS)

    def _pixels(self, points: ArrayLike) -> np.ndarray:
        return (self.place(points) * 2**SUBPIXEL_BITS).round().astype(np.int32)


@dataclass(frozen=True)
class Looks:
    skin: Colour
    hair: Colour
    shirt: Colour
    pencil: Colour

    @classmethod
    def random(cls, rng: np.random.Generator) -> "Looks":
        tone = rng.uniform(0, len(SKIN_TONES) - 1)
        skin = [np.interp(tone, range(len(SKIN_TONES)), channel) for channel in SKIN_TONES.T]
        hair = shade((70, 48, 30), rng.uniform(0.3, 1.8))
        return cls(tuple(map(float, skin)), hair, any_colour(rng), any_colour(rng, 0, 255))


def draw_body(image: np.ndarray, pose: Pose, looks: Looks) -> None:
    pose.limb(image, [(-32, -4), (32, -4)], 44, looks.shirt)
    pose.limb(image, [(0, 4), (0, 10)], 42, looks.skin)
    pose.limb(image, [(0, -4), (0, 1)], 46, looks.hair)


def draw_arm(image: np.ndarray, pose: Pose, side: int, wrist: np.ndarray, looks: Looks) -> None:
    shoulder = np.array([side * 42, 2])
    elbow = (shoulder + wrist) / 2 + (side * 14, -4)
    pose.limb(image, [elbow, wrist], 14, looks.skin)
    pose.limb(image, [shoulder, elbow], 20, looks.shirt)


def draw_open_hand(
    image: np.ndarray, wrist: Pose, side: int, stretch: np.ndarray, looks: Looks
) -> np.ndarray:
    """A hand whose four fingers are each stretched from 0 to 1. Returns its box."""
    wrist.limb(image, [(-side * 7, 8), (-side * 17, 19)], 5, looks.skin)
    for across, length, amount in zip((-8, -2.7, 2.7, 8), (17, 19, 18, 14), stretch, strict=True):
        tip = (side * across * 1.45, 18 + length * (0.45 + 0.55 * amount))
        wrist.limb(image, [(side * across, 16), tip], 4.5, looks.skin)
    wrist.stroke(image, [(0, 7), (0, 12)], 21, looks.skin)
    return wrist.bounds(-18, 0, 18, 37)


def draw_pencil_hand(image: np.ndarray, wrist: Pose, side: int, looks: Looks) -> np.ndarray:
    wrist.limb(image, [(0, 9), (0, 15)], 21, looks.skin)
    wrist.limb(image, [(-side * 13, 35), (side * 15, -7)], 3, looks.pencil)
    wrist.stroke(image, [(-side * 13, 35), (-side * 16, 40)], 2, (30, 30, 30))
    wrist.limb(image, [(side * 3, 19), (-side * 3, 29), (-side * 8, 30)], 5, looks.skin)
    wrist.limb(image, [(-side * 8, 11), (-side * 13, 25)], 5, looks.skin)
    return wrist.bounds(-17, -1, 17, 34)


def draw_paper(image: np.ndarray, pose: Pose, rng: np.random.Generator) -> None:
    pose.slab(image, (-38, -30, 38, 48), any_colour(rng, 232, 252))
    for line in range(-22, 44, 8):
        pose.stroke(image, [(-32, line), (32, line)], 1, (175, 190, 215))


def draw_keyboard(image: np.ndarray, pose: Pose, case: Colour, keys: Colour) -> np.ndarray:
    """A keyboard centred on the pose. Returns its box."""
    pose.slab(image, (-66, -25, 66, 25), keys)
    for row in (-24, -14, -4, 6, 15, 24):
        pose.stroke(image, [(-65, row), (65, row)], 2, case)
    for column in range(-65, 66, 10):
        pose.stroke(image, [(column, -24 if abs(column) > 20 else -14), (column, 24)], 2, case)
    return pose.bounds(-66, -25, 66, 25)
