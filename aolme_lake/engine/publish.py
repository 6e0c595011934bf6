"""Rebuilding a session's tables from its record and checkpoints, and putting them in place."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from aolme_lake.activity.seats import find_seats
from aolme_lake.corpus.sessions import camera_and_part, first_camera, session_starts
from aolme_lake.engine.findings import Findings, rescaled
from aolme_lake.engine.pipeline import digest
from aolme_lake.lake.checkpoints import Checkpoints
from aolme_lake.lake.inputs import load_regions
from aolme_lake.lake.parquet import partition_file, table_bytes
from aolme_lake.lake.records import SessionRecord
from aolme_lake.lake.schema import TABLES
from aolme_lake.lake.store import Store
from aolme_lake.vision.boxes import BOX_COLUMNS, as_boxes, scaled

PUBLISHING_VERSION = 1
"""Raise this when a change to the code changes the tables that the same checkpoints give."""


def publish(store: Store, record: SessionRecord) -> None:
    """Does nothing if the tables are current. A session with no videos left is removed."""
    paths = {table: partition_file(store.root, table, record.session) for table in TABLES}
    if not record.videos:
        store.commit(dict.fromkeys([*paths.values(), record.path(store.root)]))
        return
    sources = _sources_digest(store.root, record)
    if record.published == sources and all(path.exists() for path in paths.values()):
        return
    rows = _session_rows(store.root, record)
    changes = {path: table_bytes(table, rows[table]) for table, path in paths.items()}
    record.published = sources
    store.commit({**changes, record.path(store.root): record.model_dump_json(indent=1).encode()})


def _sources_digest(root: Path, record: SessionRecord) -> str:
    checkpoints = [
        sorted({path.name for path in Checkpoints(root, video.file, key).files().values()})
        for _, video in sorted(record.videos.items())
        for result in video.results.values()
        for key in (result.detections_key, result.scores_key)
    ]
    return digest(PUBLISHING_VERSION, record.model_dump(exclude={"published"}), checkpoints)


def _session_rows(root: Path, record: SessionRecord) -> dict[str, list[pd.DataFrame]]:
    findings = {name: Findings.load(root, video) for name, video in sorted(record.videos.items())}
    regions = _regions(root, findings)
    starts, camera_in_use = session_starts(record.files()), first_camera(record.files())
    names = [file.lab_name.facilitator for file in record.files() if file.lab_name]
    facilitators = {name.casefold() for name in names if name}

    def roles(people: pd.Series) -> pd.Series:
        return people.map(
            lambda person: "facilitator" if person.casefold() in facilitators else "unknown",
            na_action="ignore",
        )

    rows: dict[str, list[pd.DataFrame]] = {table: [] for table in TABLES}
    for video_id, found in findings.items():
        file = found.video.file
        camera, part = camera_and_part(file)
        start_s = starts.get((camera, part), np.nan)
        tables = found.rows(regions[video_id], record.activities)
        tables["regions"] = regions[video_id].query("end_s > start_s")
        tables["coverage"]["role"] = roles(tables["coverage"]["person"])
        episodes = tables.pop("episodes", None)
        if episodes is not None and len(episodes) and camera == camera_in_use:
            tables["episodes"] = episodes.assign(
                role=roles(episodes["person"]),
                duration_s=episodes["end_s"] - episodes["start_s"],
                session_start_s=start_s + episodes["start_s"],
                session_end_s=start_s + episodes["end_s"],
                source="model",
            ).round(3)
        facts = {
            **(file.info.model_dump() if file.info else {}),
            **(file.lab_name._asdict() if file.lab_name else {"parts": 1}),
            "part": part,
            "camera": camera,
            "is_first_camera": camera == camera_in_use,
            "session_start_s": start_s,
            "path": str(file.path),
        }
        tables["videos"] = pd.DataFrame(
            [{name: facts.get(name) for name in TABLES["videos"].columns}]
        )
        for table, own in tables.items():
            rows[table].append(own.assign(video_id=video_id, file_name=file.path.name))
    return rows


def _regions(root: Path, findings: Mapping[str, Findings]) -> dict[str, pd.DataFrame]:
    """Each video's drawn regions. Those without share their camera's automatic seats."""
    regions, unmarked = {}, defaultdict(list)
    for video_id, found in findings.items():
        if (source := found.video.regions) and (info := found.video.file.info):
            zoom = np.divide((info.width, info.height), source.frame_size)
            drawn = rescaled(load_regions(root, source.key), zoom)
            regions[video_id] = drawn.assign(
                end_s=drawn["end_s"].clip(upper=info.duration_s), source="file"
            )
        else:
            unmarked[camera_and_part(found.video.file)[0]].append(video_id)
    for video_ids in unmarked.values():
        clusters, active = zip(
            *(findings[name].signs_of_seats() for name in video_ids), strict=True
        )
        seats = find_seats(np.concatenate(clusters), np.concatenate(active))
        for video_id in video_ids:
            info = findings[video_id].video.file.info
            boxes = scaled(seats, info.working_to_video) if info else as_boxes([])
            regions[video_id] = pd.DataFrame(boxes, columns=BOX_COLUMNS).assign(
                person=[f"seat-{number + 1}" for number in range(len(boxes))],
                start_s=0.0,
                end_s=info.duration_s if info else 0.0,
                source="auto",
            )
    return regions
