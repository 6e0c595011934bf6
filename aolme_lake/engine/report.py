"""What the commands that write tell their callers."""

from collections.abc import Mapping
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
    stage_s: dict[str, float] = field(default_factory=dict)
    """The seconds spent in each stage, summed over the workers."""
    log: Path | None = None

    def add_time(self, stage_s: Mapping[str, float]) -> None:
        for stage, seconds in stage_s.items():
            self.stage_s[stage] = round(self.stage_s.get(stage, 0) + seconds, 3)


@dataclass
class Withdrawal:
    sessions: list[str]
    """Those that are erased, or from which the person is."""
    models: list[str]
    """The lake's models that were trained or tested on them. They are left as they are."""
    videos: list[Path]
    """The footage itself, which is never changed."""
    notes: list[str] = field(default_factory=list)


def quietly(*told: object) -> None:
    """For a caller who does not want to hear of progress."""
