"""One SELECT of the user's own, with the tables' columns beside it."""

import asyncio
from html import escape
from typing import Any

import pandas as pd
import panel as pn

from aolme_lake.lake.limited_query import Limits, limited_select
from aolme_lake.lake.schema import PARTITION_TYPES, SQL_TYPES, TABLES

from .. import charts
from ..shell import Visit
from ..widgets import WIDE, card, data_table, download, heading, hint, html, telling

LIMITS = Limits()
EXAMPLES = {
    "Minutes for each person": """SELECT person, activity,
       round(sum(duration_s) / 60, 1) AS minutes
FROM episodes
GROUP BY ALL
ORDER BY minutes DESC""",
    "The longest turns at the keyboard": """SELECT person, video_id,
       clock(start_s) AS start, duration_s
FROM episodes
WHERE activity = 'typing'
ORDER BY duration_s DESC
LIMIT 20""",
    "Why time was not observed": """SELECT state, round(sum(end_s - start_s) / 60, 1) AS minutes
FROM coverage
WHERE activity = 'typing'
GROUP BY ALL""",
    "Who has reviewed what": """SELECT coder, activity, count(*) AS verdicts
FROM labels
WHERE reviewed_at IS NOT NULL
GROUP BY ALL""",
}


class SqlPage:
    def __init__(self, visit: Visit) -> None:
        self._store = visit.store
        examples = pn.widgets.Select(label="Examples", options=EXAMPLES, width=280)
        self._editor = pn.widgets.CodeEditor(
            value=examples.value,
            language="sql",
            theme="textmate",
            height=170,
            print_margin=False,
            **WIDE,
        )
        examples.link(self._editor, value="value")
        self._run = pn.widgets.Button(
            label="Run", color="primary", width=100, align="end", on_click=self._ask
        )
        self._message, self._result = html(), pn.Column(**WIDE)
        limits = f"One SELECT, for up to {LIMITS.seconds:g} s and {LIMITS.rows:,} rows."
        self.layout = pn.Row(
            pn.Column(
                card(pn.Row(examples, self._run), self._editor, hint(limits)),
                self._message,
                self._result,
                **WIDE,
            ),
            card(heading("Tables"), html(_schema()), width=320),
            **WIDE,
        )

    async def _ask(self, event: Any) -> None:
        self._run.loading, self._message.object, self._result[:] = True, "", []
        try:
            with telling(self._message):
                rows, has_more = await asyncio.to_thread(
                    limited_select, self._store, self._editor.value, LIMITS
                )
                title = f"{'The first ' * has_more}{len(rows):,} row{'s' * (len(rows) != 1)}"
                top = pn.Row(heading(title), download("answer", lambda: rows), **WIDE)
                self._result[:] = [card(top, data_table(rows), *_chart(rows))]
        finally:
            self._run.loading = False


def _chart(rows: pd.DataFrame) -> list[Any]:
    """The last column of numbers, named by the columns of text."""
    numbers = [name for name in rows if rows[name].dtype.kind in "iuf"]
    if not numbers or len(rows) < 2:
        return []
    shown = rows.head(charts.MOST_BARS)
    words = shown.drop(columns=numbers if len(numbers) < rows.shape[1] else numbers[-1:])
    names = pd.Series([", ".join(map(str, row)) for row in words.to_numpy()])
    values = shown[numbers[-1:]].astype(float).replace([float("inf"), -float("inf")], float("nan"))
    more = [hint(f"The chart shows the first {len(shown)} rows.")] * (len(rows) > len(shown))
    return [pn.pane.Bokeh(charts.bars(names, values), margin=(0, 10), **WIDE), *more]


def _schema() -> str:
    parts = []
    for name, table in TABLES.items():
        columns = "".join(
            f'<li title="{escape(meaning)}"><code>{key}</code> {SQL_TYPES[kind].lower()}</li>'
            for key, (kind, meaning) in table.columns.items()
        )
        about = f'<p class="hint">One row is {escape(table.row.replace("`", ""))}.</p>'
        parts.append(f"<details><summary>{name}</summary>{about}<ul>{columns}</ul></details>")
    keys = f'<p class="hint">A session\'s tables also have {", ".join(PARTITION_TYPES)}.</p>'
    return keys + "".join(parts)


def build(visit: Visit) -> Any:
    return SqlPage(visit).layout
