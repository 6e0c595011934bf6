"""The declared tables of `schemas/tables.toml`."""

import tomllib
from importlib.resources import files
from typing import NamedTuple

PARTITION_TYPES = {
    "cohort": "INTEGER",
    "level": "INTEGER",
    "school": "VARCHAR",
    "group_id": "VARCHAR",
    "date": "DATE",
}
SQL_TYPES = {
    "bool": "BOOLEAN",
    "double": "DOUBLE",
    "float": "FLOAT",
    "int32": "INTEGER",
    "string": "VARCHAR",
}


class Column(NamedTuple):
    arrow_type: str
    meaning: str


class Table(NamedTuple):
    row: str
    columns: dict[str, Column]
    is_by_session: bool
    is_sparse: bool


def _declared() -> dict[str, Table]:
    declared = tomllib.loads((files("aolme_lake.schemas") / "tables.toml").read_text("utf-8"))
    tables = {}
    for name, table in declared["tables"].items():
        groups = [
            *(declared["shared"][group] for group in table.get("with", ())),
            table.get("columns", {}),
        ]
        columns = {column: Column(*facts) for group in groups for column, facts in group.items()}
        tables[name] = Table(
            table["row"], columns, table.get("by_session", True), "sparse" in table
        )
    return tables


TABLES = _declared()
SESSION_TABLES = [name for name, table in TABLES.items() if table.is_by_session]
