"""State ribbons, the transition curve, and a picture of each state."""

from typing import Any

import numpy as np
import pandas as pd
from bokeh.events import Tap
from bokeh.models import ColumnDataSource, CustomJS, CustomJSTickFormatter, HoverTool, Range1d, Span
from bokeh.palettes import Paired12, turbo

from aolme_lake.answers.activity_map import SEEK
from aolme_lake.answers.map_bars import GREY, INK, PALETTE
from aolme_lake.vision.keypoints import BONES, EARS, EYES, NOSE

from . import charts

MOST_RIBBONS_PX = 520
CLOCK = "return `${Math.floor(tick / 60)}:${String(Math.round(tick % 60)).padStart(2, '0')}`"


def state_colours(count: int) -> list[str]:
    # Neighbours in this palette are a light and a dark of one hue, so they are dealt apart.
    return [*Paired12[1::2], *Paired12[:10:2], GREY][:count] if count <= 12 else list(turbo(count))


def on_timeline(length_s: float, *plots: Any) -> None:
    """They zoom together, share the player's playhead, and seek it when clicked."""
    span = Range1d(0, length_s, bounds=(0, length_s))
    playhead = Span(name="playhead", dimension="height", location=-1, line_color=INK, line_width=2)
    for plot in plots:
        plot.x_range, plot.min_border_left = span, 90
        plot.xaxis.formatter = CustomJSTickFormatter(code=CLOCK)
        plot.add_layout(playhead)
        plot.add_tools("xpan", "xwheel_zoom", "reset")
        plot.js_on_event(Tap, CustomJS(code=SEEK))


def ribbons(runs: pd.DataFrame, people: list[str], colours: list[str]) -> Any:
    """`runs` are `posture_states` on the timeline."""
    plot = charts.with_rows(people)
    plot.height, plot.name = min(plot.height, MOST_RIBBONS_PX + 5 * len(people)), "ribbons"
    rows = runs[["person", "state", "left", "right"]].assign(
        row=runs["person"].map({name: at for at, name in enumerate(people)}),
        colour=np.array(colours)[runs["state"].to_numpy(int) - 1],
    )
    bars = plot.hbar(
        y="row", left="left", right="right", height=0.85, fill_color="colour", line_color=None,
        source=ColumnDataSource(rows),
    )  # fmt: skip
    plot.add_tools(HoverTool(renderers=[bars], tooltips="@person: state @state", visible=False))
    return plot


def transition_curve(curve: pd.DataFrame, events: pd.DataFrame) -> Any:
    """`curve` has `at_s` on the timeline, and is NaN where nobody is seen."""
    plot = charts.plain_figure(190, y_axis_label="Transition (1/s)", name="transitions")
    plot.y_range.start = 0
    source = ColumnDataSource(curve[["at_s", "transition", "threshold"]].astype("float32"))
    marks = ColumnDataSource(events[["left", "right", "peak_transition", "reacted", "people"]])
    plot.vstrip(x0="left", x1="right", color=PALETTE[1], alpha=0.3, source=marks)
    plot.line("at_s", "transition", color=PALETTE[0], source=source)
    plot.line("at_s", "threshold", color=INK, line_dash="dashed", source=source)
    dots = plot.scatter("left", "peak_transition", color=PALETTE[1], size=10, source=marks)
    tooltip = "@reacted of @people changed posture"
    plot.add_tools(HoverTool(renderers=[dots], tooltips=tooltip, visible=False))
    return plot


def state_picture(pose: np.ndarray, colour: str) -> str:
    """An SVG of a normalised pose, in the proportions of a usual torso."""
    points = pose * (50, 70)
    lines = "".join(
        f'<path d="M{x0:.0f} {y0:.0f}L{x1:.0f} {y1:.0f}"/>'
        for (x0, y0), (x1, y1) in points[BONES]
        if np.isfinite([x0, y0, x1, y1]).all()
    )
    dots = "".join(
        f'<circle cx="{points[at, 0]:.0f}" cy="{points[at, 1]:.0f}" '
        f'r="{2.5 if at == NOSE else 1.5}"/>'
        for at in (NOSE, *EYES, *EARS)
        if np.isfinite(points[at]).all()
    )
    return (
        f'<svg viewBox="-42 -52 84 100" width="84" height="100" role="img">'
        f'<g stroke="{colour}" stroke-width="3" stroke-linecap="round">{lines}</g>'
        f'<g fill="{INK}">{dots}</g></svg>'
    )
