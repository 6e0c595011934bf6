"""Spots and sightings as NumPy's structured arrays.

A step of pandas costs up to a millisecond however few the rows, and a session takes hundreds.
"""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from aolme_lake.vision.boxes import BOX_COLUMNS, scaled


def as_array(columns: Mapping[str, np.ndarray]) -> np.ndarray:
    (count,) = set(map(len, columns.values()))
    rows = np.empty(count, [(name, column.dtype) for name, column in columns.items()])
    for name, column in columns.items():
        rows[name] = column
    return rows


def with_columns(rows: np.ndarray, **columns: np.ndarray) -> np.ndarray:
    return as_array({name: rows[name] for name in rows.dtype.names or ()} | columns)


def boxes_of(rows: np.ndarray | pd.DataFrame) -> np.ndarray:
    return np.column_stack([rows[side] for side in BOX_COLUMNS])


def sides_of(boxes: np.ndarray) -> dict[str, np.ndarray]:
    return dict(zip(BOX_COLUMNS, boxes.T, strict=True))


def scaled_sides(rows: np.ndarray | pd.DataFrame, factors: ArrayLike) -> dict[str, np.ndarray]:
    return sides_of(scaled(boxes_of(rows).astype(float), factors))


def scaled_rows(rows: np.ndarray, factors: ArrayLike) -> np.ndarray:
    return with_columns(rows, **scaled_sides(rows, factors))


def focus_of(spots: np.ndarray) -> np.ndarray:
    return np.column_stack([spots["focus_x"], spots["focus_y"]])


def rows_by(keys: np.ndarray) -> dict[Any, np.ndarray]:
    """The places at which each value stands."""
    places = defaultdict(list)
    for at, key in enumerate(keys.tolist()):
        places[key].append(at)
    return {key: np.array(own) for key, own in places.items()}
