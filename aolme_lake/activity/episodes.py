"""From each person's scored windows to episodes."""

from collections.abc import Iterator, Mapping

import numpy as np

from aolme_lake.activity.arrays import rows_by
from aolme_lake.activity.credit import one_person_each
from aolme_lake.activity.intervals import Span, intersect, subtract, union
from aolme_lake.activity.rules import EpisodeRules


def active_spots(
    spots: Mapping[str, np.ndarray],
    rules: Mapping[str, EpisodeRules],
    detections: Mapping[str, np.ndarray],
) -> dict[str, np.ndarray]:
    """For each activity, the credited spots that pass its threshold and lose to no rival."""
    passed = {name: own[own["score"] >= rules[name].threshold] for name, own in spots.items()}
    best = {
        name: dict(zip(_windows(top := best_spots(own)), top["score"].tolist(), strict=True))
        for name, own in passed.items()
    }
    active = {}
    for name, own in passed.items():
        for rival in sorted(set(rules[name].yields_to) & set(best) - {name}):
            ours, theirs = (
                np.array([best[which].get(window, np.nan) for window in _windows(own)])
                for which in (name, rival)
            )
            own = own[~((theirs > ours) | ((theirs == ours) & (rival < name)))]
        if label := rules[name].one_person_per:
            own = one_person_each(own, detections[name][detections[name]["label"] == label])
        active[name] = own
    return active


def best_spots(spots: np.ndarray) -> np.ndarray:
    """The one that scores most for each window and person, in that order."""
    ranked = spots[np.lexsort((spots["score"], spots["person"].astype(str), spots["start_s"]))]
    return ranked[list({window: at for at, window in enumerate(_windows(ranked))}.values())]


def _windows(spots: np.ndarray) -> list[tuple[float, str]]:
    return spots[["start_s", "person"]].tolist()


def find_episodes(
    active: Mapping[str, np.ndarray],
    rules: Mapping[str, EpisodeRules],
    observed: Mapping[str, Mapping[str, list[Span]]],
) -> Iterator[tuple[str, str, Span]]:
    """Each activity, person and span. `observed` holds the spans seen, by activity and person."""
    moving = {
        (name, person): union(spots[["moving_from_s", "moving_to_s"]][own].tolist())
        for name, spots in active.items()
        for person, own in rows_by(spots["person"]).items()
    }
    for (name, person), spans in moving.items():
        rule = rules[name]
        taken = [
            span
            for (other, whose), theirs in moving.items()
            if (
                other in rule.yields_to
                if whose == person
                else other == name and rule.one_person_per
            )
            for span in theirs
        ]
        for start, end in intersect(
            fill_gaps(spans, rule.fill_gaps_s, taken), observed[name][person]
        ):
            if round(end - start, 3) >= rule.least_length_s:
                yield name, person, (start, end)


def fill_gaps(spans: list[Span], most_s: float, taken: list[Span]) -> list[Span]:
    """Join spans at most `most_s` apart, unless something `taken` happened in between."""
    gaps = subtract(union(spans, most_s + 1e-9), spans)
    return union([*spans, *(set(gaps) & set(subtract(gaps, taken)))])
