"""What people have supplied about one video, for a pipeline that works from it."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from aolme_lake.vision.boxes import BOX_COLUMNS

REGION_COLUMNS = ["start_s", "end_s", *BOX_COLUMNS]
DETECTION_COLUMNS = ["time_s", "label", *BOX_COLUMNS]


@dataclass(frozen=True, eq=False)
class Given:
    """Boxes are in working pixels. Either table is None if the video has none."""

    regions: pd.DataFrame | None = None
    """With `person`, which only says which boxes belong together."""
    detections: pd.DataFrame | None = None
    imported_labels: frozenset[str] = field(default=frozenset())

    def during(self, start_s: float, end_s: float) -> "Given":
        """So that a task carries no more than its own minutes."""
        regions, found = self.regions, self.detections
        if regions is not None:
            regions = regions[(regions["start_s"] < end_s) & (regions["end_s"] > start_s)]
        if found is not None:
            found = found[found["time_s"].between(start_s - 1, end_s + 1)]
        return Given(regions, found, self.imported_labels)

    @cached_property
    def regions_mark(self) -> str:
        """Names are left out, so that renaming a person recomputes nothing."""
        return _mark(self.regions, REGION_COLUMNS)

    @cached_property
    def detections_mark(self) -> str:
        return _mark(self.detections, DETECTION_COLUMNS)


def _mark(rows: pd.DataFrame | None, columns: list[str]) -> str:
    if rows is None:
        return ""
    text = rows[columns].round(1).sort_values(columns).to_csv(index=False, lineterminator="\n")
    return "-" + hashlib.sha256(text.encode()).hexdigest()[:12]


NOTHING_GIVEN = Given()
