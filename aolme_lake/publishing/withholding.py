"""Keeping a withdrawn person out of a session's tables.

Their place is still known under a stand-in name, or their hands would be credited to a neighbour.
"""

from collections.abc import Iterator

import pyarrow as pa

from aolme_lake.corpus.people import naming
from aolme_lake.lake.parquet import Record, as_table
from aolme_lake.publishing.session import SessionInputs
from aolme_lake.publishing.silencing import TableOf

PERSON_COLUMNS = ("person", "from_person", "to_person")
OF_PLACES = ("regions", "scene_changes", "people", "participation")
"""An unnamed seat stays in these, so that it can be given its name."""


class Withholder:
    """Where their group's video does not say which seat is theirs, any unnamed one may be."""

    def __init__(self, inputs: SessionInputs, model: TableOf) -> None:
        self._inputs = inputs
        regions = model("regions").to_pylist() if inputs.is_withheld else []
        self._doubtful = {row["video_id"] for row in regions if naming(row["person"]) == "seat"} - {
            part.video_id
            for part in inputs.parts
            if inputs.withdrawn_of_group
            <= {row["person"] for row in regions if row["video_id"] == part.video_id}
        }
        if self._doubtful:
            inputs.notes.append(
                f"{inputs.session.name}: an unnamed seat may be a withdrawn person's, so none "
                "has results. Name the seats in the dashboard."
            )

    def rows(self, table: str, rows: list[Record]) -> list[Record]:
        return list(self._shown(table, rows)) if self._inputs.is_withheld else rows

    def table(self, name: str, table: pa.Table) -> pa.Table:
        if not self._inputs.is_withheld:
            return table
        if name == "poses":  # They are too many to look at one by one.
            keys = table.select(["video_id", "person"])
            shown = self.rows(name, keys.group_by(keys.column_names).aggregate([]).to_pylist())
            wanted = {(row["video_id"], row["person"]) for row in shown}
            pairs = zip(*(column.to_pylist() for column in keys), strict=True)
            return table.filter(pa.array([pair in wanted for pair in pairs], pa.bool_()))
        # Nothing says whose each detection is.
        return as_table(name, [] if name == "detections" else self.rows(name, table.to_pylist()))

    def _shown(self, table: str, rows: list[Record]) -> Iterator[Record]:
        for row in rows:
            names = [row[column] for column in PERSON_COLUMNS if row.get(column)]
            if not self._inputs.withdrawn_names.isdisjoint(names):
                continue
            is_doubtful = row.get("video_id") in self._doubtful and "seat" in map(naming, names)
            if not is_doubtful or table in OF_PLACES:
                yield row
            elif table.endswith("coverage"):
                is_seen = row["state"] == "observed"
                yield row | {"state": "needs_look", "observed_by": None} if is_seen else row
