"""How far a run has come, for the dashboard to read."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from aolme_lake.lake.files import require_lake, write_atomically


class Progress(NamedTuple):
    done_s: float
    total_s: float
    elapsed_s: float


@contextmanager
def telling_progress(root: Path) -> Iterator[Callable[[float, float], None]]:
    """The lock shows that the run is alive, which a file left by a crash could not."""
    started = time.monotonic()

    def tell(done_s: float, total_s: float) -> None:
        progress = Progress(done_s, total_s, time.monotonic() - started)
        require_lake(root)
        write_atomically(root / "progress.json", json.dumps(progress).encode())

    tell(0, 0)
    with FileLock(root / "progress.lock"):
        yield tell


def read_progress(root: Path) -> Progress | None:
    """None unless a run is under way."""
    try:
        with FileLock(root / "progress.lock", blocking=False):
            return None
    except Timeout:
        return Progress(*json.loads((root / "progress.json").read_bytes()))
    except PermissionError:
        return None
