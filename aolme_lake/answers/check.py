"""`aolme check`: whether a lake is whole, and agrees with its videos."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

import pandas as pd
import pyarrow as pa

from aolme_lake.answers.check_tables import Finding, check_lake_tables, check_session, strays
from aolme_lake.corpus.names import Session
from aolme_lake.corpus.video_file import fingerprint_of
from aolme_lake.engine.writer import WRITER, writing
from aolme_lake.errors import AolmeError
from aolme_lake.lake.checkpoints import GLANCES_KEY, Checkpoints
from aolme_lake.lake.ledger import Ledger, sha256_of
from aolme_lake.lake.models import load_model_record
from aolme_lake.lake.parquet import read_table
from aolme_lake.lake.records import SessionRecord, VideoRecord, load_record
from aolme_lake.lake.store import Store

RUN_AGAIN = "Run on it again."
RESTORE = "Restore it from a backup."


def check(store: Store, on_progress: Callable[[int, int], None]) -> pd.DataFrame:
    return pd.DataFrame(_findings(store, on_progress), columns=Finding._fields)


def repair(store: Store) -> None:
    """Rebuild damaged tables, and clear away stale and damaged checkpoints and stray files."""
    root = store.root
    with writing(store, "repair") as writer:
        store.flag_unpublished(WRITER)
        with store.sole_publisher():
            for path in strays(root):
                (kept := root / "set-aside" / path.relative_to(root)).parent.mkdir(
                    parents=True, exist_ok=True
                )
                path.replace(kept)
            for record in writer.catalogue.records.values():
                for video in record.videos.values():
                    for path in _damaged_checkpoints(root, video):
                        path.unlink()
                if any(each.level == "fault" for each in check_session(root, record, False)):
                    record.published = record.published_model = None
        writer.join_up()
        writer.publish_all()
        writer.tidy(spare_days=0)


def _findings(store: Store, on_progress: Callable[[int, int], None]) -> Iterator[Finding]:
    root, records = store.root, dict[Session, SessionRecord]()
    names = sorted(path.stem for path in root.glob("catalogue/[!.]*.json"))
    ledger = None
    try:
        yield from _check_inputs(root, ledger := Ledger(root))
    except AolmeError as error:
        yield Finding("fault", "inputs", "ledger", str(error))
    for done, name in enumerate(names):
        on_progress(done, len(names))
        # A run may go on meanwhile, so a record and its tables are read at one moment.
        with store.unchanging():
            try:
                record = load_record(root, name)
            except AolmeError as error:
                yield Finding("fault", "catalogue", name, str(error))
                continue
            is_withheld = bool(ledger and ledger.withdrawn.may_show_someone(name))
            yield from check_session(root, record, is_withheld) if record else ()
        if record:
            records[record.session] = record
            for video_id, video in record.videos.items():
                yield from _check_video(root, video_id, video)
    with store.unchanging():
        yield from check_lake_tables(root)
    yield from _check_doubles(records)
    yield from _check_models(root)


def _check_video(root: Path, video_id: str, video: VideoRecord) -> Iterator[Finding]:
    file = video.file
    try:
        if file.info and fingerprint_of(file.path, file.path.stat().st_size) != file.fingerprint:
            remedy = "Restore it from the original." if file.is_unchanged() else RUN_AGAIN
            why = f"{file.path} no longer has the content that was catalogued. {remedy}"
            yield Finding("fault", "fingerprint", video_id, why)
    except OSError as error:
        why = (
            f"{file.path} cannot be read ({error.strerror}). If it has moved, scan its new folder."
        )
        yield Finding("note", "fingerprint", video_id, why)
    for path in _damaged_checkpoints(root, video):
        why = f"{path} is damaged. `aolme check --repair` removes it, and a run then redoes it."
        yield Finding("fault", "checkpoint", video_id, why)
    if video.failure:
        yield Finding("gap", "coverage", video_id, f"Its {video.failure}. {RUN_AGAIN}")


def _damaged_checkpoints(root: Path, video: VideoRecord) -> Iterator[Path]:
    for key in sorted({*video.checkpoint_keys, GLANCES_KEY}):
        for path in Checkpoints(root, video.file, key).paths():
            try:
                read_table(path)
            except FileNotFoundError:
                continue
            except (pa.ArrowException, OSError):
                yield path


def _check_doubles(records: dict[Session, SessionRecord]) -> Iterator[Finding]:
    by_content = defaultdict(list)
    for record in records.values():
        for video_id, video in record.videos.items():
            by_content[video.file.fingerprint].append(video_id)
    for first, *others in filter(lambda same: len(same) > 1, by_content.values()):
        why = f"{', '.join(others)} has the same content, and each counts. Check their names."
        yield Finding("note", "duplicates", first, why)


def _check_inputs(root: Path, ledger: Ledger) -> Iterator[Finding]:
    for source in {source.id: source for source in ledger.history}.values():
        try:
            if source.rows_key:
                ledger.all_rows(source.rows_key)
        except (pa.ArrowException, OSError):
            why = f"inputs/rows/{source.rows_key}.parquet is absent or damaged. {RESTORE}"
            yield Finding("fault", "inputs", str(source.path), why)
    redacted = {source.sha256 for source in ledger.history if source.is_redacted}
    for sha256, path in {each.sha256: each.path for each in ledger.history}.items():
        copies = root.glob(f"inputs/originals/{sha256[:20]}/*") if sha256 else ()
        if sha256 not in {"", *redacted} and sha256 not in (
            sha256_of(c.read_bytes()) for c in copies
        ):
            why = f"Its copy in inputs/originals/{sha256[:20]} is absent or changed. {RESTORE}"
            yield Finding("fault", "inputs", str(path), why)


def _check_models(root: Path) -> Iterator[Finding]:
    for folder in sorted(root.glob("models/[!.]*")):
        try:
            load_model_record(root, folder.name)
        except AolmeError as error:
            yield Finding("fault", "models", folder.name, str(error))
        if not any(folder.glob("weights.*")):
            yield Finding("fault", "models", folder.name, f"Its weights are absent. {RESTORE}")
