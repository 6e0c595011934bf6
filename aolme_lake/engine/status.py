"""What is done, stale, failed or missing, and why."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

import pandas as pd

from aolme_lake.corpus.sessions import camera_and_part, first_camera, missing_parts
from aolme_lake.engine.pipeline import DEFAULT, Pipeline, load_pipeline
from aolme_lake.engine.plan import damage_in, work_left
from aolme_lake.errors import AolmeError
from aolme_lake.lake.records import SessionRecord, VideoRecord, load_records

COLUMNS = ["session", "camera", "part", "file_name", "minutes", "state", "why"]


def status(root: Path, pipeline: Pipeline | None) -> pd.DataFrame:
    """Without a pipeline, each video is held against the one last run on it, as it is now."""

    @cache
    def last_run(source: str) -> Pipeline | None:
        with suppress(AolmeError):
            return load_pipeline(source)
        return None

    rows: list[tuple[object, ...]] = []
    for session, record in load_records(root).items():
        for video_id, video in record.videos.items():
            state, why = _state(
                root, video_id, video, pipeline or last_run(video.pipeline or DEFAULT)
            )
            minutes = round(video.file.info.duration_s / 60, 1) if video.file.info else None
            why = " ".join(filter(None, [why, *_remarks(record, video)]))
            rows.append(
                (
                    session.name,
                    *camera_and_part(video.file),
                    video.file.path.name,
                    minutes,
                    state,
                    why,
                )
            )
        why = "Other parts' names promise it, but it was not found."
        rows += [
            (session.name, *place, None, None, "missing", why)
            for place in missing_parts(record.files())
        ]
    return pd.DataFrame(rows, columns=COLUMNS).sort_values(COLUMNS[:3], ignore_index=True)


def _state(
    root: Path, video_id: str, video: VideoRecord, pipeline: Pipeline | None
) -> tuple[str, str]:
    file = video.file
    if file.path.exists() and not file.is_unchanged():
        return "stale", "The file has changed."
    if file.info is None:
        return "unreadable", _sentence(file.complaint())
    if video.failure:
        return "failed", _sentence(f"{video.failure}.")
    left_s = (
        sum(chunk.length_s for chunk in work_left(root, video_id, file, pipeline))
        if pipeline
        else 0
    )
    if not video.results:
        return "pending", f"{left_s / 60:.1f} minutes are left to analyse."
    if left_s:
        return "stale", f"{left_s / 60:.1f} minutes lack results for this content and these models."
    if pipeline and any(
        video.results.get(name) != result for name, result in pipeline.results.items()
    ):
        return "stale", "The pipeline's settings have changed. A run will decode nothing."
    with suppress(OSError):
        if video.regions and video.regions.path.stat().st_mtime_ns != video.regions.modified_ns:
            return "stale", "Its region file has changed. A run will decode nothing."
    if damage := file.complaint() or damage_in(root, video):
        return "damaged", _sentence(damage)
    return "done", ""


def _remarks(record: SessionRecord, video: VideoRecord) -> Iterator[str]:
    if not video.file.path.exists():
        yield f"The file is no longer at {video.file.path}."
    if video.file.info and not video.regions:
        yield "No regions, so seats are automatic."
    if camera_and_part(video.file)[0] != first_camera(record.files()):
        yield "A second camera, which feeds no episodes."
    if video.copies:
        yield f"Copies counted once: {len(video.copies) + 1}."


def _sentence(text: str | None) -> str:
    return text[0].upper() + text[1:] if text else ""
