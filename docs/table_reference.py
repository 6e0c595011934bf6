"""Rewrite the reference in tables.md from schemas/tables.toml: `python docs/table_reference.py`."""

from pathlib import Path

from aolme_lake.lake.schema import SQL_TYPES, TABLES

PAGE = Path(__file__).with_name("tables.md")
HEADING = "## Reference\n"


def updated_page() -> str:
    lines = [PAGE.read_text("utf-8").partition(HEADING)[0] + HEADING]
    for name, table in TABLES.items():
        lines += [
            f"### {name}\n",
            f"One row is {table.row}.\n",
            "| Column | Type | Meaning |",
            "|---|---|---|",
        ]
        lines += [
            f"| `{key}` | {SQL_TYPES[kind]} | {meaning} |"
            for key, (kind, meaning) in table.columns.items()
        ]
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(updated_page(), "utf-8")
