"""SELECTs over the lake's tables, with nothing else in reach."""

from __future__ import annotations

import datetime as dt
import glob
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import duckdb

from aolme_lake.corpus.names import UNKNOWN, Session, find_session
from aolme_lake.errors import AolmeError
from aolme_lake.lake.schema import PARTITION_TYPES, SQL_TYPES, TABLES
from aolme_lake.lake.store import Store

if TYPE_CHECKING:
    import pandas as pd

TRIES_WITHOUT_LOCK = 2
VIEWS = {
    view.name.removesuffix(".sql"): view.read_text("utf-8")
    for view in files("aolme_lake.schemas.views").iterdir()
    if view.name.endswith(".sql")
}

Query = tuple[str, Mapping[str, object] | None]


class Chosen(NamedTuple):
    """The sessions with these keys. None stands for any."""

    cohort: int | None = None
    level: int | None = None
    school: str | None = None
    group_id: str | None = None
    date: dt.date | None = None

    @classmethod
    def named(cls, session_name: str) -> Chosen:
        session = find_session(session_name)
        return (
            cls(*session)
            if session and session.name == session_name
            else cls(group_id=session_name)
        )

    def includes(self, session: Session) -> bool:
        given = self.given().items()
        return all(str(getattr(session, key)).upper() == own.upper() for key, own in given)

    def given(self) -> dict[str, str]:
        return {key: str(value) for key, value in self._asdict().items() if value is not None}


def select(
    store: Store,
    sql: str,
    values: Mapping[str, object] | None = None,
    most_rows: int | None = None,
    memory_mb: int | None = None,
) -> pd.DataFrame:
    """The user's own SQL, which may look at the list of tables, so all are set up."""

    def execute() -> list[pd.DataFrame]:
        with _connect(store.root, Chosen(), {*TABLES, *VIEWS}, memory_mb) as connection:
            return [_execute(connection, sql, values, most_rows)]

    return _consistently(store, execute)[0]


def select_all(store: Store, queries: Sequence[Query], chosen: Chosen) -> list[pd.DataFrame]:
    """All see the lake at one moment, and only the chosen sessions of it."""
    named = _named_in(sql for sql, _ in queries)
    named |= _named_in(VIEWS.get(name, "") for name in named)

    def execute() -> list[pd.DataFrame]:
        with _connect(store.root, chosen, named) as connection:
            return [_execute(connection, *query) for query in queries]

    return _consistently(store, execute)


def _named_in(texts: Iterable[str]) -> set[str]:
    """Setting up a table means listing its folders, so only those that are used are set up."""
    return {name for text in texts for name in re.findall(r"(?:FROM|JOIN) (\w+)", text)}


def _consistently(store: Store, attempt: Callable[[], list[pd.DataFrame]]) -> list[pd.DataFrame]:
    """A query that a publish overlapped may have seen half a session, so it is run again."""

    def execute() -> list[pd.DataFrame]:
        try:
            return attempt()
        except duckdb.Error as error:
            raise AolmeError(
                f"The query failed. {error}\nThe tables are: {', '.join([*TABLES, *VIEWS])}."
            ) from None

    for _ in range(TRIES_WITHOUT_LOCK):
        generation = store.settled_generation()
        try:
            answers = execute()
        except AolmeError:
            if store.settled_generation() == generation:
                raise
        else:
            if store.settled_generation() == generation:
                return answers
    with store.unchanging():
        return execute()


def _execute(
    connection: duckdb.DuckDBPyConnection,
    sql: str,
    values: Mapping[str, object] | None,
    most_rows: int | None = None,
) -> pd.DataFrame:
    statements = connection.extract_statements(sql)
    # Folders that SQL may read it may also write, so only a SELECT is let through.
    if [statement.type for statement in statements] != [duckdb.StatementType.SELECT]:
        raise AolmeError("Give exactly one SELECT statement. SQL cannot change the lake.")
    answer: Any = (
        connection.execute(statements[0], values or None)
        if most_rows is None
        else connection.sql(statements[0]).limit(most_rows)
    )
    dates = [name for name, kind, *_ in answer.description if str(kind) == "DATE"]
    rows = answer.df()
    return rows.assign(**{name: rows[name].dt.date for name in dates if name in rows})


def _connect(
    root: Path, chosen: Chosen, names: set[str], memory_mb: int | None = None
) -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            "temp_directory": "",
            **({"memory_limit": f"{memory_mb}MB"} if memory_mb else {}),
        }
    )
    connection.execute("SET enable_progress_bar = false; SET parquet_metadata_cache = true")
    connection.execute((files("aolme_lake.schemas") / "macros.sql").read_text("utf-8"))
    for name in filter(names.__contains__, [*TABLES, *VIEWS]):
        connection.execute(
            f"CREATE VIEW {name} AS {VIEWS.get(name) or _table_view(root, name, chosen)}"
        )
    folders = [
        form for table in TABLES for form in (str(root / table), glob.escape(str(root / table)))
    ]
    connection.execute(f"SET allowed_directories = [{', '.join(map(_quoted, folders))}]")
    connection.execute("SET enable_external_access = false")
    connection.execute("SET lock_configuration = true")
    return connection


def _table_view(root: Path, table: str, chosen: Chosen) -> str:
    columns = {name: SQL_TYPES[column.arrow_type] for name, column in TABLES[table].columns.items()}
    keys = PARTITION_TYPES if TABLES[table].is_by_session else {}
    # Keys that have one spelling go into the pattern, which spares listing the other folders.
    exact = {key: value for key, value in chosen.given().items() if keys.get(key) != "VARCHAR"}
    folders = (f"{key}={glob.escape(exact.get(key, '')) or '*'}" for key in keys)
    within = Path(*folders, "rows.parquet")
    if next((root / table).glob(str(within)), None) is None:
        nulls = (f"NULL::{kind} AS {name}" for name, kind in (columns | keys).items())
        return f"SELECT {', '.join(nulls)} WHERE false"
    pattern = _quoted(str(Path(glob.escape(str(root / table)), within)))
    if not keys:
        return (
            f"SELECT {', '.join(columns)} FROM read_parquet({pattern}, hive_partitioning = false)"
        )
    shown = [
        key
        if key == "group_id"
        else f"CASE WHEN cohort <> {UNKNOWN.cohort} THEN {key} END AS {key}"
        for key in keys
    ]
    tests = [
        f"upper(p.{key}::VARCHAR) = upper({_quoted(value)})"
        for key, value in chosen.given().items()
    ]
    return (
        f"SELECT {', '.join([*columns, *shown])} FROM read_parquet("
        f"{pattern}, hive_partitioning = true, hive_types = {keys}) p "
        f"WHERE {' AND '.join(tests) or 'true'}"
    )


def _quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
