"""Answers as charts. Names reach Bokeh as data only, so they stay text."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from bokeh.models import (
    ColumnDataSource,
    CustomJSTickFormatter,
    FixedTicker,
    HoverTool,
    Legend,
    LegendItem,
    Range1d,
)
from bokeh.plotting import figure

from aolme_lake.answers.map_bars import INK, PALETTE

MOST_BARS, MOST_LINES, BAR_PX = 24, 8, 22


def plain_figure(height: int, **options: Any) -> Any:
    plot: Any = figure(
        height=height, sizing_mode="stretch_width", tools="save", outline_line_color=None, **options
    )
    plot.toolbar.logo = None
    axes = plot.axis
    axes.axis_line_color = axes.major_tick_line_color = axes.minor_tick_line_color = None
    axes.major_label_text_color, axes.major_label_text_font_size = INK, "12px"
    axes.axis_label_text_font_style = "normal"
    return plot


def with_rows(names: Sequence[str], per_row: int = 1) -> Any:
    plot = plain_figure(
        90 + len(names) * (BAR_PX + 10 * (per_row - 1)), y_range=Range1d(len(names) - 0.4, -0.6)
    )
    plot.yaxis.ticker = FixedTicker(ticks=list(range(len(names))))
    short = [name if len(name) < 48 else f"{name[:46]}…" for name in names]
    plot.yaxis.formatter = CustomJSTickFormatter(args={"names": short}, code="return names[tick]")
    plot.ygrid.visible = False
    return plot


def _finish(plot: Any, series: dict[str, Any], tooltip: str, **hover: Any) -> Any:
    plot.add_tools(
        HoverTool(renderers=list(series.values()), tooltips=tooltip, visible=False, **hover)
    )
    if len(series) > 1:
        items = [LegendItem(label={"value": name}, renderers=[own]) for name, own in series.items()]
        plot.add_layout(
            Legend(items=items, orientation="horizontal", border_line_color=None, location="left"),
            "above",
        )
    return plot


def bars(
    names: pd.Series,
    values: pd.DataFrame,
    groups: pd.Series | None = None,
    limits: pd.DataFrame | None = None,
) -> Any:
    """Coloured by column, or by group where there is one column and a few groups.

    `limits` are the low and high ends of each bar's interval, where it has one.
    """
    names, values = names.head(MOST_BARS), values.head(MOST_BARS).astype(float)
    plot, count = with_rows(list(names), values.shape[1]), values.shape[1]
    rows = pd.DataFrame({"name": list(names), "row": range(len(names))})
    pieces = {
        str(column).replace("_", " "): rows.assign(
            value=list(values[column]), row=rows["row"] + (at + 0.5) * 0.75 / count - 0.375
        )
        for at, column in enumerate(values)
    }
    if count == 1:
        ((title, only),) = pieces.items()
        plot.xaxis.axis_label = title
        if groups is not None and groups.head(MOST_BARS).nunique() <= len(PALETTE):
            pieces = {
                str(name): own for name, own in only.groupby(groups.head(MOST_BARS).to_numpy())
            }
    plot.x_range.start = values.fillna(0).to_numpy().min(initial=0)
    series = {
        name: plot.hbar(
            y="row",
            right="value",
            height=0.75 / count,
            color=colour,
            source=ColumnDataSource(own.dropna()),
        )
        for (name, own), colour in zip(pieces.items(), cycle(PALETTE))
    }
    if limits is not None:
        low, high = limits.head(MOST_BARS).astype(float).to_numpy().T
        plot.x_range.start = np.nanmin([plot.x_range.start, *low])
        plot.segment(low, rows["row"], high, rows["row"], color=INK, line_width=2)
    return _finish(plot, series, "@name: <b>@value{0.[000]}</b>")


def lines(names: pd.Series, dates: pd.Series, values: pd.Series) -> Any:
    """A session that was not observed leaves a gap."""
    plot = plain_figure(320, x_axis_type="datetime", y_axis_label=str(values.name))
    plot.y_range.start = 0
    rows = pd.DataFrame(
        {"name": names, "date": pd.to_datetime(dates), "value": values.astype(float)}
    )
    series = {}
    for name, colour in zip(names.unique()[:MOST_LINES], PALETTE, strict=False):
        source = ColumnDataSource(rows[rows["name"] == name].sort_values("date"))
        plot.line("date", "value", source=source, color=colour, line_width=2)
        series[name] = plot.scatter("date", "value", source=source, color=colour, size=8)
    return _finish(
        plot, series, "@name, @date{%F}: <b>@value{0.[00]}</b>", formatters={"@date": "datetime"}
    )


def spans(names: pd.Series, starts_s: pd.Series, ends_s: pd.Series, axis: str) -> Any:
    shown = list(names.unique()[:MOST_BARS])
    rows = pd.DataFrame({"name": names, "start": starts_s / 60, "end": ends_s / 60})
    rows = rows.assign(row=names.map({name: at for at, name in enumerate(shown)})).dropna()
    plot = with_rows(shown)
    plot.xaxis.axis_label = axis
    marks = plot.hbar(
        y="row",
        left="start",
        right="end",
        height=0.7,
        color=PALETTE[0],
        source=ColumnDataSource(rows),
    )
    return _finish(plot, {"": marks}, "@name: @start{0.0} to @end{0.0} min")
