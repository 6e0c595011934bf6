"""One session: its activity map beside its video."""

from typing import Any

import pandas as pd
import panel as pn

from aolme_lake.answers.ask import ask
from aolme_lake.answers.timeline import Timeline
from aolme_lake.lake.query import Chosen

from ..session_view import SessionView
from ..shell import Visit
from ..widgets import WIDE, boxed, card, empty_lake, heading, hint, html, plain_table

EPISODES = "Episodes"


class SessionPage:
    def __init__(self, visit: Visit) -> None:
        self._store, links = visit.store, visit.site.link_template
        self._view = view = SessionView(visit, lambda _: self._show(), links)
        self._mode = pn.widgets.Select(
            label="Show", options=[EPISODES], width=240, css_classes=["mode"]
        )
        self._totals, self._notes = html(), html()
        self._show()
        self._mode.param.watch(self._compare, "value")
        opens = "open it on the video server" if links else "watch that moment"
        left = view.map_card(hint(f"Click the map to {opens}. Scroll to zoom, and drag to move."))
        right = view.player if links else card(view.player, width=560)
        self.layout = pn.Column(
            pn.Row(view.chooser, self._mode),
            view.message,
            pn.Row(left, right, **WIDE),
            card(heading("Minutes"), self._totals, self._notes),
            **WIDE,
        )

    def _show(self) -> None:
        timeline = self._view.timeline
        compared = {f"Model against labels: {name}": name for name in timeline.activities}
        self._mode.options = {EPISODES: EPISODES, **compared}
        self._totals.object = plain_table(_totals(timeline)) if timeline.people else ""
        notes = [
            note
            for activity in timeline.activities
            for note in ask(
                self._store, "who-did-most", Chosen.named(timeline.session), {"activity": activity}
            ).attrs["notes"]
        ]
        self._notes.object = boxed(dict.fromkeys(notes))

    def _compare(self, event: Any) -> None:
        self._view.compared = None if event.new == EPISODES else event.new
        self._view.draw()


def _totals(timeline: Timeline) -> pd.DataFrame:
    rows = timeline.tables["participation"]
    people = rows.drop_duplicates("person").set_index("person").loc[timeline.people, ["role"]]
    for activity in timeline.activities:
        own = rows[rows["activity"] == activity].set_index("person")
        people[activity] = (own["active_s"] / 60).round(1)
        audited = timeline.tables["estimates"].query("activity == @activity").set_index("person")
        if len(audited):
            figures = audited[["audited_minutes", "minutes_low", "minutes_high"]].to_numpy()
            texts = ["{:.1f} ({:.1f} to {:.1f})".format(*each) for each in figures]
            people[f"{activity}, audited"] = pd.Series(texts, audited.index)
        people[f"observed for {activity}"] = (own["observed_s"] / 60).round(1)
    return people.reset_index().rename(columns=str.capitalize)


def build(visit: Visit) -> Any:
    return empty_lake() if visit.site.sessions().empty else SessionPage(visit).layout
