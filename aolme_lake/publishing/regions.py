"""Each video's drawn regions, in its own seconds and pixels."""

import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate

import pandas as pd

from aolme_lake.corpus.names import WORKING_QUALITY
from aolme_lake.formats.regions import REGION_COLUMNS, as_regions
from aolme_lake.publishing import drift
from aolme_lake.publishing.entered import Held
from aolme_lake.publishing.parts import Part, unknown_parts
from aolme_lake.publishing.seat_edits import with_seat_edits
from aolme_lake.publishing.session import SessionInputs

SAME_LENGTH_S = 1.5


def drawn_regions(inputs: SessionInputs) -> dict[Part, pd.DataFrame]:
    """Someone who has a column but no box gets one row of no length."""
    pieces: dict[Part, list[tuple[Held, pd.DataFrame]]] = defaultdict(list)
    by_file: dict[tuple[str, int], list[tuple[Part | None, Held]]] = defaultdict(list)
    for held in inputs.of_kind("regions"):
        part = inputs.part_of(held)
        by_file[held.source.id, part.camera if part else 1].append((part, held))
    for entries in by_file.values():
        # Each file in turn takes over the videos that it places people in.
        placed = list(_of_one_file(inputs, entries))
        pieces |= {part: [] for part, _, _ in placed}
        for part, held, rows in placed:
            pieces[part].append((held, rows))
    imported = {}
    for part, own in pieces.items():
        rows = pd.concat([rows[REGION_COLUMNS] for _, rows in own])
        imported[part] = _within(part, rows.assign(person=rows["person"].map(inputs.shown_name)))
    regions, named = {}, inputs.named_in_regions()
    for part, rows in with_seat_edits(inputs, imported).items():
        unseen = as_regions([(person, *[0] * 6) for person in sorted(named[part.video_id])])
        rows = pd.concat([_within(part, rows), unseen]).assign(source="file")
        regions[part] = rows.round(3).sort_values(REGION_COLUMNS, ignore_index=True)
    return regions


def _within(part: Part, rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(end_s=rows["end_s"].clip(upper=part.duration_s or math.inf))


def _of_one_file(
    inputs: SessionInputs, entries: list[tuple[Part | None, Held]]
) -> Iterator[tuple[Part, Held, pd.DataFrame]]:
    rows = [as_regions([]) if (own := inputs.rows(held)) is None else own for _, held in entries]
    by_part = [(part, held, own) for (part, held), own in zip(entries, rows, strict=True) if part]
    if not by_part:
        yield from _of_whole_session(inputs, entries[0][1], rows[0])
        return
    by_part.sort(key=lambda each: each[0].part)
    parts, helds, rows = map(list, zip(*by_part, strict=True))
    if lengths := _lengths_if_drifted(inputs, parts, helds):
        grids = [held.entry.grid_s or 0 for held in helds]
        timeline = pd.concat(map(drift.shifted, rows, accumulate(grids, initial=0)))
        rows = drift.cut(timeline, drift.first_rows(sum(grids), lengths))
    for part, held, own in zip(parts, helds, rows, strict=True):
        yield part, held, part.adopt(held.entry, own)


def _lengths_if_drifted(inputs: SessionInputs, parts: list[Part], helds: list[Held]) -> list[float]:
    grids, last = [held.entry.grid_s or 0 for held in helds], parts[-1]
    is_whole = [part.part for part in parts] == list(range(1, last.parts + 1)) and all(
        grid and abs(grid - (part.whole_length_s or grid)) < SAME_LENGTH_S
        for part, grid in zip(parts[:-1], grids, strict=False)
    )
    if len(parts) < 2 or not (is_whole and grids[-1]):
        return []
    where = f"{inputs.session.name}: its regions"
    if last.whole_length_s is None:
        inputs.notes.append(
            f"{where} may lag by up to {len(parts) - 1} s. That is corrected once the last part's "
            "length is known: scan the videos, or import properties_session.csv."
        )
        return []
    lengths = [*grids[:-1], last.whole_length_s]
    if not drift.has_drifted(sum(grids), lengths):
        return []
    lag = drift.first_rows(sum(grids), lengths)[-1] - sum(grids[:-1])
    inputs.notes.append(f"{where} lagged by up to {lag:.0f} s, which is corrected.")
    return lengths


def _of_whole_session(
    inputs: SessionInputs, held: Held, rows: pd.DataFrame
) -> Iterator[tuple[Part, Held, pd.DataFrame]]:
    parts = inputs.first_camera
    if unknown_parts(parts):
        inputs.notes.append(
            f"{held.source.path}: it waits until the length of every part is known. "
            "Scan the videos, or import properties_session.csv."
        )
        return
    lengths, count = [part.whole_length_s or 0 for part in parts], held.entry.grid_s or 0
    if count > sum(lengths) + len(parts) + 1:
        inputs.notes.append(
            f"{held.source.path}: it has {count:,} rows for a session of {sum(lengths):,.0f} s. "
            "Check that it is this session's."
        )
    for part, own in zip(parts, drift.cut(rows, drift.first_rows(count, lengths)), strict=True):
        yield part, held, part.adopt(held.entry, own, WORKING_QUALITY)
