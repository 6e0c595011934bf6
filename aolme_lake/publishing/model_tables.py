"""The tables that follow from checkpoints and regions, with no label in them."""

from pathlib import Path

import pyarrow as pa

from aolme_lake.activity.edits import Confirmed, Rename, SeatChoice
from aolme_lake.lake.checkpoints import Checkpoints
from aolme_lake.lake.parquet import joined
from aolme_lake.lake.records import digest
from aolme_lake.publishing.findings import Findings
from aolme_lake.publishing.part_tables import PartTables
from aolme_lake.publishing.placing import seatings
from aolme_lake.publishing.poses import load_poses
from aolme_lake.publishing.seat_edits import seat_edits
from aolme_lake.publishing.session import SessionInputs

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
    tables: dict[str, list[pa.Table]] = {table: [] for table in (*MODEL_TABLES, "poses")}
    for part in inputs.parts:
        known = seated.get(part), findings.get(part), poses.get(part)
        for table, share in PartTables(inputs, part).shares(*known):
            tables[table].append(share)
    return {table: joined(table, own) for table, own in tables.items()}
