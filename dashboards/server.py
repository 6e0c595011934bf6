"""Starting the server: the pages, the routes for video, and the guard in front of them all."""

import asyncio
import errno
import gc
import json
import logging
import secrets
import ssl
import threading
import webbrowser
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from panel.io.server import get_server
from tornado.ioloop import IOLoop
from tornado.websocket import WebSocketClosedError

from aolme_lake.answers.links import check_template
from aolme_lake.cluster.options import is_loopback
from aolme_lake.errors import AolmeError
from aolme_lake.lake.store import Store

from .guard import Guard, own_names
from .pages import corpus, posture, questions, review, seats, session, sql
from .routes import routes
from .shell import WEB, Page, render, set_up_panel
from .site import Site

PAGES = {
    "/": Page("Corpus", corpus.build, ("tabulator",)),
    "/session": Page("Session", session.build),
    "/questions": Page("Questions", questions.build, ("tabulator",)),
    "/seats": Page("Seats", seats.build),
    "/review": Page("Review", review.build),
    "/posture": Page("Posture", posture.build),
    "/sql": Page("SQL", sql.build, ("tabulator", "codeeditor")),
}
LEAST_PASSWORD_LENGTH = 8


class Settings(NamedTuple):
    address: str
    port: int
    logins: Path | None
    certificate: Path | None
    hosts: Sequence[str]
    link_template: str | None


def serve(
    store: Store, settings: Settings, open_browser: bool, on_ready: Callable[[str], None]
) -> None:
    check_template(settings.link_template)
    if not settings.logins and (settings.hosts or not is_loopback(settings.address)):
        raise AolmeError(
            "Other machines could reach the dashboard there, and the footage is of minors. "
            "Give --logins with a JSON file of names and passwords."
        )
    set_up_panel()
    logging.getLogger("tornado.access").setLevel(logging.ERROR)
    site = Site(store, settings.link_template)
    secret, names = secrets.token_hex(32), own_names(settings.address, settings.hosts)
    server = _listen(site, settings, secret, names)
    Guard(names, secret if settings.logins else None).stand_before(server._tornado)
    scheme = "https" if settings.certificate else "http"
    url = f"{scheme}://{names[0]}:{server.port}/"
    gc.freeze()  # Spares each collection a walk through all the libraries.
    server.io_loop.asyncio_loop.set_exception_handler(_report_unless_closed)
    server.start()
    (warming := threading.Thread(target=site.warm_up)).start()
    on_ready(f"The dashboard is at {url} . Stop it with Ctrl-C.")
    if not (settings.certificate or is_loopback(settings.address)):
        on_ready("Without --certificate, passwords and video cross the network unencrypted.")
    if open_browser:
        threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
    try:
        with suppress(KeyboardInterrupt):
            server.io_loop.start()
    finally:
        site.proxies.stop()
        warming.join()
        server.unlisten()


def _report_unless_closed(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """A page may be left while an update is on its way to it."""
    if not isinstance(context.get("exception"), WebSocketClosedError):
        loop.default_exception_handler(context)


def _listen(site: Site, settings: Settings, secret: str, names: list[str]) -> Any:
    options: dict[str, Any] = {}
    if settings.logins:
        options |= {
            "basic_auth": _read_logins(settings.logins),
            "login_template": str(WEB / "login.html"),
            "logout_template": str(WEB / "login.html"),
        }
    if settings.certificate:
        options["ssl_certfile"] = str(_checked_certificate(settings.certificate))
    try:
        server = get_server(
            {route: _app(site, route) for route in PAGES},
            port=settings.port,
            address=settings.address,
            loop=IOLoop(make_current=False),
            location=False,
            cookie_secret=secret,
            extra_patterns=routes(site),
            **options,
        )
    except OSError as error:
        remedy = (
            "Choose another with --port." if error.errno == errno.EADDRINUSE else "Check --address."
        )
        raise AolmeError(
            f"The dashboard cannot listen on {settings.address}, port {settings.port} "
            f"({error.strerror}). {remedy}"
        ) from None
    # The port is known only now. The guard has already held each origin against its own host.
    server._tornado._websocket_origins = {f"{name}:*" for name in names}
    return server


def _app(site: Site, route: str) -> Callable[[], Any]:
    return lambda: render(site, PAGES, route)


def _read_logins(path: Path) -> dict[str, str]:
    try:
        logins = json.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise AolmeError(f"{path} cannot be read as JSON ({error}). Correct it.") from None
    is_sound = isinstance(logins, dict) and all(
        name and isinstance(word, str) and len(word) >= LEAST_PASSWORD_LENGTH
        for name, word in logins.items()
    )
    if not (logins and is_sound):
        raise AolmeError(
            f'{path}: write it as {{"name": "password"}}, with passwords of at least '
            f"{LEAST_PASSWORD_LENGTH} characters."
        )
    return logins


def _checked_certificate(path: Path) -> Path:
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(path)
    except OSError as error:
        raise AolmeError(
            f"{path} cannot be used ({error}). Put the certificate and its key in one PEM file."
        ) from None
    return path
