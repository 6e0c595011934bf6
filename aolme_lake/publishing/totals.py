"""The small tables of sums that the questions read: for each person, and for the session."""

from collections.abc import Mapping

from aolme_lake.activity.audit import Sums
from aolme_lake.activity.intervals import intersect, total_s
from aolme_lake.lake.parquet import Record
from aolme_lake.publishing.account import Account
from aolme_lake.publishing.parts import unknown_parts
from aolme_lake.publishing.rows import grouped, spans_of
from aolme_lake.publishing.session import SessionInputs


def totals(
    inputs: SessionInputs,
    account: Account,
    episodes: list[Record],
    coverage: list[Record],
    audited: Mapping[tuple[str, str], Sums],
) -> dict[str, list[Record]]:
    cast, first = account.cast, {part.video_id for part in inputs.first_camera}
    camera = inputs.first_camera[0].camera if first else 1
    coverage = [row for row in coverage if row["video_id"] in first]
    reached = grouped([row for row in coverage if row["end_s"]], "video_id")
    video_s = sum(
        max([part.duration_s or 0, *(row["end_s"] for row in reached[part.video_id,])])
        for part in inputs.first_camera
    )
    active, states = (grouped(rows, "activity", "person") for rows in (episodes, coverage))
    participation, sessions = [], []
    for activity in account.activities:
        names = cast.judged(camera, activity)
        own = [(active[activity, name], states[activity, name]) for name in names]
        common = {"activity": activity, "video_s": round(video_s, 3)}
        participation += [
            cast.people[name]._asdict()
            | common
            | _with_estimate(_sums(*rows), audited.get((activity, name)))
            for name, rows in zip(names, own, strict=True)
        ]
        anyone = ([row for rows in own for row in rows[which]] for which in (0, 1))
        sessions.append(
            common
            | _sums(*anyone)
            | {
                "session": inputs.session.name,
                "facilitator": ", ".join(inputs.facilitators) or None,
                "unknown_parts": unknown_parts(inputs.parts),
                "needs_look": not first.isdisjoint(account.in_doubt),
                "needs_roster": bool(unlinked := cast.unlinked(camera, activity)),
            }
        )
        if unlinked:
            labelled, placed = (
                ", ".join(sorted(set(side))) for side in zip(*unlinked, strict=True)
            )
            inputs.notes.append(
                f"{inputs.session.name}: nothing says whether {labelled} in the {activity} labels "
                f"are among {placed}, so only the labels count. Import a roster, and regions "
                "if it has none."
            )
    present = {
        name
        for part in inputs.parts
        for name in cast.placed(part.camera) | cast.labelled(part.camera)
    }
    present |= {row["person"] for row in participation}
    present |= {
        inputs.shown_name(name)
        for held in inputs.of_kind("self_reports")
        for name in held.entry.people
    }
    return {
        "people": [cast.people[name]._asdict() for name in sorted(present)],
        "participation": participation,
        "session_totals": sessions,
    }


def _with_estimate(sums: Record, audited: Sums | None) -> Record:
    """Exhaustive coding needs no audit, and is exact."""
    if sums.get("source") == "labels" and sums["watched_s"] == sums["observed_s"]:
        audited = Sums(0, sums["active_s"])
    return sums | (audited._asdict() if audited else {})


def _sums(episodes: list[Record], coverage: list[Record]) -> Record:
    """Seconds in which any of these rows holds."""
    observed = grouped([row for row in coverage if row["state"] == "observed"], "video_id")
    active = grouped(episodes, "video_id")
    sums = dict.fromkeys(["active_s", "observed_s", "watched_s", "watched_active_s"], 0.0)
    for video, rows in observed.items():
        watched = spans_of(row for row in rows if row["observed_by"] != "labels")
        sums["active_s"] += total_s(spans_of(active[video]))
        sums["observed_s"] += total_s(spans_of(rows))
        sums["watched_s"] += total_s(watched)
        sums["watched_active_s"] += total_s(intersect(spans_of(active[video]), watched))
    sums = {name: round(value, 3) for name, value in sums.items()}
    if not observed:
        return sums | {"active_s": None}
    by_model = {row["source"] == "model" for row in episodes}
    by_model |= {row["observed_by"] == "model" for rows in observed.values() for row in rows}
    source = "both" if len(by_model) > 1 else "model" if by_model.pop() else "labels"
    return sums | {"episodes": len(episodes), "source": source}
