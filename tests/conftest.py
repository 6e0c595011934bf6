import pickle
import re
import shutil
import subprocess
import tempfile
import textwrap

import numpy as np
import pyarrow.parquet as pq
import pytest
from filelock import FileLock
from hypothesis import settings
from playwright.sync_api import expect

from aolme_lake import Lake
from aolme_lake.cluster.machine import find_gpus
from benchmarks.browser import LAPTOP, chromium, find_chromium
from benchmarks.kills import all_tables as all_tables
from benchmarks.kills import assert_same_tables as assert_same_tables
from benchmarks.lectures import Lecture
from benchmarks.posture import events_found
from benchmarks.rig import AOLME, Rig
from benchmarks.table_sessions import SHARED

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
expect.set_options(timeout=30_000)

needs_gpu = pytest.mark.skipif(not find_gpus(), reason="this machine has no NVIDIA GPU")
DEVICES = ["cpu:0", pytest.param("cuda", marks=needs_gpu)]


def aolme(*arguments, cwd=None):
    return subprocess.run([AOLME, *map(str, arguments)], capture_output=True, text=True, cwd=cwd)


def tuples(frame, columns=None):
    """The rows as plain tuples, with None for what is missing."""
    cells = (frame[columns.split()] if columns else frame).astype(object)
    return list(cells.where(cells.notna(), None).itertuples(index=False, name=None))


def mentions(lake, pattern):
    """The files of the lake that hold this text, in any form."""

    def text(path):
        is_table = path.suffix == ".parquet"
        return str(pq.ParquetFile(path).read().to_pydict() if is_table else path.read_bytes())

    files = (path for path in lake.path.rglob("*") if path.is_file())
    return {path.name for path in files if re.search(pattern, text(path), re.IGNORECASE)}


def says(page, text):
    expect(page.get_by_text(text).filter(visible=True).first).to_be_visible()


def write(path, text):
    """A text file, from a literal that may be indented."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(textwrap.dedent(text).lstrip("\n").encode())
    return path


@pytest.fixture(scope="session")
def shared_data():
    if not (SHARED / "data").is_dir():
        pytest.skip("the real clips and lab files of ../shared/data are absent")
    return SHARED / "data"


@pytest.fixture(scope="session")
def made_once(tmp_path_factory, worker_id):
    """Calls a function on a new folder, in whichever of the test processes asks first."""
    own = tmp_path_factory.getbasetemp()

    def result_of(make):
        folder = (own if worker_id == "master" else own.parent) / make.__name__
        with FileLock(f"{folder}.lock"):
            if not (kept := folder.with_suffix(".pickle")).exists():
                folder.mkdir(exist_ok=True)
                kept.write_bytes(pickle.dumps(make(folder)))
            return pickle.loads(kept.read_bytes())

    return result_of


@pytest.fixture(scope="session")
def demo_folder(made_once):
    """A folder in which `aolme demo` has run, and what it printed. Tests must not change it."""

    def demo(folder):
        return folder, aolme("demo", cwd=folder)

    return made_once(demo)


@pytest.fixture(scope="session")
def drawn(demo_folder):
    return demo_folder[0] / "aolme-demo" / "videos"


@pytest.fixture(scope="session")
def demo_lake(drawn, tmp_path_factory):
    """A copy for each test process, since even an export leaves a record in it."""
    return Lake(shutil.copytree(drawn.parent / "lake", tmp_path_factory.mktemp("demo") / "lake"))


@pytest.fixture
def own_copy(demo_lake, drawn, tmp_path):
    """The demo's lake and videos, moved to a place where a test may change them."""
    lake = Lake(shutil.copytree(demo_lake.path, tmp_path / "lake"))
    return lake, shutil.copytree(drawn, tmp_path / "videos")


@pytest.fixture
def lake(tmp_path):
    return Lake(tmp_path / "lake")


@pytest.fixture(scope="session")
def coded(tmp_path_factory):
    """A lake of the lessons in `tests/lessons.py`, which tests must not change."""
    from tests.lessons import write_lessons

    folder = tmp_path_factory.mktemp("coded")
    results = Lake(folder / "lake")
    assert results.import_files(write_lessons(folder / "in")).problems == []
    return results


@pytest.fixture(scope="session")
def toys(made_once):
    """The videos and the pipeline of `tests/toys.py`, and an undisturbed run's lake."""
    from tests.toys import write_toys

    def run_toys(folder):
        videos, pipeline = write_toys(folder)
        results = Lake(folder / "lake")
        assert results.run(videos, pipeline=pipeline, workers=1).problems == []
        return videos, pipeline, results

    return made_once(run_toys)


@pytest.fixture
def rig(tmp_path):
    """A scheduler with no workers yet. They would obey `trouble.json`."""
    with Rig({"TROUBLE": str(tmp_path / "trouble.json")}) as started:
        started.start_scheduler()
        yield started


@pytest.fixture(scope="session")
def own_mounts():
    """The start of a command whose mounts no other process sees."""
    prefix = ["unshare", "--mount"]
    trial = [*prefix, "mount", "-t", "tmpfs", "none", tempfile.gettempdir()]
    if not shutil.which("unshare") or subprocess.run(trial, capture_output=True).returncode:
        pytest.skip("this user may not make a mount namespace")
    return prefix


@pytest.fixture(scope="session")
def lecture(tmp_path_factory):
    """A generated lecture of 30, whose self-reports rise by 0.8 with writing. Not to be changed."""
    folder, rng = tmp_path_factory.mktemp("lecture"), np.random.default_rng(0)
    events_found(Lecture(minutes=15, seed=7), folder)
    labels, reports = "video,person,activity,start,end\n", "video,person,time,score\n"
    for seat, period in np.ndindex(30, 5):
        time_s, share = period * 170 + 70 + seat * 3, rng.uniform(0.05, 0.95)
        labels += f"lecture,seat-{seat + 1},note taking,{time_s - 60},{time_s - 60 + 120 * share}\n"
        score = 0.3 + seat / 60 + 0.8 * share + rng.uniform(-0.2, 0.2)
        reports += f"lecture,seat-{seat + 1},{time_s},{score}\n"
    results = Lake(folder / "lake")
    files = write(folder / "labels.csv", labels), write(folder / "reports.csv", reports)
    assert results.import_files(*files, exhaustive=True).problems == []
    return results


@pytest.fixture(scope="module")
def browser():
    if not find_chromium():
        pytest.skip("there is no chromium on the PATH")
    with chromium() as running:
        yield running


@pytest.fixture
def visit(browser):
    """Opens an address in a browser of its own. Any outside request or script error fails the test."""
    contexts, faults = [], []

    def visit(address, leaves_for=None):
        contexts.append(context := browser.new_context(viewport=LAPTOP))
        inside = (re.match(r"\w+://[^/]*", address)[0] + "/", "data:", "blob:")
        if leaves_for:
            context.route(f"{leaves_for}/**", lambda route: route.fulfill(body=""))
            inside += (leaves_for,)
        context.on("request", lambda sent: sent.url.startswith(inside) or faults.append(sent.url))
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("dialog", lambda dialog: faults.append(dialog.message))
        page.on(
            "console", lambda said: "Content Security" in said.text and faults.append(said.text)
        )
        page.goto(address)
        return page

    yield visit
    for context in contexts:
        context.close()
    assert faults == []
