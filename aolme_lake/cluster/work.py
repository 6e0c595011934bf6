"""What a cluster is asked to do, and what comes back."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from aolme_lake.corpus.video_file import VideoFile

Job = TypeVar("Job")


@dataclass(frozen=True)
class Work(Generic[Job]):
    """Jobs leave their results in the lake, and doing one twice must do no harm."""

    function: str
    """The import path of what is called with each job."""
    jobs: Callable[[Callable[[], int]], Iterable[Job]]
    """It may size each job by how many threads are at work by then."""
    root: Path
    videos: Sequence[VideoFile] = ()
    """Those that the jobs read. Each such job has its own as `video`."""
    loader: tuple[str, object] | None = None
    """An import path and its argument, which each worker must run before it gets a job."""
    is_heavy: bool = False
    """Whether only GPU workers get it, while there are any."""
    is_training: bool = False
    """A training has its worker to itself, and may take any time."""
    check_drives: Callable[[Job], None] = lambda job: None
    """Called when a job fails. It raises if the other jobs would fail too."""


@dataclass(frozen=True)
class Outcome(Generic[Job]):
    job: Job
    failure: str | None
    stage_s: dict[str, float]
    worker: str
    device: str


class Voice(NamedTuple):
    say: Callable[[str], None]
    """What the user should see at once."""
    log: Callable[[str], None] = lambda message: None
