"""The starter weights of the `paper` pipeline: depth 4 at 10 frames a second, on whole regions.

The two activities are taught to one network, which is then saved twice with one output each. That
halves the work, and each class is the other's hardest negative. The first dyad costs ten times the
rest, so it is set and not learnt, and each example passes through it only once.
"""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from torch import nn
from torch.nn import functional

from aolme_lake.activity.dyadic import SIDE_PX, squared
from aolme_lake.activity.grid import WINDOW_S
from aolme_lake.training.basics import fast_precision
from aolme_lake.training.clips import Clip
from aolme_lake.training.disturbances import film
from aolme_lake.training.dyadic_net import DyadicNet
from aolme_lake.training.loop import Rates, fit
from aolme_lake.training.pictures import drawn_moments
from aolme_lake.training.rehearsals import RESTING, Footage
from aolme_lake.vision.boxes import pixel_slices

ACTIVITIES = ("typing", "writing")
FRAMES_PER_S, BATCH, EPOCHS = 10, 16, 10
STEPS_PER_UNIT, AT_ONCE = 32, 4
SEAT_SIZE = (128, 88)
MOST_MARGIN_PX = 40
DRAWN_SHARE = 0.2
LEFT_OUT_FOLD = 1
"""Its subjects are kept from the shipped weights, so that those can be measured."""
Example = tuple[np.ndarray, str]


def train_dyadic(folder: Path, clips: Sequence[Clip], examples: int, work: Path) -> None:
    torch.manual_seed(0)
    both = DyadicNet(4, FRAMES_PER_S)
    both.head[2] = nn.Linear(both.head[2].in_features, len(ACTIVITIES))  # type: ignore[arg-type]
    first = _set_first(both.dyads[0])
    maps, answers = _first_maps(first, _examples(folder, clips), examples)

    def loss_at(step: int) -> torch.Tensor:
        rng = np.random.default_rng(step)
        chosen = rng.integers(len(maps), size=BATCH)
        batch = torch.stack([_shifted(maps[index], rng) for index in chosen])
        with fast_precision():
            logits = _after_first(both, batch.permute(0, 4, 1, 2, 3) / STEPS_PER_UNIT)
        return functional.binary_cross_entropy_with_logits(
            logits.float(), answers[chosen], pos_weight=torch.tensor(2.0)
        )

    rates: Rates = {both.dyads[1:]: 3e-3, both.head: 3e-3}
    fit(both, loss_at, EPOCHS * len(maps) // BATCH, rates, work / "dyadic.pt")
    for at, activity in enumerate(ACTIVITIES):
        own = {name: value[[at]] for name, value in both.head.state_dict(prefix="head.").items()}
        network = DyadicNet(4, FRAMES_PER_S)
        network.load_state_dict(both.state_dict() | own)
        network.export(work / f"dyadic-{activity}.onnx")


def _set_first(dyad: Any) -> nn.Module:
    """Its four kernels give change, fine lines, brightness and redness."""
    kernels = torch.zeros(4, 3, 3, 3, 3)  # By kernel, colour (BGR), frame, row and column.
    kernels[0, :, 0], kernels[0, :, 1] = 1 / 27 / 12, -1 / 27 / 12
    kernels[1, :, 1] = 1 / 27 / 5
    kernels[1, :, 1, 1, 1] *= -8
    kernels[2, :, 1] = 1 / 27 / 128
    kernels[3, 2, 1], kernels[3, 1, 1] = 1 / 9 / 40, -1 / 9 / 40
    dyad[0].load_state_dict({"weight": kernels, "bias": torch.zeros(4)})
    return dyad.eval().to(memory_format=torch.channels_last_3d)


def _first_maps(
    first: Any, examples: Iterator[Example], count: int
) -> tuple[torch.Tensor, torch.Tensor]:
    """Each example's maps, as bytes with their channels last, and its answers."""
    shape = (count, WINDOW_S * FRAMES_PER_S, SIDE_PX // 3, SIDE_PX // 3, 4)
    maps, answers = torch.empty(shape, dtype=torch.uint8), torch.empty(count, len(ACTIVITIES))
    # A clip on its own would take torch's slow path.
    for start in range(0, count, AT_ONCE):
        chosen = list(itertools.islice(examples, min(AT_ONCE, count - start)))
        clips = torch.from_numpy(np.stack([squared(frames) for frames, _ in chosen]))
        with torch.no_grad():
            # The norm is left as it starts, where it changes nothing.
            own = first[3](first[0](clips.permute(0, 4, 1, 2, 3).float())).permute(0, 2, 3, 4, 1)
        maps[start : start + AT_ONCE] = (own * STEPS_PER_UNIT).round().clamp(0, 255)
        answers[start : start + AT_ONCE] = torch.tensor(
            [[action == name for name in ACTIVITIES] for _, action in chosen]
        )
    return maps, answers


def _shifted(maps: torch.Tensor, rng: np.random.Generator) -> torch.Tensor:
    """Perhaps mirrored, and moved a little in time and place."""
    maps = maps.flip(2) if rng.random() < 0.5 else maps
    return maps.roll(rng.integers(-3, 4, 3).tolist(), (0, 1, 2))


def _after_first(network: Any, maps: torch.Tensor) -> torch.Tensor:
    """Pooling first is twice as quick, and the same for as long as no norm's scale is negative."""
    for convolution, norm, relu, pool in network.dyads[1:]:
        norm.weight.data.clamp_(min=0.05)
        maps = relu(norm(pool(convolution(maps))))
    return network.head(maps)


def _examples(folder: Path, clips: Sequence[Clip]) -> Iterator[Example]:
    footage = [Footage(folder, clip, width_px=2 * SEAT_SIZE[0]) for clip in clips]
    drawn, rng = _drawn(), np.random.default_rng(0)
    while True:
        frames, action = next(drawn) if rng.random() < DRAWN_SHARE else _region(footage, rng)
        yield _recoloured(frames, rng), action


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
    rows = frames.reshape(-1, *frames.shape[2:])
    return cv2.transform(rows, np.eye(3)[order] * gains[:, None]).reshape(frames.shape)


def _drawn() -> Iterator[Example]:
    for room, start_s in drawn_moments(WINDOW_S):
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
