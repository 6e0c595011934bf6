"""Tables as lists of dictionaries, which for one session's few rows is quicker than pandas."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping

import pandas as pd
from numpy.typing import ArrayLike

from aolme_lake.activity.arrays import scaled_sides
from aolme_lake.activity.intervals import Span
from aolme_lake.lake.parquet import Record


def grouped(rows: Iterable[Record], *names: str) -> Mapping[tuple, list[Record]]:
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row[name] for name in names)].append(row)
    return groups


def spans_of(rows: Iterable[Record], **wanted: object) -> list[Span]:
    """An end that is unknown lies at infinity."""
    for name, value in wanted.items():
        rows = [row for row in rows if row[name] == value]
    return [(row["start_s"], math.inf if row["end_s"] is None else row["end_s"]) for row in rows]


def rescaled(rows: pd.DataFrame, factors: ArrayLike) -> pd.DataFrame:
    return rows.assign(**scaled_sides(rows, factors))
