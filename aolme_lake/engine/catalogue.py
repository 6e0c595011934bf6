"""Merging the files that were found into the lake's session records."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from aolme_lake.corpus.discover import Found
from aolme_lake.corpus.names import Session, is_camera_numbered
from aolme_lake.corpus.sessions import (
    SAME_LENGTH_S,
    best_copy,
    camera_and_part,
    first_camera,
    length_s,
    missing_parts,
)
from aolme_lake.corpus.video_file import VideoFile, inspect
from aolme_lake.engine.report import Report
from aolme_lake.lake.records import SessionRecord, VideoRecord


class Catalogue:
    """A video that is not found again keeps its results: its drive may only be away."""

    def __init__(self, records: dict[Session, SessionRecord]) -> None:
        self.records = records
        self.touched: set[Session] = set()
        self._sessions = {
            name: record.session for record in records.values() for name in record.videos
        }

    def __getitem__(self, video_id: str) -> VideoRecord:
        return self.record_of(video_id).videos[video_id]

    def __contains__(self, video_id: str) -> bool:
        return video_id in self._sessions

    def __iter__(self) -> Iterator[str]:
        return iter(self._sessions)

    def record_of(self, video_id: str) -> SessionRecord:
        return self.records[self._sessions[video_id]]

    def add(self, found: Found, report: Report) -> list[str]:
        """Returns the `video_id` of each video among the files."""
        known = {file.path: file for name in self for file in (self[name].file, *self[name].copies)}
        files = [
            file
            if (file := known.get(path)) and file.info and file.is_unchanged()
            else inspect(path)
            for path in found.videos
        ]
        groups = self._group(files)
        self._drop_superseded(groups, report)
        for video_id, (session, copies) in groups.items():
            self._merge(video_id, session, copies, report)
        report.notes += [
            f"{path}: left out, as it is {kind}." for path, kind in found.work_files.items()
        ]
        report.notes += _same_content_notes(self[name].file for name in groups)
        sessions = sorted({session for session, _ in groups.values()})
        report.notes += [
            note for session in sessions for note in _session_notes(self.records[session])
        ]
        report.videos, report.sessions = len(groups), len(sessions)
        report.video_s = sum(length_s(self[name].file) for name in groups)
        return sorted(groups)

    def _group(self, files: list[VideoFile]) -> dict[str, tuple[Session, list[VideoFile]]]:
        """A lab name says which video a file is. Any other file is known by its content."""
        homes = {
            file.opening: (name, self._sessions[name])
            for name in self
            for file in (self[name].file, *self[name].copies)
        }
        groups: dict[str, tuple[Session, list[VideoFile]]] = {}
        for file in sorted(files, key=lambda file: file.lab_name is None):
            if file.lab_name:
                homes[file.opening] = (file.lab_name.video_id, file.lab_name.session)
            elif file.opening not in homes:
                session = Session.of_its_own(file.path.name, file.opening)
                homes[file.opening] = (session.video_id(1, 1), session)
            video_id, session = homes[file.opening]
            groups.setdefault(video_id, (session, []))[1].append(file)
        return groups

    def _drop_superseded(
        self, groups: dict[str, tuple[Session, list[VideoFile]]], report: Report
    ) -> None:
        """Forget the entries that would otherwise count beside what has taken their place."""
        sound = {file.path: file for _, copies in groups.values() for file in copies if file.info}
        new_openings = {
            file.opening
            for name, (_, copies) in groups.items()
            if name not in self
            for file in copies
        }
        for video_id in set(self) - set(groups):
            video = self[video_id]
            old, gone = video.file, not video.file.is_unchanged()
            if old.info is None:
                superseded = gone and old.path.parent.is_dir()
            elif old.opening in new_openings:
                superseded = gone or old.lab_name is None
            elif (new := sound.get(old.path)) and not any(
                map(VideoFile.is_unchanged, video.copies)
            ):
                # Every memory card starts again at 00000.MTS.
                superseded = new.size == old.size or not is_camera_numbered(old.path.name)
                fate = "replaces the earlier one" if superseded else "counts beside the earlier one"
                report.notes.append(f"{old.path}: it now holds another video, which {fate}.")
            else:
                superseded = False
            if superseded:
                del self.record_of(video_id).videos[video_id]
                self.touched.add(self._sessions.pop(video_id))

    def _merge(
        self, video_id: str, session: Session, found: list[VideoFile], report: Report
    ) -> None:
        record = self.records.setdefault(session, SessionRecord(session=session))
        before = record.videos.get(video_id)
        earlier = [before.file, *before.copies] if before else []
        copies = {file.path: file for file in [*filter(VideoFile.is_unchanged, earlier), *found]}
        # Only a copy with a lab name can say which part it is.
        named = [file for file in copies.values() if file.lab_name]
        if before and before.file.lab_name and not named:
            named = [before.file]
        # A sound copy on a drive that is not here keeps its results against a worse one that is.
        away = (
            [before.file] if before and before.file.info and before.file.path not in copies else []
        )
        candidates = (named or list(copies.values())) + away
        chosen = best_copy(
            sorted(candidates, key=lambda file: file.path), before.file if before else None
        )
        others = [file for path, file in sorted(copies.items()) if path != chosen.path]
        video = before or VideoRecord(file=chosen)
        video.file, video.copies = chosen, others
        record.videos[video_id], self._sessions[video_id] = video, session
        self.touched.add(session)
        report.problems += [
            f"{file.path}: {file.complaint()}" for file in found if file.complaint()
        ]
        for file in others:
            differs = file.info and abs(length_s(file) - length_s(chosen)) > SAME_LENGTH_S
            detail = (
                f", but is {length_s(file):.0f} s long, not {length_s(chosen):.0f} s"
                if differs
                else ""
            )
            report.notes.append(f"{file.path}: counted once, as a copy of {chosen.path}{detail}.")


def _same_content_notes(files: Iterable[VideoFile]) -> Iterator[str]:
    names = defaultdict(list)
    for file in files:
        names[file.fingerprint].append(file.path.name)
    for same in names.values():
        if len(same) > 1:
            yield f"{', '.join(same)}: the same content, named as different parts. Each counts."


def _session_notes(record: SessionRecord) -> Iterator[str]:
    files, name = record.files(), record.session.name
    cameras = sorted({camera_and_part(file)[0] for file in files})
    for camera in cameras:
        if parts := [str(part) for whose, part in missing_parts(files) if whose == camera]:
            which = f" of camera {camera}" if len(cameras) > 1 else ""
            yield f"{name}: missing part {', '.join(parts)}{which}. Later ones get no session time."
        if camera != first_camera(files):
            yield f"{name}: camera {camera} is scored, but only the first camera feeds episodes."
