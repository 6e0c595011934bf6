"""The starter weights of the `paper` pipeline: depth 4 at 10 frames a second, on whole regions.

The two activities are taught to one network, which is then saved twice with one output each. That
halves the work, and each class is the other's hardest negative.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from aolme_lake.activity.dyadic import squared
from aolme_lake.activity.grid import WINDOW_S
from aolme_lake.drawn.classroom import Classroom
from aolme_lake.training.clips import Clip
from aolme_lake.training.disturbances import film
from aolme_lake.training.dyadic_net import DyadicNet
from aolme_lake.training.loop import fit
from aolme_lake.training.pictures import FIRST_DRAWN_SEED
from aolme_lake.training.rehearsals import RESTING, Footage
from aolme_lake.vision.boxes import pixel_slices

ACTIVITIES = ("typing", "writing")
FRAMES_PER_S, BATCH = 10, 8
SEAT_SIZE = (128, 88)
MOST_MARGIN_PX = 40
DRAWN_SHARE = 0.15
Example = tuple[np.ndarray, str]


def train_dyadic(folder: Path, clips: Sequence[Clip], steps: int, work: Path) -> None:
    footage = [Footage(folder, clip, width_px=2 * SEAT_SIZE[0]) for clip in clips]
    drawn = list(_drawn(steps // 8 + 1))
    torch.manual_seed(0)
    both = DyadicNet(4, FRAMES_PER_S)
    both.head[2] = nn.Linear(both.head[2].in_features, len(ACTIVITIES))  # type: ignore[arg-type]

    def loss_at(step: int) -> torch.Tensor:
        rng = np.random.default_rng(step)
        batch = [
            drawn[rng.integers(len(drawn))] if rng.random() < DRAWN_SHARE else _region(footage, rng)
            for _ in range(BATCH)
        ]
        clips = np.stack([squared(_recoloured(frames, rng)) for frames, _ in batch])
        answers = torch.tensor([[action == name for name in ACTIVITIES] for _, action in batch])
        logits = _pooled_first(both, torch.from_numpy(clips).permute(0, 4, 1, 2, 3).float())
        return functional.binary_cross_entropy_with_logits(
            logits, answers.float(), pos_weight=torch.tensor(1.5)
        )

    fit(both, loss_at, steps, {both: 3e-3}, work / "dyadic.pt")
    for at, activity in enumerate(ACTIVITIES):
        own = {name: value[[at]] for name, value in both.head.state_dict(prefix="head.").items()}
        network = DyadicNet(4, FRAMES_PER_S)
        network.load_state_dict(both.state_dict() | own)
        network.export(work / f"dyadic-{activity}.onnx")


def _pooled_first(network: Any, maps: torch.Tensor) -> torch.Tensor:
    """Twice as quick to train, and the same function for as long as no norm's scale is negative."""
    for convolution, norm, relu, pool in network.dyads:
        norm.weight.data.clamp_(min=0.05)
        maps = relu(norm(pool(convolution(maps))))
    return network.head(maps)


def _region(footage: Sequence[Footage], rng: np.random.Generator) -> Example:
    """A seat, often with the edges of its neighbours, who may be at work themselves."""
    width, height = SEAT_SIZE
    table = np.empty((WINDOW_S * FRAMES_PER_S, 3 * height + 16, 3 * width + 16, 3), np.uint8)
    table[:] = np.full(table.shape[2:], rng.uniform(60, 200, 3), np.uint8)
    is_crowded = rng.random() < 0.5
    for column, row in [(0, 1), (2, 1), (1, 2 * int(rng.integers(2)))] * is_crowded + [(1, 1)]:
        label = rng.choice([*ACTIVITIES, "other"])
        own = [each for each in footage if each.label == label]
        action = RESTING if rng.random() < 0.35 else str(label)
        views = own[rng.integers(len(own))].views(action, SEAT_SIZE, FRAMES_PER_S, rng)
        table[:, row * (height + 8) :, column * (width + 8) :][:, :height, :width] = views
    left, top, right, bottom = rng.integers(MOST_MARGIN_PX, size=4) * is_crowded
    rows, columns = pixel_slices(
        np.array([width + 8 - left, height + 8 - top, width + left + right, height + top + bottom])
    )
    return np.stack(film(list(table[:, rows, columns]), 0.3, rng)), action


def _recoloured(frames: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """With so few subjects, a colour would be enough to tell them apart."""
    order = rng.permutation(3) if rng.random() < 0.3 else np.arange(3)
    gains = np.exp(rng.normal(0, 0.12, 3) + rng.normal(0, 0.2)).astype(np.float32)
    return (frames[..., order] * gains).clip(0, 255).astype(np.uint8)


def _drawn(count: int) -> Iterator[Example]:
    for index in range(count):
        room, start_s = Classroom(FIRST_DRAWN_SEED + index, 60), index * 7.3 % (60 - WINDOW_S)
        moments = start_s + np.arange(WINDOW_S * FRAMES_PER_S) / FRAMES_PER_S
        frames = [room.draw(time_s)[0] for time_s in moments]
        for seat, box in enumerate(room.regions()):
            first, last = (
                {room.action_of(seat, side, time_s) for side in (-1, 1)} - {RESTING}
                for time_s in moments[[0, -1]]
            )
            if first == last:
                yield (
                    np.stack([each[pixel_slices(box)] for each in frames]),
                    min(first or {RESTING}),
                )
