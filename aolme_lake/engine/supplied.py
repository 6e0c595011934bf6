"""Finding, among a session's imports and edits, what its pipeline works from."""

from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
import pandas as pd

from aolme_lake.activity.given import DETECTION_COLUMNS, NOTHING_GIVEN, REGION_COLUMNS, Given
from aolme_lake.engine.pipeline import DEFAULT, Pipeline
from aolme_lake.engine.pipeline_files import load_pipeline
from aolme_lake.errors import AolmeError
from aolme_lake.publishing.parts import Part
from aolme_lake.publishing.regions import drawn_regions
from aolme_lake.publishing.rows import rescaled
from aolme_lake.publishing.session import SessionInputs

IMPORTED_LABELS = ("hand", "keyboard")


class LastPipelines:
    """Each video's last pipeline as it now is, or else `instead`, with what it would be given."""

    def __init__(self, root: Path, instead: Pipeline | None = None) -> None:
        self._root, self._instead = root, instead
        self._pipeline, self._given = cache(self._load), lru_cache(4)(self._find_given)

    def of(self, video_id: str, inputs: SessionInputs) -> tuple[Pipeline | None, Given]:
        """None if its file or one of its models is gone."""
        video = inputs.record.videos[video_id]
        key = (DEFAULT, ()) if self._instead else (video.pipeline or DEFAULT, video.models)
        return self._pipeline(*key), self._given(inputs, *key).get(video_id, NOTHING_GIVEN)

    def _load(self, source: str, models: tuple[str, ...]) -> Pipeline | None:
        with suppress(AolmeError):
            return self._instead or load_pipeline(source, self._root, models)
        return None

    def _find_given(
        self, inputs: SessionInputs, source: str, models: tuple[str, ...]
    ) -> dict[str, Given]:
        pipeline = self._pipeline(source, models)
        return given_to(pipeline, inputs) if pipeline else {}


def given_to(pipeline: Pipeline, inputs: SessionInputs) -> dict[str, Given]:
    """By `video_id`. Empty for a pipeline that needs only the pictures."""
    return given_by_video(inputs, pipeline.classifies_regions, pipeline.use_imported_detections)


def given_by_video(
    inputs: SessionInputs, with_regions: bool, with_detections: bool
) -> dict[str, Given]:
    if not (with_regions or with_detections):
        return {}
    drawn = drawn_regions(inputs) if with_regions else {}
    given = {}
    for part in inputs.parts:
        if not part.info:
            continue
        zoom = np.reciprocal(part.info.working_to_video)
        regions = drawn[part][["person", *REGION_COLUMNS]] if part in drawn else None
        found = _imported(inputs, part) if with_detections else None
        given[part.video_id] = Given(
            None if regions is None else rescaled(regions, zoom),
            None if found is None else rescaled(found, zoom),
            frozenset(() if found is None else found["label"]),
        )
    return given


def _imported(inputs: SessionInputs, part: Part) -> pd.DataFrame | None:
    """Another program's tracks count only where its detections are lacking."""
    files = [rows for _, rows in inputs.rows_on(part, "detections")]
    if not files:
        return None
    rows = pd.concat(files, ignore_index=True)
    is_detected = rows["source"] == "imported"
    wanted = is_detected | ~rows["label"].isin(rows.loc[is_detected, "label"])
    rows = rows[wanted & rows["label"].isin(IMPORTED_LABELS)]
    return rows[DETECTION_COLUMNS] if len(rows) else None
