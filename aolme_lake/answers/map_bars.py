"""What the activity map shows: coloured and hatched bars in a lane for each person."""

from collections.abc import Iterator
from itertools import cycle
from typing import NamedTuple

from aolme_lake.activity.intervals import Span, intersect, subtract, union
from aolme_lake.activity.verdicts import Judged, after_reviews
from aolme_lake.answers.timeline import Timeline, clock
from aolme_lake.publishing.rows import grouped, spans_of

# From the Okabe-Ito palette, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, PINK, RED, SKY = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#CC79A7",
    "#D55E00",
    "#56B4E9",
)
PALETTE = (BLUE, ORANGE, GREEN, PINK, RED, SKY, "#F0E442", "#555555")
UNSEEN, GREY, INK = "#ECEFF1", "#9AA5AD", "#1B2733"
AGREEMENT = {"Both": BLUE, "Model only": ORANGE, "Labels only": PINK, "Model, not judged": GREY}
LANE_SHARE = 0.8


class Bar(NamedTuple):
    left: float
    right: float
    top: float
    bottom: float
    colour: str
    underline: str
    who: str
    what: str
    when: str


def activity_colours(timeline: Timeline) -> dict[str, str]:
    return dict(zip(dict.fromkeys(["typing", "writing", *timeline.activities]), cycle(PALETTE)))


def rows_of_lane(timeline: Timeline, person: str, activity: str | None) -> tuple[float, float]:
    """The top and bottom of an activity's strip, or of the whole lane. Lane n is centred on n."""
    top = timeline.people.index(person) - LANE_SHARE / 2
    if activity is None:
        return top, top + LANE_SHARE
    height = LANE_SHARE / len(timeline.activities)
    top += height * timeline.activities.index(activity)
    return top, top + height


def _bar(
    timeline: Timeline,
    rows: tuple[float, float],
    span: Span,
    colour: str,
    who: str,
    what: str,
    underline: str = "",
) -> Bar:
    stretch, start_s = timeline.locate(span[0])
    when = f"part {stretch.part}, {clock(start_s)} to {clock(start_s + span[1] - span[0])}"
    return Bar(*span, *rows, colour, underline or "#00000000", who, what, when)


def episode_bars(timeline: Timeline) -> Iterator[Bar]:
    """Idle time is left white, and time that was not observed is hatched."""
    everyone = (-0.5, max(len(timeline.people), 1) - 0.5)
    for stretch in timeline.stretches:
        if not (stretch.video_id and timeline.people):
            span = (stretch.offset_s, stretch.offset_s + stretch.length_s)
            what = "not observed" if stretch.video_id else "missing, and of unknown length"
            yield _bar(timeline, everyone, span, UNSEEN, "Everyone", what)
    coverage = grouped(timeline.records("coverage"), "activity", "person")
    known = [(s.offset_s, s.offset_s + s.length_s) for s in timeline.stretches if s.video_id]
    for activity in timeline.activities:
        for person in timeline.people:
            rows = rows_of_lane(timeline, person, activity)
            for row in [*coverage[activity, person], *coverage[activity, None]]:
                if row["state"] != "observed":
                    what = (
                        f"{activity}: {row['state'].replace('_look', '_a_look').replace('_', ' ')}"
                    )
                    yield _bar(timeline, rows, (row["left"], row["right"]), UNSEEN, person, what)
            told = [
                (row["left"], row["right"])
                for who in (person, None)
                for row in coverage[activity, who]
            ]
            for span in subtract(known, union(told, 0.01)):
                yield _bar(timeline, rows, span, UNSEEN, person, f"{activity}: not in view")
    colours = activity_colours(timeline)
    for row in timeline.records("episodes"):
        is_label = row["source"] == "labels"
        judge = "a coder" if is_label else "the model"
        yield _bar(
            timeline,
            rows_of_lane(timeline, row["person"], row["activity"]),
            (row["left"], row["right"]),
            colours[row["activity"]],
            row["person"],
            f"{row['activity']} for {row['duration_s']:.1f} s, by {judge}",
            INK if is_label else "",
        )


def agreement_bars(timeline: Timeline, activity: str) -> Iterator[Bar]:
    """The model against all coders. Time that either did not judge is hatched."""

    def on_clock(table: str) -> list[dict]:
        rows = (row for row in timeline.records(table) if row["activity"] == activity)
        return [row | {"start_s": row["left"], "end_s": row["right"]} for row in rows]

    labels, found = after_reviews(on_clock("labels")), on_clock("model_episodes")
    analysed = spans_of(
        row for row in on_clock("model_coverage") if row["state"] in ("observed", "not_in_view")
    )
    declared = spans_of(on_clock("labelled_spans"))
    for person in timeline.people:
        said = Judged(*(spans_of(labels, person=person, is_active=flag) for flag in (True, False)))
        model, judged = (
            spans_of(found, person=person),
            intersect([*said.labelled, *declared], analysed),
        )
        true = intersect(said.active, judged)
        pieces = {
            "Not judged by both": subtract([(0, timeline.length_s)], judged),
            "Model, not judged": subtract(model, judged),
            "Both": intersect(model, true),
            "Model only": subtract(intersect(model, judged), true),
            "Labels only": subtract(true, model),
        }
        rows = rows_of_lane(timeline, person, None)
        for what, spans in pieces.items():
            colour = AGREEMENT.get(what, UNSEEN)
            yield from (
                _bar(timeline, rows, span, colour, person, f"{activity}: {what.lower()}")
                for span in spans
            )
