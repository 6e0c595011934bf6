"""Carrying out the lake's withdrawals: on its catalogue, its ledger, and all that is derived."""

import json
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from aolme_lake.corpus.people import name_key
from aolme_lake.engine.catalogue import Catalogue
from aolme_lake.engine.redacting import Redactor
from aolme_lake.engine.report import Report
from aolme_lake.lake.files import write_atomically
from aolme_lake.lake.ledger import Ledger
from aolme_lake.lake.records import VideoRecord
from aolme_lake.lake.store import Store
from aolme_lake.lake.tidying import remove, tidy
from aolme_lake.lake.withdrawals import Withdrawals, withdrawals_file
from aolme_lake.publishing.entered import Entered


def erase(store: Store, catalogue: Catalogue, ledger: Ledger, report: Report) -> None:
    """Doing it twice does no harm. The caller is the sole publisher, and publishes afterwards."""
    root = store.root
    _drop_videos(catalogue, withdrawn := ledger.withdrawn.model_copy(deep=True), report)
    entered = Entered(ledger, catalogue.records.values(), withdrawn)
    redactor = Redactor(root, entered, catalogue.records)
    pages, withdrawn = redactor.changed_pages(), redactor.withdrawn
    if pages or withdrawn != ledger.withdrawn:
        withdrawn.rewrites += 1
        store.commit(pages | {withdrawals_file(root): withdrawn.model_dump_json().encode()})
        ledger.refresh()
    report.notes += [
        f"{path}: it holds a withdrawn session or person. Their rows are erased, "
        "and the lake keeps no copy of this file."
        for path in sorted({source.path for source in redactor.redacted if source.sha256})
    ]
    for path in [*_spare_inputs(root, ledger), *_pictures(root, catalogue, withdrawn)]:
        remove(path)
    gone = (file.fingerprint for own in withdrawn.sessions for file in own.files_and_copies())
    tidy(root, catalogue.records.values(), {*gone, *catalogue.first_fingerprints})


def _drop_videos(catalogue: Catalogue, withdrawn: Withdrawals, report: Report) -> None:
    by_session = {record.session: record for record in withdrawn.sessions}
    openings = {file.opening for record in withdrawn.sessions for file in record.files_and_copies()}
    for video_id in list(catalogue):
        video, session = catalogue[video_id], catalogue.record_of(video_id).session
        if kept := by_session.get(session):
            earlier = kept.videos.get(video_id, video)
            files = {f.opening: f for each in (earlier, video) for f in each.all_files}
            first, *others = files.values()
            kept.videos[video_id] = VideoRecord(file=first, copies=others)
        if kept or video.file.opening in openings:
            catalogue.remove(video_id)
            report.notes.append(f"{video.file.path}: left out, as it is withdrawn.")


def _spare_inputs(root: Path, ledger: Ledger) -> Iterator[Path]:
    """Earlier rows, copies of redacted files, and what an interrupted import has left."""
    keys = {source.rows_key for source in ledger.history}
    yield from (path for path in root.glob("inputs/rows/*") if path.stem not in keys)
    yield root / "inputs" / "regions"  # Format 1 kept rows here. The ledger has those that count.
    whole = {source.sha256[:20] for source in ledger.history}
    whole -= {source.sha256[:20] for source in ledger.history if source.is_redacted}
    is_from_format_1 = any(source.rows_key and not source.sha256 for source in ledger.history)
    videos = (
        file.path.stem for own in ledger.withdrawn.sessions for file in own.files_and_copies()
    )
    mention = _mention([*names_in(ledger.withdrawn), *videos])
    for folder in root.glob("inputs/originals/*"):
        # Format 1 did not note which copy is whose, but all of its copies are plain text.
        if folder.name not in whole and not (
            is_from_format_1
            and all(
                path.suffix.lower() == ".csv" and not mention.search(path.read_text("latin-1"))
                for path in folder.iterdir()
            )
        ):
            yield folder


def _pictures(root: Path, catalogue: Catalogue, withdrawn: Withdrawals) -> Iterator[Path]:
    for session, record in catalogue.records.items():
        if withdrawn.may_show_someone(session.name):
            for file in record.files_and_copies():
                yield root / "cache" / file.fingerprint
                yield root / "proxies" / f"{file.fingerprint}.mp4"


def names_in(withdrawn: Withdrawals) -> set[str]:
    names = {name for person in withdrawn.people.values() for _, name in person.known_as}
    rows = [row for person in withdrawn.people.values() for _, row in person.roster_rows]
    return names | {own for r in rows for own in (r.name, r.kid_number, r.student_code) if own}


def _mention(names: Collection[str]) -> re.Pattern[str]:
    spellings = sorted({*names, *map(name_key, names)}, key=len, reverse=True)
    return re.compile(rf"\b(?:{'|'.join(map(re.escape, spellings)) or '(?!)'})\b", re.IGNORECASE)


def erase_from_logs(root: Path, entered: Entered) -> None:
    """Messages may quote a name. The key to de-identified exports keeps the code, nameless."""
    mention = _mention(names_in(entered.withdrawn))
    for path in root.glob("runs/*.log"):
        write_atomically(path, mention.sub("(withdrawn)", path.read_text("utf-8")).encode())
    for path in root.glob("runs/*.json"):
        record = json.loads(path.read_bytes())
        report = record.get("report", {})
        if "stopped_by" in record:
            record["stopped_by"] = mention.sub("(withdrawn)", record["stopped_by"])
        for key in ("notes", "problems"):
            report[key] = [mention.sub("(withdrawn)", line) for line in report.get(key, [])]
        for line in report.get("files", []):
            line["detail"] = mention.sub("(withdrawn)", line["detail"])
        write_atomically(path, json.dumps(record, indent=1).encode())
    if (path := root / "exports" / "key.json").exists():
        theirs = {f"person {own}": stand_in for own, stand_in in entered.stand_ins.items()}
        codes = json.loads(path.read_bytes())
        renamed = {f"{theirs[k]} {c}" if k in theirs else k: c for k, c in codes.items()}
        write_atomically(path, json.dumps(renamed, indent=1).encode())
