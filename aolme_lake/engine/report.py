"""What a scan, a run, an import or a transcode tells its caller."""

from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class FileReport:
    path: Path
    state: str
    form: str | None = None
    rows: int | None = None
    detail: str = ""


@dataclass
class Report:
    videos: int = 0
    sessions: int = 0
    video_s: float = 0
    """The length of all the videos found."""
    decoded_s: float = 0
    """How much of that this run had to decode."""
    files: list[FileReport] = field(default_factory=list)
    """Each file that was read or written, with what became of it."""
    notes: list[str] = field(default_factory=list)
    """Worth knowing, such as a missing part or a file left out."""
    problems: list[str] = field(default_factory=list)
    """Inputs that failed, each with its cause and remedy. The others were done."""
