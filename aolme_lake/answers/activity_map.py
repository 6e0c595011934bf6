"""The activity map as a Bokeh figure, for the dashboard and as a file of its own."""

from collections.abc import Iterable, Mapping
from html import escape
from pathlib import Path
from typing import Any

from bokeh.embed import file_html
from bokeh.events import DoubleTap, Tap
from bokeh.models import (
    BoxZoomTool,
    ColumnDataSource,
    CustomJS,
    CustomJSTickFormatter,
    FixedTicker,
    HoverTool,
    PanTool,
    Range1d,
    ResetTool,
    Span,
    WheelZoomTool,
)  # fmt: skip
from bokeh.models.tickers import AdaptiveTicker, CompositeTicker
from bokeh.plotting import figure
from bokeh.resources import INLINE

from aolme_lake.activity.intervals import union
from aolme_lake.answers.links import part_links
from aolme_lake.answers.map_bars import (
    AGREEMENT,
    GREY,
    INK,
    RED,
    UNSEEN,
    Bar,
    activity_colours,
    agreement_bars,
    episode_bars,
)  # fmt: skip
from aolme_lake.answers.timeline import Timeline

LANE_PX, MARGINS_PX = 46, 84
HEADER_TOP, CHALLENGE_TOP = -1.25, -0.88
CLOCK = """
    if (!Number.isInteger(tick)) return "";
    const s = tick, two = (n) => String(n % 60).padStart(2, "0");
    const minutes = Math.floor(s / 60), hours = Math.floor(s / 3600);
    return (hours ? `${hours}:${two(minutes)}` : minutes) + ":" + two(s);
"""
SEEK = 'window.dispatchEvent(new CustomEvent("aolme:seek", {detail: cb_obj.x}))'
OPEN_LINK = """
    const {x, y} = cb_obj, {offset_s, link} = parts.data;
    const part = offset_s.findLastIndex((offset) => offset <= x);
    if (link[part]) {
        const {left, right, top, bottom} = bars.data;
        const bar = left.findIndex((_, n) =>
            left[n] <= x && x < right[n] && top[n] <= y && y <= bottom[n]);
        const [start, end] = bar < 0 ? [x, x + 60] : [left[bar], right[bar]];
        const address = link[part]
            .replaceAll("{start}", Math.floor(start - offset_s[part]))
            .replaceAll("{end}", Math.ceil(end - offset_s[part]));
        window.open(address, "_blank", "noopener,noreferrer");
    }
"""
PAGE = """
{% block postamble %}<style>
html body { font: 15px system-ui, sans-serif; color: #1B2733; padding: 24px 32px; height: auto; }
h1 { font-size: 22px; margin: 0 0 12px; }
</style>{% endblock %}
{% block contents %}<h1>{{ title | e }}</h1>{{ legend }}{{ super() }}{% endblock %}
"""
SWATCH = (
    "display:inline-block;box-sizing:border-box;width:18px;height:13px;margin-right:5px;"
    "vertical-align:-1px;border:1px solid #B8C0C7"
)


class ActivityMap:
    """Built once. Showing another session only changes its data."""

    def __init__(self, link_template: str | None = None) -> None:
        self._link_template, self._session = link_template, ""
        self._bars, self._unseen, self._parts, self._challenges, self._lanes, self._marks = (
            ColumnDataSource(dict.fromkeys(columns, ()))
            for columns in (
                Bar._fields,
                Bar._fields,
                ("offset_s", "name", "link"),
                ("left", "right", "challenge"),
                ("lane", "name", "top", "bottom"),
                Bar._fields[:4],
            )
        )
        self._x, self._y = Range1d(0, 1, min_interval=5), Range1d(1, HEADER_TOP)
        self._ticker = FixedTicker(ticks=[])
        zoom = WheelZoomTool(dimensions="width", maintain_focus=False)
        self.figure: Any = figure(
            name="map",
            x_range=self._x,
            y_range=self._y,
            height=200,
            sizing_mode="stretch_width",
            tools=[PanTool(dimensions="width"), zoom, BoxZoomTool(dimensions="width"), ResetTool()],
            active_scroll=zoom,
            toolbar_location="above",
            outline_line_color=None,
            background_fill_color="#F6F8F9",
            min_border_right=18,
        )
        self._draw()
        self._label_axes()

    def _draw(self) -> None:
        plot = self.figure
        plot.hstrip(
            y0="top", y1="bottom", source=self._lanes, fill_color="white", line_color="#D5DBE0"
        )
        # One pattern for a whole glyph: given a pattern per bar, Bokeh makes a canvas for each.
        hatching = {"hatch_color": GREY, "hatch_scale": 7, "hatch_weight": 0.6}
        unseen = plot.quad(source=self._unseen, color=UNSEEN, hatch_pattern="/", **hatching)
        bars = plot.quad(source=self._bars, fill_color="colour", line_color=None, name="bars")
        plot.segment(
            "left",
            "bottom",
            "right",
            "bottom",
            source=self._bars,
            line_color="underline",
            line_width=3,
        )
        challenges = plot.quad(
            source=self._challenges, left="left", right="right", top=CHALLENGE_TOP, bottom=-0.52,
            fill_color="#DDEFE9", line_color="#7CBFA9",
        )  # fmt: skip
        small = {"text_font_size": "11px", "text_baseline": "top", "x_offset": 4, "y_offset": 2}
        plot.text(
            "left", CHALLENGE_TOP, "challenge", source=self._challenges, text_color=INK, **small
        )
        plot.text("offset_s", HEADER_TOP, "name", source=self._parts, text_color="#5B6873", **small)
        plot.vspan(x="offset_s", source=self._parts, line_color=GREY, line_dash="dotted")
        plot.quad(
            source=self._marks, left="left", right="right", top="top", bottom="bottom",
            fill_alpha=0, line_color=RED, line_width=3,
        )  # fmt: skip
        plot.add_layout(
            Span(name="playhead", dimension="height", location=-1, line_color=INK, line_width=2)
        )
        # Bokeh escapes the values in a tooltip, so names stay text.
        plot.add_tools(
            HoverTool(
                renderers=[bars, unseen],
                tooltips="<b>@who</b> @what<br>@when",
                visible=False,
                limit=1,
            ),
            HoverTool(renderers=[challenges], tooltips="@challenge", visible=False),
        )
        sources = {"parts": self._parts, "bars": self._bars}
        plot.js_on_event(Tap, CustomJS(code=SEEK), CustomJS(args=sources, code=OPEN_LINK))
        # Bokeh takes any quick second click for a double one, wherever it falls.
        plot.js_on_event(DoubleTap, CustomJS(code=SEEK))

    def _label_axes(self) -> None:
        plot = self.figure
        plot.toolbar.logo, plot.grid.visible = None, False
        steps = [
            AdaptiveTicker(
                mantissas=[1, 2, 5, 10, 15, 30], base=60, min_interval=0, max_interval=1800
            ),
            AdaptiveTicker(min_interval=3600, mantissas=[3600], base=2),
        ]
        plot.xaxis.ticker = CompositeTicker(tickers=steps, num_minor_ticks=0)
        plot.xaxis.formatter = CustomJSTickFormatter(code=CLOCK)
        plot.yaxis.ticker = self._ticker
        plot.yaxis.formatter = CustomJSTickFormatter(
            args={"lanes": self._lanes}, code='return lanes.data.name[tick] ?? ""'
        )
        plot.axis.minor_tick_line_color = None
        plot.axis.axis_line_color = plot.axis.major_tick_line_color = None
        plot.axis.major_label_text_color = INK
        plot.yaxis.major_label_text_font_size = "13px"

    def show(self, timeline: Timeline, compared: str | None = None) -> None:
        """With `compared`, the model against the labels for that activity."""
        bars = list(agreement_bars(timeline, compared) if compared else episode_bars(timeline))
        roles = dict(
            zip(
                *(timeline.tables["participation"][name] for name in ("person", "role")),
                strict=True,
            )
        )
        lanes, stretches = range(len(timeline.people)), timeline.stretches
        links = (
            part_links(timeline, self._link_template)
            if self._link_template
            else [None] * len(stretches)
        )
        for source, is_unseen in ((self._bars, False), (self._unseen, True)):
            own = [bar for bar in bars if (bar.colour == UNSEEN) == is_unseen]
            source.data = {name: [bar[at] for bar in own] for at, name in enumerate(Bar._fields)}
        self._lanes.data = {
            "lane": list(lanes),
            "name": [
                _short(name) + "\nfacilitator" * (roles[name] == "facilitator")
                for name in timeline.people
            ],
            "top": [lane - 0.4 for lane in lanes],
            "bottom": [lane + 0.4 for lane in lanes],
        }
        self._parts.data = {
            "offset_s": [stretch.offset_s for stretch in stretches],
            "name": [f"{'Part ' * (len(stretches) < 10)}{stretch.part}" for stretch in stretches],
            "link": [link or "" for link in links],
        }
        self._challenges.data = _challenges(timeline)
        self._ticker.ticks = list(lanes)
        bottom = max(len(lanes), 1) - 0.5
        self._y.update(start=bottom, reset_start=bottom, reset_end=HEADER_TOP)
        self.figure.height = MARGINS_PX + LANE_PX * max(len(lanes), 1)
        if self._session != timeline.session or self._x.reset_end != timeline.length_s:
            self._session, end = timeline.session, timeline.length_s
            self._x.update(bounds=(0, end), start=0, end=end, reset_start=0, reset_end=end)

    def mark(self, span: tuple[float, float] | None, rows: tuple[float, float] = (0, 0)) -> None:
        """Frame one bar, and bring it into view."""
        self._marks.data = {
            name: [edge] if span else []
            for name, edge in zip(Bar._fields, (*(span or (0, 0)), *rows), strict=False)
        }
        start, end = float(self._x.start), float(self._x.end)
        if span and not start <= span[0] < end:
            self.zoom_to(span[0], end - start)

    def zoom_to(self, at_s: float, width_s: float) -> None:
        length_s = float(self._x.reset_end)
        start = max(min(at_s - width_s / 4, length_s - width_s), 0)
        self._x.update(start=start, end=min(start + width_s, length_s))


def _challenges(timeline: Timeline) -> dict[str, list]:
    """One that goes on into the next part is one band."""
    bands = [
        (*span, name)
        for name, rows in timeline.on_clock("challenges").groupby("challenge")
        for span in union(zip(rows["left"], rows["right"], strict=True), 0.01)
    ]
    return {
        key: [band[at] for band in bands] for at, key in enumerate(("left", "right", "challenge"))
    }


def _short(name: str) -> str:
    return name if len(name) <= 20 else f"{name[:19]}…"


def legend(timeline: Timeline, compared: str | None = None) -> str:
    hatched = f"repeating-linear-gradient(135deg,{UNSEEN} 0 3px,{GREY} 3px 4px)"
    colours = activity_colours(timeline)
    keys: Mapping[str, str] = (
        AGREEMENT | {"Neither": "white", "Not judged by both": hatched}
        if compared
        else {name.capitalize(): colours[name] for name in timeline.activities}
        | {
            "By a coder": f"white;border-bottom:4px solid {INK}",
            "Idle": "white",
            "Not observed": hatched,
        }
    )
    items = (
        f'<span style="margin-right:14px;white-space:nowrap">'
        f'<i style="{SWATCH};background:{fill}"></i>{escape(name)}</span> '
        for name, fill in keys.items()
    )
    is_guessed = timeline.tables["session_totals"]["unknown_parts"].any()
    caveat = "<p>A part of unknown length is drawn at a guessed one.</p>" if is_guessed else ""
    return f'<div style="font-size:13px">{"".join(items)}{caveat}</div>'


def write_maps(pages: Iterable[tuple[Path, Timeline]], link_template: str | None) -> None:
    """Each is an HTML file that needs nothing else. Making a map costs more than refilling one."""
    activity_map = ActivityMap(link_template)
    for path, timeline in pages:
        activity_map.show(timeline)
        page = file_html(
            activity_map.figure,
            INLINE,
            timeline.session,
            template=PAGE,
            template_variables={"legend": legend(timeline)},
        )
        path.write_text(page, "utf-8")
