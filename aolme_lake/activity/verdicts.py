"""One person's one activity in one video: what people judged, laid over what the model found."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from aolme_lake.activity.intervals import Span, intersect, subtract, total_s, union

Label = dict[str, Any]
"""A row of the table `labels`."""
MOST_UNLABELLED_S = 1.0
"""A person whose labels leave no more of a video than this was coded exhaustively."""


def after_reviews(labels: Iterable[Label]) -> list[Label]:
    """One video's labels, less what a later review says anew of the same person and activity."""
    reviewed: dict[tuple[str, str], list[Span]] = defaultdict(list)
    left: list[Label] = []
    for label in sorted(labels, key=lambda label: label["reviewed_at"] or "", reverse=True):
        later, span = (
            reviewed[label["person"], label["activity"]],
            (label["start_s"], label["end_s"]),
        )
        left += (
            [label | {"start_s": start, "end_s": end} for start, end in subtract([span], later)]
            if later
            else [label]
        )
        if label["reviewed_at"]:
            later[:] = union([*later, span])
    return left


@dataclass
class Judged:
    """What coders said. Where they disagree, activity wins."""

    active: list[Span] = field(default_factory=list)
    inactive: list[Span] = field(default_factory=list)
    declared: list[Span] = field(default_factory=list)
    """Coded exhaustively: here, no label means inactive."""

    @property
    def labelled(self) -> list[Span]:
        return union([*self.active, *self.inactive])

    def exhaustive(self, length_s: float | None) -> list[Span]:
        """Unlike lone labels, these spans are a fair sample of the person's time."""
        is_whole = length_s and total_s(subtract([(0, length_s)], self.labelled)) <= min(
            MOST_UNLABELLED_S, length_s / 100
        )
        return union([*self.declared, *(self.labelled if is_whole else ())])


@dataclass
class Evidence:
    judged: Judged
    model_active: list[Span]
    model_observed: list[Span]
    out_of_view: list[Span]
    unreadable: list[Span]
    doubtful: list[Span]

    def episodes(self) -> Iterator[tuple[str, Span]]:
        """Each with its source. No second is in two."""
        yield from (("labels", span) for span in union(self.judged.active))
        left = subtract(self.model_active, [*self.judged.labelled, *self.judged.declared])
        yield from (("model", span) for span in left)

    def coverage(
        self, length_s: float | None, end_s: float
    ) -> Iterator[tuple[str, str | None, Span]]:
        """Each state, its source and its span. Every second up to `end_s` is in exactly one."""
        hidden = subtract(self.out_of_view, [*self.judged.labelled, *self.doubtful])
        in_order = [
            ("observed", "exhaustive", subtract(self.judged.exhaustive(length_s), hidden)),
            ("observed", "model", self.model_observed),
            ("observed", "labels", self.judged.labelled),
            ("unreadable", None, self.unreadable),
            ("needs_look", None, self.doubtful),
            ("not_in_view", None, hidden),
            ("not_labelled", None, [(0.0, end_s)]),
        ]
        left = [(0.0, end_s)]
        for state, source, spans in in_order:
            yield from ((state, source, span) for span in intersect(left, spans))
            left = subtract(left, spans)
