"""The review page's two queues of 3 s windows: the blind audit, and the model's doubts."""

from abc import ABC, abstractmethod
from html import escape
from typing import Any, NamedTuple

import numpy as np
import panel as pn
from panel.io import hold

from aolme_lake.activity.audit import USUAL_PER_PERSON
from aolme_lake.activity.edits import AuditVerdict, Box, Edit, Verdict
from aolme_lake.activity.grid import WINDOW_S
from aolme_lake.answers.timeline import Stretch
from aolme_lake.answers.windows_to_judge import draw_audit, least_sure
from aolme_lake.errors import AolmeError
from aolme_lake.lake.query import Chosen, select_all
from aolme_lake.vision.boxes import BOX_COLUMNS

from ..session_view import Reviewer, SessionView, button
from ..shell import Visit
from ..widgets import WIDE, card, hint, html, telling

ANSWERS = {"y": True, "n": False, "c": None}
REGION = """
    SELECT x, y, width, height FROM regions
    WHERE video_id = $video_id AND person = $person ORDER BY
        greatest(start_s - $time_s, $time_s - end_s, 0), width * height DESC LIMIT 1"""


class Asked(NamedTuple):
    stretch: Stretch
    start_s: float
    person: str
    box: Box | None


class Judging(ABC):
    """Nothing on the page says what the model thinks: there is no map, and no score."""

    about: str

    def __init__(self, visit: Visit) -> None:
        self._visit, self._editor = visit, visit.site.editor
        self._view = view = SessionView(
            visit, self._changed, keys=[*ANSWERS, "l", "u"], is_blind=True
        )
        self._activity, self._reviewer = view.activity_chooser(), Reviewer(visit)
        self._question, self._said = html(css_classes=["episode"]), html(min_height=44)
        self._answers = pn.FlexBox(
            button("Yes (Y)", "y", color="primary"),
            button("No (N)", "n"),
            button("Cannot tell (C)", "c"),
            button("Look again (L)", "l"),
        )
        self._extras = pn.Row(button("Undo (U)", "u"))
        self._asked: Asked | None = None
        self._steps: list[str] = []
        self._prepare()
        self._ask(play=False)
        self._activity.param.watch(lambda _: self._changed(is_other=True), "value")
        view.player.on("press", self._press)
        controls = card(self._question, self._answers, self._extras, self._said, hint(self.about))
        self.layout = pn.Column(
            pn.Row(view.chooser, self._activity, self._reviewer.field),
            view.message,
            pn.Row(card(view.player, width=760), controls, **WIDE),
            **WIDE,
        )

    @abstractmethod
    def _prepare(self) -> None:
        """Before the first question."""

    @abstractmethod
    def _next(self) -> tuple[Asked | None, str]:
        """The window to judge, and a line on the progress."""

    @abstractmethod
    def _verdict(self, asked: Asked, is_active: bool | None) -> Edit: ...

    def _changed(self, is_other: bool) -> None:
        if is_other:
            self._activity.options, self._steps = self._view.timeline.activities, []
            self._ask(play=False)

    def _ask(self, play: bool = True) -> None:
        self._asked, progress = self._next()
        asked, title = self._asked, "Nothing to judge"
        if asked:
            title = f"Is {asked.person} {self._activity.value} in the middle of these 3 seconds?"
        self._question.object = f'<h2>{escape(title)}</h2><p class="hint">{escape(progress)}</p>'
        self._answers.visible = bool(asked)
        self._view.player.spotlight = (
            dict(zip(BOX_COLUMNS, asked.box, strict=True), caption=asked.person)
            if asked and asked.box
            else None
        )
        self._cue(play)

    def _cue(self, play: bool) -> None:
        if self._asked:
            stretch, start_s, *_ = self._asked
            at_s = stretch.offset_s + start_s
            until_s = min(at_s + WINDOW_S, stretch.offset_s + stretch.length_s)
            self._view.player.go(self._view.timeline, at_s, until_s if play else None)

    def _press(self, at_s: float, action: str) -> None:
        with telling(self._said), hold():
            self._said.object = ""
            if action == "l":
                return self._cue(play=True)
            if action == "u":
                if not self._steps:
                    raise AolmeError("There is nothing to undo in this visit.")
                self._editor.undo(self._steps.pop())
            elif self._asked:
                self._steps.append(
                    self._save(self._asked.stretch, self._verdict(self._asked, ANSWERS[action]))
                )
            self._ask()

    def _save(self, stretch: Stretch, edit: Edit) -> str:
        author = self._reviewer.name
        return self._editor.save(self._view.session, author, [(str(stretch.video_id), edit)])

    def _window(self, part: int, start_s: float, person: str) -> Asked:
        stretch = self._view.timeline.stretches[part - 1]
        values = {"video_id": stretch.video_id, "person": person, "time_s": start_s + WINDOW_S / 2}
        (boxes,) = select_all(
            self._visit.store, [(REGION, values)], Chosen.named(self._view.session)
        )
        return Asked(
            stretch, start_s, person, tuple(boxes.iloc[0].tolist()) if len(boxes) else None
        )


class AuditPage(Judging):
    about = (
        "The windows are a random sample, and include those that the model passed over. "
        "Your verdicts correct each person's minutes and give them an interval. "
        "They change no episode, and no model is trained on them."
    )

    def _prepare(self) -> None:
        self._draw = pn.widgets.Button(
            label="Draw a sample", color="primary", margin=(4, 10), on_click=self._draw_anew
        )
        self._extras.append(self._draw)

    def _draw_anew(self, event: Any) -> None:
        with telling(self._said), hold():
            session, activity = self._view.session, self._activity.value
            if self._editor.is_stale(session):
                raise AolmeError("The seats have changed. Press Rerun on the Seats page first.")
            self._next()
            # Someone else may have drawn one meanwhile. A sound sample is never drawn again.
            if self._draw.visible:
                sample = draw_audit(self._visit.store, session, activity, np.random.default_rng())
                self._save(self._view.timeline.stretches[sample.windows[0][2] - 1], sample)
            self._steps = []
            self._ask()

    def _next(self) -> tuple[Asked | None, str]:
        found = self._editor.audit(self._view.session, self._activity.value)
        self._draw.visible = True
        if not found:
            return None, "This session has no audit of this activity yet."
        audit, names = found
        rows = self._view.timeline.tables["participation"]
        watched = rows[
            (rows["activity"] == self._activity.value) & (rows["observed_s"] >= WINDOW_S)
        ]
        if not all(names) or set(watched.loc[watched["source"] != "labels", "person"]) - set(names):
            return None, "The seats or the videos have changed since the last sample was drawn."
        self._draw.visible = False
        windows, done = audit.sample.windows, len(audit.verdicts)
        usual = min(USUAL_PER_PERSON * len(names), len(windows))
        progress = f"{done} of {usual} are judged."
        if done >= usual:
            progress = f"{done} are judged, and the Questions page has the estimates."
            progress += " More will narrow them." * (done < len(windows))
        number = next((at for at in range(len(windows)) if at not in audit.verdicts), None)
        if number is None:
            return None, progress
        self._place = audit.id, number
        who, _, part, start_s = windows[number]
        return self._window(part, start_s, str(names[who])), progress

    def _verdict(self, asked: Asked, is_active: bool | None) -> Edit:
        return AuditVerdict(audit_id=self._place[0], number=self._place[1], is_active=is_active)


class UnsurePage(Judging):
    about = (
        "These are the windows whose score is nearest to the threshold, from which training "
        "learns most. Each verdict is saved as a label. They are no random sample."
    )

    def _prepare(self) -> None:
        self._skipped: set[tuple[str | None, float, str]] = set()

    def _press(self, at_s: float, action: str) -> None:
        if action == "c" and self._asked:
            self._skipped.add((self._asked.stretch.video_id, *self._asked[1:3]))
            return self._ask()
        super()._press(at_s, action)

    def _next(self) -> tuple[Asked | None, str]:
        rows = least_sure(self._visit.store, self._view.session, self._activity.value)
        keys = zip(rows["video_id"], rows["start_s"], rows["person"], strict=True)
        rows = rows.loc[[key not in self._skipped for key in keys]]
        if rows.empty:
            return None, "No scored window is left without a verdict."
        part, start_s, person = rows.iloc[0][["part", "start_s", "person"]]
        return self._window(part, start_s, person), f"{len(rows):,} scored windows have no verdict."

    def _verdict(self, asked: Asked, is_active: bool | None) -> Edit:
        return Verdict(
            person=asked.person,
            activity=self._activity.value,
            is_active=bool(is_active),
            start_s=asked.start_s,
            end_s=min(asked.start_s + WINDOW_S, asked.stretch.length_s),
            box=asked.box,
        )
