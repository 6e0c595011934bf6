import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from aolme_lake import Lake
from aolme_lake.drawn.corpus import draw_corpus
from aolme_lake.lake.schema import TABLES
from benchmarks.table_sessions import SHARED

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

AOLME = str(Path(sys.executable).with_name("aolme"))


def aolme(*arguments, cwd=None):
    return subprocess.run([AOLME, *map(str, arguments)], capture_output=True, text=True, cwd=cwd)


def all_tables(lake):
    return {table: lake.sql(f"SELECT * FROM {table} ORDER BY ALL") for table in TABLES}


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
