"""The Seats page's cards: each automatic seat with its pictures, and each change of scene."""

from collections.abc import Callable
from functools import partial
from html import escape
from typing import Any

import pandas as pd
import panel as pn

from aolme_lake.activity.edits import Edit, SeatAt, SeatChoice
from aolme_lake.answers.thumbnails import thumbnails
from aolme_lake.answers.timeline import clock
from aolme_lake.corpus.people import name_key, naming
from aolme_lake.errors import AolmeError
from aolme_lake.lake.query import Chosen, select_all

from ..session_view import SessionView
from ..shell import Visit
from ..widgets import WIDE, card, heading, hint, html

MOST_CARDS, MOST_NAMES, MOST_CHANGES = 24, 12, 40
NAMES = f"""
    SELECT person FROM people WHERE NOT is_seat(person)
    UNION SELECT facilitator FROM videos WHERE facilitator IS NOT NULL
    UNION SELECT person FROM roster
    WHERE upper(group_id) = upper($group_id) AND coalesce(cohort, $cohort) = $cohort
      AND coalesce(level, $level) = $level AND upper(coalesce(school, $school)) = upper($school)
    UNION SELECT person FROM roster WHERE group_id IS NULL QUALIFY count(*) OVER () <= {MOST_NAMES}
    ORDER BY ALL"""
CHANGES = {
    "small move": "The camera moved a little, and the seats follow",
    "large move": "The camera moved far",
    "view hidden": "The view was hidden or changing",
    "exchange": "People changed seats, and the seats follow them",
    "new seats": "These seats are new since the camera moved. Name or merge them",
}
DOUBTS = {
    "large move": "after a large camera move. Move the boxes, or confirm them",
    "exchange": "after a change of seats. Move the boxes, or confirm them",
}
Save = Callable[[list[tuple[str, Edit]], str], None]


class SeatCards:
    def __init__(self, visit: Visit, view: SessionView, save: Save, guarded: Callable) -> None:
        self._visit, self._view, self._save, self._guarded = visit, view, save, guarded
        self._homes: dict[str, pd.DataFrame] = {}
        self._shown = pd.DataFrame()
        self._cards, self._changes = pn.FlexBox(**WIDE), pn.Column(**WIDE)
        self._found = card(
            heading("Seats that were found"),
            hint("Click a name to give it to a seat. No video is analysed again."),
            self._cards,
        )
        self._moves = card(heading("Camera moves and changes of seats"), self._changes)
        self.layout = pn.Column(self._found, self._moves, **WIDE)

    def show(self, automatic: pd.DataFrame, changes: pd.DataFrame) -> None:
        by_seat = {str(person): own for person, own in automatic.groupby("person")}
        self._homes = {name: by_seat[name] for name in sorted(by_seat, key=lambda n: (len(n), n))}
        # Unchanged cards are kept, with any name that is being typed.
        if not automatic.equals(self._shown):
            self._shown, names = automatic, self._names() if self._homes else []
            self._cards[:] = [self._card(seat, names) for seat in list(self._homes)[:MOST_CARDS]]
        self._changes[:] = self._listed(changes)
        self._found.visible, self._moves.visible = bool(self._homes), bool(len(changes))

    def choose(self, seat: str, what: str, at_s: float = 0, **facts: Any) -> None:
        if seat not in self._homes:
            raise AolmeError(f"{seat} is not an automatic seat.")
        stretch, time_s = self._view.timeline.locate(at_s)
        video_id = stretch.video_id if what == "split_seat_in_time" else None
        choice = SeatChoice(what=what, seat=self._where(seat), time_s=round(time_s, 1), **facts)  # type: ignore[arg-type]
        done = f"{seat} is now {choice.new_name}." if choice.new_name else f"{seat} is changed."
        self._save([(video_id or self._homes[seat]["video_id"].iloc[0], choice)], done)

    def _where(self, seat: str) -> SeatAt:
        rows = self._homes[seat]
        row = rows.iloc[(rows["end_s"] - rows["start_s"]).argmax()]
        stretch = next(s for s in self._view.timeline.stretches if s.video_id == row["video_id"])
        return SeatAt(
            part=stretch.part,
            time_s=(row["start_s"] + row["end_s"]) / 2,
            across=(row["x"] + row["width"] / 2) / stretch.width,
            down=(row["y"] + row["height"] / 2) / stretch.height,
        )

    def _names(self) -> list[str]:
        """Those of the group's other sessions and roster, or of a short roster with no groups."""
        group = Chosen.named(self._view.session)._replace(date=None)
        keys = {key: getattr(group, key) for key in ("cohort", "level", "school", "group_id")}
        (known,) = select_all(self._visit.store, [(NAMES, keys)], group)
        names = {name_key(name): name for name in known["person"] if naming(name) != "seat"}
        return list(names.values())[:MOST_NAMES]

    def _card(self, seat: str, names: list[str]) -> pn.Column:
        def on(what: str, **facts: Any) -> Callable[[Any], None]:
            return lambda _: self._guarded(partial(self.choose, seat, what, **facts))

        small: dict[str, Any] = {"margin": (2, 0, 2, 10)}
        offered = [
            pn.widgets.Button(label=name[:20], on_click=on("name_seat", new_name=name), **small)
            for name in names
            if name not in self._homes
        ]
        typed = pn.widgets.TextInput(
            placeholder="Another name, then Enter", max_length=100, width=215, **small
        )
        typed.param.watch(
            lambda _: on("name_seat", new_name=typed.value_input or "")(None), "enter_pressed"
        )
        strip = thumbnails(self._visit.store.root, self._homes[seat])
        others = [other for other in self._homes if other != seat]
        same = pn.widgets.Select(options=["Merge with…", *others], width=160, **small)
        same.param.watch(
            lambda event: on("merge_seats", other=self._where(event.new))(None), "value"
        )
        split = pn.widgets.Button(label="Split: two people", on_click=on("split_seat"), **small)
        return pn.Column(
            html(f"<b>{escape(seat)}</b>"),
            pn.pane.JPG(strip, alt_text="Three moments of this seat", margin=(0, 10)),
            pn.FlexBox(*offered, typed, **WIDE),
            pn.Row(same, split),
            width=385, css_classes=["seat"], margin=(0, 0, 12, 0),
        )  # fmt: skip

    def _listed(self, changes: pd.DataFrame) -> list[Any]:
        """What needs a look comes first."""
        lines = []
        offsets = {s.video_id: (s.part, s.offset_s) for s in self._view.timeline.stretches}
        changes = changes[changes["video_id"].isin(offsets)]
        for (is_fine, video_id, _, what), own in changes.groupby(
            [~changes["needs_look"], "video_id", "start_s", "what"]
        ):
            part, offset_s = offsets[str(video_id)]
            text = CHANGES[str(what)]
            if people := ", ".join(own["person"].dropna()):
                text = f"Nothing is credited to {people} {DOUBTS[str(what)]}"
            start_s, end_s = own["start_s"].min(), own["end_s"].max()
            text = f"Part {part}, {clock(start_s)} to {clock(end_s)}: {text}."
            go = pn.widgets.Button(label="Show", width=80, margin=(2, 10))
            at_s = offset_s + min(start_s + 7, end_s)
            go.on_click(lambda _, at_s=at_s: self._view.player.go(self._view.timeline, at_s))
            markup = escape(text) if is_fine else f"<b>Needs a look.</b> {escape(text)}"
            lines.append(pn.Row(go, html(markup, align="center"), **WIDE))
        more = [hint(f"And {len(lines) - MOST_CHANGES:,} more.")] * (len(lines) > MOST_CHANGES)
        return [*lines[:MOST_CHANGES], *more]
