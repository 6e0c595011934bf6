"""The models, settings and imports behind some sessions, so that a figure can be traced."""

import datetime as dt
import json
from collections.abc import Collection
from importlib.metadata import version
from pathlib import Path
from typing import Any

from aolme_lake.engine.pipeline import Pipeline
from aolme_lake.lake.bulk import in_bulk
from aolme_lake.lake.ledger import EDIT_FORM, Ledger
from aolme_lake.lake.records import Result, load_records
from aolme_lake.publishing.entered import Entered


@in_bulk()
def provenance(root: Path, video_ids: dict[str, str], deidentify: bool) -> dict[str, Any]:
    """`video_ids` gives the name under which the export shows each video."""
    records = list(load_records(root).values())
    entered = Entered(Ledger(root), records)
    sessions = {
        held.session for held in entered.held if held.place and held.place.video_id in video_ids
    } | {record.session for record in records if not video_ids.keys().isdisjoint(record.videos)}
    sources = {
        h.source.id: h.source for h in entered.held if h.session in sessions or not h.session
    }
    steps = [source for source in sources.values() if source.form == EDIT_FORM]
    private = set() if deidentify else {"path", "declared_coder"}
    return {
        "version": version("aolme-lake"),
        "exported_at": dt.datetime.now(dt.UTC).isoformat(timespec="seconds"),
        "models": _models(root, records, video_ids),
        "imports": [
            source.model_dump(
                mode="json", include={"id", "sha256", "form", "imported_at", *private}
            )
            for source in sources.values()
            if source.form != EDIT_FORM
        ],
        "edits": {step.id: step.imported_at.isoformat(timespec="seconds") for step in steps},
    }


def _models(root: Path, records: Collection, video_ids: dict[str, str]) -> list[dict[str, Any]]:
    """One for each activity and setting, with the videos that it gave the results of."""
    used: dict[tuple[str, str], dict[str, Any]] = {}
    pipelines = _pipelines_run(root)
    for record in records:
        for video_id in sorted(video_ids.keys() & record.videos):
            video = record.videos[video_id]
            for activity, result in video.results.items():
                key = (activity, result.model_dump_json())
                if key not in used:
                    used[key] = _settings(activity, result, pipelines) | {"videos": {}}
                used[key]["videos"][video_ids[video_id]] = video.file.fingerprint
    return list(used.values())


def _pipelines_run(root: Path) -> list[Pipeline]:
    logs = (json.loads(path.read_bytes()) for path in root.glob("runs/*-run.json"))
    return list(map(Pipeline.model_validate_json, {json.dumps(log["pipeline"]) for log in logs}))


def _settings(activity: str, result: Result, pipelines: list[Pipeline]) -> dict[str, Any]:
    known = {
        "activity": activity,
        "model_id": result.model_id,
        "episodes": result.rules.model_dump(),
    }
    for pipeline in pipelines:
        if activity in pipeline.results and result.scores_key.startswith(
            pipeline.results[activity].scores_key
        ):
            # Weights are named by their hash, since their path is the user's own.
            shared = pipeline.model_dump(
                mode="json",
                exclude={
                    "source": True,
                    "models": True,
                    "activities": True,
                    "detector": {"weights"},
                    "hands": {"detector": {"weights"}},
                    "keyboards": {"detector": {"weights"}},
                    "poses": {"estimator": {"weights"}, "second_detector": {"weights"}},
                },
            )
            own = pipeline.activities[activity].model_dump(
                mode="json", exclude={"episodes": True, "classifier": {"weights"}}
            )
            return known | own | shared
    return known
