"""A session's videos, whether their files are in the lake or only imports name them."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PureWindowsPath

import numpy as np
import pandas as pd

from aolme_lake.corpus.names import FRAME_SIZE_OF_QUALITY, LabName, parse_name, stem_of
from aolme_lake.corpus.sessions import camera_and_part, first_camera, session_starts
from aolme_lake.formats.contents import Entry
from aolme_lake.lake.parquet import Record
from aolme_lake.lake.records import SessionRecord, VideoRecord
from aolme_lake.publishing.entered import Held
from aolme_lake.video.info import VideoInfo
from aolme_lake.vision.boxes import BOX_COLUMNS
from aolme_lake.vision.keypoints import zoomed

_TRUST = {"properties": 0, "placement": 1}
"""Whose word on a video's length, size and rate is taken first. Labels come after these."""


@dataclass(eq=False)
class Part:
    video_id: str
    camera: int
    part: int
    video: VideoRecord | None
    held: list[Held] = field(default_factory=list)
    is_first_camera: bool = True
    session_start_s: float | None = None

    @property
    def info(self) -> VideoInfo | None:
        return self.video.file.info if self.video else None

    @cached_property
    def file_name(self) -> str:
        if self.video:
            return self.video.file.path.name
        names = {PureWindowsPath(held.entry.video or "").name for held in self.held}
        return min(names, key=lambda name: (name == self.video_id, name == stem_of(name), name))

    @cached_property
    def names(self) -> list[LabName]:
        """The keys from the file's name first, then those that imports give."""
        own = [self.video.file.lab_name] if self.video else []
        stated = [held.entry.placement for held in self.held]
        stated += [parse_name(name) for name in sorted(h.entry.video or "" for h in self.held)]
        return [name for name in [*own, *stated] if name]

    @property
    def facilitator(self) -> str | None:
        return next((name.facilitator for name in self.names if name.facilitator), None)

    @property
    def parts(self) -> int:
        return self.names[0].parts if self.names else 1

    @cached_property
    def whole_length_s(self) -> float | None:
        """Measured, or else as an import states it. A cut-off file does not tell it."""
        if self.info and not self.info.is_cut_off:
            return self.info.duration_s
        return next((entry.duration_s for entry in self._stated if entry.duration_s), None)

    @property
    def duration_s(self) -> float | None:
        return self.info.duration_s if self.info else self.whole_length_s

    @cached_property
    def size(self) -> tuple[int, int] | None:
        if self.info:
            return self.info.width, self.info.height
        sizes = (
            e.frame_size for e in self._stated if _quality(e.video) == _quality(self.file_name)
        )
        return next(filter(None, sizes), FRAME_SIZE_OF_QUALITY.get(_quality(self.file_name) or 0))

    @cached_property
    def fps(self) -> float | None:
        if self.info:
            return self.info.fps
        return self._stated_fps(self.file_name)

    @property
    def _stated(self) -> list[Entry]:
        entries = [held.entry for held in reversed(self.held)]
        return sorted(entries, key=lambda entry: _TRUST.get(entry.kind, len(_TRUST)))

    def _stated_fps(self, name: str) -> float | None:
        return next((e.fps for e in self._stated if e.fps and _is_same(e.video, name)), None)

    def of_kind(self, kind: str) -> list[Held]:
        return [held for held in self.held if held.entry.kind == kind]

    def keys(self) -> Record:
        return {"video_id": self.video_id, "file_name": self.file_name}

    def row(self) -> Record:
        width, height = self.size or (None, None)
        names = ("part", "parts", "camera", "is_first_camera", "duration_s", "session_start_s")
        return {
            **self.keys(),
            **{name: getattr(self, name) for name in (*names, "fps", "facilitator")},
            "width": width,
            "height": height,
            "path": str(self.video.file.path) if self.video else None,
        }

    def adopt(self, entry: Entry, rows: pd.DataFrame, quality: int | None = None) -> pd.DataFrame:
        """The rows in this video's seconds and pixels. They may have been made on another copy."""
        changed: dict[str, pd.Series] = {}
        if (pace := self._pace(entry)) != 1:
            changed |= {
                name: rows[name] * pace for name in ("start_s", "end_s", "time_s") if name in rows
            }
        if "x" in rows and (zoom := self.zoom(entry, quality)) is not None:
            changed |= {side: rows[side] * by for side, by in zip(BOX_COLUMNS, zoom, strict=True)}
        if entry.kind == "poses" and (zoom := self.zoom(entry, quality)) is not None:
            rows = zoomed(rows, zoom[:2])
        return rows.assign(**changed) if changed else rows

    def zoom(self, entry: Entry, quality: int | None = None) -> np.ndarray | None:
        """The factors for the four sides of the entry's boxes, unless they fit as they are."""
        drawn_on = entry.frame_size or self._size_of(quality or _quality(entry.video))
        if not (drawn_on and self.size) or drawn_on == self.size:
            return None
        return np.tile(np.divide(self.size, drawn_on), 2)

    def _pace(self, entry: Entry) -> float:
        name = entry.video or ""
        if not entry.assumed_fps or _is_transcoded(name):
            return 1
        copies = [self.video.file, *self.video.copies] if self.video else []
        measured = [
            file.info.fps
            for file in sorted(copies, key=lambda file: not _is_same(file.path.name, name))
            if file.info
            and not _is_transcoded(file.path.name)
            and _quality(name) in (None, _quality(file.path.name))
        ]
        fps = measured[0] if measured else self._stated_fps(name)
        return entry.assumed_fps / fps if fps else 1

    def _size_of(self, quality: int | None) -> tuple[int, int] | None:
        if not quality or _quality(self.file_name) in (None, quality):
            return self.size
        for file in self.video.copies if self.video else ():
            if file.info and _quality(file.path.name) == quality:
                return file.info.width, file.info.height
        return FRAME_SIZE_OF_QUALITY.get(quality)


def _quality(name: str | None) -> int | None:
    return lab_name.quality if name and (lab_name := parse_name(name)) else None


def _is_transcoded(name: str) -> bool:
    return stem_of(name).lower().endswith("_30fps")


def _is_same(name: str | None, other: str) -> bool:
    return stem_of(name or "").casefold() == stem_of(other).casefold()


def parts_of(record: SessionRecord, entered: list[Held]) -> list[Part]:
    """By camera, then in order."""
    held_by_place = defaultdict(list)
    for held in entered:
        if held.place:
            held_by_place[held.place.camera, held.place.part].append(held)
    videos = {camera_and_part(video.file): video for video in record.videos.values()}
    parts = [
        Part(record.session.video_id(*place), *place, videos.get(place), held_by_place[place])
        for place in sorted({*videos, *held_by_place})
    ]
    camera = first_camera(record.files(), (part.camera for part in parts if not part.video))
    starts = session_starts({(part.camera, part.part): part.whole_length_s for part in parts})
    for part in parts:
        part.is_first_camera = part.camera == camera
        part.session_start_s = starts.get((part.camera, part.part))
    return parts


def unknown_parts(parts: list[Part]) -> int:
    """How many parts of the first camera have no known length, absent ones included."""
    first = [part for part in parts if part.is_first_camera]
    promised = max((max(part.parts, part.part) for part in first), default=1)
    return promised - sum(part.whole_length_s is not None for part in first)
