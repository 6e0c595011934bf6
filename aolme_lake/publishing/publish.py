"""Rebuilding a session's tables, and putting them in place."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

import pyarrow as pa

from aolme_lake.lake.ledger import sha256_of
from aolme_lake.lake.parquet import (
    as_table,
    empty_file,
    partition_file,
    read_table,
    to_bytes,
    whole_file,
)
from aolme_lake.lake.records import SessionRecord
from aolme_lake.lake.schema import SESSION_TABLES, TABLES
from aolme_lake.lake.store import Store
from aolme_lake.publishing.account import Account
from aolme_lake.publishing.audits import Audits
from aolme_lake.publishing.entered import Entered
from aolme_lake.publishing.entered_tables import entered_tables, lake_tables
from aolme_lake.publishing.hand_overs import hand_overs
from aolme_lake.publishing.model_tables import MODEL_TABLES, model_digest, model_tables
from aolme_lake.publishing.posture_tables import POSTURE_TABLES, posture_tables
from aolme_lake.publishing.session import SessionInputs
from aolme_lake.publishing.totals import totals
from aolme_lake.publishing.withholding import Withholder


def publish(
    store: Store, record: SessionRecord, entered: Entered, has_run: bool = True
) -> list[str]:
    """Does nothing if the tables are current, and removes a session of which nothing is left.

    Unless `has_run`, its checkpoints are taken to be as they were. Returns notes for the user.
    """
    root, inputs = store.root, SessionInputs(record, entered)
    is_gone = not (inputs.parts or inputs.held) or entered.withdrawn.has_session(record.session)
    sources = inputs.digest
    if record.published == sources and not (has_run or is_gone):
        return []
    paths = {table: partition_file(root, table, record.session) for table in SESSION_TABLES}
    if is_gone:
        store.commit(dict.fromkeys([*paths.values(), record.path(root)]))
        return []
    model_sources = model_digest(root, inputs)
    # Which sparse tables a session has is known only from its last publish.
    lost = {
        table
        for table, path in paths.items()
        if (table in record.table_hashes or not TABLES[table].is_sparse) and not path.exists()
    }
    is_model_current = record.published_model == model_sources and lost.isdisjoint(
        [*MODEL_TABLES, "poses", *POSTURE_TABLES]
    )
    if is_model_current and record.published == sources and not lost:
        return []
    # The stored ones lack a withdrawn person's place, which their neighbours' verdicts depend on.
    tables = {} if is_model_current and not inputs.is_withheld else model_tables(root, inputs)

    @cache
    def model(table: str) -> pa.Table:
        return tables[table] if table in tables else read_table(paths[table])

    rows = entered_tables(inputs, model)
    account = Account(inputs, rows, model)
    rows["model_episodes"] = account.model_episodes()
    rows["episodes"], rows["coverage"] = account.episodes_and_coverage()
    rows["hand_overs"] = list(hand_overs(inputs.first_camera, rows["episodes"], rows["coverage"]))
    withholder = Withholder(inputs, model)
    rows = {table: withholder.rows(table, own) for table, own in rows.items()}
    audits = Audits(inputs, model)
    rows["audits"] = list(audits.windows())
    rows |= totals(
        inputs, account, rows["episodes"], rows["coverage"], audits.sums(rows["episodes"])
    )
    tables |= {table: as_table(table, own) for table, own in rows.items()}
    shown = {name: withholder.table(name, own) for name, own in tables.items()}
    if "poses" in shown:
        shown |= posture_tables(inputs, shown["poses"])
    empty = {name for name, own in shown.items() if TABLES[name].is_sparse and not len(own)}
    contents = {
        name: to_bytes(own) if len(own) else empty_file(name)
        for name, own in shown.items()
        if name not in empty
    }
    record.published, record.published_model = sources, model_sources
    hashes = {table: sha256_of(content)[:20] for table, content in contents.items()}
    hashes = record.table_hashes | hashes
    record.table_hashes = {table: own for table, own in hashes.items() if table not in empty}
    changes: dict[Path, bytes | None] = {
        paths[name]: None for name in empty if paths[name].exists()
    }
    changes |= _changed({paths[table]: content for table, content in contents.items()})
    store.commit(changes | {record.path(root): record.model_dump_json(indent=1).encode()})
    return inputs.notes


def publish_lake_tables(store: Store, entered: Entered) -> None:
    tables = {
        whole_file(store.root, table): to_bytes(as_table(table, rows))
        for table, rows in lake_tables(entered).items()
    }
    if changes := _changed(tables):
        store.commit(changes)


def _changed(contents: Mapping[Path, bytes]) -> dict[Path, bytes]:
    return {
        path: new for path, new in contents.items() if not path.exists() or path.read_bytes() != new
    }
