"""Writing into a lake whose drive may fill up or vanish."""

import errno
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from aolme_lake.corpus.discover import LAKE_MARKER
from aolme_lake.errors import Stopped

UNFINISHED = ".part"
"""The ending of hidden files that only a crash leaves behind."""


def write_atomically(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    attempt = path.with_name(f".{uuid.uuid4().hex}{UNFINISHED}")
    try:
        with attempt.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        attempt.replace(path)
    except OSError:
        with suppress(OSError):
            attempt.unlink()
        raise


def require_lake(root: Path) -> None:
    """Called before folders are made, which would else appear under an absent drive's name."""
    if not os.path.exists(root / LAKE_MARKER):  # noqa: PTH110  (`Path` raises on a stale mount.)
        raise Stopped(f"The lake at {root} has vanished. Connect or mount its drive again.")


@contextmanager
def drive_faults_explained(root: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        require_lake(root)
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise Stopped(f"The disk that holds {root} is full. Make room on it.") from None
        raise
