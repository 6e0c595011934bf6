"""The tables that follow from checkpoints and regions, with no label in them."""

import math
from pathlib import Path

import pandas as pd
import pyarrow as pa

from aolme_lake.activity.edits import Confirmed, Rename, SeatChoice
from aolme_lake.lake.checkpoints import Checkpoints
from aolme_lake.lake.parquet import as_table
from aolme_lake.lake.records import digest
from aolme_lake.lake.schema import TABLES
from aolme_lake.publishing.findings import Findings
from aolme_lake.publishing.placing import seatings
from aolme_lake.publishing.poses import load_poses, poses_table
from aolme_lake.publishing.seat_edits import seat_edits
from aolme_lake.publishing.seating import CHANGE_COLUMNS
from aolme_lake.publishing.session import SessionInputs
from aolme_lake.vision.keypoints import no_poses

MODEL_TABLES = (
    "regions",
    "detections",
    "proposals",
    "scores",
    "model_episodes",
    "model_coverage",
    "scene_changes",
)
MODEL_VERSION = 2
"""Raise this when a change to the code changes the tables that the same checkpoints give."""


def model_digest(root: Path, inputs: SessionInputs) -> str:
    """Labels are not in it, nor roles unless there are poses, so they cost no rebuild."""
    held = [*inputs.of_kind("regions"), *inputs.of_kind("detections"), *inputs.of_kind("poses")]
    checkpoints = [
        sorted(set(Checkpoints(root, video.file, key).files().values()))
        for _, video in sorted(inputs.record.videos.items())
        for key in video.checkpoint_keys
    ]
    return digest(
        MODEL_VERSION,
        inputs.record.model_dump(include={"videos", "activities"}),
        checkpoints,
        [part.row() for part in inputs.parts],
        [(each.source.id, each.number, each.subject) for each in held],
        [
            (part.video_id, edit.model_dump(), inputs.shown_name(edit.person))
            + ((inputs.shown_name(edit.new_name),) if isinstance(edit, Rename) else ())
            for part, edit in seat_edits(inputs)
        ],
        [
            (part.video_id, edit.model_dump(), list(map(inputs.shown_name, own.entry.people)))
            for part, own, edit in inputs.edits()
            if isinstance(edit, Confirmed | SeatChoice)
        ],
        [inputs.shown_name(name) for each in held for name in each.entry.people],
        *([inputs.states.name, inputs.leaders] if inputs.states else []),
    )


def model_tables(root: Path, inputs: SessionInputs) -> dict[str, pa.Table]:
    findings = {part: Findings.load(root, part.video) for part in inputs.parts if part.video}
    seated = seatings(root, inputs, findings, poses := load_poses(root, inputs))
    rows: dict[str, list[pd.DataFrame]] = {table: [] for table in (*MODEL_TABLES, "poses")}
    nobody = no_poses().assign(person="")
    for part in inputs.parts:
        seating, own, tied = seated.get(part), {}, nobody
        if seating and part in poses:
            tied = poses[part].tied_to(seating)
            own["poses"] = poses_table(tied, poses[part].source)
        if seating and part.video:
            own |= findings[part].rows(seating, inputs.record.activities, tied)
        if "model_episodes" in own:
            episodes = own.pop("model_episodes")
            if part.is_first_camera:
                # Roles and session times are filled in later, with those of `episodes`.
                unset = dict.fromkeys(TABLES["model_episodes"].columns.keys() - set(episodes))
                own["model_episodes"] = episodes.round(3).assign(**unset)
        if seating and seating.changes:
            own["scene_changes"] = pd.DataFrame(seating.changes, columns=CHANGE_COLUMNS)
        if seating and len(seating.regions):
            places = seating.regions[seating.regions["end_s"] > seating.regions["start_s"]]
            own["regions"] = places.replace({"end_s": {math.inf: math.nan}})
        imported = [
            ("detections", found.assign(confidence=math.nan))
            for _, found in inputs.rows_on(part, "detections")
        ]
        for table, found in [*own.items(), *imported]:
            rows[table].append(found.assign(**part.keys()))
    return {table: as_table(table, own) for table, own in rows.items()}
