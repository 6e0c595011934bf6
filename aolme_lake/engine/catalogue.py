"""Merging the files that were found into the lake's session records."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from aolme_lake.corpus.names import LabName, Session, is_camera_numbered, parse_name
from aolme_lake.corpus.sessions import (
    SAME_LENGTH_S,
    best_copy,
    camera_and_part,
    first_camera,
    length_s,
    missing_parts,
)
from aolme_lake.corpus.video_file import VideoFile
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
        self.first_fingerprints = {file.fingerprint for file in self.files_by_path().values()}
        """Those that it had before this command changed it."""

    def __getitem__(self, video_id: str) -> VideoRecord:
        return self.record_of(video_id).videos[video_id]

    def __contains__(self, video_id: str) -> bool:
        return video_id in self._sessions

    def __iter__(self) -> Iterator[str]:
        return iter(self._sessions)

    def record_of(self, video_id: str) -> SessionRecord:
        return self.records[self._sessions[video_id]]

    def files_by_path(self) -> dict[Path, VideoFile]:
        return {file.path: file for name in self for file in self[name].all_files}

    def add(self, files: list[VideoFile], report: Report) -> list[VideoRecord]:
        """Returns each video among the files."""
        given = {file.opening: file.given_name for file in self.files_by_path().values()}
        groups = self._group([_given(file, given.get(file.opening)) for file in files])
        self._drop_superseded(groups, report)
        for video_id, (session, copies) in groups.items():
            self._merge(video_id, session, copies, report)
        report.notes += _same_content_notes(self[name].file for name in groups)
        return [self[name] for name in groups]

    def place(self, given: Mapping[str, LabName], report: Report) -> bool:
        """Move the videos that sessions files give other keys to. `given` is by their opening."""
        moving = [
            (video_id, video)
            for video_id in self
            if not parse_name((video := self[video_id]).file.path.name)
            and video.file.given_name != given.get(video.file.opening)
        ]
        left = {video_id: self.remove(video_id) for video_id, _ in moving}
        for old_id, video in moving:
            name = given.get(video.file.opening)
            if name and name.video_id in self:
                report.problems.append(
                    f"{video.file.path}: a sessions file makes it {name.video_id}, which "
                    f"{self[name.video_id].file.path} is already. Give it another `part`."
                )
                name = None
            video.file, *video.copies = (_given(file, name) for file in video.all_files)
            session = (
                name.session
                if name
                else Session.of_its_own(video.file.path.name, video.file.opening)
            )
            record = self._insert(session.video_id(*camera_and_part(video.file)), session, video)
            record.activities = sorted({*record.activities, *left[old_id].activities})
        return bool(moving)

    def describe(self, videos: list[VideoRecord], report: Report) -> list[str]:
        """Report on these videos and their sessions, and return their ids."""
        wanted = set(map(id, videos))
        video_ids = sorted(video_id for video_id in self if id(self[video_id]) in wanted)
        sessions = sorted({self._sessions[video_id] for video_id in video_ids})
        report.notes += [
            note for session in sessions for note in _session_notes(self.records[session])
        ]
        report.videos, report.sessions = len(video_ids), len(sessions)
        report.video_s = sum(length_s(video.file) for video in videos)
        return video_ids

    def _insert(self, video_id: str, session: Session, video: VideoRecord) -> SessionRecord:
        record = self.records.setdefault(session, SessionRecord(session=session))
        record.videos[video_id], self._sessions[video_id] = video, session
        self.touched.add(session)
        return record

    def remove(self, video_id: str) -> SessionRecord:
        record = self.record_of(video_id)
        del record.videos[video_id]
        self.touched.add(self._sessions.pop(video_id))
        return record

    def _group(self, files: list[VideoFile]) -> dict[str, tuple[Session, list[VideoFile]]]:
        """A lab name says which video a file is. Any other file is known by its content."""
        homes = {
            file.opening: (name, self._sessions[name])
            for name in self
            for file in self[name].all_files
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
                self.remove(video_id)

    def _merge(
        self, video_id: str, session: Session, found: list[VideoFile], report: Report
    ) -> None:
        before = self.records[session].videos.get(video_id) if session in self.records else None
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
        self._insert(video_id, session, video)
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


def _given(file: VideoFile, name: LabName | None) -> VideoFile:
    return file if file.given_name == name else file.model_copy(update={"given_name": name})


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
    missing = missing_parts(file.lab_name for file in files if file.lab_name)
    for camera in cameras:
        if parts := [str(part) for whose, part in missing if whose == camera]:
            which = f" of camera {camera}" if len(cameras) > 1 else ""
            yield f"{name}: missing part {', '.join(parts)}{which}. Session times need its length."
        if camera != first_camera(files):
            yield f"{name}: camera {camera} is scored, but only the first camera feeds episodes."
