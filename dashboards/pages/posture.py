"""One session's postures beside its video, and how such measures go with self-reports."""

import asyncio
from typing import Any

import numpy as np
import pandas as pd
import panel as pn

from aolme_lake.answers.ask import ask
from aolme_lake.answers.posture import FINDING, NO_POSES
from aolme_lake.answers.timeline import Timeline, clock
from aolme_lake.lake.query import Chosen, select_all
from aolme_lake.lake.state_model import StateModel, current_states
from aolme_lake.vision.keypoints import POSES_PER_S

from .. import charts, posture_charts
from ..session_view import SessionView
from ..shell import Visit
from ..widgets import (
    WIDE,
    boxed,
    card,
    empty_lake,
    heading,
    hint,
    html,
    notice,
    plain_table,
    telling,
)

TABLES = ("posture_states", "transitions", "posture_events")
PAPER = (
    'That study is "Computer Vision and Human Behaviour, Emotion and Cognition Detection: '
    'A Use Case on Student Engagement".'
)
SCOPES = ["All sessions", "This session"]
SEEK = "window.dispatchEvent(new CustomEvent('aolme:seek', {{detail: {:.1f}}}))"
MOST_EVENTS_LISTED = 200


class PosturePage:
    def __init__(self, visit: Visit) -> None:
        self._store = visit.store
        self._view = view = SessionView(visit, lambda _: self._show(), layers=[])
        self._plots, self._looks = pn.Column(**WIDE), html(css_classes=["looks"])
        self._events = pn.FlexBox(css_classes=["events"], **WIDE)
        self._scope = pn.widgets.RadioButtonGroup(options=SCOPES, margin=(4, 10))
        self._scope.param.watch(self._relate, "value")
        self._regression, self._message = pn.Column(**WIDE), html()
        self._show()
        self.layout = pn.Column(
            notice(f"{FINDING} {PAPER}"),
            view.chooser,
            view.message,
            pn.Row(card(self._plots, self._events), card(view.player, width=480), **WIDE),
            card(heading("What each state looks like"), self._looks),
            card(
                heading("Measures and self-reports"), self._scope, self._message, self._regression
            ),
            **WIDE,
        )

    def _show(self) -> None:
        timeline, model = self._view.timeline, current_states(self._store.root)
        queries = [(f"FROM {name}", None) for name in TABLES]
        frames = select_all(self._store, queries, Chosen.named(timeline.session))
        timeline = Timeline(
            timeline.session, {**timeline.tables, **dict(zip(TABLES, frames, strict=True))}
        )
        runs = timeline.on_clock("posture_states")
        if model and set(runs["states_model"]) == {model.name}:
            self._draw(timeline, runs, model)
        else:
            self._plots[:], self._events[:], self._looks.object = [notice(NO_POSES)], [], ""
        pn.state.onload(self._relate)

    def _draw(self, timeline: Timeline, runs: pd.DataFrame, model: StateModel) -> None:
        colours, events = (
            posture_charts.state_colours(len(model.centres)),
            timeline.on_clock("posture_events"),
        )
        people = sorted(
            set(runs["person"]), key=lambda name: (name.rstrip("0123456789"), len(name), name)
        )
        plots = (
            posture_charts.ribbons(runs, people, colours),
            posture_charts.transition_curve(_curve(timeline), events),
        )
        posture_charts.on_timeline(timeline.length_s, *plots)
        self._plots[:] = [
            heading("Posture states"),
            pn.pane.Bokeh(plots[0], margin=(0, 10), **WIDE),
            heading("Changing posture together"),
            pn.pane.Bokeh(plots[1], margin=(0, 10), **WIDE),
            hint(
                f"Events: {len(events)}. Each begins at the dashed line. Click anywhere to watch."
            ),
        ]
        self._events[:] = [
            _event_button(*row)
            for row in events[["left", "reacted", "people"]].to_numpy()[:MOST_EVENTS_LISTED]
        ]
        seconds = (runs["right"] - runs["left"]).groupby(runs["state"]).sum()
        shares = seconds / seconds.sum()
        figures = (
            f"<figure>{posture_charts.state_picture(pose, colour)}"
            f"<figcaption>State {state}: {shares.get(state, 0):.0%}</figcaption></figure>"
            for state, (pose, colour) in enumerate(zip(model.looks, colours, strict=True), 1)
        )
        self._looks.object = f'<div class="states">{"".join(figures)}</div>'

    async def _relate(self, *_: object) -> None:
        """After the rest is shown, since fitting takes seconds."""
        asked = self._scope.value, self._view.session
        chosen = Chosen() if asked[0] == SCOPES[0] else Chosen.named(asked[1])
        with telling(self._message):
            answer = await asyncio.to_thread(ask, self._store, "self-report-regression", chosen, {})
            if asked == (self._scope.value, self._view.session):
                self._regression[:] = _regression(answer)


def _curve(timeline: Timeline) -> pd.DataFrame:
    offsets = {stretch.video_id: stretch.offset_s for stretch in timeline.stretches}
    rows = timeline.tables["transitions"]
    steps = ((rows["time_s"] + rows["video_id"].map(offsets)) * POSES_PER_S).round().astype(int)
    rows = rows[["transition", "threshold"]].groupby(steps).max()
    rows = rows.reindex(np.arange(round(timeline.length_s * POSES_PER_S)))
    return rows.assign(at_s=rows.index / POSES_PER_S)


def _event_button(at_s: float, reacted: float, people: float) -> pn.widgets.Button:
    button = pn.widgets.Button(
        label=f"{clock(at_s)} ({reacted:.0f} of {people:.0f})", margin=(2, 0, 2, 10)
    )
    button.js_on_click(code=SEEK.format(at_s))
    return button


def _regression(answer: pd.DataFrame) -> list[Any]:
    notes = html(boxed(note for note in answer.attrs["notes"] if note != FINDING))
    if answer.empty:
        return [notes]
    fitted = answer.dropna(subset="effect")
    # Each measure has a unit of its own, so the chart scales all by their spread.
    scaled = fitted[["effect", "effect_low", "effect_high"]].mul(fitted["measure_sd"], axis=0)
    values = scaled.iloc[:, :1].set_axis(["Change in score for one standard deviation"], axis=1)
    chart = (
        [pn.pane.Bokeh(charts.bars(fitted["measure"], values, limits=scaled.iloc[:, 1:]), **WIDE)]
        if len(fitted)
        else []
    )
    table = answer.drop(columns=["measure_sd", "change_per_hour"]).dropna(axis=1, how="all")
    return [
        *chart,
        html(plain_table(table.round(3).rename(columns=lambda key: key.replace("_", " ")))),
        notes,
    ]


def build(visit: Visit) -> Any:
    return empty_lake() if visit.site.sessions().empty else PosturePage(visit).layout
