"""Finished work, kept so that no minute of video is analysed twice.

Work is counted in blocks of 60 s. A checkpoint file holds one stage's rows for a run of blocks, so
files from runs with any chunk length fit together.
"""

import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from aolme_lake.activity.arrays import as_array
from aolme_lake.activity.grid import BLOCK_S
from aolme_lake.activity.intervals import Span, intersect, union
from aolme_lake.corpus.video_file import VideoFile
from aolme_lake.errors import AolmeError
from aolme_lake.lake.files import require_lake, write_atomically
from aolme_lake.lake.parquet import read_table, to_bytes

GLANCES_KEY = "glances-1"
"""They depend on no model. Change it, and `ANALYSIS_VERSION`, if their meaning changes."""
_NAME = re.compile(r"(\d+)-(\d+)(?:-(\d+))?\.parquet")


@dataclass(frozen=True)
class Saved:
    table: pa.Table
    """Empty, with no columns, if nothing is saved."""
    done: list[Span]
    unreadable: list[Span]

    @property
    def rows(self) -> pd.DataFrame:
        return self.table.to_pandas(use_threads=False)

    def array(self, types: Mapping[str, type]) -> np.ndarray:
        """An empty checkpoint has no types of its own."""
        return as_array(
            {
                name: np.asarray(
                    self.table[name] if len(self.table) else [],
                    object if kind in (str, bytes) else kind,
                )
                for name, kind in types.items()
            }
        )


NOTHING_SAVED = Saved(pa.table({}), [], [])


@dataclass(frozen=True)
class Checkpoints:
    """One stage's results for one video's content. `key` stands for all that they depend on."""

    root: Path
    video: VideoFile
    key: str

    @property
    def _folder(self) -> Path:
        return self.root / "checkpoints" / self.video.fingerprint / self.key

    def files(self) -> dict[int, str]:
        """The name of the file to read for each finished block."""
        found: dict[int, str] = {}
        # `status` asks this 20,000 times over a corpus, which is too often for `Path`.
        folder = f"{self.root}/checkpoints/{self.video.fingerprint}/{self.key}"
        with suppress(FileNotFoundError):
            for name in sorted(os.listdir(folder)):  # noqa: PTH208
                if not (match := _NAME.fullmatch(name)):
                    continue
                # The fingerprint may miss a repair, so damage is retried if the file was touched.
                if match[3] is None or int(match[3]) == self.video.modified_ns:
                    found |= dict.fromkeys(range(int(match[1]), int(match[2])), name)
        return found

    def paths(self) -> list[Path]:
        return [self._folder / name for name in sorted(set(self.files().values()))]

    def unreadable(self) -> list[Span]:
        """The spans that could not be decoded. File names say whether there are any."""
        damaged = any(name.count("-") == 2 for name in set(self.files().values()))
        return self.load().unreadable if damaged else []

    def save(self, blocks: range, rows: pd.DataFrame, unreadable: list[Span]) -> None:
        """The first column of `rows` is their time."""
        name = f"{blocks.start}-{blocks.stop}" + (
            f"-{self.video.modified_ns}" if unreadable else ""
        )
        table = pa.Table.from_pandas(rows, preserve_index=False, nthreads=1)
        require_lake(self.root)
        write_atomically(
            self._folder / f"{name}.parquet",
            to_bytes(table, {"unreadable": json.dumps(unreadable)}),
        )

    def load(self, blocks: range | None = None) -> Saved:
        blocks_by_file: dict[Path, list[int]] = {}
        for block, name in self.files().items():
            if blocks is None or block in blocks:
                blocks_by_file.setdefault(self._folder / name, []).append(block)
        parts, done, unreadable = [], [], []
        for path, own in blocks_by_file.items():
            try:
                table = read_table(path)
            except pa.ArrowInvalid:
                path.unlink()
                raise AolmeError(
                    f"{path} was damaged and is now removed. Run again to redo it."
                ) from None
            parts.append(table.filter(np.isin(table[0].to_numpy() // BLOCK_S, own)))
            spans = [(float(block * BLOCK_S), float((block + 1) * BLOCK_S)) for block in own]
            done += spans
            gaps = json.loads(table.schema.metadata[b"unreadable"])
            unreadable += intersect(spans, [(start, end) for start, end in gaps])
        if not parts:
            return NOTHING_SAVED
        table = pa.concat_tables(parts, promote_options="permissive").replace_schema_metadata()
        order = np.argsort(table[0].to_numpy(), kind="stable")
        return Saved(table.take(order), union(done), union(unreadable))
