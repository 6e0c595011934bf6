"""The video with its boxes, on the session's timeline. `web/player.js` does the work."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import param
from panel.custom import JSComponent

from aolme_lake.answers.boxes import COLOURS
from aolme_lake.answers.timeline import Timeline

from .routes import BOXES_S

LAYERS = {
    "Regions": ["region"],
    "Hands": ["hand", "hand_cluster"],
    "Keyboards": ["keyboard"],
    "Scores": ["score"],
    "Episodes": ["episode"],
}


class Player(JSComponent):  # type: ignore[misc]
    _esm = (Path(__file__).with_name("web") / "player.js").read_text("utf-8")
    _stylesheets = [(Path(__file__).with_name("web") / "player.css").read_text("utf-8")]  # noqa: RUF012

    fixed = param.Dict({"colours": COLOURS, "boxes_s": BOXES_S, "layers": LAYERS})
    scene = param.Dict({}, doc="The session, its parts, and the moment to go to.")
    layers = param.List(["Regions", "Episodes"], doc="Those that are switched on at first.")
    is_blind = param.Boolean(False, doc="Whether the lake's boxes are kept from the viewer.")
    spotlight = param.Dict(None, doc="One box, with its `caption`, that is always drawn.")
    version = param.String("", doc="Changes when the lake does, so that boxes are fetched anew.")
    seats = param.Dict(None, doc="By `video_id`, the regions that can be moved. None if none can.")
    selected = param.String("", doc="The person whose region stands out.")
    typed_name = param.String("", doc="While it has no region, a drag draws one and moves none.")
    keys = param.List([], doc="The keys that the page wants to be told of.")

    def __init__(self, **params: Any) -> None:
        super().__init__(sizing_mode="stretch_width", margin=(4, 10), **params)
        self._listeners: dict[str, Callable[..., Any]] = {}

    def go(self, timeline: Timeline, at_s: float, play_until_s: float | None = None) -> None:
        self.scene = {
            "session": timeline.session,
            "parts": [
                # One that is hidden still keeps the playhead and the address, but loads no video.
                stretch._replace(has_file=stretch.has_file and self.visible)._asdict()
                for stretch in timeline.stretches
            ],
            "at_s": at_s,
            "until_s": play_until_s,
            "turn": self.scene.get("turn", 0) + 1,  # Going to one moment twice is still a change.
        }

    def on(self, event: str, listener: Callable[..., Any]) -> None:
        """The listener is given `at_s` and the event's own facts."""
        self._listeners[event] = listener

    def _handle_msg(self, data: dict[str, Any]) -> None:
        if listener := self._listeners.get(data.pop("event")):
            listener(**data)
