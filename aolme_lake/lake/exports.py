"""What the lake remembers of its exports."""

import datetime as dt
import json
from pathlib import Path

from aolme_lake.lake.files import write_atomically


def remember_export(root: Path, provenance: dict) -> None:
    path = root / "exports" / f"{dt.datetime.now(dt.UTC):%Y%m%dT%H%M%S.%fZ}.json"
    write_atomically(path, json.dumps(provenance, indent=1).encode())


def exported_hashes(root: Path) -> set[str]:
    """An untouched export among a coder's files must not come back as that coder's labels."""
    records = (json.loads(path.read_bytes()) for path in root.glob("exports/[0-9]*.json"))
    return {sha256 for record in records for sha256 in record["files"].values()}
