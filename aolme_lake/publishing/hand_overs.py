"""Each episode that follows another person's episode of the same activity."""

import math
from collections.abc import Iterator

from aolme_lake.lake.parquet import Record
from aolme_lake.publishing.parts import Part
from aolme_lake.publishing.rows import grouped, spans_of


def hand_overs(
    parts: list[Part], episodes: list[Record], coverage: list[Record]
) -> Iterator[Record]:
    """An episode follows the one that ended last among those that began before it.

    `episodes` are in order. Nothing is followed across a part that is missing or of unknown length.
    """
    by_video = grouped(episodes, "video_id")
    watched = grouped(
        (row for row in coverage if row["observed_by"] in ("model", "exhaustive")),
        "video_id", "activity", "person",
    )  # fmt: skip
    # For each activity: that episode, and its end by the clock of the present video.
    last: dict[str, tuple[float, Record]] = {}
    for part, following in zip(parts, [*parts[1:], None], strict=False):
        for episode in by_video[part.video_id,]:
            activity, person, start_s = episode["activity"], episode["person"], episode["start_s"]
            ended_s, before = last.get(activity, (-math.inf, episode))
            if before["person"] != person:
                spans = spans_of(watched[part.video_id, activity, person])
                yield episode | {
                    "from_person": before["person"],
                    "from_role": before["role"],
                    "to_person": person,
                    "to_role": episode["role"],
                    "gap_s": round(start_s - ended_s, 3),
                    "is_watched": any(start <= start_s < end for start, end in spans),
                }
            if episode["end_s"] >= ended_s:
                last[activity] = episode["end_s"], episode
        length_s = part.whole_length_s if following and following.part == part.part + 1 else None
        last = {key: (end_s - length_s, row) for key, (end_s, row) in last.items() if length_s}
