"""Regions for the videos that nobody has marked up."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from aolme_lake.activity.seats import find_seats
from aolme_lake.publishing.findings import Findings
from aolme_lake.publishing.parts import Part
from aolme_lake.vision.boxes import BOX_COLUMNS, as_boxes, scaled


def automatic_seats(findings: Mapping[Part, Findings]) -> dict[Part, pd.DataFrame]:
    """The videos of one camera share their seats."""
    regions = {}
    for camera in {part.camera for part in findings}:
        parts = [part for part in findings if part.camera == camera]
        clusters, active = zip(*(findings[part].signs_of_seats() for part in parts), strict=True)
        seats = find_seats(np.concatenate(clusters), np.concatenate(active))
        for part in parts:
            boxes = scaled(seats, part.info.working_to_video) if part.info else as_boxes([])
            regions[part] = pd.DataFrame(boxes, columns=BOX_COLUMNS).assign(
                person=[f"seat-{number + 1}" for number in range(len(boxes))],
                start_s=0.0,
                end_s=part.duration_s or 0.0,
                source="auto",
            )
    return regions
