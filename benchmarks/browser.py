"""A real dashboard process and a real Chromium, for tests and benchmarks."""

import re
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Browser, Page, ViewportSize, sync_playwright

LAPTOP: ViewportSize = {"width": 1366, "height": 768}
CHROMIUMS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
"""The first draws no toolbars, which cost the others seconds for each window."""
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]
MAP_POINT = """([at, lane]) => {
    const plot = Bokeh.documents[0].get_model_by_name("map"), view = Bokeh.index.find_one(plot);
    view.el.scrollIntoView({block: "nearest"});
    const {left, top} = view.canvas_view.el.getBoundingClientRect();
    return [left + view.frame.x_scale.compute(at), top + view.frame.y_scale.compute(lane)];
}"""


def find_chromium() -> str | None:
    return next(filter(None, map(shutil.which, CHROMIUMS)), None)


@contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=QUIET)
        yield browser
        browser.close()


@contextmanager
def dashboard(lake: Path, *options: object) -> Iterator[str]:
    """Yields its address. Fails at the end if the server logged an exception."""
    command = [sys.executable, "-m", "aolme_lake", "dashboard", "--no-browser", "--port=0"]
    with tempfile.NamedTemporaryFile("w+") as log, Path(log.name).open("a") as sink:
        server = subprocess.Popen([*command, f"--lake={lake}", *map(str, options)], stderr=sink)
        try:
            while not (url := re.search(r"https?://\S+(?=/ )", Path(log.name).read_text())):
                if _has_ended(server, 0.05):
                    raise RuntimeError(log.read())
            yield url[0]
        finally:
            server.send_signal(signal.SIGINT)
            if not _has_ended(server, 20):
                server.kill()
            printed = log.read()
            print(printed[printed.find("\n") + 1 :], end="", file=sys.stderr)
        if "Traceback" in printed or server.returncode:
            raise RuntimeError(f"The server ended with status {server.returncode}:\n{printed}")


def _has_ended(process: subprocess.Popen, within_s: float) -> bool:
    try:
        process.wait(within_s)
    except subprocess.TimeoutExpired:
        return False
    return True


def click_map(page: Page, at_s: float, lane: float = 0) -> None:
    page.mouse.click(*page.evaluate(MAP_POINT, [at_s, lane]))


def wait_for_video(page: Page, video_id: str, time_s: float, within_s: float = 0.3) -> None:
    """Until that video shows a frame of that moment."""
    page.wait_for_function(
        """([video, id, time, within]) => video.currentSrc.endsWith(id) && !video.seeking
            && video.readyState >= 2 && Math.abs(video.currentTime - time) <= within""",
        arg=[page.locator("video").element_handle(), video_id, time_s, within_s],
    )
