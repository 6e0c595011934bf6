"""A session's chooser, map and player, which three pages are built on."""

from collections.abc import Callable
from typing import Any

import pandas as pd
import panel as pn
from panel.io import hold

from aolme_lake.answers.activity_map import ActivityMap, legend
from aolme_lake.answers.timeline import Timeline

from .player import Player
from .shell import Visit
from .widgets import WIDE, card, html, telling

PRESS = 'window.dispatchEvent(new CustomEvent("aolme:press", {detail: action}))'


class SessionView:
    def __init__(
        self,
        visit: Visit,
        on_change: Callable[[bool], None],
        link_template: str | None = None,
        **player: Any,
    ) -> None:
        """`on_change` is told whether it is another session, or the same one with new results."""
        self._visit, self._on_change = visit, on_change
        sessions = visit.site.sessions()
        names = list(sessions["session"])
        labels = [
            name if pd.isna(date) else f"{name.rpartition('-')[0]}, {date:%d %b %Y}"
            for name, date in zip(names, sessions["date"], strict=True)
        ]
        wanted = visit.argument("session") or names[0]
        self._generation = visit.site.generation()
        self.timeline = Timeline.load(visit.store, wanted)
        self.chooser = pn.widgets.Select(
            label="Session",
            options=dict(zip(labels, names, strict=True)),
            value=wanted,
            width=240,
            css_classes=["session"],
        )
        self.chooser.param.watch(lambda event: self._open(event.new), "value")
        self.map, self.legend, self.message = ActivityMap(link_template), html(), html()
        self.player = Player(version=self._generation.decode(), visible=not link_template, **player)
        self.compared: str | None = None
        stretches = self.timeline.stretches
        stretch = stretches[min(max(int(visit.number("part")), 1), len(stretches)) - 1]
        self.opened_at_s = stretch.offset_s + min(visit.number("t"), stretch.length_s)
        self.player.go(self.timeline, self.opened_at_s)
        self.draw()
        visit.poll(self.refresh)

    @property
    def session(self) -> str:
        return self.timeline.session

    def map_card(self, *more: Any) -> pn.Column:
        return card(self.legend, pn.pane.Bokeh(self.map.figure, margin=(0, 10), **WIDE), *more)

    def activity_chooser(self) -> pn.widgets.Select:
        return pn.widgets.Select(label="Activity", options=self.timeline.activities, width=130)

    def draw(self) -> None:
        compared = self.compared if self.compared in self.timeline.activities else None
        self.map.show(self.timeline, compared)
        self.legend.object = legend(self.timeline, compared)

    def refresh(self) -> None:
        """Take in what this page, another browser or a run has changed."""
        if self._visit.site.generation() != self._generation:
            self._open(self.session)

    def _open(self, session: str) -> None:
        with telling(self.message), hold():
            is_other, before = session != self.session, self.timeline
            self._generation = self._visit.site.generation()
            self.timeline = Timeline.load(self._visit.store, session)
            if not is_other and all(
                rows.equals(before.tables[name]) for name, rows in self.timeline.tables.items()
            ):
                return
            self.player.version = self._generation.decode()
            if is_other or before.stretches != self.timeline.stretches:
                self.message.object = ""
                self.player.go(self.timeline, 0)
            self.draw()
            self._on_change(is_other)


class Reviewer:
    """Whom verdicts are put down to. A login outranks whatever the field holds."""

    def __init__(self, visit: Visit) -> None:
        self._visit = visit
        self.field = pn.widgets.TextInput(
            label="Reviewer",
            value=visit.author,
            disabled=bool(visit.user),
            width=170,
            max_length=100,
        )

    @property
    def name(self) -> str:
        return self._visit.user or self.field.value.strip() or self._visit.author


def button(label: str, action: str, **options: Any) -> pn.widgets.Button:
    """Its press goes through the player, which alone knows the exact moment."""
    widget = pn.widgets.Button(label=label, **{"margin": (4, 0, 4, 10), **options})
    widget.js_on_click(args={"action": action}, code=PRESS)
    return widget
