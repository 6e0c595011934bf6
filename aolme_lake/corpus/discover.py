"""Walking the user's files and folders for videos and the region files beside them."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from aolme_lake.corpus.names import VIDEO_SUFFIXES, work_file_kind
from aolme_lake.errors import AolmeError

REGION_FILE = "video_roi.csv"
LAKE_MARKER = "lake.json"
_NOT_THE_USERS = re.compile(r"\..*|@eaDir|\$RECYCLE\.BIN|#recycle|System Volume Information")


@dataclass
class Found:
    videos: list[Path] = field(default_factory=list)
    region_files: list[Path] = field(default_factory=list)
    work_files: dict[Path, str] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)


def discover(sources: Iterable[Path]) -> Found:
    found, files = Found(), set[Path]()
    for source in (Path(os.path.abspath(source.expanduser())) for source in sources):  # noqa: PTH100
        if not source.exists():
            raise AolmeError(
                f"{source} does not exist. Check the spelling, and that its drive is there."
            )
        if source.is_dir():
            files.update(path for path in _walk(source, found) if _is_wanted(path))
        else:
            # A file named outright is tried whatever its suffix.
            files.add(source)
            files.update(source.parent.glob("[vV][iI][dD][eE][oO]_[rR][oO][iI].[cC][sS][vV]"))
    for path in sorted(files):
        if not _is_text(str(path)):
            found.problems.append(f"{path!a}: its path is not valid text. Rename it and run again.")
        elif path.name.lower() == REGION_FILE:
            found.region_files.append(path)
        elif kind := work_file_kind(path.name):
            found.work_files[path] = kind
        elif not path.is_fifo():
            found.videos.append(path)
    return found


def _is_wanted(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES or path.name.lower() == REGION_FILE


def _is_text(path: str) -> bool:
    return not re.search("[\ud800-\udfff]", path)


def _walk(root: Path, found: Found) -> Iterator[Path]:
    def report(error: OSError) -> None:
        found.problems.append(
            f"{error.filename}: it cannot be read ({error.strerror}). Check its permissions."
        )

    seen: set[Path] = set()
    for folder, subfolders, names in os.walk(root, onerror=report, followlinks=True):
        # A lake keeps copies of old region files, which must not be taken for new ones.
        if (real := Path(folder).resolve()) in seen or LAKE_MARKER in names:
            subfolders.clear()
            continue
        seen.add(real)
        subfolders[:] = sorted(name for name in subfolders if not _NOT_THE_USERS.fullmatch(name))
        yield from (Path(folder, name) for name in names if not _NOT_THE_USERS.fullmatch(name))
