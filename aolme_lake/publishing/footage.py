"""One camera's parts end to end on one clock, in working pixels, for what spans a whole session."""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import accumulate
from pathlib import Path

import numpy as np
import pandas as pd

from aolme_lake.activity.camera import find_shots
from aolme_lake.activity.following import Camera, Place
from aolme_lake.activity.grid import BLOCK_S
from aolme_lake.activity.intervals import Span
from aolme_lake.lake.checkpoints import GLANCES_KEY, Checkpoints
from aolme_lake.publishing import drift
from aolme_lake.publishing.findings import Findings
from aolme_lake.publishing.parts import Part
from aolme_lake.publishing.rows import rescaled
from aolme_lake.vision.boxes import BOX_COLUMNS, as_boxes, scaled
from aolme_lake.vision.glance import Glance


class Footage:
    """Each part starts on a whole block, so that windows keep their grid."""

    def __init__(self, root: Path, findings: Mapping[Part, Findings]) -> None:
        self._root, self._findings = root, findings
        self.infos = {part: part.info for part in findings if part.info}
        lengths = (math.ceil(info.duration_s / BLOCK_S) * BLOCK_S for info in self.infos.values())
        self.starts = dict(zip(self.infos, accumulate(lengths, initial=0.0), strict=False))
        self.size = next(iter(self.infos.values())).working_size

    def span_of(self, part: Part) -> Span:
        return self.starts[part], self.starts[part] + self.infos[part].duration_s

    @cached_property
    def glances(self) -> list[Glance]:
        return [
            Glance(start_s + time_s, *rest)
            for part, start_s in self.starts.items()
            if part.video and part.video.results
            for time_s, *rest in Checkpoints(self._root, part.video.file, GLANCES_KEY)
            .load()
            .array(Glance.__annotations__)
            .tolist()
        ]

    @cached_property
    def times(self) -> np.ndarray:
        return np.array([glance.time_s for glance in self.glances])

    @cached_property
    def camera(self) -> Camera:
        shots = find_shots(self.glances, self.times.max(initial=0) + 2)
        return Camera(shots, next(iter(self.glances), None), self.size)

    @cached_property
    def signs(self) -> np.ndarray:
        """In time order, as in `Findings.signs_of_people`."""
        rows = np.concatenate(
            [
                self._findings[part].signs_of_people(start_s)
                for part, start_s in self.starts.items()
                if self._findings[part].spots
            ]
        )
        return rows[np.argsort(rows["time_s"], kind="stable")]

    def places(self, part: Part, regions: pd.DataFrame) -> list[Place]:
        rows = rescaled(regions, np.reciprocal(self.infos[part].working_to_video))
        rows = drift.shifted(rows[rows["end_s"] > rows["start_s"]], self.starts[part])
        columns = (rows[name].tolist() for name in Place._fields[:3])
        return [Place(*each) for each in zip(*columns, as_boxes(rows[BOX_COLUMNS]), strict=True)]

    def regions(self, part: Part, places: Iterable[Place]) -> pd.DataFrame:
        start_s, end_s = self.span_of(part)
        own = [each for each in places if each.start_s < end_s and each.end_s > start_s]
        boxes = as_boxes([each.box for each in own]).astype(float)
        boxes = scaled(boxes, self.infos[part].working_to_video).round(3)
        spans = np.array([(each.start_s, each.end_s) for each in own], float).reshape(-1, 2)
        spans = (spans.clip(start_s, end_s) - start_s).round(3)
        return pd.DataFrame(
            {
                **dict(zip([*BOX_COLUMNS, "start_s", "end_s"], [*boxes.T, *spans.T], strict=True)),
                "person": pd.array([each.person for each in own], "str"),
                "source": pd.array([each.source for each in own], "str"),
            }
        )

    def within(self, part: Part, spans: Sequence[Span]) -> list[Span]:
        """In that part's own seconds."""
        start_s, end_s = self.span_of(part)
        cut = ((max(start, start_s) - start_s, min(end, end_s) - start_s) for start, end in spans)
        return [(round(start, 3), round(end, 3)) for start, end in cut if end > start]
