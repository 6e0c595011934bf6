"""The catalogue: one record per session, of its video files and their current results."""

import hashlib
import json
import re
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, Field, ValidationError

from aolme_lake.activity.rules import EpisodeRules
from aolme_lake.corpus.names import Session, session_name_of
from aolme_lake.corpus.video_file import VideoFile
from aolme_lake.errors import AolmeError
from aolme_lake.lake.bulk import in_bulk


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:16]


class Result(BaseModel):
    """Which checkpoints are a video's current result for one activity, and how to read them."""

    detections_key: str
    scores_key: str
    model_id: str
    rules: EpisodeRules
    # This and `poses` are written only where they apply, or every older session's digest would
    # change and its tables be rebuilt.
    of_people: bool = Field(default=False, exclude_if=lambda value: not value)
    """Whether its boxes are posed people, rather than hands or regions."""


class PoseResult(BaseModel):
    key: str
    room: str


class VideoRecord(BaseModel):
    file: VideoFile
    copies: list[VideoFile] = []
    results: dict[str, Result] = {}
    poses: PoseResult | None = Field(default=None, exclude_if=lambda value: value is None)
    pipeline: str | None = None
    """The name or path of the pipeline last run on it."""
    models: tuple[str, ...] = ()
    """The lake's models that that run used."""
    failure: str | None = None

    @property
    def all_files(self) -> list[VideoFile]:
        return [self.file, *self.copies]

    @property
    def checkpoint_keys(self) -> list[str]:
        keys = [
            key for own in self.results.values() for key in (own.detections_key, own.scores_key)
        ]
        return [*keys, self.poses.key] if self.poses else keys


class SessionRecord(BaseModel):
    session: Session
    videos: dict[str, VideoRecord] = {}
    """By `video_id`."""
    activities: list[str] = []
    published: str | None = None
    """A digest of the videos, imports and people that the session's tables were built from."""
    published_model: str | None = None
    """A digest of what the model's tables alone were built from. They are the slow ones."""
    table_hashes: dict[str, str] = {}
    """Of each table's file as it was published, by which `aolme check` sees any later change."""

    def path(self, root: Path) -> Path:
        return root / "catalogue" / f"{self.session.name}.json"

    def files(self) -> list[VideoFile]:
        return [video.file for video in self.videos.values()]

    def files_and_copies(self) -> list[VideoFile]:
        return [file for video in self.videos.values() for file in video.all_files]


class RecordCache:
    """For a reader that stays: only the records whose files have changed are read again."""

    def __init__(self, root: Path) -> None:
        self._folder = root / "catalogue"
        self._known: dict[tuple[Path, int, int], SessionRecord] = {}

    @in_bulk()
    def load(self) -> dict[Session, SessionRecord]:
        known = {}
        for path in sorted(self._folder.glob("[!.]*.json")):
            with suppress(FileNotFoundError):
                key = path, (status := path.stat()).st_mtime_ns, status.st_ino
                known[key] = self._known.get(key) or _read(path)
        self._known = known
        return {record.session: record for record in known.values()}


def load_records(root: Path) -> dict[Session, SessionRecord]:
    return RecordCache(root).load()


def load_record(root: Path, session_name: str) -> SessionRecord | None:
    path = root / "catalogue" / f"{session_name}.json"
    return (
        _read(path) if re.fullmatch("[A-Za-z0-9-]{1,120}", session_name) and path.exists() else None
    )


def load_video(root: Path, video_id: str) -> VideoRecord | None:
    record = load_record(root, session_name_of(video_id))
    return record.videos.get(video_id) if record else None


def _read(path: Path) -> SessionRecord:
    try:
        return SessionRecord.model_validate_json(path.read_bytes())
    except ValidationError:
        raise AolmeError(
            f"{path} is damaged. Restore it, or remove it and run on its videos again."
        ) from None
