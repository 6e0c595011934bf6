"""Where everyone is in one video, and when that cannot be relied on."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from aolme_lake.activity.arrays import as_array
from aolme_lake.activity.intervals import Span

CHANGE_COLUMNS = ["what", "person", "needs_look", "start_s", "end_s"]


@dataclass
class Seating:
    regions: pd.DataFrame
    changes: list[tuple[str, str | None, bool, float, float]] = field(default_factory=list)
    """`CHANGE_COLUMNS`."""
    blurred: list[Span] = field(default_factory=list)
    """While the camera moves, everything in the picture does."""

    @cached_property
    def array(self) -> np.ndarray:
        """The regions."""
        return as_array({str(name): column.to_numpy() for name, column in self.regions.items()})

    @property
    def doubtful(self) -> dict[str, list[Span]]:
        spans = defaultdict(list)
        for _, person, needs_look, start_s, end_s in self.changes:
            if needs_look and person:
                spans[person].append((start_s, end_s))
        return spans
