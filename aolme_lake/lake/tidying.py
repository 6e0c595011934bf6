"""Removing the checkpoints and caches that no video of the lake has a use for."""

import json
import os
import shutil
import time
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from aolme_lake.lake.checkpoints import GLANCES_KEY, Checkpoints
from aolme_lake.lake.files import UNFINISHED, write_atomically
from aolme_lake.lake.records import SessionRecord

SPARE_DAYS = 14
"""The results of other settings are kept this long, so that going back to them decodes nothing."""
ABANDONED_AFTER_S = 86_400
"""A training or the dashboard may be writing its own hidden file just now."""


def tidy(
    root: Path,
    records: Iterable[SessionRecord],
    forgotten: Collection[str],
    spare_days: float = SPARE_DAYS,
) -> None:
    """The caller must be the lake's sole writer and publisher.

    `forgotten` are the fingerprints of videos that have left the lake, whose checkpoints go at
    once. Those of other unknown videos are spared too: their record may only be lost.
    """
    videos = [video for record in records for video in record.videos.values()]
    known = {file.fingerprint for video in videos for file in video.all_files}
    for fingerprint in set(forgotten) - known:
        remove(root / "checkpoints" / fingerprint)
    for folder in ("cache", "proxies"):
        for name in _names_in(root / folder):
            if name.partition(".")[0] not in known and name != "trials":
                _remove_unless_under_way(root / folder / name)
    for path in root.glob(f".*{UNFINISHED}"):
        _remove_unless_under_way(path)

    in_use = {
        (video.file.fingerprint, key): video.file
        for video in videos
        if video.results
        for key in (GLANCES_KEY, *video.checkpoint_keys)
    }
    dates_file = root / "checkpoints" / "spare.json"
    before = json.loads(dates_file.read_bytes()) if dates_file.exists() else {}
    spare_since, now = {}, time.time()
    for fingerprint in _names_in(root / "checkpoints"):
        for key in _names_in(folder := f"{root}/checkpoints/{fingerprint}"):
            if file := in_use.get((fingerprint, key)):
                # Each block is read from one file. Others are from crashes and second tries.
                needed = Checkpoints(root, file, key).files().values()
                for name in set(_names_in(f"{folder}/{key}")).difference(needed):
                    if name.count("-") < 2:  # Another copy may need the record of its damage.
                        remove(Path(folder, key, name))
            elif now - (since := before.get(f"{fingerprint}/{key}", now)) >= spare_days * 86_400:
                remove(Path(folder, key))
                with suppress(OSError):
                    Path(folder).rmdir()
            else:
                spare_since[f"{fingerprint}/{key}"] = since
    if spare_since != before:
        write_atomically(dates_file, json.dumps(spare_since).encode())


def remove(path: Path) -> None:
    with suppress(FileNotFoundError):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()


def _remove_unless_under_way(path: Path) -> None:
    with suppress(FileNotFoundError):
        if path.suffix != UNFINISHED or time.time() - path.stat().st_mtime > ABANDONED_AFTER_S:
            remove(path)


def _names_in(folder: Path | str) -> list[str]:
    try:
        return os.listdir(folder)  # noqa: PTH208  (This is called 20,000 times over a corpus.)
    except (FileNotFoundError, NotADirectoryError):
        return []
