"""How well one account of an activity agrees with a reference, second by second."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from aolme_lake.activity.grid import WINDOW_S
from aolme_lake.activity.intervals import Span


def seconds_in(spans: Iterable[Span], count: int) -> np.ndarray:
    """For each of `count` seconds, whether its middle lies in a span."""
    inside = np.zeros(count, bool)
    for span in spans:
        first, end = (max(math.ceil(min(edge, count) - 0.5), 0) for edge in span)
        inside[first:end] = True
    return inside


@dataclass
class Tally:
    """Counts that add up over people, videos and sessions."""

    judged: int = 0
    true: int = 0
    true_and_found: int = 0
    table: np.ndarray = field(default_factory=lambda: np.zeros((2, 2), int))
    """Exhaustively coded seconds only, by the reference's verdict and then the other's."""
    windows: list[tuple[np.ndarray, np.ndarray]] = field(default_factory=list)
    """Verdicts and scores."""

    def add(self, other: "Tally") -> None:
        self.judged += other.judged
        self.true += other.true
        self.true_and_found += other.true_and_found
        self.table = self.table + other.table
        self.windows += other.windows

    @classmethod
    def of(
        cls,
        true: np.ndarray,
        found: np.ndarray,
        judged: np.ndarray,
        exhaustive: np.ndarray,
        window_scores: np.ndarray | None,
    ) -> "Tally":
        """Each array has a value per second, and a whole number of windows."""
        table = np.bincount(2 * true[exhaustive] + found[exhaustive], minlength=4).reshape(2, 2)
        tally = cls(
            int(judged.sum()), int((true & judged).sum()), int((true & found & judged).sum()), table
        )
        if window_scores is not None:
            whole = judged.reshape(-1, WINDOW_S).all(1)
            verdicts = true.reshape(-1, WINDOW_S).mean(1) > 0.5
            tally.windows.append((verdicts[whole], window_scores[whole]))
        return tally

    def figures(self) -> dict[str, float]:
        """Lone labels are mostly positives, so all that needs true negatives ignores them."""
        (neither, false), (missed, hits) = self.table.tolist()
        total = neither + false + missed + hits
        chance = (hits + missed) * (hits + false) + (neither + false) * (neither + missed)
        return {
            "precision": _ratio(hits, hits + false),
            "recall": _ratio(self.true_and_found, self.true),
            "f1": _ratio(2 * hits, 2 * hits + false + missed),
            "auc": self._auc(),
            "kappa": _ratio((hits + neither) * total - chance, total**2 - chance),
            "reference_minutes": self.true / 60,
            "error_minutes": (false - missed) / 60 if total else math.nan,
            "judged_minutes": self.judged / 60,
            "exhaustive_minutes": total / 60,
        }

    def _auc(self) -> float:
        """The chance that an active window outscores an inactive one. A tie counts half."""
        if not self.windows:
            return math.nan
        verdicts, scores = (np.concatenate(each) for each in zip(*self.windows, strict=True))
        active, inactive = scores[verdicts], np.sort(scores[~verdicts])
        wins = sum(np.searchsorted(inactive, active, side).sum() for side in ("left", "right"))
        return _ratio(wins / 2, len(active) * len(inactive))


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole else math.nan
