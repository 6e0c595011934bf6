import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from hypothesis import settings
from pandas.testing import assert_frame_equal

from aolme_lake import Lake
from aolme_lake.drawn.corpus import draw_corpus
from aolme_lake.lake.query import Chosen, select_all
from aolme_lake.lake.schema import TABLES
from aolme_lake.lake.store import Store
from benchmarks.table_sessions import SHARED

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

AOLME = str(Path(sys.executable).with_name("aolme"))


def aolme(*arguments, cwd=None):
    return subprocess.run([AOLME, *map(str, arguments)], capture_output=True, text=True, cwd=cwd)


def all_tables(lake):
    """All but `imports`, which tells when and from where."""
    names = [table for table in TABLES if table != "imports"]
    queries = [
        (f"SELECT COLUMNS(lambda c: c <> 'import_id') FROM {name} ORDER BY ALL", None)
        for name in names
    ]
    return dict(zip(names, select_all(Store.open(lake.path), queries, Chosen()), strict=True))


def assert_same_tables(first, second):
    for table, rows in first.items():
        assert_frame_equal(rows, second[table], check_exact=True, obj=table)


def tuples(frame, columns=None):
    """The rows as plain tuples, with None for what is missing."""
    cells = (frame[columns.split()] if columns else frame).astype(object)
    return list(cells.where(cells.notna(), None).itertuples(index=False, name=None))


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
def demo_folder(tmp_path_factory):
    """A folder in which `aolme demo` has run, and what it printed."""
    folder = tmp_path_factory.mktemp("demo")
    return folder, aolme("demo", cwd=folder)


@pytest.fixture(scope="session")
def drawn(demo_folder):
    """The demo's videos, which tests must not change."""
    return draw_corpus(demo_folder[0] / "aolme-demo")


@pytest.fixture(scope="session")
def demo_lake(demo_folder):
    return Lake(demo_folder[0] / "aolme-demo" / "lake")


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
