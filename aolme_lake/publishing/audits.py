"""A session's audits: the windows that were drawn, their verdicts, and each person's sums."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from aolme_lake.activity.audit import Sums, Tally, estimate
from aolme_lake.activity.edits import Audit, Audited, AuditVerdict
from aolme_lake.activity.grid import WINDOW_S
from aolme_lake.activity.intervals import subtract, total_s
from aolme_lake.corpus.people import naming
from aolme_lake.lake.parquet import Record
from aolme_lake.publishing.entered import Held
from aolme_lake.publishing.reviews import origin
from aolme_lake.publishing.rows import grouped, spans_of
from aolme_lake.publishing.session import SessionInputs
from aolme_lake.publishing.silencing import TableOf
from aolme_lake.vision.boxes import BOX_COLUMNS, as_boxes, iou

SAME_SEAT_IOU = 0.7
SAME_TIME_SHARE = 0.03


@dataclass
class OpenAudit:
    """The latest of one activity."""

    id: str
    sample: Audit
    verdicts: dict[int, tuple[Held, AuditVerdict]] = field(default_factory=dict)
    """By the window's place in the sample."""


def latest_audits(inputs: SessionInputs) -> dict[str, OpenAudit]:
    audits: dict[str, OpenAudit] = {}
    for _, held, edit in inputs.edits():
        if isinstance(edit, Audit):
            audits[held.source.id] = OpenAudit(held.source.id, edit)
        elif isinstance(edit, AuditVerdict) and edit.audit_id in audits:
            audits[edit.audit_id].verdicts[edit.number] = held, edit
    return {audit.sample.activity: audit for audit in audits.values()}


class Audits:
    def __init__(self, inputs: SessionInputs, model: TableOf) -> None:
        self._inputs, self._model, self.latest = inputs, model, latest_audits(inputs)
        self._parts = {part.part: part for part in inputs.first_camera}

    def windows(self) -> Iterator[Record]:
        """Those that have a verdict."""
        for activity, audit in self.latest.items():
            names = self.names_now(audit.sample)
            for number, (held, verdict) in sorted(audit.verdicts.items()):
                who, stratum, part, start_s = audit.sample.windows[number]
                if part in self._parts:
                    yield origin(self._parts[part], held) | {
                        "person": names[who],
                        "activity": activity,
                        "start_s": start_s,
                        "end_s": start_s + WINDOW_S,
                        "stratum": stratum,
                        "is_active": verdict.is_active,
                    }

    def names_now(self, sample: Audit) -> list[str | None]:
        """None for someone whose seat is gone, or whose time in view is no longer what it was."""
        regions = grouped(self._model("regions").to_pylist(), "video_id")
        names = [self._find(each, regions) for each in sample.people]
        then: dict[str | None, float] = defaultdict(float)
        for name, each in zip(names, sample.people, strict=True):
            then[name] += each.observed_s
        now = self._observed(sample.activity)
        changes = {
            name: abs(sum(total_s(spans_of(own)) for own in now[name].values()) / before_s - 1)
            for name, before_s in then.items()
        }
        return [name if changes[name] <= SAME_TIME_SHARE else None for name in names]

    def sums(self, episodes: list[Record]) -> dict[tuple[str, str], Sums]:
        """By activity and person. What coders saw outside the model's view is added as it is."""
        found, active = {}, grouped(episodes, "activity", "person", "video_id")
        for activity, audit in self.latest.items():
            names, observed = self.names_now(audit.sample), self._observed(activity)
            counts = Counter(
                (*audit.sample.windows[number][:2], verdict.is_active)
                for number, (_, verdict) in audit.verdicts.items()
            )
            for name in filter(None, set(names)):
                tallies = [
                    Tally(size, *(counts[who, stratum, said] for said in (True, False, None)))
                    for who, each in enumerate(audit.sample.people)
                    for stratum, size in each.sizes.items()
                    if names[who] == name
                ]
                seen_s = besides_s = 0.0
                for part in self._parts.values():
                    seen = spans_of(observed[name].get(part.video_id, []))
                    seen_s += total_s(seen)
                    besides_s += total_s(
                        subtract(spans_of(active[activity, name, part.video_id]), seen)
                    )
                if own := estimate(tallies, seen_s):
                    found[activity, name] = own._replace(estimate_s=own.estimate_s + besides_s)
        return found

    def _observed(self, activity: str) -> dict[str | None, dict[str, list[Record]]]:
        first = {part.video_id for part in self._parts.values()}
        rows: dict[str | None, dict[str, list[Record]]] = defaultdict(lambda: defaultdict(list))
        for row in self._model("model_coverage").to_pylist():
            if (row["activity"], row["state"]) == (activity, "observed") and row[
                "video_id"
            ] in first:
                rows[row["person"]][row["video_id"]].append(row)
        return rows

    def _find(self, audited: Audited, regions: Any) -> str | None:
        """By name, or else by place: a seat may have been named or renumbered since."""
        part = self._parts.get(audited.part)
        own = regions[part.video_id,] if part else []
        name = self._inputs.shown_name(audited.person)
        if naming(name) != "seat" and any(row["person"] == name for row in own):
            return name
        then = [row for row in own if row["start_s"] <= audited.time_s < (row["end_s"] or np.inf)]
        boxes = as_boxes([[row[side] for side in BOX_COLUMNS] for row in then])
        overlaps = iou(as_boxes(audited.box), boxes)[0]
        return (
            then[overlaps.argmax()]["person"] if overlaps.max(initial=0) > SAME_SEAT_IOU else None
        )
