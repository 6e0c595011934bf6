"""Who typed and who wrote, from video of small groups. Start with `Lake`."""

from aolme_lake.api import Lake, demo, transcode, worker
from aolme_lake.engine.report import Report
from aolme_lake.errors import AolmeError, Stopped

__all__ = ["AolmeError", "Lake", "Report", "Stopped", "demo", "transcode", "worker"]
