"""One SELECT over the lake's tables, with nothing else in reach."""

from __future__ import annotations

import glob
import tomllib
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any

import duckdb

from aolme_lake.corpus.names import UNKNOWN
from aolme_lake.errors import AolmeError
from aolme_lake.lake.schema import PARTITION_TYPES, SQL_TYPES, TABLES
from aolme_lake.lake.store import Store

if TYPE_CHECKING:
    import pandas as pd

QUESTIONS: dict[str, dict[str, Any]] = tomllib.loads(
    (files("aolme_lake.schemas.questions") / "questions.toml").read_text("utf-8")
)
TRIES_WITHOUT_LOCK = 2


def ask(store: Store, name: str, filters: Mapping[str, object]) -> pd.DataFrame:
    if name not in QUESTIONS:
        raise AolmeError(f"There is no question {name!r}. Choose from: {', '.join(QUESTIONS)}.")
    sql = (files("aolme_lake.schemas.questions") / QUESTIONS[name]["sql"]).read_text("utf-8")
    return select(store, sql, {**filters, **QUESTIONS[name]["values"]})


def select(store: Store, sql: str, values: Mapping[str, object] | None = None) -> pd.DataFrame:
    """A query that a publish overlapped may have seen half a session, so it is run again."""
    for _ in range(TRIES_WITHOUT_LOCK):
        generation = store.settled_generation()
        try:
            answer = _execute(store.root, sql, values)
        except AolmeError:
            if store.settled_generation() == generation:
                raise
        else:
            if store.settled_generation() == generation:
                return answer
    with store.unchanging():
        return _execute(store.root, sql, values)


def _execute(root: Path, sql: str, values: Mapping[str, object] | None) -> pd.DataFrame:
    try:
        with _connect(root) as connection:
            statements = connection.extract_statements(sql)
            # Folders that SQL may read it may also write, so only a SELECT is let through.
            if [statement.type for statement in statements] != [duckdb.StatementType.SELECT]:
                raise AolmeError("Give exactly one SELECT statement. SQL cannot change the lake.")
            answer = connection.execute(statements[0], values)
            dates = [name for name, kind, *_ in answer.description if str(kind) == "DATE"]
            rows = answer.df()
    except duckdb.Error as error:
        raise AolmeError(
            f"The query failed. {error}\nThe tables are: {', '.join(TABLES)}."
        ) from None
    return rows.assign(**{name: rows[name].dt.date for name in dates if name in rows})


def _connect(root: Path) -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            "temp_directory": "",
        }
    )
    connection.execute("SET enable_progress_bar = false")
    for table in TABLES:
        connection.execute(f"CREATE VIEW {table} AS {_table_view(root, table)}")
    for view in files("aolme_lake.schemas.views").iterdir():
        if view.name.endswith(".sql"):
            name = view.name.removesuffix(".sql")
            connection.execute(f"CREATE VIEW {name} AS {view.read_text('utf-8')}")
    folders = [
        form for table in TABLES for form in (str(root / table), glob.escape(str(root / table)))
    ]
    connection.execute(f"SET allowed_directories = [{', '.join(map(_quoted, folders))}]")
    connection.execute("SET enable_external_access = false")
    connection.execute("SET lock_configuration = true")
    return connection


def _table_view(root: Path, table: str) -> str:
    columns = {name: SQL_TYPES[column.arrow_type] for name, column in TABLES[table].columns.items()}
    if next((root / table).rglob("*.parquet"), None) is None:
        nulls = (f"NULL::{kind} AS {name}" for name, kind in (columns | PARTITION_TYPES).items())
        return f"SELECT {', '.join(nulls)} WHERE false"
    keys = [
        f"CASE WHEN cohort <> {UNKNOWN.cohort} THEN {key} END AS {key}"
        if key != "group_id"
        else key
        for key in PARTITION_TYPES
    ]
    folders = (f"{key}=*" for key in PARTITION_TYPES)
    pattern = Path(glob.escape(str(root / table)), *folders, "rows.parquet")
    return (
        f"SELECT {', '.join([*columns, *keys])} FROM read_parquet("
        f"{_quoted(str(pattern))}, hive_partitioning = true, hive_types = {PARTITION_TYPES})"
    )


def _quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
