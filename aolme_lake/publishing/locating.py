"""Which video an imported name means, given the videos that the lake has by now."""

import operator
import os
from collections import defaultdict
from collections.abc import Iterable
from itertools import takewhile
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from aolme_lake.corpus.names import LabName, Session, is_camera_numbered, parse_name, stem_of
from aolme_lake.corpus.video_file import VideoFile
from aolme_lake.formats.contents import Entry
from aolme_lake.lake.records import SessionRecord, digest


class Place(NamedTuple):
    session: Session
    camera: int = 1
    part: int = 1

    @property
    def video_id(self) -> str:
        return self.session.video_id(self.camera, self.part)

    @classmethod
    def of(cls, name: LabName) -> "Place":
        return cls(name.session, name.camera, name.part)


class Locator:
    def __init__(self, records: Iterable[SessionRecord]) -> None:
        self._places: dict[str, Place] = {}
        self._openings: dict[str, str] = {}
        self._files: dict[str, list[VideoFile]] = defaultdict(list)
        self.placements: dict[str, LabName] = {}
        """What sessions files say, by `identify`."""
        for record in records:
            for video_id, video in record.videos.items():
                name = video.file.lab_name
                self._places[video.file.opening] = Place.of(name) if name else Place(record.session)
                self._openings[video_id] = video.file.opening
                for file in video.all_files:
                    self._openings[file.opening] = video.file.opening
                    self._files[file.path.stem.casefold()].append(file)

    def place(self, entry: Entry, source: Path) -> Place:
        assert entry.video
        if name := entry.placement or parse_name(entry.video):
            return Place.of(name)
        identity, stem = self.identify(entry, source), stem_of(entry.video).casefold()
        if identity in self._places:
            return self._places[identity]
        if name := self.placements.get(identity) or self.placements.get(stem):
            return Place.of(name)
        return Place(Session.of_its_own(stem, entry.opening or digest(stem)))

    def identify(self, entry: Entry, source: Path) -> str:
        """The opening of the video that the entry means, or its bare name while none is known."""
        assert entry.video
        if known := self._openings.get(entry.opening or entry.video):
            return known
        stem = stem_of(entry.video).casefold()
        files = self._files.get(stem, [])
        if entry.opening:
            # The video lay beside the file, so only one put in its very place can stand for it.
            folder = stated_path(entry.video, source).parent
            files = [f for f in files if f.path.parent == folder and not is_camera_numbered(stem)]
        nearness = {file: _nearness(entry.video, source, file.path) for file in files}
        nearest = {f.opening for f in files if nearness[f] == max(nearness.values())}
        openings = {self._openings[opening] for opening in nearest}
        return openings.pop() if len(openings) == 1 else entry.opening or stem

    def has(self, place: Place) -> bool:
        return place.video_id in self._openings

    def frame_rates(self) -> dict[str, float]:
        """By stem, where that leaves no doubt."""
        rates = {stem: {f.info.fps for f in own if f.info} for stem, own in self._files.items()}
        return {stem: own.pop() for stem, own in rates.items() if len(own) == 1}

    def count_named(self, video: str) -> int:
        files = self._files.get(stem_of(video).casefold(), [])
        return len({self._openings[file.opening] for file in files})


def stated_path(video: str, source: Path) -> Path:
    return Path(os.path.normpath(source.parent / video.replace("\\", "/")))


def _nearness(video: str, source: Path, candidate: Path) -> tuple[int, int]:
    """How many folders of the stated path it has, then how many it shares with the file."""
    stated = [part.casefold() for part in reversed(PureWindowsPath(video).parent.parts)]
    own = [part.casefold() for part in reversed(candidate.parent.parts)]
    return _shared(stated, own), _shared(source.parent.parts, candidate.parent.parts)


def _shared(first: Iterable[str], second: Iterable[str]) -> int:
    return sum(takewhile(bool, map(operator.eq, first, second)))
