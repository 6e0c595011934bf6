"""Which spans of a video were observed, and why the others were not."""

from collections.abc import Mapping

from aolme_lake.activity.arrays import rows_by
from aolme_lake.activity.intervals import Span, intersect, subtract
from aolme_lake.lake.checkpoints import NOTHING_SAVED, Saved
from aolme_lake.publishing.seating import Seating
from aolme_lake.video.info import VideoInfo

COVERAGE_COLUMNS = ("activity", "person", "state", "start_s", "end_s")
Covered = tuple[str, str | None, str, float, float | None]


def find_coverage(
    info: VideoInfo | None,
    results: Mapping[str, Saved],
    seating: Seating,
    activities: list[str],
    posed: Mapping[str, Mapping[str, list[Span]]],
) -> list[Covered]:
    """For each activity and person, every second of the video is in exactly one row.

    `posed` has the activities that are told from poses, and when each person had one.
    """
    if info is None:
        return [(name, None, "unreadable", 0.0, None) for name in activities]
    doubtful = seating.doubtful
    whole = [(0.0, info.duration_s)]
    in_view: dict[str, list[Span]] = {person: [] for person in doubtful} | {
        person: subtract(seating.array[["start_s", "end_s"]][own].tolist(), seating.blurred)
        for person, own in sorted(rows_by(seating.array["person"]).items())
    }
    states: dict[tuple[str, str | None, str], list[Span]] = {}
    for name in activities:
        saved = results.get(name, NOTHING_SAVED)
        seen = subtract(intersect(whole, saved.done), saved.unreadable)
        states[name, None, "not_analysed"] = subtract(whole, saved.done)
        states[name, None, "unreadable"] = saved.unreadable
        states[name, None, "not_in_view"] = [] if in_view else seen
        for person, spans in in_view.items():
            if name in posed:
                spans = intersect(spans, posed[name].get(person, []))
            states[name, person, "observed"] = intersect(seen, spans)
            unseen, in_doubt = subtract(seen, spans), doubtful.get(person, [])
            states[name, person, "needs_look"] = intersect(unseen, in_doubt)
            states[name, person, "not_in_view"] = subtract(unseen, in_doubt)
    lost = [(name, None, "unreadable", info.duration_s, info.claimed_s) for name in activities]
    return [
        *((*key, *span) for key, spans in states.items() for span in spans),
        *(lost if info.is_cut_off else []),
    ]
