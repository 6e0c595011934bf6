"""One file on disk: its content's fingerprint, what probing found, and which video it is."""

import hashlib
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from aolme_lake.corpus.names import LabName, parse_name
from aolme_lake.errors import InputError
from aolme_lake.video.info import VideoInfo

OPENING_BYTES = 1 << 20
SAMPLES, SAMPLE_BYTES = 32, 1 << 14


class VideoFile(BaseModel):
    model_config = ConfigDict(frozen=True)

    path: Path
    size: int
    modified_ns: int
    opening: str
    """A hash of the first megabyte, which a half-copied file shares with the whole one."""
    fingerprint: str
    info: VideoInfo | None
    problem: str | None = None
    """Why there is no `info`."""
    given_name: LabName | None = None
    """The keys that a sessions file gives to a video whose own name says nothing."""

    @property
    def lab_name(self) -> LabName | None:
        return parse_name(self.path.name) or self.given_name

    def is_unchanged(self) -> bool:
        try:
            status = self.path.stat()
        except OSError:
            return False
        return (status.st_size, status.st_mtime_ns) == (self.size, self.modified_ns)

    def complaint(self) -> str | None:
        """What is wrong with the file, and the remedy."""
        if self.info is None:
            return f"{self.problem}. Copy it again from the original, or remove it."
        if self.info.is_cut_off:
            of_whole = f" of {self.info.claimed_s:.0f} s" if self.info.claimed_s else ""
            return (
                f"it is cut off after {self.info.duration_s:.0f} s{of_whole}. "
                "The readable part is kept. Copy it again from the original."
            )
        return None


def inspect(path: Path) -> VideoFile:
    """Never raises: a bad file is a `VideoFile` with a `problem`."""
    from aolme_lake.video.probe import probe

    size = modified_ns = 0
    try:
        size, modified_ns = (status := path.stat()).st_size, status.st_mtime_ns
        info, problem = probe(path), None
        opening, fingerprint = opening_of(path), fingerprint_of(path, size)
    except (InputError, OSError) as error:
        info = None
        problem = (
            f"it cannot be read ({error.strerror})" if isinstance(error, OSError) else str(error)
        )
        opening = fingerprint = hashlib.sha256(bytes(path)).hexdigest()[:20]
    return VideoFile(
        path=path, size=size, modified_ns=modified_ns, opening=opening, fingerprint=fingerprint,
        info=info, problem=problem,
    )  # fmt: skip


def fault_in_reading(video: VideoFile) -> str | None:
    try:
        with video.path.open("rb") as file:
            file.read(1)
    except OSError as error:
        return f"{video.path} ({error.strerror})"
    return None if video.is_unchanged() else f"{video.path} (another file has that path)"


def opening_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.sha256(file.read(OPENING_BYTES)).hexdigest()[:20]


def fingerprint_of(path: Path, size: int) -> str:
    """Samples stand in for the whole content: hashing the corpus would read a terabyte."""
    with path.open("rb") as file:
        digest = hashlib.sha256(file.read(OPENING_BYTES))
        digest.update(str(size).encode())
        for sample in range(1, SAMPLES + 1):
            file.seek(max(size - SAMPLE_BYTES, 0) * sample // SAMPLES)
            digest.update(file.read(SAMPLE_BYTES))
    return digest.hexdigest()[:20]
