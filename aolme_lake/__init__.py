"""Who typed and who wrote, from video of small groups. Start with `Lake`."""

from aolme_lake.api import Lake, demo, transcode
from aolme_lake.engine.report import Report
from aolme_lake.errors import AolmeError

__all__ = ["AolmeError", "Lake", "Report", "demo", "transcode"]
