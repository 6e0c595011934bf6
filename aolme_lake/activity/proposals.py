"""The boxes of a 3 s window that a classifier is asked about."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from aolme_lake.activity.intervals import Span
from aolme_lake.activity.rules import ProposalRules
from aolme_lake.activity.window import Window
from aolme_lake.vision.boxes import (
    BOX_COLUMNS,
    Detections,
    as_boxes,
    centres,
    clipped,
    intersections,
)
from aolme_lake.vision.motion import find_stirs
from aolme_lake.vision.spots import LEAST_SIDE_PX, SAME_SPOT_IOU, propose_spots
from aolme_lake.vision.suppression import distinct
from aolme_lake.vision.watcher import Sighting

LEAST_FRAMES = 3
LEAST_SHARE_PLACED = 2 / 3


class Proposals:
    """`sightings` are those of the window's segment. `regions` is None if the video has none."""

    def __init__(
        self,
        window: Window,
        span: Span,
        sightings: Sequence[Sighting],
        regions: pd.DataFrame | None,
    ) -> None:
        self.window, self.span, self._regions = window, span, regions
        self._seen = Detections.of(
            (seen.label, seen[2:6], 1.0 if np.isnan(seen.confidence) else seen.confidence)
            for seen in sightings
            if span[0] <= seen.time_s < span[1] or seen.source == "projection"
        )

    def boxes(self, rules: ProposalRules) -> np.ndarray:
        if len(self.window.frames) < LEAST_FRAMES:
            return as_boxes([])
        if rules.classifies == "people":
            return as_boxes([body.box for body in self.window.bodies])
        if rules.classifies == "spots":
            return self._spots.boxes[np.isin(self._spots.labels, rules.proposed_by)]
        signs = self._signs(rules.proposed_by)
        if self._regions is None:
            return self.usable(signs)
        places = as_boxes(list(self.places.values()))
        return np.unique(places[(intersections(places, signs) > 0).any(1)], axis=0)

    def movement(self, box: np.ndarray, rules: ProposalRules) -> tuple[np.ndarray, Span]:
        """Where and when. A region or a person counts for the whole window, and by its middle."""
        if rules.classifies != "spots":
            return centres(box), self.span
        motion = self.window.motion(box)
        return motion.focus, _moving_span(self.window, motion.moving, self.span)

    @cached_property
    def places(self) -> dict[str, np.ndarray]:
        """The box of each person who is placed for at least two of the three seconds."""
        found = {} if self._regions is None else dict(_places(self._regions, self.span))
        return {who: boxes[0] for who, box in found.items() if len(boxes := self.usable(box[None]))}

    @cached_property
    def _stirs(self) -> np.ndarray:
        return find_stirs(self.window.greys)

    @cached_property
    def _spots(self) -> Detections:
        return propose_spots(self._seen, self._seen.labelled("hand_cluster").boxes, self._stirs)

    def _signs(self, labels: Sequence[str]) -> np.ndarray:
        """Each object once, however many of the window's frames show it."""
        return np.concatenate(
            [
                self._stirs
                if label == "motion"
                else distinct(self._seen.labelled(label), SAME_SPOT_IOU).boxes
                for label in labels
            ]
        )

    def usable(self, boxes: np.ndarray) -> np.ndarray:
        height, width = self.window.frames[0].grey.shape
        boxes = clipped(boxes, (width, height))
        return boxes[boxes[:, 2:].min(1) >= LEAST_SIDE_PX]


def _places(regions: pd.DataFrame, span: Span) -> Iterator[tuple[str, np.ndarray]]:
    """As the lab has it: what a person's boxes share, or the last one if they share nothing."""
    shown_s = regions["end_s"].clip(upper=span[1]) - regions["start_s"].clip(lower=span[0])
    for person, own in regions[shown_s > 0].sort_values("start_s").groupby("person"):
        if shown_s[own.index].sum() < LEAST_SHARE_PLACED * (span[1] - span[0]) - 1e-6:
            continue
        boxes = as_boxes(own[BOX_COLUMNS])
        low, high = boxes[:, :2].max(0), (boxes[:, :2] + boxes[:, 2:]).min(0)
        is_shared = (high - low >= LEAST_SIDE_PX).all()
        yield str(person), np.concatenate([low, high - low]) if is_shared else boxes[-1]


def _moving_span(window: Window, moving: np.ndarray, span: Span) -> Span:
    """A box that never moved keeps the whole window: an activity need not be a movement."""
    steps = np.flatnonzero(moving)
    if not len(steps):
        return span
    times = [frame.time_s for frame in window.frames]
    return times[steps[0]], span[1] if steps[-1] == len(moving) - 1 else times[steps[-1] + 1]
