"""Small pieces that the pages share. All of them show users' text as text."""

import io
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from html import escape
from typing import Any

import pandas as pd
import panel as pn
from bokeh.models import NumberFormatter
from pydantic import ValidationError

from aolme_lake.errors import AolmeError
from aolme_lake.formats.csv_text import write_csv

WIDE: dict[str, Any] = {"sizing_mode": "stretch_width"}


def html(markup: str = "", **options: Any) -> pn.pane.HTML:
    """The caller escapes."""
    return pn.pane.HTML(markup, **{**WIDE, "margin": (4, 10), **options})


def heading(text: str) -> pn.pane.HTML:
    return html(f"<h2>{escape(text)}</h2>")


def hint(text: str) -> pn.pane.HTML:
    return html(f'<p class="hint">{escape(text)}</p>')


def boxed(lines: Iterable[str], kind: str = "note") -> str:
    items = "".join(f"<p>{escape(line)}</p>" for line in lines)
    items = re.sub("`([^`<]+)`", r"<code>\1</code>", items)
    return f'<div class="box {kind}" role="status">{items}</div>' if items else ""


def notice(text: str, kind: str = "note") -> pn.pane.HTML:
    return html(boxed([text], kind))


def card(*contents: Any, **options: Any) -> pn.Column:
    sizing = {} if "width" in options else WIDE
    return pn.Column(*contents, css_classes=["card"], margin=6, **sizing, **options)


def empty_lake() -> pn.Column:
    return card(
        heading("This lake has no sessions yet"),
        html(
            "<p>In a terminal, in the folder that holds the lake:</p>"
            "<pre>aolme import FOLDER    # labels, regions and rosters; no video is needed\n"
            "aolme run FOLDER       # videos</pre><p>Then load this page again.</p>"
        ),
    )


@contextmanager
def telling(pane: pn.pane.HTML) -> Iterator[None]:
    """What goes wrong inside is shown in the pane."""
    try:
        yield
    except ValidationError:
        pane.object = boxed(["Give a name of 1 to 100 characters, on one line."], "problem")
    except AolmeError as error:
        pane.object = boxed(str(error).splitlines(), "problem")
    except OSError as error:
        pane.object = boxed([f"{error}. Check the lake's permissions and free space."], "problem")


def plain_table(rows: pd.DataFrame) -> str:
    """For a few rows."""
    return rows.to_html(
        index=False, na_rep="", border=0, classes="plain", float_format="{:g}".format
    )


def data_table(rows: pd.DataFrame, page_size: int = 12, **options: Any) -> pn.widgets.Tabulator:
    """Tabulator takes a title for HTML, and a dot in a column's name for a path."""
    fields = [f"c{at}" for at in range(rows.shape[1])]
    cells = rows.set_axis(fields, axis=1).reset_index(drop=True)
    numbers = [name for name in fields if cells[name].dtype.kind in "iuf"]
    cells = cells.astype({name: float if name in numbers else "str" for name in fields})
    return pn.widgets.Tabulator(
        cells.fillna({name: "" for name in fields if name not in numbers}),
        titles=dict(zip(fields, (escape(str(name)) for name in rows.columns), strict=True)),
        formatters={name: {"type": "plaintext"} for name in fields if name not in numbers}
        | {
            name: NumberFormatter(
                format="0.[000]", nan_format="", null_format="", text_align="right"
            )
            for name in numbers
        },
        header_align=dict.fromkeys(numbers, "right"),
        show_index=False,
        disabled=True,
        selectable=False,
        pagination="remote" if len(rows) > page_size else None,
        page_size=page_size,
        layout="fit_data_fill",
        theme="simple",
        **{**WIDE, **options},
    )


def download(name: str, rows: Callable[[], pd.DataFrame]) -> pn.widgets.FileDownload:
    def as_csv() -> io.BytesIO:
        write_csv(rows(), text := io.StringIO())
        return io.BytesIO(text.getvalue().encode("utf-8-sig"))

    return pn.widgets.FileDownload(
        callback=as_csv, filename=f"{name}.csv", label="Download CSV", width=140, align="end"
    )
