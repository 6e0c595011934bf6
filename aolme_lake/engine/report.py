"""What a scan or a run tells its caller."""

from dataclasses import dataclass, field


@dataclass
class Report:
    videos: int = 0
    sessions: int = 0
    video_s: float = 0
    """The length of all the videos found."""
    decoded_s: float = 0
    """How much of that this run had to decode."""
    notes: list[str] = field(default_factory=list)
    """Worth knowing, such as a missing part or a file left out."""
    problems: list[str] = field(default_factory=list)
    """Inputs that failed, each with its cause and remedy. The others were done."""
