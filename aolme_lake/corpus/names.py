"""The lab's file names: which session, camera and part a video is, and what is only a work file."""

import datetime as dt
import re
from functools import lru_cache
from pathlib import PureWindowsPath
from typing import NamedTuple

VIDEO_SUFFIXES = {
    ".3gp", ".asf", ".avi", ".dv", ".flv", ".m2t", ".m2ts", ".m4v", ".mkv", ".mod", ".mov", ".mp4",
    ".mpeg", ".mpg", ".mts", ".mxf", ".ogv", ".ts", ".webm", ".wmv",
}  # fmt: skip
FRAME_SIZE_OF_QUALITY = {1: (1920, 1080), 2: (858, 480), 3: (640, 360)}
WORKING_QUALITY = 2
LAB_FPS = 30
YEAR_BEFORE_FIRST_COHORT = 2016
MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]

_STEM = (
    r"G-C(?P<cohort>[1-9]\d?)L(?P<level>\d)(?P<school>[A-Z])-(?P<month>[A-Z]{3})(?P<day>\d{1,2})"
    r"-(?P<group>[A-Z])-(?P<who>[^_]+)(?:_q(?P<quality>\d))?_(?P<part>\d{1,2})-(?P<parts>\d{1,2})"
    r"(?:_30fps)?"
)
_COPY_MARK = r"(?:[ _-]+copy)?(?: ?\(\d+\)| \d+)?"
_FLAGS = re.IGNORECASE | re.ASCII
_PART = re.compile(rf"(?:copy of )?{_STEM}{_COPY_MARK}", _FLAGS)
_GROUP = r"C(?P<cohort>[1-9]\d{0,8})L(?P<level>\d{1,9})(?P<school>[A-Z][A-Z0-9]{0,19})"
_LETTER, _DAY = r"(?P<group>[A-Z0-9]{1,20})", r"(?P<month>[A-Z]{3}) ?(?P<day>\d{1,2})"
_SESSIONS = [
    re.compile(pattern, _FLAGS)
    for pattern in (
        rf"{_GROUP}[-_]{_LETTER}[-_/\\ ](?P<year>\d{{4}})-?(?P<month>\d\d)-?(?P<day>\d\d)(?!\d)",
        rf"{_GROUP}[-_]{_LETTER}[-_/\\, ]+{_DAY}(?!\d)",
        rf"{_GROUP}[-_]{_DAY}[-_]{_LETTER}",
    )
]
_VIDEO_ID = re.compile(rf"{_SESSIONS[0].pattern}-c(?P<camera>[1-9])-p(?P<part>\d\d)", _FLAGS)
_WORK_FILES = {
    re.compile(pattern, _FLAGS): kind
    for pattern, kind in {
        r"session_video|session_vid_rois|temp": "a work file of the lab's tools",
        rf"{_STEM}_gt": "a copy with boxes drawn in",
        r".+_excerpt_\d+-\d+s": "an exported excerpt",
        rf"{_STEM}-\d+(?:_gt)?": "an excerpt of a part",
        rf"tv_\d+_{_STEM}_.+": "a training clip",
        rf"{_STEM}_.+_\d+_(?:to_)?\d+": "a training or proposal clip",
    }.items()
}


class Session(NamedTuple):
    """One group's lesson, which is one partition of the lake."""

    cohort: int
    level: int
    school: str
    group_id: str
    date: dt.date

    @classmethod
    def of_its_own(cls, file_name: str, digest: str) -> "Session":
        """The session of a video whose name says nothing."""
        words = re.sub(r"[^A-Za-z0-9]+", "-", stem_of(file_name))[:32].strip("-")
        return UNKNOWN._replace(group_id=f"{words or 'video'}-{digest[:8]}")

    @property
    def name(self) -> str:
        if self.cohort == UNKNOWN.cohort:
            return self.group_id
        return f"{self.group_name}-{self.date:%Y%m%d}"

    @property
    def group_name(self) -> str:
        if self.cohort == UNKNOWN.cohort:
            return self.group_id
        return f"C{self.cohort}L{self.level}{self.school}-{self.group_id}"

    def video_id(self, camera: int, part: int) -> str:
        return self.name if self.cohort == UNKNOWN.cohort else f"{self.name}-c{camera}-p{part:02}"


UNKNOWN = Session(0, 0, "unknown", "", dt.date(1970, 1, 1))
"""Folder names for unknown keys. They keep each key's type, and SQL shows them as NULL."""


class LabName(NamedTuple):
    session: Session
    camera: int
    part: int
    parts: int
    facilitator: str | None
    quality: int | None

    @property
    def video_id(self) -> str:
        return self.session.video_id(self.camera, self.part)


def stem_of(file_name: str) -> str:
    """Without folders of either slash, and without a video suffix if there is one."""
    path = PureWindowsPath(file_name.strip())
    return path.stem if path.suffix.lower() in VIDEO_SUFFIXES else path.name


@lru_cache(1 << 14)
def parse_name(file_name: str) -> LabName | None:
    """None for a name outside the lab's convention. A `video_id` counts as a name."""
    stem = stem_of(file_name)
    if not (match := _PART.fullmatch(stem) or _VIDEO_ID.fullmatch(stem)):
        return None
    if not (session := _session(match)) or (part := int(match["part"])) < 1:
        return None
    if match.re is _VIDEO_ID:
        return LabName(session, int(match["camera"]), part, part, None, None)
    camera = re.fullmatch(r"camera ?([1-9])", match["who"], _FLAGS)
    return LabName(
        session,
        camera=int(camera[1]) if camera else 1,
        part=part,
        parts=max(part, int(match["parts"])),
        facilitator=None if camera else match["who"],
        quality=int(match["quality"]) if match["quality"] else None,
    )


def parse_group(text: str) -> tuple[int, int, str, str] | None:
    """Cohort, level, school and group, from a name such as `C1L1P-B`."""
    match = re.fullmatch(rf"{_GROUP}[-_ ]{_LETTER}", text, _FLAGS)
    return match and (int(match[1]), int(match[2]), match[3].upper(), match[4].upper())


def session_name_of(video_id: str) -> str:
    return re.sub(r"-c\d-p\d\d$", "", video_id)


def find_session(text: str) -> Session | None:
    """The session that a name or a path spells, such as `C1L1P-B/20170316` or `C1L1P-B_Mar16`."""
    matches = filter(None, (pattern.search(text) for pattern in _SESSIONS))
    return next(filter(None, map(_session, matches)), None)


def _session(match: re.Match[str]) -> Session | None:
    cohort, month = int(match["cohort"]), match["month"].lower()
    try:
        date = dt.date(
            int(match.groupdict().get("year") or YEAR_BEFORE_FIRST_COHORT + cohort),
            int(month) if month.isdigit() else MONTHS.index(month) + 1,
            int(match["day"]),
        )
    except ValueError:
        return None
    return Session(
        cohort, int(match["level"]), match["school"].upper(), match["group"].upper(), date
    )


def work_file_kind(file_name: str) -> str | None:
    """What the file is, if the lab's tools made it from footage that is counted elsewhere."""
    stem = stem_of(file_name)
    return next((kind for pattern, kind in _WORK_FILES.items() if pattern.fullmatch(stem)), None)


def is_camera_numbered(file_name: str) -> bool:
    """Whether a camera chose the name, such as `00000.MTS` or `MVI_0042.MOV`, and will again."""
    return bool(re.fullmatch(r"[A-Z_]{0,4}\d{4,6}", stem_of(file_name)))
