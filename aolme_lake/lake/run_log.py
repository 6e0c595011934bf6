"""What a command did: a record in `runs/`, and for a run a line for each event as it happens."""

import datetime as dt
import json
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from aolme_lake.errors import Stopped
from aolme_lake.lake.files import require_lake, write_atomically


class RunLog:
    """A drive that fails must not fail a second time here, and so hide its first fault."""

    def __init__(self, root: Path, kind: str) -> None:
        self._root = root
        self.path = root / "runs" / f"{dt.datetime.now(dt.UTC):%Y%m%dT%H%M%S.%fZ}-{kind}.log"

    def line(self, message: str) -> None:
        with suppress(OSError), self.path.open("a", encoding="utf-8") as file:
            file.write(f"{dt.datetime.now(dt.UTC):%Y-%m-%dT%H:%M:%SZ} {message}\n")

    def record(self, **facts: object) -> None:
        content = json.dumps({"version": version("aolme-lake"), **facts}, indent=1, default=str)
        with suppress(OSError, Stopped):
            require_lake(self._root)
            write_atomically(self.path.with_suffix(".json"), content.encode())
