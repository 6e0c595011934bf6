"""What the user says of the files in one import, checked once."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import pandas as pd

from aolme_lake.activity.intervals import Span, union
from aolme_lake.errors import AolmeError
from aolme_lake.formats import cells
from aolme_lake.formats.columns import parse_session
from aolme_lake.formats.contents import Contents, Entry, Hints


@dataclass(frozen=True)
class Declared:
    hints: Hints = field(default_factory=Hints)
    coder: str | None = None
    exhaustive: Sequence[Span] = ()

    @classmethod
    def checked(
        cls,
        coder: str | None,
        exhaustive: bool | Sequence[tuple[float | str, float | str]],
        activities: Sequence[str],
        video: str | None,
        session: str | None,
        fps: float | None = None,
    ) -> "Declared":
        if fps is not None and not 0 < fps <= 1000:
            raise AolmeError(f"{fps:g} is no frame rate. Give the frames a second, such as 30.")
        try:
            keys = parse_session(session) if session else None
        except ValueError as error:
            raise AolmeError(f"{session!r} is no session. {error}.") from None
        pairs = (
            each.split("=", 1)
            for each in ([activities] if isinstance(activities, str) else activities)
        )
        words = {pair[0].strip().casefold(): cells.activity(pair[-1])[0] for pair in pairs}
        if "" in words or "" in words.values():
            raise AolmeError("Give an activity as a word, such as pointing, or as CODE=typing.")
        spans = [(0, None)] * exhaustive if isinstance(exhaustive, bool) else exhaustive
        return cls(
            Hints(words, video, keys, fps),
            (coder or "").strip() or None,
            tuple(union(as_span(*span) for span in spans)),
        )

    def apply(self, contents: Contents) -> None:
        if self.coder:
            contents.entries = [
                entry.model_copy(update={"coder": self.coder})
                if entry.kind in ("labels", "labelled_spans")
                else entry
                for entry in contents.entries
            ]
        if self.exhaustive:
            spans = pd.DataFrame(self.exhaustive, columns=["start_s", "end_s"])
            coded = [(e.video, e.topic, e.coder) for e in contents.entries if e.kind == "labels"]
            for video, topic, coder in dict.fromkeys(coded):
                contents.add(
                    Entry(kind="labelled_spans", video=video, topic=topic, coder=coder), spans
                )


def as_span(start: float | str, end: float | str | None) -> Span:
    """With no end, it lasts as long as the video."""
    try:
        start_s = cells.seconds(str(start).strip())
        end_s = math.inf if end is None else cells.seconds(str(end).strip())
    except ValueError as error:
        raise AolmeError(f"{start} to {end} is no span of time. {error}.") from None
    if end_s <= start_s:
        raise AolmeError(f"{start} to {end} does not end after it starts. Correct it.")
    return start_s, end_s
