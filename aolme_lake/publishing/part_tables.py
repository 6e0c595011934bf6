"""One video's share of the model's tables, in that video's pixels."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from aolme_lake.activity.arrays import scaled_rows, with_columns
from aolme_lake.activity.episodes import best_spots
from aolme_lake.lake.parquet import as_table, from_columns
from aolme_lake.publishing.coverage import COVERAGE_COLUMNS
from aolme_lake.publishing.findings import Findings
from aolme_lake.publishing.parts import Part
from aolme_lake.publishing.poses import Poses, poses_table
from aolme_lake.publishing.seating import CHANGE_COLUMNS, Seating
from aolme_lake.publishing.session import SessionInputs

EPISODE_COLUMNS = ("start_s", "end_s", "activity", "person")
"""Roles and session times are filled in later, with those of `episodes`."""
Share = tuple[str, pa.Table]


class PartTables:
    def __init__(self, inputs: SessionInputs, part: Part) -> None:
        self._inputs, self._part = inputs, part

    def shares(
        self, seating: Seating | None, findings: Findings | None, poses: Poses | None
    ) -> Iterator[Share]:
        if seating:
            places = seating.array[seating.array["end_s"] > seating.array["start_s"]]
            ends = np.where(places["end_s"] == np.inf, np.nan, places["end_s"])
            yield self._of_columns("regions", with_columns(places, end_s=ends))
            yield self._of_rows("scene_changes", CHANGE_COLUMNS, seating.changes)
            tied = None
            if poses:
                tied = poses.tied_to(seating)
                yield self._of_columns("poses", poses_table(tied, poses.source))
            if findings:
                yield from self._found(findings, seating, tied)
        for _, imported in self._inputs.rows_on(self._part, "detections"):
            yield self._of_columns("detections", imported, confidence=None)

    def _found(
        self, findings: Findings, seating: Seating, poses: pd.DataFrame | None
    ) -> Iterator[Share]:
        coverage = findings.coverage(seating, self._inputs.record.activities, poses)
        yield self._of_rows("model_coverage", COVERAGE_COLUMNS, coverage)
        if not (findings.spots and (info := self._part.info)):
            return
        credited = findings.credited(seating, poses)
        for name, spots in sorted(credited.items()):
            best = scaled_rows(best_spots(spots), info.working_to_video)
            model_id = findings.video.results[name].model_id
            yield self._of_columns("scores", best, activity=name, model_id=model_id)
            yield self._of_columns("proposals", best, activity=name)
        # Imported detections go in at their own times.
        seen = findings.latest_detections
        own = scaled_rows(seen[seen["source"] != "imported"], info.working_to_video)
        yield self._of_columns("detections", own)
        if self._part.is_first_camera:
            episodes = findings.episodes(credited, coverage)
            yield self._of_rows("model_episodes", EPISODE_COLUMNS, episodes)

    def _of_columns(self, table: str, columns: Any, **constants: object) -> Share:
        return table, from_columns(table, columns, **constants, **self._part.keys())

    def _of_rows(self, table: str, names: Sequence[str], rows: Iterable[tuple]) -> Share:
        keys = self._part.keys()
        return table, as_table(table, [dict(zip(names, row, strict=True), **keys) for row in rows])
