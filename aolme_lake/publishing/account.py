"""The one account of a session: `episodes` and `coverage`, with labels winning over the model."""

import math
from collections.abc import Iterator, Mapping
from operator import itemgetter

from aolme_lake.activity.intervals import Span, intersect, subtract
from aolme_lake.activity.verdicts import Evidence, Judged, after_reviews
from aolme_lake.formats.cells import ACTIVITIES
from aolme_lake.lake.parquet import Record
from aolme_lake.publishing.cast import Cast
from aolme_lake.publishing.parts import Part
from aolme_lake.publishing.rows import grouped, spans_of
from aolme_lake.publishing.session import SessionInputs
from aolme_lake.publishing.silencing import Silencer, TableOf


class Account:
    def __init__(
        self, inputs: SessionInputs, entered: Mapping[str, list[Record]], model: TableOf
    ) -> None:
        self._inputs = inputs
        by_video = grouped(entered["labels"], "video_id").values()
        self._labels = grouped((row for own in by_video for row in after_reviews(own)), "video_id")
        self._declared = grouped(entered["labelled_spans"], "video_id", "activity")
        self._model_episodes = grouped(model("model_episodes").to_pylist(), "video_id", "activity")
        self._model_coverage = grouped(model("model_coverage").to_pylist(), "video_id", "activity")
        regions = model("regions").select(["video_id", "person", "start_s", "end_s"]).to_pylist()
        self._regions = grouped(regions, "video_id")
        changes = model("scene_changes").to_pylist()
        self.in_doubt = {row["video_id"] for row in changes if row["needs_look"]}
        self._silencer = Silencer(model)
        self.cast = Cast(inputs, regions, entered["labels"], entered["labelled_spans"])
        judged = {row["activity"] for row in [*entered["labels"], *entered["labelled_spans"]]}
        self.activities = sorted({*(inputs.record.activities or ACTIVITIES), *judged})

    def model_episodes(self) -> list[Record]:
        episodes = (
            self._episode(part, row["person"], activity, "model", (row["start_s"], row["end_s"]))
            for part in self._inputs.parts
            for activity in self.activities
            for row in self._model_episodes[part.video_id, activity]
        )
        return sorted(episodes, key=_in_order)

    def episodes_and_coverage(self) -> tuple[list[Record], list[Record]]:
        episodes: list[Record] = []
        coverage: list[Record] = []
        for part in self._inputs.parts:
            for activity in self.activities:
                active, states = self._settle(part, activity)
                if part.is_first_camera:
                    episodes += [self._episode(part, who, activity, *rest) for who, *rest in active]
                coverage += [self._coverage(part, activity, *state) for state in states]
        episodes.sort(key=_in_order)
        return [row for row in episodes if row["duration_s"] > 0], coverage

    def _settle(self, part: Part, activity: str) -> tuple[list[tuple], list[tuple]]:
        """Each episode as person, source and span; each state as person, state, source and span."""
        labels = [row for row in self._labels[part.video_id,] if row["activity"] == activity]
        declared = spans_of(self._declared[part.video_id, activity])
        is_linked = not self.cast.unlinked(part.camera, activity)
        model_coverage = self._model_coverage[part.video_id, activity]
        model_episodes = self._model_episodes[part.video_id, activity] if is_linked else []
        undecided = [
            row for row in model_episodes if not declared or subtract(spans_of([row]), declared)
        ]
        kept = self._silencer.kept(part, activity, undecided, self._labels[part.video_id,])
        if not (declared or any(row["person"] for row in labels)):
            active = [(person, "model", span) for person, spans in kept.items() for span in spans]
            if is_linked and model_coverage:
                return active, list(_model_states(model_coverage))
            state = "not_analysed" if is_linked else "not_labelled"
            return active, [(None, state, None, (0.0, part.whole_length_s or math.inf))]

        last_s = max(end for _, end in [*spans_of(labels), *declared])
        is_measured = part.info is not None and not part.info.is_cut_off
        end_s = max(part.whole_length_s or part.duration_s or 0, 0 if is_measured else last_s)
        active, states = [], list[tuple]()
        for person in self.cast.judged(part.camera, activity):
            judged = Judged(
                intersect(spans_of(labels, person=person, is_active=True), [(0, end_s)]),
                spans_of(labels, person=person, is_active=False),
                declared,
            )
            evidence = Evidence(
                judged,
                kept.get(person, []),
                spans_of(model_coverage if is_linked else [], person=person, state="observed"),
                self._out_of_view(part, person, end_s),
                spans_of(model_coverage, state="unreadable"),
                spans_of(model_coverage, person=person, state="needs_look"),
            )
            active += [(person, *episode) for episode in evidence.episodes()]
            states += [(person, *state) for state in evidence.coverage(part.whole_length_s, end_s)]
        if part.whole_length_s is None:
            states.append((None, "not_labelled", None, (end_s, math.inf)))
        return active, states

    def _out_of_view(self, part: Part, person: str, end_s: float) -> list[Span]:
        """Only regions can tell, and only of someone who has a region somewhere."""
        regions = self._regions[part.video_id,]
        if not regions or person not in self.cast.placed(part.camera):
            return []
        return subtract([(0, end_s)], spans_of(regions, person=person))

    def _episode(self, part: Part, person: str, activity: str, source: str, span: Span) -> Record:
        offset_s = part.session_start_s
        return {
            **part.keys(),
            **self._who(person),
            "activity": activity,
            "source": source,
            "start_s": round(span[0], 3),
            "end_s": round(span[1], 3),
            "duration_s": round(span[1] - span[0], 3),
            "session_start_s": None if offset_s is None else round(offset_s + span[0], 3),
            "session_end_s": None if offset_s is None else round(offset_s + span[1], 3),
        }

    def _coverage(
        self,
        part: Part,
        activity: str,
        person: str | None,
        state: str,
        source: str | None,
        span: Span,
    ) -> Record:
        return {
            **part.keys(),
            **(self._who(person) if person else {"person": None}),
            "activity": activity,
            "state": state,
            "observed_by": source,
            "start_s": span[0],
            "end_s": span[1] if span[1] < math.inf else None,
        }

    def _who(self, name: str) -> Record:
        person = self.cast.people[name]
        return {"person": name, "person_id": person.person_id, "role": person.role}


_in_order = itemgetter("video_id", "start_s", "end_s", "activity", "person")


def _model_states(rows: list[Record]) -> Iterator[tuple]:
    for row, span in zip(rows, spans_of(rows), strict=True):
        yield row["person"], row["state"], "model" if row["state"] == "observed" else None, span
