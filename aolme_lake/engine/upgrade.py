"""Bringing an older lake to the present format, with nothing recomputed and nothing lost."""

import datetime as dt
import json
from pathlib import Path

import pyarrow as pa

from aolme_lake.corpus.discover import LAKE_MARKER
from aolme_lake.formats.contents import Entry
from aolme_lake.lake.ledger import Import, Ledger
from aolme_lake.lake.parquet import as_table, partition_file, read_table, to_bytes
from aolme_lake.lake.records import SessionRecord, VideoRecord, digest, load_records
from aolme_lake.lake.store import FORMAT_VERSION, MARKER_CONTENT, Store
from aolme_lake.publishing.entered import Entered
from aolme_lake.publishing.model_tables import model_digest
from aolme_lake.publishing.session import SessionInputs


def upgrade(store: Store) -> None:
    """One commit changes the format, so a crash leaves either. The caller then publishes."""
    if (version := Store.open(store.root).version) == FORMAT_VERSION:
        return
    # Format 3 stores nothing differently. Its number keeps out the releases that would bring
    # back what is withdrawn.
    changes = _from_format_1(store) if version == 1 else {}
    store.flag_unpublished("upgrade")
    store.commit(changes | {store.root / LAKE_MARKER: MARKER_CONTENT})


def _from_format_1(store: Store) -> dict[Path, bytes]:
    root, ledger, records = store.root, Ledger(store.root), load_records(store.root)
    ledger.append(
        [
            _regions_as_import(root, ledger, record.videos[video_id], stored["regions"])
            for record in records.values()
            for video_id, stored in json.loads(record.path(root).read_bytes())["videos"].items()
            if stored.get("regions")
        ]
    )
    entered = Entered(ledger, records.values())
    changes: dict[Path, bytes] = {}
    for record in records.values():
        changes |= _model_tables(root, record, SessionInputs(record, entered))
        changes[record.path(root)] = record.model_dump_json(indent=1).encode()
    return changes


def _regions_as_import(root: Path, ledger: Ledger, video: VideoRecord, stored: dict) -> Import:
    """Format 1 kept each video's regions in its catalogue record."""
    rows = read_table(root / "inputs" / "regions" / f"{stored['key']}.parquet").to_pandas()
    entry = Entry(
        kind="regions",
        video=video.file.path.name,
        opening=video.file.opening,
        people=tuple(sorted(set(rows["person"]))),
        frame_size=stored["frame_size"],
    )
    return Import(
        id=digest(stored["key"], video.file.opening),
        path=stored["path"],
        sha256="",
        modified_ns=stored["modified_ns"],
        imported_at=dt.datetime.now(dt.UTC),
        form="the lab's regions",
        rows_read=len(rows),
        rows_key=ledger.keep_rows(rows.assign(entry=0)),
        entries=[entry],
    )


def _model_tables(root: Path, record: SessionRecord, inputs: SessionInputs) -> dict[Path, bytes]:
    """With no labels in format 1, its episodes and coverage are the model's."""
    old = {name: partition_file(root, name, record.session) for name in ("episodes", "coverage")}
    drawn = {name for held in inputs.of_kind("regions") for name in held.entry.people}
    if not all(map(Path.exists, old.values())) or any(inputs.shown_name(n) != n for n in drawn):
        return {}
    record.published_model = model_digest(root, inputs)
    tables: dict[str, pa.Table] = {
        f"model_{name}": as_table(f"model_{name}", read_table(path).to_pylist())
        for name, path in old.items()
    }
    tables["scene_changes"] = as_table("scene_changes", [])
    return {partition_file(root, name, record.session): to_bytes(t) for name, t in tables.items()}
