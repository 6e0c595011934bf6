"""From each person's scored windows to episodes."""

from collections.abc import Iterator, Mapping

import pandas as pd

from aolme_lake.activity.credit import one_person_each
from aolme_lake.activity.intervals import Span, intersect, subtract, union
from aolme_lake.activity.rules import EpisodeRules


def active_spots(
    spots: Mapping[str, pd.DataFrame],
    rules: Mapping[str, EpisodeRules],
    detections: Mapping[str, pd.DataFrame],
) -> dict[str, pd.DataFrame]:
    """For each activity, the credited spots that pass its threshold and lose to no rival."""
    passed = {name: own[own["score"] >= rules[name].threshold] for name, own in spots.items()}
    best = {name: own.groupby(["person", "start_s"])["score"].max() for name, own in passed.items()}
    active = {}
    for name, own in passed.items():
        for rival in sorted(set(rules[name].yields_to) & set(best) - {name}):
            windows = pd.MultiIndex.from_frame(own[["person", "start_s"]])
            ours, theirs = (best[which].reindex(windows).to_numpy() for which in (name, rival))
            own = own[~((theirs > ours) | ((theirs == ours) & (rival < name)))]
        if label := rules[name].one_person_per:
            own = one_person_each(own, detections[name][detections[name]["label"] == label])
        active[name] = own
    return active


def find_episodes(
    active: Mapping[str, pd.DataFrame],
    rules: Mapping[str, EpisodeRules],
    observed: Mapping[str, Mapping[str, list[Span]]],
) -> Iterator[tuple[str, str, Span]]:
    """Each activity, person and span. `observed` holds the spans seen, by activity and person."""
    moving = {
        (name, str(person)): union(zip(own["moving_from_s"], own["moving_to_s"], strict=True))
        for name, spots in active.items()
        for person, own in spots.groupby("person")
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
