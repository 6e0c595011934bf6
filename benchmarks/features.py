"""Each feature through each interface, at a usual size and ten times that.

`python -m benchmarks.features` prints the table of docs/performance.md.
"""

import gc
import importlib
import pkgutil
import shlex
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import chdir
from functools import partial
from operator import methodcaller
from pathlib import Path
from typing import NamedTuple

import numpy as np
import typer

import aolme_lake
from aolme_lake import Lake, transcode
from aolme_lake.answers.ask import QUESTIONS
from aolme_lake.engine.downloads import DOWNLOADS, fetch
from benchmarks import dashboard, large_lake
from benchmarks.lectures import Lecture, write_coco, write_events
from benchmarks.long_videos import five_seat_videos, repeat_video
from benchmarks.rig import AOLME
from benchmarks.scale import write_videos
from benchmarks.small_corpus import write_boxed_pictures, write_corpus
from benchmarks.table_sessions import WORK
from benchmarks.timing import measure, seconds

COLUMNS = COMMAND, PYTHON, DASHBOARD, MEMORY = (
    "Command, s",
    "Python, s",
    "Dashboard, s",
    "Memory, MB",
)
Cell = tuple[str, str]
"""A feature's name, and a column."""


class Feature(NamedTuple):
    name: str
    arguments: str
    twin: Callable[[Lake], object] | None


class Pages(NamedTuple):
    times: Callable[[Lake], dashboard.Times]


Steps = Iterator[Feature | Pages]
"""Each makes its inputs, and any `lake` to start from, in a folder. Its steps see that as `..`."""


def _questions(of_posture: bool) -> Steps:
    for name, question in QUESTIONS.items():
        if ("chart" not in question) == of_posture:
            yield Feature(f"ask {name}", f"ask {name} --format csv", methodcaller("ask", name))


def corpus(folder: Path, size: int) -> Steps:
    """65 sessions, which are 100 hours"""
    shutil.copytree(large_lake.large_corpus(65 * size), folder, dirs_exist_ok=True)
    one, last = min((folder / "files").rglob("gTruth*")), large_lake.sessions(65)[-1].name
    query = "SELECT person, activity, sum(duration_s) FROM episodes GROUP BY ALL"
    everything = methodcaller("import_files", "../files", exhaustive=True)
    yield Feature("import for every session", "import ../files --exhaustive", everything)
    one_more = methodcaller("import_files", one, coder="Second")
    yield Feature("import for one session", f"import {one} --coder Second", one_more)
    yield Feature("status, or the Corpus page", "status", Lake.status)
    yield Feature("sql", f"sql '{query}'", methodcaller("sql", query))
    yield from _questions(of_posture=False)
    yield Feature("evaluate activity", "evaluate activity", Lake.evaluate_activity)
    for form in ("parquet", "csv", "xlsx", "elan", "boris", "html"):
        twin = methodcaller("export", form, form)
        yield Feature(f"export {form}", f"export {form} --format {form}", twin)
    hidden = methodcaller("export", "out", deidentify=True)
    yield Feature("export, de-identified", "export out --deidentify", hidden)
    yield Feature("check", "check", Lake.check)
    yield Pages(dashboard.corpus_times)
    withdraw = methodcaller("withdraw", session=last)
    yield Feature("withdraw a session", f"withdraw --session {last} --yes", withdraw)


def files(folder: Path, size: int) -> Steps:
    """390 video files"""
    write_videos(folder / "videos", 390 * size)
    for name in ("scan", "scan again"):
        yield Feature(name, "scan ../videos", methodcaller("scan", "../videos"))


def video(folder: Path, size: int) -> Steps:
    """A minute of video, and excerpts of 3 s"""
    source = five_seat_videos()[0]
    repeat_video(source, folder / source.name, size)
    (lake := Lake(folder / "lake")).scan(path := folder / source.name)
    fetch(WORK, DOWNLOADS, print)
    shutil.copytree(WORK / "weights", lake.path / "weights")
    for name in ("paper", "posture", "fast"):
        twin = methodcaller("run", path, pipeline=name)
        if name == "fast":
            for own in folder.glob("*/lake/checkpoints"):
                shutil.rmtree(own)  # Or it would reuse the detections of `posture`.
        yield Feature(f"run {name}", f"run {path} --pipeline {name}", twin)
    yield Pages(dashboard.video_times)
    at_s = 30 * size
    twin = methodcaller("snapshot", path.name, at_s, "snapshot.png")
    yield Feature("snapshot", f"snapshot {path.name} --at {at_s}", twin)
    arguments = f"export clip --format video --video {path.name} --end {3 * size}"
    twin = methodcaller("export_video", "clip", path.name, end=3 * size)
    yield Feature("export video", arguments, twin)
    shutil.copy(next(folder.glob("command/clip/*.mp4")), short := folder / "short.mp4")
    yield Feature("transcode", f"transcode {short} --out q2", lambda _: transcode(short, out="q2"))


def lecture(folder: Path, size: int) -> Steps:
    """6 minutes of poses of 30 people"""
    points, events = Lecture(minutes=6 * size).generate()
    write_coco(points, folder / "lecture.json")
    (folder / "coded").mkdir()
    write_events(events, "lecture", folder / "coded" / "events.csv")
    scores = np.random.default_rng(0).uniform(0, 2, (30, 3 * size))
    reports = (
        f"lecture,seat-{seat + 1},{period * 120 + seat * 3},{score:.2f}\n"
        for (seat, period), score in np.ndenumerate(scores)
    )
    (folder / "coded" / "reports.csv").write_text("video,person,time,score\n" + "".join(reports))
    twin = methodcaller("import_files", "../lecture.json", fps=2)
    yield Feature("import poses", "import ../lecture.json --fps 2", twin)
    twin = methodcaller("import_files", "../coded")
    yield Feature("import self-reports and events", "import ../coded", twin)
    yield Feature("train states", "train states", Lake.train_states)
    yield from _questions(of_posture=True)
    yield Feature("evaluate events", "evaluate events", Lake.evaluate_events)
    yield Pages(dashboard.posture_times)


def training(folder: Path, size: int) -> Steps:
    """Three labelled lessons of a minute, and 30 pictures"""
    (lake := Lake(folder / "lake")).scan(videos := write_corpus(folder / "videos", 3, 1, 60 * size))
    lake.import_files(videos / "labels.csv", exhaustive=True)
    boxes = write_boxed_pictures(folder / "hands.csv", 30 * size)
    arguments = "train classifier --activity typing"
    yield Feature("train classifier", arguments, methodcaller("train_classifier", "typing"))
    # It takes minutes, of which the interface is no part.
    yield Feature("train dyadic, one epoch", f"{arguments} --family dyadic --epochs 1", None)
    twin = methodcaller("train_detector", boxes, epochs=1)
    yield Feature("train detector, one epoch", f"train detector {boxes} --epochs 1", twin)
    twin = methodcaller("evaluate_detector", boxes)
    yield Feature("evaluate detector", f"evaluate detector {boxes}", twin)


GROUPS = {group.__name__: group for group in (corpus, files, video, lecture, training)}


def costs(group: Callable[[Path, int], Steps], size: int) -> Iterator[dict[Cell, float]]:
    """Of one step after another. The command and its twin each work in a folder of their own."""
    with tempfile.TemporaryDirectory() as scratch:
        homes = [Path(scratch, "command"), Path(scratch, "python")]
        for step in group(Path(scratch), size):
            for home in (home for home in homes if not home.exists()):
                home.mkdir()
                if Path(scratch, "lake").exists():
                    shutil.copytree(Path(scratch, "lake"), home / "lake")
            lake = Lake(homes[1] / "lake")
            if isinstance(step, Pages):
                yield {(name, DASHBOARD): own_s for name, own_s in step.times(lake)}
                continue
            with chdir(homes[0]):
                cost = measure([AOLME, *shlex.split(step.arguments)])
            own = {(step.name, COMMAND): cost.wall_s, (step.name, MEMORY): cost.peak_mb}
            if step.twin:
                gc.collect()
                with chdir(homes[1]):
                    own[step.name, PYTHON] = seconds(partial(step.twin, lake))
            yield own


def main(only: list[str] | None = None) -> None:
    # A first call would pay for its imports, and hide how it grows.
    for module in pkgutil.walk_packages(aolme_lake.__path__, "aolme_lake."):
        if not module.name.endswith("__main__"):
            importlib.import_module(module.name)
    gc.freeze()
    print("| Feature |", " | ".join(COLUMNS), "| Most growth |\n" + "|---" * 6 + "|")
    for group in map(GROUPS.__getitem__, only or GROUPS):
        rows: dict[str, dict[str, tuple[float, float]]] = defaultdict(dict)
        # The sizes take turns at each step, so that drift and an idle disk cache hit both alike.
        for before, large, after in zip(*(costs(group, size) for size in (1, 10, 1)), strict=True):
            for name, column in large:
                usual = (before[name, column] + after[name, column]) / 2
                rows[name][column] = usual, large[name, column]
        print(f"| **{group.__doc__}** |" + " |" * 5)
        for name, own in rows.items():
            growth = max(large / usual for usual, large in own.values())
            cells = (
                " → ".join(f"{float(f'{cost:.2g}'):g}" for cost in own.get(c, ())) for c in COLUMNS
            )
            print(f"| {name} | {' | '.join(cells)} | {growth:.1f} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
