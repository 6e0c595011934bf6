"""The dashboard on a large lake, in Chromium: `python -m benchmarks.dashboard`."""

import shutil
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import typer
from playwright.sync_api import Page

from aolme_lake import Lake
from benchmarks.browser import LAPTOP, chromium, click_map, dashboard, wait_for_video
from benchmarks.large_lake import PART_S, large_corpus, sessions
from benchmarks.speed import SEED, SOURCE_S, repeat_video
from benchmarks.table_sessions import WORK, build_sessions

VIDEO_BYTES = 10**9
LONG_VIDEO = "G-C8L1Z-Mar01-A-Tutor_q2_01-01.mp4"
LONG_SESSION = "C8L1Z-A-20240301"
SHOWN = {
    "/": ".tabulator-row",
    "/session": "table.plain",
    "/questions": ".tabulator-row",
    "/seats": ".play",
    "/review": ".episode h2",
    "/sql": ".ace_line",
}


def seconds(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def report(name: str, costs: list[float], floor: float) -> None:
    median = statistics.median(costs)
    print(f"{name:30}{median:6.2f} s, at worst {max(costs):.2f} s, {median / floor:.1f} floors")


def long_video(path: Path) -> float:
    """A gigabyte in the lab's encoding. Returns its length."""
    options = ("--sessions", 2, "--parts", 1, "--seconds", SOURCE_S, "--seed", SEED)
    source = min(build_sessions(WORK / "speed-2", *options).rglob("*.mp4"))
    repeat_video(source, path, times := VIDEO_BYTES // source.stat().st_size + 1)
    return times * SOURCE_S


def open_page(page: Page, address: str, route: str, shown: str | None = None) -> None:
    page.goto(address + route, wait_until="commit")
    page.locator(shown or SHOWN[route]).first.wait_for()
    page.wait_for_function("Bokeh.documents[0].is_idle")


def change_session(page: Page, index: int) -> None:
    bars = 'Bokeh.documents[0].get_model_by_name("bars").data_source'
    shown = f"JSON.stringify({bars}.data.left)"
    before = page.evaluate(shown)
    page.locator(".session select").select_option(index=index)
    page.wait_for_function(f"(before) => {shown} != before", arg=before)
    page.evaluate("new Promise(requestAnimationFrame)")


def seek(page: Page, at_s: float, length_s: float) -> None:
    click_map(page, at_s)
    wait_for_video(page, "p01", at_s, length_s / 300)


def accept(page: Page) -> None:
    card = page.locator(".episode .hint")
    before = card.inner_text()
    page.keyboard.press("a")
    card.filter(has_not_text=before).wait_for()


def main(count: int = 650, rounds: int = 5) -> None:
    """The floor is the first page of an empty lake: what Panel and the browser alone cost."""
    corpus = large_corpus(count)
    with tempfile.TemporaryDirectory() as scratch, chromium() as browser:
        lake = Lake(shutil.copytree(corpus / "lake", Path(scratch, "lake")))
        lake.import_files(corpus / "files", exhaustive=True)
        length_s = long_video(Path(scratch, LONG_VIDEO))
        lake.scan(Path(scratch, LONG_VIDEO))
        empty = Path(scratch, "empty")
        empty.mkdir()
        shutil.copy(lake.path / "lake.json", empty)
        print(f"{count} sessions, {count * 6 * PART_S / 3600:.0f} hours")

        floors, firsts = [], []
        for _ in range(rounds):
            with dashboard(empty) as address, browser.new_context(viewport=LAPTOP) as context:
                floors.append(seconds(partial(open_page, context.new_page(), address, "/", "h2")))
            with dashboard(lake.path) as address, browser.new_context(viewport=LAPTOP) as context:
                firsts.append(seconds(partial(open_page, context.new_page(), address, "/")))
        floor = statistics.median(floors)
        report("floor", floors, floor)
        report("first page, nothing cached", firsts, floor)

        with dashboard(lake.path) as address:
            page = browser.new_page(viewport=LAPTOP)
            for route in SHOWN:
                costs = [seconds(partial(open_page, page, address, route)) for _ in range(rounds)]
                report(f"page {route}", costs, floor)
            open_page(page, address, "/session")
            others = range(7, count, count // rounds)
            report(
                "change of session",
                [seconds(partial(change_session, page, n)) for n in others],
                floor,
            )
            page.goto(f"{address}/review?session={sessions(count)[7].name}")
            page.locator(".episode h2").wait_for()
            report("a verdict", [seconds(partial(accept, page)) for _ in range(rounds)], floor)
            page.goto(f"{address}/session?session={LONG_SESSION}")
            wait_for_video(page, "p01", 0)
            moments = [(0.1 + 0.37 * turn) % 0.9 * length_s + 60 for turn in range(2 * rounds)]
            costs = [seconds(partial(seek, page, at_s, length_s)) for at_s in moments]
            report("seek in a 1 GB video", costs, floor)


if __name__ == "__main__":
    typer.run(main)
