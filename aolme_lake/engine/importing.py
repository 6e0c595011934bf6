"""Reading the user's files into the ledger, each wholly or not at all."""

import datetime as dt
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path

from aolme_lake.corpus.names import VIDEO_SUFFIXES, parse_name, stem_of
from aolme_lake.corpus.video_file import opening_of
from aolme_lake.engine.declared import Declared
from aolme_lake.engine.report import FileReport, Report
from aolme_lake.errors import InputError
from aolme_lake.formats import poses
from aolme_lake.formats.contents import Contents, Entry, NothingToUse
from aolme_lake.formats.grids import check_size
from aolme_lake.formats.recognise import SUFFIXES, read_file
from aolme_lake.lake.exports import exported_hashes
from aolme_lake.lake.ledger import Import, sha256_of
from aolme_lake.lake.records import digest
from aolme_lake.publishing.entered import Entered
from aolme_lake.publishing.locating import stated_path


class Importer:
    def __init__(self, root: Path, entered: Entered, report: Report, is_in_passing: bool) -> None:
        """A run imports in passing, and then does not bring back what the user has removed."""
        self._ledger, self._report = (ledger := entered.ledger), report
        self._earlier = list(ledger.history if is_in_passing else ledger.imports)
        self._last_at = {source.path: source for source in self._earlier}
        self._seen = {source.id for source in self._earlier}
        self._seen_contents = {source.sha256 for source in self._earlier}
        held = {(each.source.id, each.number) for each in entered.held}
        self._intact = {
            source.id: source
            for source in ledger.imports
            if all((source.id, number) in held for number in range(len(source.entries)))
        }
        self._exported = exported_hashes(root)
        self._frame_rates = entered.locator.frame_rates()
        self._videos_in = cache(_videos_in)
        self._read: list[tuple[Import, FileReport]] = []

    def read(
        self, files: Mapping[Path, bool], declared: Declared, on_file: Callable[[int, int], None]
    ) -> list[Import]:
        """`files` says which were named outright. Returns what is new, the weakest claim first."""
        self._series = poses.frame_files(files)
        frames = {path for series in self._series.values() for path in series.values()}
        files = {path: named for path, named in files.items() if path not in frames} | {
            path: any(map(files.__getitem__, series.values()))
            for path, series in self._series.items()
        }
        declared = replace(declared, hints=replace(declared.hints, known_fps=self._frame_rates))
        is_alone = list(files.values()) == [True]
        for done, (path, is_named) in enumerate(files.items()):
            on_file(done, len(files))
            if not (is_named or path.suffix.lower() in SUFFIXES):
                continue
            try:
                self._report.files.append(self._read_one(path, is_named, is_alone, declared))
            except (InputError, OSError) as error:
                why = (
                    f"it cannot be read ({error.strerror}). Check its permissions."
                    if isinstance(error, OSError)
                    else str(error).removeprefix(f"{path}").lstrip(":, ")
                )
                is_skipped = isinstance(error, NothingToUse) and not is_named
                state = "skipped" if is_skipped else "refused"
                self._report.files.append(FileReport(path, state, detail=why))
                if not is_skipped:
                    where = str(error) if isinstance(error, InputError) else f"{path}: {why}"
                    self._report.problems.append(f"{where} None of this file was used.")
        self._read.sort(key=lambda each: _precedence(each[0]))
        return [source for source, _ in self._read]

    def tell_what_was_replaced(self, entered: Entered) -> None:
        current = {held.source.id for held in entered.held}
        versions = defaultdict(set)
        for held in entered.held:
            if held.entry.kind != "labelled_spans":
                versions[held.source.path].add(held.source.id)
        for source, line in self._read:
            if earlier := {old.path for old in entered.replaced[source.id]}:
                others = sorted(map(str, earlier - {source.path}))
                what = ", ".join(others[:3]) if others else "its earlier version"
                line.detail = f"It replaces {what}. {line.detail}".strip()
                if others and any(entry.kind == "labels" for entry in source.entries):
                    self._report.notes.append(
                        f"{source.path}: its labels replace those of {what}. "
                        "If they are another coder's, import both with --coder."
                    )
            if source.id in current and len(versions[source.path]) > 1:
                self._report.notes.append(
                    f"{source.path}: what it said earlier of other videos or coders still counts. "
                    "To drop that, import it with --remove, and then again."
                )
            if source.id not in current:
                line.state, line.detail = "replaced", "Another file here says the same things."

    def _read_one(
        self, path: Path, is_named: bool, is_alone: bool, declared: Declared
    ) -> FileReport:
        if frames := self._series.get(path):
            status, content = frames[max(frames)].stat(), poses.bundle(path, frames, declared.hints)
        else:
            check_size(path, (status := path.stat()).st_size)
            content = path.read_bytes()
        sha256, before = sha256_of(content), self._last_at.get(path)
        is_same = before is not None and before.sha256 == sha256
        if declared == Declared():
            if before and is_same and (not is_alone or before.id in self._intact):
                return FileReport(path, "unchanged", before.form, before.rows_read)
            if sha256 in self._exported and not is_named:
                raise NothingToUse(f"{path}: this lake exported it, and nobody has changed it.")
        if path.suffix.lower() in VIDEO_SUFFIXES:
            raise NothingToUse(f"{path}: it is a video. Give it to `aolme run` or `aolme scan`.")
        hints = declared.hints
        contents = poses.read_openpose(path, content, hints) if frames else read_file(path, hints)
        coder = declared.coder or self._earlier_coder(path, sha256, contents)
        if coder and not declared.coder:
            contents.notes.append(f"Its coder is {coder}, as before.")
        replace(declared, coder=coder).apply(contents)
        entries = [self._pinned(entry, path) for entry in contents.entries]
        rows_key = None if (rows := contents.rows) is None else self._ledger.keep_rows(rows)
        source = Import(
            id=digest(
                sha256, rows_key, [entry.model_dump(exclude_defaults=True) for entry in entries]
            ),
            path=path,
            sha256=sha256,
            modified_ns=status.st_mtime_ns,
            imported_at=dt.datetime.now(dt.UTC),
            form=contents.form,
            rows_read=contents.rows_read,
            rows_key=rows_key,
            entries=entries,
            is_whole_session=contents.is_whole_session,
            declared_coder=coder,
        )
        # A copy of an old version must not undo later corrections, unless the user asks for it.
        # Among several named files that would make rivals take turns, so it must be named alone.
        is_asked_for = is_alone or (before is not None and not is_same)
        if source.id in self._intact or (source.id in self._seen and not is_asked_for):
            return FileReport(path, "unchanged", contents.form, contents.rows_read)
        self._seen.add(source.id)
        self._intact[source.id] = source
        self._ledger.keep_original(path.name, content)
        line = FileReport(
            path, "imported", contents.form, contents.rows_read, " ".join(contents.notes)
        )
        self._read.append((source, line))
        return line

    def _earlier_coder(self, path: Path, sha256: str, contents: Contents) -> str | None:
        """A corrected or moved file is still its coder's."""
        videos = {entry.video for entry in contents.entries if entry.kind == "labels"}
        if not videos or not (path in self._last_at or sha256 in self._seen_contents):
            return None
        for source in reversed(self._earlier):
            is_version = source.path == path or source.sha256 == sha256
            if is_version and any(entry.video in videos for entry in source.entries):
                return source.declared_coder
        return None

    def _pinned(self, entry: Entry, source: Path) -> Entry:
        """A name outside the lab's convention may be any video's, so its content is noted."""
        if not entry.video or parse_name(entry.video):
            return entry
        stated = stated_path(entry.video, source)
        beside = self._videos_in(stated.parent).get(stem_of(entry.video).casefold())
        return entry.model_copy(update={"opening": opening_of(beside)}) if beside else entry


def _videos_in(folder: Path) -> dict[str, Path]:
    try:
        files = sorted(path for path in folder.iterdir() if path.suffix.lower() in VIDEO_SUFFIXES)
    except (OSError, ValueError):
        return {}
    return {path.stem.casefold(): path for path in files if path.is_file()}


def _precedence(source: Import) -> tuple[object, ...]:
    """Among files of one import that say the same things, the last in this order counts.

    That is the newest, except that the lab's workbooks are made from its `gTruth` files, and its
    `video_roi.csv` from `session_roi.csv` with the videos named.
    """
    is_weak = any(entry.kind == "regions" and entry.session for entry in source.entries) or (
        source.is_whole_session and source.path.suffix.lower() != ".csv"
    )
    return not is_weak, source.modified_ns, source.path
