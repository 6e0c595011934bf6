"""The whole corpus: how much there is, what state it is in, and the way to each session."""

import asyncio
import datetime as dt
import time
from html import escape
from typing import Any

import pandas as pd
import panel as pn

from aolme_lake.lake.progress import Progress, read_progress

from .. import charts
from ..shell import Visit
from ..site import FRESH_FOR_S
from ..widgets import WIDE, card, data_table, empty_lake, heading, hint, html

KEYS = {"Cohort": "cohort", "Level": "level", "School": "school", "Group": "group_id"}
KINDS = {
    "done": "Processed",
    "damaged": "Processed",
    "pending": "Waiting",
    "stale": "Waiting",
    "failed": "Failed",
    "unreadable": "Failed",
    "missing": "Missing",
}
COUNTS = ["Processed", "Waiting", "Failed", "Missing"]
ALL = "All"


class CorpusPage:
    def __init__(self, visit: Visit) -> None:
        self._site, self._generation = visit.site, visit.site.generation()
        self._filters = {
            key: pn.widgets.Select(label=name, options=[ALL], width=110)
            for name, key in KEYS.items()
        }
        self._by = pn.widgets.RadioButtonGroup(options=list(KEYS), value="Group", align="center")
        self._progress, self._tiles = html(), html(margin=0)
        self._chart, self._sessions, self._troubles = (pn.Column(**WIDE) for _ in range(3))
        self._load(*visit.site.overview())
        self._show_progress(read_progress(visit.store.root))
        for widget in [*self._filters.values(), self._by]:
            widget.param.watch(lambda _: self._show(), "value")
        visit.poll(self._poll)
        self.layout = pn.Column(
            self._progress,
            pn.Row(*self._filters.values()),
            self._tiles,
            pn.Row(
                card(pn.Row(heading("Hours by"), self._by), self._chart, width=470),
                card(
                    heading("Sessions"),
                    hint("Click one to open it. The last four columns count videos."),
                    self._sessions,
                ),
                **WIDE,
            ),
            self._troubles,
            **WIDE,
        )

    def _load(self, sessions: pd.DataFrame, videos: pd.DataFrame) -> None:
        self._loaded_at = time.monotonic()
        self._videos = videos.assign(kind=videos["state"].map(KINDS))
        counts = pd.crosstab(self._videos["session"], self._videos["kind"]).reindex(columns=COUNTS)
        keys = sessions[list(KEYS.values())].astype("string").fillna("other")
        self._rows = (
            sessions.assign(**keys).join(counts, on="session").fillna(dict.fromkeys(COUNTS, 0))
        )
        for key, widget in self._filters.items():
            widget.options = [ALL, *self._rows[key].unique()]
        self._show()

    def _show(self) -> None:
        rows = self._rows
        for key, widget in self._filters.items():
            rows = rows if widget.value == ALL else rows[rows[key] == widget.value]
        videos = self._videos[self._videos["session"].isin(rows["session"])]
        self._tiles.object = _tiles(rows, videos)
        self._chart[:] = [_hours_chart(rows, KEYS[self._by.value])] if len(rows) else []
        shown = rows.assign(
            Session=rows["session"], Minutes=(rows["hours"] * 60).round().replace(0, None),
            Labelled=rows["is_labelled"].map({True: "yes", False: ""}),
        )  # fmt: skip
        self._sessions[:] = [
            _session_links(
                shown[["Session", "Minutes", "Labelled", *COUNTS]].astype({"Minutes": float})
            )
        ]
        troubles = videos[videos["state"].isin(["failed", "unreadable", "damaged", "stale"])]
        table = troubles[["session", "part", "state", "why"]].rename(columns=str.capitalize)
        self._troubles[:] = (
            [card(heading("Needs attention"), _session_links(table))] if len(table) else []
        )

    async def _poll(self) -> None:
        was_running = bool(self._progress.object)
        self._show_progress(read_progress(self._site.store.root))
        # Following every verdict would slow down whoever is reviewing.
        is_due = was_running or time.monotonic() > self._loaded_at + FRESH_FOR_S
        if is_due and (generation := self._site.generation()) != self._generation:
            self._generation = generation
            self._load(*await asyncio.to_thread(self._site.overview))

    def _show_progress(self, progress: Progress | None) -> None:
        if progress is None:
            self._progress.object = ""
            return
        done_s, total_s, elapsed_s = progress
        text = f"{done_s / 3600:.2f} of {total_s / 3600:.2f} h" if total_s else "starting"
        if done_s:
            text += (
                f", about {dt.timedelta(seconds=round(elapsed_s * (total_s / done_s - 1)))} left"
            )
        self._progress.object = (
            f'<div class="box note"><p>A run is under way: {text}.</p>'
            f'<progress max="{total_s or 1}" value="{done_s}"></progress></div>'
        )


def _tiles(sessions: pd.DataFrame, videos: pd.DataFrame) -> str:
    hours, processed = sessions["hours"].sum(), videos[(videos["kind"] == "Processed")]
    tiles = {
        "sessions": f"{len(sessions):,}",
        "of video": _length(hours),
        "processed": _length(processed["minutes"].sum() / 60),
        "sessions labelled": f"{sessions['is_labelled'].sum():,}",
        **{f"videos {kind.lower()}": f"{int(sessions[kind].sum()):,}" for kind in COUNTS[1:]},
    }
    items = (f"<div><b>{value}</b>{escape(name)}</div>" for name, value in tiles.items())
    return f'<div class="tiles">{"".join(items)}</div>'


def _length(hours: float) -> str:
    return f"{hours * 60:.0f} min" if hours < 1 else f"{hours:,.{int(hours < 100)}f} h"


def _hours_chart(sessions: pd.DataFrame, key: str) -> Any:
    is_named = sessions["cohort"] != "other"
    groups = sessions["session"].str.rpartition("-")[0].where(is_named, "other")
    sums = sessions.groupby(groups if key == "group_id" else key, sort=False)["hours"].agg(
        ["sum", "size"]
    )
    names = pd.Series([f"{name} ({count})" for name, count in sums["size"].items()])
    most = 12
    shown = f" The first {most} of {len(sums)} are shown: filter to see others." * (
        len(sums) > most
    )
    chart = charts.bars(names.head(most), sums[["sum"]].head(most).rename(columns={"sum": "hours"}))
    return pn.Column(hint(f"Sessions in brackets.{shown}"), pn.pane.Bokeh(chart, **WIDE), **WIDE)


def _session_links(rows: pd.DataFrame) -> pn.widgets.Tabulator:
    """The first column is a session's name, which holds only letters, digits and hyphens."""
    table = data_table(rows)
    table.formatters = table.formatters | {"c0": {"type": "link", "urlPrefix": "session?session="}}
    if "Why" in rows:
        table.formatters["c3"], table.widths = {"type": "textarea"}, {"c3": 820}
    return table


def build(visit: Visit) -> Any:
    return empty_lake() if visit.site.sessions().empty else CorpusPage(visit).layout
