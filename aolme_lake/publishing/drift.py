"""Undoing the lag in the lab's region files.

Regions are drawn on a session video that gives each part about one row more than its whole
seconds. The lab then deals the rows out by whole seconds, so each part lags a second more than the
one before, and the surplus piles up in the last. Without that surplus, nothing is moved.
"""

import math
from collections.abc import Sequence
from itertools import accumulate

import pandas as pd


def has_drifted(rows: int, lengths_s: Sequence[float]) -> bool:
    most = sum(map(math.floor, lengths_s)) + len(lengths_s) + 1
    return len(lengths_s) > 1 and math.ceil(sum(lengths_s)) < rows <= most


def first_rows(rows: int, lengths_s: Sequence[float]) -> list[float]:
    """The row of the session at which each part truly begins."""
    if not has_drifted(rows, lengths_s):
        return list(accumulate(lengths_s[:-1], initial=0.0))
    whole, joins = list(map(math.floor, lengths_s)), len(lengths_s) - 1
    lag = min(rows - sum(whole), joins)
    starts = accumulate(whole[:-1], initial=0)
    return [start + round(lag * earlier / joins) for earlier, start in enumerate(starts)]


def shifted(spans: pd.DataFrame, by_s: float) -> pd.DataFrame:
    return spans.assign(start_s=spans["start_s"] + by_s, end_s=spans["end_s"] + by_s)


def cut(spans: pd.DataFrame, starts_s: Sequence[float]) -> list[pd.DataFrame]:
    """The session's spans as those of each part, in the part's own time."""
    pieces, edges = [], spans[["start_s", "end_s"]].to_numpy()
    for start_s, end_s in zip(starts_s, [*starts_s[1:], math.inf], strict=True):
        own = edges.clip(start_s, end_s) - start_s
        inside = own[:, 0] < own[:, 1]
        pieces.append(spans[inside].assign(start_s=own[inside, 0], end_s=own[inside, 1]))
    return pieces
