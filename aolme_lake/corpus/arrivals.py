"""Looking at new files, and telling which of them are still being copied."""

import os
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from aolme_lake.corpus.video_file import VideoFile, inspect

READERS = 4
"""A file server answers several at once."""
RECENT_S = 600
SETTLE_S = 1.0


def inspect_all(paths: Sequence[Path]) -> tuple[list[VideoFile], list[Path]]:
    """Those that are at rest, and the paths of those that are still being written."""
    with ThreadPoolExecutor(READERS) as pool:
        files = list(pool.map(inspect, paths))
    ages_s = {file.path: age_s for file in files if abs(age_s := _age_s(file.path)) < RECENT_S}
    if not ages_s:
        return files, []
    time.sleep(min(max(SETTLE_S - min(ages_s.values()), 0), SETTLE_S))
    held_open = _open_for_writing()
    arriving = {
        file.path
        for file in files
        if file.path in ages_s and (not file.is_unchanged() or file.path.resolve() in held_open)
    }
    return [file for file in files if file.path not in arriving], sorted(arriving)


def _age_s(path: Path) -> float:
    """A copier may set the time of modification back, but not that of the last change."""
    try:
        return time.time() - max((status := path.stat()).st_mtime, status.st_ctime)
    except OSError:
        return RECENT_S


def _open_for_writing() -> set[Path]:
    """On this machine, where Linux tells it. It shows a copy that has merely stalled."""
    paths = set()
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError), os.scandir(process / "fd") as links:
            for link in links:
                if link.stat(follow_symlinks=False).st_mode & 0o200:
                    paths.add(Path(link).readlink())
    return paths
