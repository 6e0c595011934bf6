"""What people entered. It cannot be recomputed, so every version is kept and none is changed."""

import hashlib
from pathlib import Path

import pandas as pd
import pyarrow as pa

from aolme_lake.lake.parquet import read_table, to_bytes
from aolme_lake.lake.store import write_atomically


def keep_original(root: Path, path: Path) -> None:
    content = path.read_bytes()
    _keep(root / "inputs" / "originals" / _digest(content) / path.name, content)


def keep_regions(root: Path, regions: pd.DataFrame) -> str:
    """Store one video's regions, and return the key that loads them."""
    key = _digest(regions.to_csv(index=False).encode())
    _keep(_regions_file(root, key), to_bytes(pa.Table.from_pandas(regions, preserve_index=False)))
    return key


def load_regions(root: Path, key: str) -> pd.DataFrame:
    return read_table(_regions_file(root, key)).to_pandas(use_threads=False)


def _regions_file(root: Path, key: str) -> Path:
    return root / "inputs" / "regions" / f"{key}.parquet"


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:20]


def _keep(path: Path, content: bytes) -> None:
    if not path.exists():
        write_atomically(path, content)
