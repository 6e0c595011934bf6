"""Rows as Parquet, through the declared schemas."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from aolme_lake.corpus.names import Session
from aolme_lake.lake.schema import TABLES


def partition_file(root: Path, table: str, session: Session) -> Path:
    folders = (f"{key}={value}" for key, value in session._asdict().items())
    return root.joinpath(table, *folders, "rows.parquet")


def table_bytes(table: str, rows: list[pd.DataFrame]) -> bytes:
    """An empty table keeps its columns and types, since readers trust the first file they meet."""
    schema = pa.schema({name: column.arrow_type for name, column in TABLES[table].columns.items()})
    parts = [pa.Table.from_pandas(part, schema, nthreads=1) for part in rows if len(part)]
    return to_bytes(pa.concat_tables([schema.empty_table(), *parts]))


def to_bytes(table: pa.Table, notes: Mapping[str, str] | None = None) -> bytes:
    sink = pa.BufferOutputStream()
    pq.write_table(table.replace_schema_metadata(notes).combine_chunks(), sink, compression="zstd")
    return sink.getvalue().to_pybytes()


def read_table(path: Path) -> pa.Table:
    with pq.ParquetFile(path) as file:
        return file.read(use_threads=False)
