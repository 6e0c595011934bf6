"""Rows as Parquet, through the declared schemas."""

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from aolme_lake.corpus.names import Session
from aolme_lake.lake.schema import TABLES

Record = dict[str, Any]


def partition_file(root: Path, table: str, session: Session) -> Path:
    folders = (f"{key}={value}" for key, value in session._asdict().items())
    return root.joinpath(table, *folders, "rows.parquet")


def whole_file(root: Path, table: str) -> Path:
    """Of a table that belongs to no one session."""
    return root / table / "rows.parquet"


def as_table(table: str, rows: Sequence[pd.DataFrame] | Sequence[Record]) -> pa.Table:
    """An empty table keeps its columns and types, since readers trust the first file they meet."""
    if rows and isinstance(rows[0], dict):
        return pa.Table.from_pylist(rows, _empty(table).schema)
    return joined(table, [from_columns(table, part) for part in rows if len(part)])


def from_columns(table: str, columns: Any, **constants: object) -> pa.Table:
    """From whatever gives a column by its name. Other columns are left out, and NaN is null."""
    schema = _empty(table).schema
    arrays = {
        name: pa.array(columns[name], kind, from_pandas=True)
        for name, kind in zip(schema.names, schema.types, strict=True)
        if name not in constants
    }
    count = len(next(iter(arrays.values())))
    arrays |= {
        name: pa.repeat(pa.scalar(value, schema.field(name).type), count)
        for name, value in constants.items()
    }
    return pa.table(arrays, schema)


def joined(table: str, parts: Sequence[pa.Table]) -> pa.Table:
    return pa.concat_tables([_empty(table), *parts])


@cache
def _empty(table: str) -> pa.Table:
    columns = TABLES[table].columns
    return pa.schema({name: column.arrow_type for name, column in columns.items()}).empty_table()


def to_bytes(table: pa.Table, notes: Mapping[str, str] | None = None) -> bytes:
    sink = pa.BufferOutputStream()
    pq.write_table(table.replace_schema_metadata(notes).combine_chunks(), sink, compression="zstd")
    return sink.getvalue().to_pybytes()


@cache
def empty_file(table: str) -> bytes:
    """Half of a session's tables are usually empty."""
    return to_bytes(_empty(table))


def read_table(path: Path) -> pa.Table:
    with pq.ParquetFile(path) as file:
        return file.read(use_threads=False)
