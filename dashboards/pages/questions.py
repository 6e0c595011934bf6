"""Each named question as a chart and a table, for the sessions that the user chooses."""

import asyncio
import datetime as dt
from typing import Any

import pandas as pd
import panel as pn

from aolme_lake.answers.ask import DEFAULTS, QUESTIONS, ask
from aolme_lake.lake.query import Chosen, select_all

from .. import charts
from ..shell import Visit
from ..widgets import (
    WIDE,
    boxed,
    card,
    data_table,
    download,
    empty_lake,
    heading,
    hint,
    html,
    telling,
)

ALL = "All"
KEYS = {"Cohort": "cohort", "Level": "level", "School": "school", "Date": "date"}
CHOICES = """
    SELECT DISTINCT activity, person, person_id FROM participation
    WHERE NOT is_seat(person) AND role <> 'facilitator' ORDER BY person, person_id
"""
FIRST = "who-typed-most"
CHARTED = [name for name, question in QUESTIONS.items() if "chart" in question]


class QuestionsPage:
    def __init__(self, visit: Visit) -> None:
        self._store, self._turn = visit.store, 0
        sessions = visit.site.sessions()
        self._groups = {
            Chosen.named(name)._replace(date=None): label
            for name, label in zip(sessions["session"], _group_names(sessions), strict=True)
        }
        people, activities = select_all(
            visit.store,
            [(CHOICES, None), ("SELECT DISTINCT activity FROM session_totals ORDER BY ALL", None)],
            Chosen(),
        )
        wide = {"width": 270}
        wanted = visit.argument("question")
        self._question = pn.widgets.Select(
            label="Question",
            options={name.replace("-", " ").capitalize(): name for name in CHARTED},
            value=wanted if wanted in CHARTED else FIRST,
            size=len(CHARTED),
            css_classes=["question"],
            **wide,
        )
        self._options: dict[str, Any] = {
            "activity": pn.widgets.Select(
                label="Activity", options=list(activities["activity"]), value="typing", **wide
            ),
            "person": pn.widgets.Select(
                label="Student",
                options={"Everyone": "", **_students(people)},
                css_classes=["student"],
                **wide,
            ),
            "least_s": pn.widgets.IntInput(
                label="Engaged after (seconds)", value=DEFAULTS["least_s"], start=0, **wide
            ),
            "within_s": pn.widgets.IntInput(
                label="Longest pause (seconds)", value=DEFAULTS["within_s"], start=0, **wide
            ),
        }
        self._filters = {
            key: pn.widgets.Select(
                label=name,
                options=[ALL, *map(str, sorted(sessions[key].dropna().unique()))],
                width=125,
            )
            for name, key in KEYS.items()
        }
        self._compared = pn.widgets.MultiChoice(
            label="Groups to compare",
            options=list(self._groups.values()),
            placeholder="All groups",
            max_items=8,
            css_classes=["groups"],
            **WIDE,
        )
        self._result, self._message = pn.Column(**WIDE), html()
        for widget in [
            self._question,
            self._compared,
            *self._options.values(),
            *self._filters.values(),
        ]:
            widget.param.watch(self._update, "value")
        self._show(self._answer())
        self.layout = pn.Row(
            card(self._question, *self._options.values(), width=310),
            pn.Column(
                pn.Row(*self._filters.values(), self._compared, **WIDE),
                self._message,
                self._result,
                **WIDE,
            ),
            **WIDE,
        )

    async def _update(self, event: Any) -> None:
        self._turn = turn = self._turn + 1
        self._result.loading, self._message.object = True, ""
        try:
            with telling(self._message):
                answer = await asyncio.to_thread(self._answer)
                if turn == self._turn:
                    self._show(answer)
        finally:
            if turn == self._turn:
                self._result.loading, self._result.visible = False, not self._message.object

    def _answer(self) -> pd.DataFrame:
        """Each compared group is asked alone, since some questions pool all that they see."""
        name = self._question.value
        options = {key: self._options[key].value for key in QUESTIONS[name].get("options", ())}
        options = {key: value for key, value in options.items() if value != ""}
        keys: dict[str, Any] = {
            key: widget.value for key, widget in self._filters.items() if widget.value != ALL
        }
        chosen = Chosen(**keys)
        groups = {
            group: label for group, label in self._groups.items() if label in self._compared.value
        }
        if not groups:
            return ask(self._store, name, chosen, options)
        answers = {
            label: ask(self._store, name, group._replace(date=chosen.date), options)
            for group, label in groups.items()
        }
        rows = pd.concat(
            [own.assign(group=label) for label, own in answers.items()], ignore_index=True
        )
        rows.attrs["notes"] = [
            f"{label}: {note}" for label, own in answers.items() for note in own.attrs["notes"]
        ]
        return rows

    def _show(self, answer: pd.DataFrame) -> None:
        name = self._question.value
        for key, widget in self._options.items():
            widget.visible = key in QUESTIONS[name].get("options", ())
        for key, widget in self._filters.items():
            widget.disabled = key != "date" and bool(self._compared.value)
        top = pn.Row(heading(QUESTIONS[name]["asks"]), download(name, lambda: answer), **WIDE)
        notes = html(boxed(answer.attrs["notes"]))
        if answer.empty:
            self._result[:] = [card(top, hint("No rows for these sessions."), notes)]
            return
        unknown = [
            key
            for key in (*Chosen._fields, "seat_date")
            if key in answer and answer[key].isna().all()
        ]
        table = data_table(
            answer.drop(columns=unknown).rename(columns=lambda key: key.replace("_", " "))
        )
        self._result[:] = [card(top, *_chart(answer, QUESTIONS[name]["chart"]), notes), card(table)]


def _group_names(rows: pd.DataFrame) -> pd.Series:
    keys = rows[["cohort", "level", "school", "group_id"]].astype("string")
    return (
        "C" + keys["cohort"] + "L" + keys["level"] + keys["school"] + "-" + keys["group_id"]
    ).fillna(keys["group_id"])


def _students(people: pd.DataFrame) -> dict[str, str]:
    people = people.drop_duplicates("person_id")
    homes = people["person_id"].str.partition("/")[0] if len(people) else people["person_id"]
    labels = people["person"].where(
        ~people["person"].duplicated(keep=False), people["person"] + " (" + homes + ")"
    )
    return dict(zip(labels, people["person_id"], strict=True))


def _chart(answer: pd.DataFrame, spec: dict[str, Any]) -> list[Any]:
    groups = (
        answer["group"]
        if "group" in answer
        else _group_names(answer)
        if "cohort" in answer
        else None
    )
    words = (
        [answer[spec["by"]].fillna("nobody").astype(str).agg(" to ".join, axis=1)]
        if len(spec["by"]) > 1
        else [answer[key].astype("string").fillna("") for key in spec["by"]]
    )
    if groups is not None and (groups.nunique() > 1 or not words):
        words.append(groups)
    if spec["kind"] != "lines":
        words += [
            answer[key].map(_day, na_action="ignore").astype("string")
            for key in ("date", "seat_date")
            if key in answer
        ]
    size, limits = spec["of"][0], None
    if f"audited_{size}" in answer:
        answer = answer.assign(**{size: answer[f"audited_{size}"].fillna(answer[size])})
        limits = answer[[f"{size}_low", f"{size}_high"]]
    is_timed = spec["kind"] != "spans" or bool(answer["session_start_s"].notna().all())
    if not is_timed:
        words.append("part " + answer["part"].astype(str))
    names = (
        words[0].str.cat(words[1:], sep=", ", na_rep="").str.strip(", ") if words[1:] else words[0]
    )
    if spec["kind"] == "lines":
        # A student who changed groups keeps one line.
        names, most = names.groupby(answer["person_id"]).transform("first"), charts.MOST_LINES
        plot, count = charts.lines(names, answer["date"], answer[spec["of"][0]]), names.nunique()
    elif spec["kind"] == "spans":
        starts, ends = (answer[f"{'session_' * is_timed}{edge}"] for edge in ("start_s", "end_s"))
        plot = charts.spans(
            names, starts, ends, f"minutes into the {'session' if is_timed else 'part'}"
        )
        most, count = charts.MOST_BARS, names.nunique()
    else:
        plot, most, count = (
            charts.bars(names, answer[spec["of"]], groups, limits),
            charts.MOST_BARS,
            len(names),
        )
    more = [hint(f"The chart shows the first {most} of {count:,}. Filter to see others.")] * (
        count > most
    )
    if limits is not None:
        lines = " A black line is its 95% interval." * (spec["kind"] == "bars")
        more.append(hint(f"The audited figure is drawn where there is one.{lines}"))
    return [pn.pane.Bokeh(plot, margin=(0, 10), **WIDE), *more]


def _day(date: dt.date) -> str:
    return f"{date:%d %b %Y}"


def build(visit: Visit) -> Any:
    return empty_lake() if visit.site.sessions().empty else QuestionsPage(visit).layout
