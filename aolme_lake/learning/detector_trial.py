"""Training one detector with one augmentation. In a search, each is the work of one Dask task."""

import json
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import ClassVar, NamedTuple

import cv2
import numpy as np
import torch

from aolme_lake.answers.detector_scores import average_precisions, load_picture
from aolme_lake.engine.pipeline import Model
from aolme_lake.formats.boxed_pictures import BoxedPicture
from aolme_lake.lake.files import write_atomically
from aolme_lake.lake.records import digest
from aolme_lake.learning.detector_families import FasterRcnnFamily, SmallFamily
from aolme_lake.learning.request import choose_device
from aolme_lake.learning.search import OUTCOME
from aolme_lake.training.augment import move_boxes
from aolme_lake.training.loop import fit
from aolme_lake.training.pictures import Picture
from aolme_lake.video.info import WORKING_SHORT_SIDE_PX
from aolme_lake.vision.boxes import scaled


class Augmentation(NamedTuple):
    """The defaults are the hand paper's best. Pixels are those of a frame 480 px high."""

    shear_degrees: float = 3
    rotation_degrees: float = 7
    translation_px: float = 20
    probability: float = 0.5

    def matrix(self, size: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A flip, a change of scale and the three above, each made with `probability`."""
        made = rng.random(5) < self.probability
        scale, shear, degrees, shift = rng.uniform(-1, 1, 4) * (0.2, *self[:3]) * made[1:]
        turn = cv2.getRotationMatrix2D((0, 0), degrees, 1 + scale)[:, :2]
        linear = turn @ [[-1 if made[0] else 1, math.tan(math.radians(shear))], [0, 1]]
        moved = size / 2 + (shift * size.min() / WORKING_SHORT_SIDE_PX, 0)
        return np.column_stack([linear, moved - linear @ size / 2])


@dataclass(frozen=True)
class DetectorTrial:
    root: Path
    family: SmallFamily | FasterRcnnFamily
    training: Sequence[BoxedPicture]
    validation: Sequence[BoxedPicture]
    augmentation: Augmentation
    epochs: int
    device: str | None
    """None for the best that its worker has."""
    task: ClassVar = "aolme_lake.learning.detector_trial:run_trial"

    @cached_property
    def folder(self) -> Path:
        pictures = [
            [(p.path, p.path.stat().st_mtime_ns, p.objects, sorted(p.complete_for)) for p in own]
            for own in (self.training, self.validation)
        ]
        start = self.family.start
        origin = start.id if isinstance(start, Model) else start and start.stat().st_mtime_ns
        key = digest(repr(self.family), origin, pictures, self.augmentation, self.epochs)
        return self.root / "cache" / "trials" / key

    def model_on(self, device: str) -> Model:
        return self.family.model(next(self.folder.glob("weights.*")), device)


def run_trial(trial: DetectorTrial, say: Callable[[str], None] = lambda message: None) -> None:
    """It goes on from its last checkpoint."""
    torch.manual_seed(0)
    family, count, device = trial.family, len(trial.training), choose_device(trial.device)
    network, per_epoch = family.network().to(device), math.ceil(count / family.batch_size)
    trial.folder.mkdir(parents=True, exist_ok=True)

    def loss_at(step: int) -> torch.Tensor:
        epoch, within = divmod(step, per_epoch)
        if epoch and not within:
            (trial.folder / f"epoch-{epoch}").touch()
            say(f"Training: {epoch} of {trial.epochs} epochs done")
        order, rng = np.random.default_rng(epoch).permutation(count), np.random.default_rng(step)
        chosen = order[within * family.batch_size :][: family.batch_size]
        batch = [_augmented(trial, trial.training[at], rng) for at in chosen]
        return family.loss(network, batch, rng)

    checkpoint = trial.folder / "checkpoint.pt"
    steps = trial.epochs * per_epoch
    fit(network, loss_at, steps, family.rates(network), checkpoint, family.optimiser)
    family.save(network, trial.folder)
    outcome: dict = trial.augmentation._asdict()
    if trial.validation:
        models = dict.fromkeys(family.labels, trial.model_on(device))
        rows = average_precisions(models, trial.validation)
        outcome["validation_ap50"] = round(float(np.nanmean([row["ap50"] for row in rows])), 3)
    write_atomically(trial.folder / OUTCOME, json.dumps(outcome).encode())
    checkpoint.unlink()


def _augmented(trial: DetectorTrial, boxed: BoxedPicture, rng: np.random.Generator) -> Picture:
    image, objects = load_picture(boxed)
    objects = objects[np.isin(objects.labels, trial.family.labels)]
    zoom = trial.family.short_side_px / min(image.shape[:2])
    image = cv2.resize(image, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    size = image.shape[1::-1]
    matrix = trial.augmentation.matrix(np.array(size), rng)
    return Picture(
        cv2.warpAffine(image, matrix, size),
        replace(objects, boxes=move_boxes(scaled(objects.boxes, zoom), matrix)),
        boxed.complete_for & set(trial.family.labels),
        "own",
    )
