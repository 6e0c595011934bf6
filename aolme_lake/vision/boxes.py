"""Box arithmetic. A box is `x, y, width, height` in pixels; several make an (n, 4) array."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

BOX_COLUMNS = ["x", "y", "width", "height"]


def as_boxes(boxes: ArrayLike) -> np.ndarray:
    return np.asarray(boxes, np.float32).reshape(-1, 4)


@dataclass(frozen=True)
class Detections:
    """The objects in one picture."""

    boxes: np.ndarray
    labels: np.ndarray
    confidences: np.ndarray

    @classmethod
    def of(cls, rows: Iterable[tuple[str, ArrayLike, float]]) -> "Detections":
        """From rows of label, box and confidence."""
        rows = list(rows)
        return cls(
            as_boxes([np.asarray(box) for _, box, _ in rows]),
            np.array([label for label, _, _ in rows], str),
            np.array([confidence for _, _, confidence in rows], np.float32),
        )

    def __len__(self) -> int:
        return len(self.boxes)

    def __getitem__(self, keep: np.ndarray) -> "Detections":
        return Detections(self.boxes[keep], self.labels[keep], self.confidences[keep])

    def labelled(self, label: str) -> "Detections":
        return self[self.labels == label]

    def rows(self) -> list[tuple[str, np.ndarray, float]]:
        return list(zip(self.labels.tolist(), self.boxes, self.confidences.tolist(), strict=True))


def centres(boxes: np.ndarray) -> np.ndarray:
    return boxes[..., :2] + boxes[..., 2:] / 2


def areas(boxes: np.ndarray) -> np.ndarray:
    return boxes[..., 2] * boxes[..., 3]


def intersections(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The area that each box of `first` (rows) shares with each of `second` (columns)."""
    a, b = first[:, None], second[None]
    sides = np.minimum(a[..., :2] + a[..., 2:], b[..., :2] + b[..., 2:])
    return (sides - np.maximum(a[..., :2], b[..., :2])).clip(0).prod(-1)


def iou(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    shared = intersections(first, second)
    return shared / np.maximum(areas(first)[:, None] + areas(second) - shared, 1e-6)


def share_inside(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """How much of each box of `first` lies inside each of `second`, from 0 to 1."""
    return intersections(first, second) / np.maximum(areas(first)[:, None], 1e-6)


def scaled(boxes: np.ndarray, factor: ArrayLike) -> np.ndarray:
    """The boxes in a picture resized by `factor`: one number, or one each for x and y."""
    return as_boxes(boxes * np.resize(np.asarray(factor), 4))


def grown(boxes: np.ndarray, factor: float) -> np.ndarray:
    """The boxes enlarged about their centres."""
    sizes = boxes[..., 2:] * factor
    return np.concatenate([centres(boxes) - sizes / 2, sizes], -1)


def clipped(boxes: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """The part of each box that lies in a picture of this width and height."""
    low = boxes[..., :2].clip(0, size)
    high = (boxes[..., :2] + boxes[..., 2:]).clip(0, size)
    return np.concatenate([low, high - low], -1).astype(np.float32)


def pixel_slices(box: np.ndarray) -> tuple[slice, slice]:
    """The rows and columns that a box covers, ready to index a picture."""
    x, y, width, height = box.tolist()
    return (
        slice(max(round(y), 0), max(round(y + height), 0)),
        slice(max(round(x), 0), max(round(x + width), 0)),
    )
