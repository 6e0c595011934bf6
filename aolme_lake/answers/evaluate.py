"""The model against coders' labels, or one coder against another, on judged time only."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from aolme_lake.activity.agreement import Tally, seconds_in
from aolme_lake.activity.grid import WINDOW_S
from aolme_lake.activity.intervals import Span, intersect, union
from aolme_lake.activity.verdicts import Judged, after_reviews
from aolme_lake.errors import AolmeError
from aolme_lake.lake.query import Chosen, select_all
from aolme_lake.lake.store import Store
from aolme_lake.publishing.rows import spans_of

UNNAMED = "unnamed"
OVERALL = "overall"
_LABELLED = (
    "SEMI JOIN (FROM labels UNION ALL BY NAME FROM labelled_spans) USING (video_id, activity)"
)
QUERIES = {
    "videos": """
        SELECT video_id, session, activity, duration_s, is_first_camera, needs_roster
        FROM videos v JOIN session_totals t ON session_key(v) = session_key(t) ORDER BY ALL""",
    "labels": f"""
        SELECT video_id, activity, lower(coalesce(coder, '{UNNAMED}')) AS coder,
               person, is_active, start_s, end_s, coalesce(reviewed_at, '') AS reviewed_at
        FROM labels WHERE person IS NOT NULL""",
    "declared": f"""
        SELECT video_id, activity, lower(coalesce(coder, '{UNNAMED}')) AS coder, start_s, end_s
        FROM labelled_spans""",
    # Someone whom neither a coder nor a region names would only swell the agreement.
    "people": f"""
        SELECT video_id, activity, person FROM model_coverage {_LABELLED} WHERE person IS NOT NULL
        UNION SELECT v.video_id, activity, person
        FROM (SELECT DISTINCT session_key(l) AS key, activity, person FROM labels l)
        JOIN videos v ON session_key(v) = key WHERE person IS NOT NULL""",
    "found": f"SELECT video_id, activity, person, start_s, end_s FROM model_episodes {_LABELLED}",
    "analysed": f"""
        SELECT video_id, activity, start_s, end_s FROM model_coverage {_LABELLED}
        WHERE state IN ('observed', 'not_in_view')""",
    "scores": f"""
        SELECT video_id, activity, person, list(start_s) AS starts, list(score) AS scores
        FROM scores {_LABELLED} GROUP BY ALL""",
}

Rows = Mapping[tuple[str, str], list[Any]]


class Comparison(NamedTuple):
    reference: str | None
    """A coder, or None for all coders together."""
    other: str | None
    """A coder, or None for the model."""


def evaluate_activity(
    store: Store,
    chosen: Chosen,
    activity: str | None,
    comparison: Comparison,
    by: str,
) -> pd.DataFrame:
    if by not in ("session", "person"):
        raise AolmeError(f"An evaluation is by session or by person, not by {by!r}.")
    frames = select_all(store, [(sql, None) for sql in QUERIES.values()], chosen)
    videos, *_ = frames
    tables = {name: _by_video(rows) for name, rows in zip(QUERIES, frames, strict=True)}
    comparison = _checked(comparison, {*frames[1]["coder"], *frames[2]["coder"]})
    tallies: dict[tuple[str, str, str], Tally] = defaultdict(Tally)
    unlinked = set()
    for video in videos.itertuples():
        if activity not in (None, video.activity):
            continue
        if comparison.other is None and (video.needs_roster or not video.is_first_camera):
            unlinked |= {str(video.session)} if video.needs_roster else set()
            continue
        for person, tally in _compare(video, tables, comparison):
            tallies[str(video.activity), str(video.session), person].add(tally)
    answer = _figures({key: tally for key, tally in tallies.items() if tally.judged}, by)
    answer.attrs["notes"] = list(_notes(answer, comparison, unlinked))
    return answer


def _by_video(rows: pd.DataFrame) -> Rows:
    groups = defaultdict(list)
    for row in rows.itertuples(index=False):
        groups[str(row.video_id), str(row.activity)].append(row)
    return groups


def _checked(comparison: Comparison, coders: set[str]) -> Comparison:
    reference, other = (coder and coder.lower() for coder in comparison)
    if other and reference in (None, other):
        raise AolmeError("To compare coders, name two: --coder ONE --against OTHER.")
    for coder in {reference, other} - coders - {None}:
        known = ", ".join(sorted(coders)) or "none"
        raise AolmeError(f"These sessions have no labels by {coder!r}. Their coders are: {known}.")
    return Comparison(reference, other)


def _compare(
    video: Any, tables: Mapping[str, Rows], comparison: Comparison
) -> Iterator[tuple[str, Tally]]:
    own = {name: rows[video.video_id, video.activity] for name, rows in tables.items()}
    length_s = None if pd.isna(video.duration_s) else video.duration_s
    last_s = max((row.end_s for row in [*own["labels"], *own["declared"]]), default=0)
    count = math.ceil(last_s / WINDOW_S) * WINDOW_S

    def judged_by(coder: str | None, person: str) -> tuple[list[Span], list[Span], list[Span]]:
        """Their active, judged and exhaustively coded spans."""
        labels = [
            row._asdict() | {"reviewed_at": row.reviewed_at or None}
            for row in own["labels"]
            if coder in (None, row.coder) and row.person == person
        ]
        settled = after_reviews(labels)
        judged = Judged(
            spans_of(settled, is_active=True),
            spans_of(settled, is_active=False),
            _spans(row for row in own["declared"] if coder in (None, row.coder)),
        )
        exhaustive = judged.exhaustive(length_s)
        # A reviewer is led by the model's own episodes, so lone verdicts would flatter it.
        return judged.active, union([*spans_of(labels, reviewed_at=None), *exhaustive]), exhaustive

    for person in sorted({row.person for row in [*own["people"], *own["labels"]]}):
        true, judged, exhaustive = judged_by(comparison.reference, person)
        if comparison.other:
            found, other_judged, other_exhaustive = judged_by(comparison.other, person)
            scores = None
        else:
            # All that was analysed counts, so activity that was never proposed is a miss.
            found = _spans(row for row in own["found"] if row.person == person)
            other_judged = other_exhaustive = _spans(own["analysed"])
            scores = _window_scores([row for row in own["scores"] if row.person == person], count)
        spans = (
            true,
            found,
            intersect(judged, other_judged),
            intersect(exhaustive, other_exhaustive),
        )
        per_second = [seconds_in(each, count) for each in spans]
        yield person, Tally.of(*per_second, scores)  # type: ignore[call-arg]


def _spans(rows: Any) -> list[Span]:
    return [(row.start_s, row.end_s) for row in rows]


def _window_scores(rows: list[Any], seconds: int) -> np.ndarray:
    """A window that was never proposed scores 0."""
    scores = np.zeros(seconds // WINDOW_S)
    for row in rows:
        windows = (np.asarray(row.starts) // WINDOW_S).astype(int)
        scores[windows[windows < len(scores)]] = np.asarray(row.scores)[windows < len(scores)]
    return scores


def _figures(tallies: Mapping[tuple[str, str, str], Tally], by: str) -> pd.DataFrame:
    """A row for each session or each of its people, and one for each activity overall."""
    groups: dict[tuple[str, str, str | None], list[Tally]] = defaultdict(list)
    for (activity, session, person), tally in sorted(tallies.items(), key=lambda item: item[0]):
        groups[activity, session, person if by == "person" else None].append(tally)
    for (activity, _, _), tally in tallies.items():
        groups[activity, OVERALL, None].append(tally)
    rows = []
    for key, members in sorted(groups.items(), key=lambda group: group[0][0]):
        total = Tally()
        for member in members:
            total.add(member)
        errors = [abs(m.table[0, 1] - m.table[1, 0]) / 60 for m in members if m.table.any()]
        rows.append((*key, *total.figures().values(), np.mean(errors) if errors else math.nan))
    names = ["activity", "session", "person", *Tally().figures(), "mean_person_error_minutes"]
    answer = pd.DataFrame(rows, columns=names).round(3)
    return answer if by == "person" else answer.drop(columns="person")


def _notes(answer: pd.DataFrame, comparison: Comparison, unlinked: set[str]) -> Iterator[str]:
    if answer.empty:
        both = "judged by both coders" if comparison.other else "both labelled and analysed"
        yield f"No time in these sessions is {both}."
    elif (answer["exhaustive_minutes"] < answer["judged_minutes"]).any():
        yield (
            "Precision, F1, kappa and the errors in minutes use only exhaustively coded time, and "
            "are not measurable where there is none. To declare it, import with --exhaustive."
        )
    if unlinked:
        yield (
            f"Left out: {', '.join(sorted(unlinked))}. Nothing links the names in their labels to "
            "those of the regions or seats. Import a roster, and regions for seats."
        )
