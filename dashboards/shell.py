"""What every page has round it, and what a page is told of its visit."""

import getpass
import inspect
from collections.abc import Callable, Mapping
from html import escape
from pathlib import Path
from typing import Any, NamedTuple

import panel as pn

from aolme_lake.errors import AolmeError

from .site import Site
from .widgets import notice

WEB = Path(__file__).with_name("web")
POLL_MS = 1500


class Visit:
    def __init__(self, site: Site) -> None:
        self.site, self.store = site, site.store
        self.user: str | None = pn.state.user
        self._arguments = dict(pn.state.session_args)

    def argument(self, name: str) -> str:
        """From the page's address."""
        return self._arguments.get(name, [b""])[0].decode(errors="replace")

    def number(self, name: str) -> float:
        text = self.argument(name)
        return float(text) if text.isascii() and text.replace(".", "", 1).isdigit() else 0

    @property
    def author(self) -> str:
        return self.user or getpass.getuser()

    def poll(self, callback: Callable[[], Any]) -> None:
        """Only while the page is open. The server keeps a closed one for half a minute more."""
        context = pn.state.curdoc.session_context

        async def while_open() -> None:
            if context.session.connection_count and inspect.isawaitable(work := callback()):
                await work

        pn.state.add_periodic_callback(while_open, POLL_MS)


class Page(NamedTuple):
    title: str
    build: Callable[[Visit], Any]
    extensions: tuple[str, ...] = ()
    """Of Panel. Each is a large script, so a page loads only its own."""


def set_up_panel() -> None:
    pn.config.raw_css.append((WEB / "widgets.css").read_text("utf-8"))


def render(site: Site, pages: Mapping[str, Page], route: str) -> pn.Template:
    pn.extension(*pages[route].extensions)
    visit = Visit(site)
    try:
        body = pages[route].build(visit)
    except AolmeError as error:
        body = notice(str(error), "problem")
    page = pn.Template((WEB / "page.html").read_text("utf-8"))
    page.add_panel("body", body)
    page.add_variable("pages", {where: own.title for where, own in pages.items()})
    page.add_variable("here", route)
    page.add_variable("lake_name", escape(site.store.root.name))
    page.add_variable("user", escape(visit.user or ""))
    return page
