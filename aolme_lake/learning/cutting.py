"""The work of one Dask task: what a minute of video holds for its examples, kept in a cache."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from aolme_lake.activity.credit import claims, find_owners
from aolme_lake.activity.given import Given
from aolme_lake.activity.grid import BLOCK_S, SEGMENT_S
from aolme_lake.activity.intervals import union
from aolme_lake.activity.proposals import Proposals
from aolme_lake.activity.rules import ProposalRules
from aolme_lake.activity.window import Window
from aolme_lake.corpus.video_file import VideoFile
from aolme_lake.engine.analyse import known_sightings, segments
from aolme_lake.engine.pipeline import Activity, Model, Pipeline
from aolme_lake.lake.checkpoints import Checkpoints
from aolme_lake.lake.files import write_atomically
from aolme_lake.lake.records import digest
from aolme_lake.posture.seats import find_stays, owners_of_spots, tie_to_regions
from aolme_lake.vision.boxes import BOX_COLUMNS, as_boxes

CUTTING_VERSION = 1


@dataclass(frozen=True)
class Cut:
    root: Path
    video: VideoFile
    pipeline: Pipeline
    given: Given
    rules: ProposalRules
    examples: pd.DataFrame
    """Of one block, with boxes in working pixels."""
    regions: pd.DataFrame
    cutter: Model
    """Its `cut(window, boxes, is_active)` gives the arrays that one example is learnt from."""
    current: Activity | None
    """What to compare with. It scores the test examples."""

    @cached_property
    def path(self) -> Path:
        key = digest(
            CUTTING_VERSION, self.pipeline.detections_key, self.pipeline.frames_per_s,
            self.given.detections_mark, self.given.regions_mark, self.rules.model_dump(),
            self.examples[["start_s", "person", "is_active", *BOX_COLUMNS]].to_csv(index=False),
            self.regions.to_csv(index=False), self.cutter.id, self.is_test,
            self.current and [self.current.classifier.id, self.current.proposed_by],
            *([self.pipeline.pose_result.key] if self.pipeline.pose_result else []),
        )  # fmt: skip
        return self.root / "cache" / self.video.fingerprint / f"{key}.npz"

    @property
    def is_test(self) -> bool:
        return self.examples["split"].iloc[0] == "test"


def cut(job: Cut) -> None:
    """Arrays are saved as `NUMBER/NAME`. An example with nothing to score has none."""
    cutter, current = job.cutter.build(), job.current and job.current.classifier.build()
    arrays: dict[str, Any] = {}
    for number, proposals in _examples(job):
        window, example = proposals.window, job.examples.iloc[number]
        if job.current and current and len(boxes := _theirs(job, example, proposals, job.current)):
            arrays[f"{number}/current"] = np.max(current.score(window, boxes))
        if job.rules.classifies == "regions" and not job.is_test:
            boxes = _place_of(example, proposals)
        else:
            boxes = _theirs(job, example, proposals, job.rules)
        own = cutter.cut(window, boxes, example["is_active"]) if len(boxes) else {}
        arrays |= {f"{number}/{name}": array for name, array in own.items()}
    np.savez(content := io.BytesIO(), **arrays)
    write_atomically(job.path, content.getvalue())


def _examples(job: Cut) -> Iterator[tuple[int, Proposals]]:
    starts = job.examples["start_s"].to_numpy()
    block = int(starts[0] // BLOCK_S)
    detections = Checkpoints(job.root, job.video, job.pipeline.detections_key)
    known = None
    if job.given.detections is None and block in detections.files():
        known = known_sightings(detections, range(block, block + 1))
    poses, posed = None, job.pipeline.pose_result
    if posed and block in (saved := Checkpoints(job.root, job.video, posed.key)).files():
        poses = saved.load(range(block, block + 1)).rows
    for wanted in union((at, at + SEGMENT_S) for at in (starts // SEGMENT_S * SEGMENT_S).tolist()):
        for segment in segments(job.video, job.pipeline, job.given, wanted, known, poses):
            for proposals in segment.windows:
                for number in np.flatnonzero(starts == proposals.span[0]).tolist():
                    yield number, proposals


def _theirs(job: Cut, example: pd.Series, proposals: Proposals, rules: ProposalRules) -> np.ndarray:
    """The boxes that a run would credit to the person, or else those in the label's box."""
    if not len(boxes := proposals.boxes(rules)):
        return boxes
    focus = np.array([proposals.movement(box, rules)[0] for box in boxes])
    if example["person"] in set(job.regions["person"]):
        start_s, end_s = proposals.span
        rows = pd.DataFrame(focus, columns=["focus_x", "focus_y"])
        spots = rows.assign(start_s=start_s, moving_from_s=start_s, moving_to_s=end_s).to_records()
        if rules.classifies == "people" and (poses := proposals.window.poses) is not None:
            numbers, stays = find_stays(poses)
            tied = poses.assign(person=tie_to_regions(stays, job.regions)[numbers])
            owners = owners_of_spots(spots, tied)
        else:
            owners = find_owners(spots, job.regions.to_records())
        return boxes[owners == example["person"]]
    return boxes[claims(as_boxes(example[BOX_COLUMNS].to_numpy(float)), focus) > 0]


def _place_of(example: pd.Series, proposals: Proposals) -> np.ndarray:
    """As in the paper, a label is learnt from whether or not a keyboard or a hand was detected."""
    place = proposals.places.get(example["person"], example[BOX_COLUMNS].to_numpy(float))
    return proposals.usable(as_boxes(place))


class Scorer:
    """A cutter that keeps only a classifier's verdict, given just as in a run."""

    def __init__(self, weights: Path, use: str) -> None:
        self._classifier = Model(use=use, weights=weights).build()

    def cut(self, window: Window, boxes: np.ndarray, is_active: bool) -> dict[str, np.ndarray]:
        return {"score": np.max(self._classifier.score(window, boxes))}
