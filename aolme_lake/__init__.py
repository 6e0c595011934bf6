"""Who typed and who wrote, from video of small groups. Start with `Lake`."""

import os

from aolme_lake.api import Lake, demo, transcode, worker
from aolme_lake.engine.report import Report
from aolme_lake.errors import AolmeError, Stopped

__all__ = ["AolmeError", "Lake", "Report", "Stopped", "demo", "transcode", "worker"]

# Both libraries read this as they are imported, and ONNX Runtime reports to its makers right then.
os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1")
