"""The work of one Dask task: what a minute of video holds for its examples, kept in a cache."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from aolme_lake.activity.credit import claims, find_owners
from aolme_lake.activity.grid import BLOCK_S, SEGMENT_S
from aolme_lake.activity.intervals import Span, union
from aolme_lake.activity.window import Window
from aolme_lake.corpus.video_file import VideoFile
from aolme_lake.engine.analyse import known_sightings, segments
from aolme_lake.engine.pipeline import Model, Pipeline
from aolme_lake.lake.checkpoints import Checkpoints
from aolme_lake.lake.records import digest
from aolme_lake.lake.store import write_atomically
from aolme_lake.vision.boxes import BOX_COLUMNS, as_boxes

CUTTING_VERSION = 1


@dataclass(frozen=True)
class Cut:
    root: Path
    video: VideoFile
    pipeline: Pipeline
    proposed_by: tuple[str, ...]
    examples: pd.DataFrame
    """Of one block, with boxes in working pixels."""
    regions: pd.DataFrame
    cutter: Model
    """Its `cut(window, boxes, is_active)` gives the arrays that one example is learnt from."""
    current: Model | None
    """The classifier to compare with. It scores the test examples."""

    @property
    def path(self) -> Path:
        key = digest(
            CUTTING_VERSION, self.pipeline.detections_key, self.pipeline.frames_per_s,
            self.proposed_by,
            self.examples[["start_s", "person", "is_active", *BOX_COLUMNS]].to_csv(index=False),
            self.regions.to_csv(index=False), self.cutter.id, self.current and self.current.id,
        )  # fmt: skip
        return self.root / "cache" / self.video.fingerprint / f"{key}.npz"


def cut(job: Cut) -> None:
    """Arrays are saved as `NUMBER/NAME`. An example with nothing to score has none."""
    cutter, current = job.cutter.build(), job.current and job.current.build()
    arrays: dict[str, Any] = {}
    for number, window, boxes in _examples(job):
        if current:
            arrays[f"{number}/current"] = np.max(current.score(window, boxes))
        own = cutter.cut(window, boxes, job.examples["is_active"].iloc[number])
        arrays |= {f"{number}/{name}": array for name, array in own.items()}
    np.savez(content := io.BytesIO(), **arrays)
    write_atomically(job.path, content.getvalue())


def _examples(job: Cut) -> Iterator[tuple[int, Window, np.ndarray]]:
    starts = job.examples["start_s"].to_numpy()
    block = int(starts[0] // BLOCK_S)
    detections = Checkpoints(job.root, job.video, job.pipeline.detections_key)
    known = (
        known_sightings(detections, range(block, block + 1))
        if block in detections.files()
        else None
    )
    for wanted in union((at, at + SEGMENT_S) for at in (starts // SEGMENT_S * SEGMENT_S).tolist()):
        for segment in segments(job.video, job.pipeline, wanted, known):
            for window, span, spots in segment.windows:
                boxes = spots.boxes[np.isin(spots.labels, job.proposed_by)]
                for number in np.flatnonzero(starts == span[0]).tolist() if len(boxes) else ():
                    if len(own := boxes[_are_theirs(job, number, window, span, boxes)]):
                        yield number, window, own


def _are_theirs(job: Cut, number: int, window: Window, span: Span, boxes: np.ndarray) -> np.ndarray:
    """The spots that a run would credit to the person, or else those in the label's box."""
    example = job.examples.iloc[number]
    focus = np.array([window.motion(box).focus for box in boxes])
    if example["person"] in set(job.regions["person"]):
        spots = pd.DataFrame(focus, columns=["focus_x", "focus_y"]).assign(
            moving_from_s=span[0], moving_to_s=span[1]
        )
        return (find_owners(spots, job.regions) == example["person"]).to_numpy()
    return claims(as_boxes(example[BOX_COLUMNS].to_numpy(float)), focus) > 0


class Scorer:
    """A cutter that keeps only a classifier's verdict, given just as in a run."""

    def __init__(self, weights: Path, use: str) -> None:
        self._classifier = Model(use=use, weights=weights).build()

    def cut(self, window: Window, boxes: np.ndarray, is_active: bool) -> dict[str, np.ndarray]:
        return {"score": np.max(self._classifier.score(window, boxes))}
