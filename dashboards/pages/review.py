"""Judging episodes from the keyboard. Each verdict is stored at once."""

from collections.abc import Callable
from functools import partial
from html import escape
from typing import Any, NamedTuple

import panel as pn
from panel.io import hold

from aolme_lake.activity.edits import Box, Checked, Edit, Verdict
from aolme_lake.answers.map_bars import rows_of_lane
from aolme_lake.answers.timeline import Stretch, clock
from aolme_lake.errors import AolmeError
from aolme_lake.lake.query import Chosen, select_all

from ..session_view import Reviewer, SessionView, button
from ..shell import Visit
from ..widgets import WIDE, boxed, card, empty_lake, hint, html, telling
from .judging import AuditPage, UnsurePage

LEAD_IN_S, SHOWN_S, LEAST_S = 1.0, 240, 0.2
WHERE = """
    SELECT median(x), median(y), median(width), median(height) FROM (
        SELECT 1 AS rank, * FROM scores WHERE activity = $activity AND score > 0
        UNION ALL BY NAME SELECT 2 AS rank, * FROM regions
    )
    WHERE video_id = $video_id AND person = $person AND start_s < $end_s AND end_s > $start_s
    GROUP BY rank ORDER BY rank LIMIT 1
"""


class Episode(NamedTuple):
    left: float
    right: float
    person: str
    source: str


class ReviewPage:
    def __init__(self, visit: Visit) -> None:
        self._visit, self._editor = visit, visit.site.editor
        self._actions: dict[str, Callable[[float], None]] = {
            "a": lambda _: self._judge("Accepted", True),
            "r": lambda _: self._judge("Rejected", False),
            "[": self._trim_start,
            "]": self._trim_end,
            "n": lambda _: self._step(1),
            "p": lambda _: self._step(-1),
            "i": self._begin,
            "o": self._add,
            "u": self._undo,
            "ArrowUp": lambda _: self._change_lane(-1),
            "ArrowDown": lambda _: self._change_lane(1),
            **{str(n + 1): partial(self._reassign, n) for n in range(9)},
        }
        self._view = view = SessionView(visit, self._changed, keys=list(self._actions))
        self._activity, self._reviewer = view.activity_chooser(), Reviewer(visit)
        self._person = pn.widgets.Select(width=150, margin=(4, 0, 4, 10), css_classes=["person"])
        self._card, self._others, self._said = (
            html(css_classes=["episode"]),
            pn.FlexBox(),
            html(min_height=44),
        )
        self._current: Episode | None = None
        self._began_s: float | None = None
        self._steps: list[tuple[str, str, Episode | None]] = []
        self._changed(is_other=True, at_s=view.opened_at_s)
        self._activity.param.watch(lambda _: self._changed(is_other=True), "value")
        view.player.on("press", self._press)
        view.map.figure.on_event("tap", self._pick)
        self._actions["checked"] = self._mark_checked
        self.layout = pn.Column(
            pn.Row(view.chooser, self._activity, self._reviewer.field),
            view.message,
            pn.Row(card(view.player, width=560), self._controls(), **WIDE),
            view.map_card(),
            **WIDE,
        )

    def _controls(self) -> pn.Column:
        def row(title: str, *widgets: Any) -> pn.Row:
            return pn.Row(html(title, width=76, sizing_mode=None, align="center"), *widgets, **WIDE)

        return card(
            self._card,
            row(
                "Judge",
                button("Accept (A)", "a", color="primary"),
                button("Reject (R)", "r"),
                button("Previous (P)", "p"),
                button("Next (N)", "n"),
            ),
            row("Reassign", self._others),
            row("Trim", button("Starts here ( [ )", "["), button("Ends here ( ] )", "]")),
            row("Add for ↑↓", self._person, button("Starts (I)", "i"), button("Ends (O)", "o")),
            row(
                "", button("Undo (U)", "u"), button("Nothing else happens in this part", "checked")
            ),
            self._said,
            hint(
                "Space plays, ← and → step, and + and - change the speed. "
                "Every verdict is saved at once."
            ),
        )

    def _episodes(self) -> list[Episode]:
        rows = self._view.timeline.on_clock("episodes")
        rows = rows.loc[rows["activity"] == self._activity.value, list(Episode._fields)]
        return sorted(map(Episode._make, rows.itertuples(index=False)))

    def _changed(self, is_other: bool, at_s: float = 0) -> None:
        timeline = self._view.timeline
        self._activity.options, self._person.options = timeline.activities, timeline.people
        if self._person.value not in timeline.people:
            self._person.value = next(iter(timeline.people), None)
        names = [f"{name[:14]} ({n + 1})" for n, name in enumerate(timeline.people[:9])]
        if names != [each.label for each in self._others]:
            self._others[:] = [button(name, str(n + 1)) for n, name in enumerate(names)]
        if is_other:
            self._began_s, later = None, [each for each in self._episodes() if each.right > at_s]
            unjudged = [each for each in later if each.source == "model"]
            self._view.map.zoom_to(at_s, SHOWN_S)
            self._choose(next(iter(unjudged or later), None), cue=not at_s, play=False)
        else:
            self._choose(self._same_as(self._current), cue=False)

    def _same_as(self, episode: Episode | None) -> Episode | None:
        """What has become of it, now that someone has changed the lake."""
        own = [
            e
            for e in self._episodes()
            if episode
            and e.person == episode.person
            and e.left < episode.right
            and e.right > episode.left
        ]
        return next(iter(own), None)

    def _choose(self, episode: Episode | None, cue: bool = True, play: bool = True) -> None:
        self._current, timeline, episodes = episode, self._view.timeline, self._episodes()
        left = sum(each.source == "model" for each in episodes)
        activity = escape(self._activity.value)
        count = f'<p class="hint">{left} of {len(episodes)} episodes are still to review.</p>'
        if episode is None:
            self._view.map.mark(None)
            self._card.object = (
                f"<h2>{'Click an episode on the map' if episodes else 'No episodes'}</h2>{count}"
            )
            return
        stretch, start_s = timeline.locate(episode.left)
        length_s, judge = (
            episode.right - episode.left,
            "the model" if episode.source == "model" else "a coder",
        )
        self._card.object = (
            f"<h2>{escape(episode.person)}, {activity}</h2><p>Part {stretch.part}, {clock(start_s)}"
            f" to {clock(start_s + length_s)} ({length_s:.1f} s), by {judge}.</p>{count}"
        )
        self._view.map.mark(
            episode[:2], rows_of_lane(timeline, episode.person, self._activity.value)
        )
        self._view.player.selected = episode.person
        if cue:
            at_s = max(episode.left - LEAD_IN_S, stretch.offset_s)
            self._view.player.go(timeline, at_s, episode.right if play else None)

    def _press(self, at_s: float, action: str) -> None:
        with telling(self._said), hold():
            self._actions[action](at_s)

    def _pick(self, event: Any) -> None:
        people, lane = self._view.timeline.people, round(event.y)
        if 0 <= lane < len(people):
            self._person.value = people[lane]
            hits = [
                e
                for e in self._episodes()
                if e.person == people[lane] and e.left <= event.x < e.right
            ]
            if hits:
                self._choose(hits[0], cue=False)

    def _step(self, by: int) -> None:
        episodes = self._episodes()[::by]
        here = self._current
        beyond = [
            e
            for e in episodes
            if here is None or (e[:3] > here[:3] if by > 0 else e[:3] < here[:3])
        ]
        if not beyond:
            raise AolmeError(f"There is no {'later' if by > 0 else 'earlier'} episode.")
        self._choose(beyond[0])

    def _change_lane(self, by: int) -> None:
        if people := self._view.timeline.people:
            self._person.value = people[(people.index(self._person.value) + by) % len(people)]

    def _chosen(self) -> Episode:
        if self._current is None:
            raise AolmeError("Choose an episode first: click one on the map, or press N.")
        return self._current

    def _judge(self, what: str, is_active: bool) -> None:
        episode = self._chosen()
        self._save(what, [self._verdict(episode.person, is_active, *episode[:2])], then_next=True)

    def _reassign(self, number: int, at_s: float) -> None:
        episode, people = self._chosen(), self._view.timeline.people
        if number >= len(people):
            raise AolmeError(f"There is no person {number + 1} in this session.")
        who = dict.fromkeys([episode.person], False) | {people[number]: True}
        verdicts = [self._verdict(person, flag, *episode[:2]) for person, flag in who.items()]
        self._save(f"Given to {people[number]}", verdicts, then_next=True)

    def _trim_start(self, at_s: float) -> None:
        episode = self._chosen()
        self._trim(episode, at_s, episode.right, (episode.left, at_s))

    def _trim_end(self, at_s: float) -> None:
        episode = self._chosen()
        self._trim(episode, episode.left, at_s, (at_s, episode.right))

    def _trim(
        self, episode: Episode, left: float, right: float, cut_off: tuple[float, float]
    ) -> None:
        """An edge may move outwards too."""
        verdicts = [self._verdict(episode.person, True, left, right)]
        if cut_off[1] - cut_off[0] > 0.001:
            verdicts.append(self._verdict(episode.person, False, *cut_off, least_s=0))
        self._save("Trimmed", verdicts)

    def _begin(self, at_s: float) -> None:
        self._began_s = at_s
        self._said.object = boxed(
            [f"Started at {clock(self._view.timeline.locate(at_s)[1])}. Press O where it ends."]
        )

    def _add(self, at_s: float) -> None:
        if self._began_s is None or not self._person.value:
            raise AolmeError(
                "Choose a person, and press I where the episode starts. Seats name people."
            )
        person, span = self._person.value, (self._began_s, at_s)
        self._save(f"Added for {person}", [self._verdict(person, True, *span)])
        self._began_s = None
        self._choose(self._same_as(Episode(*span, person, "labels")), cue=False)

    def _mark_checked(self, at_s: float) -> None:
        stretch, activity = self._video_at(at_s), self._activity.value
        inside = [
            e
            for e in self._episodes()
            if stretch.offset_s <= e.left < stretch.offset_s + stretch.length_s
        ]
        if left := sum(episode.source == "model" for episode in inside):
            raise AolmeError(f"Part {stretch.part} still has {left} episodes to accept or reject.")
        edit = Checked(activity=activity, start_s=0, end_s=stretch.length_s)
        self._save(
            f"Part {stretch.part} is marked as fully coded for {activity}",
            [(str(stretch.video_id), edit)],
        )

    def _video_at(self, at_s: float) -> Stretch:
        if not (stretch := self._view.timeline.locate(at_s)[0]).video_id:
            raise AolmeError(f"Part {stretch.part} is missing from the lake.")
        return stretch

    def _verdict(
        self, person: str, is_active: bool, left: float, right: float, least_s: float = LEAST_S
    ) -> tuple[str, Edit]:
        stretch = self._video_at(left)
        start_s, end_s = (round(edge - stretch.offset_s, 3) for edge in (left, right))
        if end_s - start_s < least_s or end_s > stretch.length_s + LEAST_S:
            raise AolmeError("An episode must end after it starts, and within its own part.")
        facts = {
            "person": person,
            "activity": self._activity.value,
            "start_s": start_s,
            "end_s": end_s,
        }
        query = (WHERE, facts | {"video_id": stretch.video_id})
        (boxes,) = select_all(self._visit.store, [query], Chosen.named(self._view.session))
        box: Box | None = tuple(boxes.iloc[0]) if len(boxes) else None
        return str(stretch.video_id), Verdict(**facts, is_active=is_active, box=box)

    def _save(self, what: str, edits: list[tuple[str, Edit]], then_next: bool = False) -> None:
        judged, author = self._current, self._reviewer.name
        step = self._editor.save(self._view.session, self._visit.user or author, edits)
        self._steps.append((step, what, judged))
        self._view.refresh()
        self._said.object = boxed([f"{what}, and saved."], "done")
        if then_next and judged:
            unjudged = [each for each in self._episodes() if each.source == "model"]
            self._choose(next((each for each in unjudged if each[:3] > judged[:3]), None))

    def _undo(self, at_s: float) -> None:
        if not self._steps:
            raise AolmeError("There is nothing to undo in this visit.")
        step, what, episode = self._steps[-1]
        self._editor.undo(step)
        self._steps.pop()
        self._view.refresh()
        self._said.object = boxed([f"Undone: {what[0].lower()}{what[1:]}."], "done")
        self._choose(self._same_as(episode), play=False)


MODES: dict[str, tuple[str, Any]] = {
    "": ("Episodes", ReviewPage),
    "audit": ("Audit", AuditPage),
    "unsure": ("Where the model is unsure", UnsurePage),
}
SWITCH = """
    const address = new URL(location);
    address.searchParams.set("mode", modes[cb_obj.active]);
    location = address;"""


def build(visit: Visit) -> Any:
    if visit.site.sessions().empty:
        return empty_lake()
    title, page = MODES.get(visit.argument("mode"), MODES[""])
    titles = [name for name, _ in MODES.values()]
    switch = pn.widgets.RadioButtonGroup(options=titles, value=title, align="end", margin=(5, 20))
    switch.jscallback(value=SWITCH, args={"modes": list(MODES)})
    layout = page(visit).layout
    layout[0].append(switch)
    return layout
