"""What runs inside a worker's process: a job, and the checks before it is given any."""

import gc
import hashlib
import pkgutil
import tempfile
import time
from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from aolme_lake.cluster.stages import Stopwatch, timing
from aolme_lake.corpus.video_file import VideoFile, fault_in_reading
from aolme_lake.errors import AolmeError
from aolme_lake.vision.device import on_device

_UNDER_WAY: dict[str, Stopwatch] = {}


class Ended(NamedTuple):
    stage_s: dict[str, float]
    device: str
    failure: str | None = None
    errno: int | None = None
    may_pass: bool = False
    """Whether the machine may be at fault rather than the job, so that another try can succeed."""


def perform(key: str, function: str, argument: object, wants_gpu: bool) -> Ended:
    """`function` is an import path, so that only workers pay for importing the models."""
    with timing() as stopwatch:
        _UNDER_WAY[key] = stopwatch
        device = "cuda" if wants_gpu and _has_cuda() else "cpu"
        try:
            with on_device(device):
                pkgutil.resolve_name(function)(argument)
        except Exception as error:
            return Ended(
                stopwatch.spent_s,
                device,
                str(error) or type(error).__name__,
                error.errno if isinstance(error, OSError) else None,
                isinstance(error, OSError | MemoryError) or device == "cuda",
            )
        finally:
            del _UNDER_WAY[key]
    return Ended(stopwatch.spent_s, device)


def standstill(key: str) -> tuple[str, float] | None:
    """A job's stage, and the seconds since it last got further. None if it has not begun."""
    stopwatch = _UNDER_WAY.get(key)
    return (stopwatch.stage, time.monotonic() - stopwatch.since) if stopwatch else None


@cache
def _has_cuda() -> bool:
    return bool(find_spec("torch")) and pkgutil.resolve_name("torch.cuda:is_available")()


def code_digest() -> str:
    """Two clones may differ although their version numbers do not."""
    package = Path(__file__).parents[1]
    sources = [*package.glob("*.py"), *package.glob("*/*.py")]
    # An editable install keeps these three elsewhere, and workers use none of them.
    own = (p for p in sources if p.parent.name not in ("dashboards", "pipelines", "schemas"))
    return hashlib.sha256("".join(sorted(p.read_text("utf-8") for p in own)).encode()).hexdigest()


_CODE = code_digest()
"""As it was when this process loaded it."""


class Needs(NamedTuple):
    witness: Path
    """A new file in the lake. Another folder of the same name lacks it."""
    videos: Sequence[VideoFile]
    loader: tuple[str, object] | None
    """An import path and its argument."""
    code: str = _CODE


def check_fitness(needs: Needs) -> None:
    if needs.code != _CODE:
        raise AolmeError("it runs other code of aolme-lake. Install the same, and start it again.")
    root = needs.witness.parent
    try:
        needs.witness.stat()
        tempfile.TemporaryFile(dir=root).close()
    except OSError as error:
        raise OSError(
            f"it cannot reach or write to the lake at {root} ({error.strerror}). "
            "Mount it there at the same path, for a user who may write to it."
        ) from None
    if faults := [fault for video in needs.videos if (fault := fault_in_reading(video))]:
        others = f", nor videos in {len(faults) - 1} more folders" * (len(faults) > 1)
        raise AolmeError(f"it cannot read {faults[0]}{others}. Mount them there at the same path.")
    if needs.loader:
        pkgutil.resolve_name(needs.loader[0])(needs.loader[1])
    _settle_in()


@cache
def _settle_in() -> None:
    """Spares each collection, and the exit, a walk through all the libraries."""
    gc.freeze()
