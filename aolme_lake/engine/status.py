"""What is done, stale, failed or missing, and why."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

import pandas as pd

from aolme_lake.activity.given import Given
from aolme_lake.corpus.sessions import missing_parts
from aolme_lake.engine.pipeline import Pipeline
from aolme_lake.engine.plan import damage_in, work_left
from aolme_lake.engine.supplied import LastPipelines
from aolme_lake.lake.bulk import in_bulk
from aolme_lake.lake.ledger import Ledger
from aolme_lake.lake.records import VideoRecord, load_records
from aolme_lake.publishing.entered import Entered
from aolme_lake.publishing.parts import Part
from aolme_lake.publishing.seat_edits import seat_edits
from aolme_lake.publishing.session import SessionInputs

COLUMNS = ["session", "camera", "part", "file_name", "minutes", "state", "why"]


@in_bulk()
def status(root: Path, pipeline: Pipeline | None) -> pd.DataFrame:
    """Without a pipeline, each video is held against the one last run on it, as it is now."""
    pipelines = LastPipelines(root, pipeline)
    records = load_records(root)
    entered = Entered(Ledger(root), records.values())
    is_unread = cache(entered.ledger.is_unread)
    rows: list[tuple[object, ...]] = []
    for session, record in records.items():
        held = entered.by_session.get(session, [])
        inputs = SessionInputs(record, entered)
        parts, is_current = inputs.parts, inputs.is_published
        for part in parts:
            regions = [
                each
                for each in held
                if each.entry.kind == "regions" and each.subject in ("", part.video_id)
            ]
            if video := part.video:
                # The file may have moved along with the video.
                region_files = {each.source.path for each in regions}
                region_files |= {
                    file.path.with_name(path.name)
                    for path in region_files
                    for file in video.all_files
                }
                state, why = _state(
                    root,
                    part.video_id,
                    video,
                    *pipelines.of(part.video_id, inputs),
                    any(map(is_unread, region_files)),
                )
                if state == "done" and not is_current:
                    state, why = (
                        "stale",
                        "An edit or import has not reached it. A run decodes nothing.",
                    )
                why = " ".join(
                    filter(None, [why, *_remarks(part, video, bool(regions or seat_edits(inputs)))])
                )
            else:
                state, why = "missing", "Imports name it, but its file was not found."
            minutes = round(part.duration_s / 60, 1) if part.duration_s else None
            rows.append((session.name, part.camera, part.part, part.file_name, minutes, state, why))
        why = "Other parts' names promise it, but it was not found."
        rows += [
            (session.name, *place, None, None, "missing", why)
            for place in missing_parts(part.names[0] for part in parts if part.names)
        ]
    return pd.DataFrame(rows, columns=COLUMNS).sort_values(COLUMNS[:3], ignore_index=True)


def _state(
    root: Path,
    video_id: str,
    video: VideoRecord,
    pipeline: Pipeline | None,
    given: Given,
    regions_changed: bool,
) -> tuple[str, str]:
    file = video.file
    if file.path.exists() and not file.is_unchanged():
        return "stale", "The file has changed."
    if file.info is None:
        return "unreadable", _sentence(file.complaint())
    if video.failure:
        return "failed", _sentence(f"{video.failure}.")
    left_s = (
        sum(chunk.length_s for chunk in work_left(root, video_id, file, pipeline, given))
        if pipeline
        else 0
    )
    if not video.results:
        return "pending", f"{left_s / 60:.1f} minutes are left to analyse."
    if left_s:
        return (
            "stale",
            f"{left_s / 60:.1f} minutes lack results for this content, models and boxes.",
        )
    has_other_poses = pipeline and pipeline.poses and pipeline.pose_result != video.poses
    if has_other_poses or (
        pipeline
        and any(
            video.results.get(name) != result
            for name, result in pipeline.results_from(given).items()
        )
    ):
        return "stale", "The pipeline's settings have changed. A run will decode nothing."
    if regions_changed:
        return "stale", "Its region file has changed. Import it or run again."
    if damage := file.complaint() or damage_in(root, video):
        return "damaged", _sentence(damage)
    return "done", ""


def _remarks(part: Part, video: VideoRecord, has_regions: bool) -> Iterator[str]:
    if not video.file.path.exists():
        yield f"The file is no longer at {video.file.path}."
    if video.file.info and not has_regions:
        yield "No regions, so seats are automatic."
    if not part.is_first_camera:
        yield "A second camera, which feeds no episodes."
    if video.copies:
        yield f"Copies counted once: {len(video.copies) + 1}."


def _sentence(text: str | None) -> str:
    return text[0].upper() + text[1:] if text else ""
