"""Rebuild the starter weights: `python -m aolme_lake.training DATA WORK`."""

import logging
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Annotated

import numpy as np
import torch
import typer

from aolme_lake.training.classifier_net import LooksAndMotionNet
from aolme_lake.training.clips import FOLDS, deal_folds, read_clips
from aolme_lake.training.crops import draw_crop
from aolme_lake.training.detector_net import DetectorNet
from aolme_lake.training.grips import gather_hands
from aolme_lake.training.pasting import furnish
from aolme_lake.training.pictures import ROOMS, Picture, draw_pictures, load_photographs
from aolme_lake.training.rehearsals import rehearse_clip, rehearse_drawn
from aolme_lake.training.train_detector import (
    FIRST_ROUND,
    KEYBOARD_ROUND,
    SECOND_ROUND,
    THIRD_ROUND,
    train_round,
    with_found_hands,
)
from aolme_lake.training.train_dyadic import LEFT_OUT_FOLD, train_dyadic
from aolme_lake.training.train_looks import fit_looks, teacher_features, train_backbone
from aolme_lake.training.train_motion import describe_motion, fit_motion

DETECTOR, CLASSIFIER = "detector.onnx", "looks-and-motion.onnx"


@dataclass(frozen=True)
class Effort:
    first_round_steps: int = 3600
    later_round_steps: int = 9000
    keyboard_steps: int = 4000
    furnished_pictures: int = 2000
    drawn_lessons: int = 200
    taught_crops: int = 36000
    backbone_steps: int = 1000
    looks_head_crops: int = 8000
    rehearsals_per_clip: int = 216
    dyadic_examples: int = 6000


def train_detectors(data: Path, work: Path, effort: Effort) -> list[Picture]:
    """Returns the training pictures, with the hands that the first round found in them."""
    torch.manual_seed(0)
    pictures = load_photographs(data / "images", work) + draw_pictures(effort.drawn_lessons)
    network = DetectorNet(pretrained=True)
    train_round(network, pictures, FIRST_ROUND, effort.first_round_steps, work / "detector-1.pt")
    pictures = [with_found_hands(network, picture) for picture in pictures]
    train_round(network, pictures, SECOND_ROUND, effort.later_round_steps, work / "detector-2.pt")
    furnished = furnish(pictures, effort.furnished_pictures)
    more = pictures + furnished[: len(furnished) * 3 // 5]
    train_round(network, more, THIRD_ROUND, effort.later_round_steps, work / "detector-3.pt")
    network.export(work / DETECTOR)

    network = DetectorNet(pretrained=True)
    boxed = [each for each in pictures + furnished if "keyboard" in each.complete_for]
    train_round(network, boxed, KEYBOARD_ROUND, effort.keyboard_steps, work / "keyboards.pt")
    network.export(work / "keyboards.onnx")
    return pictures


def train_looks(
    data: Path, work: Path, pictures: list[Picture], effort: Effort
) -> LooksAndMotionNet:
    pools = gather_hands(data / "images", pictures)
    crops = [draw_crop(pools, np.random.default_rng(seed)) for seed in range(effort.taught_crops)]
    targets = teacher_features(crops, work / "teacher-features.npy")
    torch.manual_seed(0)
    network = LooksAndMotionNet(pretrained=True)
    mimic = train_backbone(network, crops, targets, effort.backbone_steps, work / "backbone.pt")
    fit_looks(network, mimic, crops[: effort.looks_head_crops], targets)
    return network


def train_motion(
    network: LooksAndMotionNet, data: Path, work: Path, pictures: list[Picture], effort: Effort
) -> None:
    """Also writes `without-fold-N.onnx`, the same model without one fold's subjects."""
    neighbours = [picture for picture in pictures if picture.kind in ROOMS]
    clips, rng = read_clips(data / "video"), np.random.default_rng(0)
    rehearsals = chain(
        # The clips that fit no seat are blurred close-ups and the like, and count for half.
        *(
            rehearse_clip(
                data / "video",
                clip,
                effort.rehearsals_per_clip // (1 if clip["seat"] == "yes" else 2),
                neighbours,
                rng,
            )
            for clip in clips
        ),
        rehearse_drawn(effort.drawn_lessons // 2, rng),
    )
    spots = describe_motion(rehearsals, work / DETECTOR)
    folds = spots["subject"].map(deal_folds(clips))
    for fold in range(FOLDS):
        fit_motion(network, spots[folds != fold])
        network.export(work / f"without-fold-{fold}.onnx")
    fit_motion(network, spots)
    network.export(work / CLASSIFIER)


def train_all(data: Path, work: Path, effort: Effort) -> None:
    work.mkdir(parents=True, exist_ok=True)
    pictures = train_detectors(data, work, effort)
    train_motion(train_looks(data, work, pictures, effort), data, work, pictures, effort)
    clips = read_clips(data / "video")
    folds = deal_folds(clips)
    seen = [clip for clip in clips if folds[clip["subject"]] != LEFT_OUT_FOLD]
    train_dyadic(data / "video", seen, effort.dyadic_examples, work)


def main(
    data: Annotated[Path, typer.Argument(exists=True, help="Holds images/ and video/.")],
    work: Annotated[Path, typer.Argument(help="Gets checkpoints and the .onnx files.")],
) -> None:
    """Train the starter models. Given the same WORK again, it goes on where it stopped."""
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("aolme_lake").setLevel(logging.INFO)
    train_all(data, work, Effort())


if __name__ == "__main__":
    typer.run(main)
