"""Copies reduced to one video each, and parts joined into a session's timeline."""

from collections.abc import Iterable, Mapping, Sequence

from aolme_lake.corpus.names import WORKING_QUALITY, LabName
from aolme_lake.corpus.video_file import VideoFile

SAME_LENGTH_S = 2.0


def length_s(file: VideoFile) -> float:
    return file.info.duration_s if file.info else 0


def best_copy(copies: Sequence[VideoFile], in_use: VideoFile | None) -> VideoFile:
    """The longest. Among equals, the content already analysed, then the lab's working quality."""
    longest_s = max(map(length_s, copies))

    def rank(file: VideoFile) -> tuple[bool, ...]:
        return (
            length_s(file) >= longest_s - SAME_LENGTH_S,
            file.complaint() is None,
            file.info is not None,
            # A file that grew is the same recording, now whole.
            not any(other.opening == file.opening and other.size > file.size for other in copies),
            in_use is not None and file.fingerprint == in_use.fingerprint,
            file.is_unchanged(),
            in_use is not None and file.path == in_use.path,
            file.lab_name is not None and file.lab_name.quality == WORKING_QUALITY,
        )

    return max(copies, key=rank)


def camera_and_part(file: VideoFile) -> tuple[int, int]:
    return (file.lab_name.camera, file.lab_name.part) if file.lab_name else (1, 1)


def session_starts(
    lengths_s: Mapping[tuple[int, int], float | None],
) -> dict[tuple[int, int], float]:
    """Where each camera's parts begin in the session, up to the first of unknown length."""
    starts = {}
    for camera in {camera for camera, _ in lengths_s}:
        part, start_s = 1, 0.0
        while (camera, part) in lengths_s:
            starts[camera, part] = round(start_s, 3)
            if (length := lengths_s[camera, part]) is None:
                break
            part, start_s = part + 1, start_s + length
    return starts


def missing_parts(found: Iterable[LabName]) -> list[tuple[int, int]]:
    """The camera and part of each video that the others' names promise, but that was not found."""
    names = list(found)
    promised = {(name.camera, part) for name in names for part in range(1, name.parts + 1)}
    return sorted(promised - {(name.camera, name.part) for name in names})


def first_camera(files: Iterable[VideoFile], cameras_without_files: Iterable[int] = ()) -> int:
    """The one camera that feeds episodes. Cameras share no clock, so two would count twice."""
    ranked = [(file.info is None, camera_and_part(file)[0]) for file in files]
    return min([*ranked, *((False, camera) for camera in cameras_without_files)], default=(0, 1))[1]
