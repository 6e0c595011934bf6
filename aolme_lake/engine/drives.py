"""Telling a drive that is away from videos that were deleted. Neither costs the lake a result."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from aolme_lake.corpus.discover import absolute
from aolme_lake.corpus.video_file import VideoFile
from aolme_lake.errors import AolmeError, Stopped
from aolme_lake.lake.records import SessionRecord, load_records


def require_drive(path: Path, sources: Sequence[Path]) -> None:
    """Raises if the whole folder that the user named has gone from under this file."""
    for source in sources:
        if path.is_relative_to(source):
            folder = source.parent if source == path else source
            try:
                # An unmounted drive leaves an empty folder.
                with os.scandir(folder) as names:
                    is_there = any(names)
            except OSError:
                is_there = False
            if not is_there:
                raise Stopped(f"{folder} has vanished. Connect or mount its drive again.")


def nothing_found(root: Path, sources: Sequence[Path], work_files: int) -> AolmeError:
    named = ", ".join(map(str, sources))
    if known := _known_in(load_records(root).values(), list(map(absolute, sources))):
        return AolmeError(
            f"{named} held {len(known)} videos and shows none now. Connect or mount its drive "
            "again. Their results are kept."
        )
    others = f", only {work_files} of the lab's work files" if work_files else ""
    return AolmeError(
        f"There are no videos in {named}{others}. "
        "Name a folder that holds files such as .mp4, .mov or .MTS."
    )


def absence_notes(
    records: Iterable[SessionRecord], sources: Sequence[Path], found: Iterable[Path]
) -> list[str]:
    absent = sorted({file.path for file in _known_in(records, sources)}.difference(found))
    if not absent:
        return []
    return [
        f"{len(absent)} videos of the lake are not where they were, such as {absent[0]}. "
        "Their results are kept. If a drive is away, connect it again."
    ]


def _known_in(records: Iterable[SessionRecord], sources: Sequence[Path]) -> list[VideoFile]:
    folders = tuple(f"{source}{os.sep}" for source in sources)
    return [f for record in records for f in record.files() if str(f.path).startswith(folders)]
