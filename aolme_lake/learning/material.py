"""Examples with what was cut for them: cut on Dask where the cache lacks it, read when needed."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from aolme_lake.activity.given import NOTHING_GIVEN, Given
from aolme_lake.activity.grid import BLOCK_S
from aolme_lake.activity.rules import ProposalRules
from aolme_lake.cluster.dispatch import Cluster
from aolme_lake.cluster.work import Work
from aolme_lake.engine.pipeline import Activity, Model, Pipeline
from aolme_lake.engine.supplied import given_by_video
from aolme_lake.lake.ledger import Ledger
from aolme_lake.lake.records import VideoRecord, load_records
from aolme_lake.learning.cutting import Cut
from aolme_lake.publishing.entered import Entered
from aolme_lake.publishing.rows import rescaled
from aolme_lake.publishing.session import SessionInputs
from aolme_lake.vision.boxes import BOX_COLUMNS

Say = Callable[[str], None]


def plan_cuts(
    root: Path,
    examples: pd.DataFrame,
    regions: pd.DataFrame,
    pipeline: Pipeline,
    rules: ProposalRules,
    cutter: Model,
    current: Activity | None,
) -> Iterator[Cut]:
    places = dict(iter(regions.groupby("video_id")))
    records = load_records(root).values()
    entered, labelled = Entered(Ledger(root), records), set(examples["video_id"])
    videos, given = dict[str, VideoRecord](), dict[str, Given]()
    for record in records:
        if not labelled.isdisjoint(record.videos):
            videos |= record.videos
            uses_regions = any(each and each.classifies == "regions" for each in (rules, current))
            given |= given_by_video(
                SessionInputs(record, entered), uses_regions, pipeline.use_imported_detections
            )
    for video_id, rows in examples.groupby("video_id"):
        video = videos.get(str(video_id))
        if not (video and video.file.info):
            continue
        zoom = np.reciprocal(video.file.info.working_to_video)
        own = places.get(video_id, regions[:0])[["person", "start_s", "end_s", *BOX_COLUMNS]]
        own, rows = rescaled(own, zoom), rescaled(rows, zoom)
        for _, block in rows.groupby(rows["start_s"] // BLOCK_S):
            start_s = block["start_s"].iloc[0] // BLOCK_S * BLOCK_S
            during = own[(own["start_s"] < start_s + BLOCK_S) & (own["end_s"] > start_s)]
            supplied = given.get(str(video_id), NOTHING_GIVEN).during(start_s, start_s + BLOCK_S)
            scorer = current if block["split"].iloc[0] == "test" else None
            yield Cut(root, video.file, pipeline, supplied, rules, block, during, cutter, scorer)


def gather(cuts: list[Cut], cluster: Cluster, say: Say) -> tuple[pd.DataFrame, list[str]]:
    """The examples that were cut, with `file`, `number`, `has_spots` and `current`, and notes."""
    failures = {
        cut.video.path: "it has moved or changed"
        for cut in cuts
        if not (cut.path.exists() or cut.video.is_unchanged())
    }
    if to_do := [cut for cut in cuts if not cut.path.exists() and cut.video.path not in failures]:
        videos, root = [cut.video for cut in to_do], to_do[0].root
        work = Work(f"{Cut.__module__}:cut", lambda _: to_do, root, videos)
        with cluster.doing(work) as outcomes:
            for done, outcome in enumerate(outcomes, 1):
                if outcome.failure:
                    failures[outcome.job.video.path] = outcome.failure
                if done * 10 // len(to_do) > (done - 1) * 10 // len(to_do):
                    say(f"Cutting examples: {done} of {len(to_do)} minutes of video")
    parts = [_with_contents(cut) for cut in cuts if cut.path.exists()]
    notes = [f"{path} is left out: {why}. Scan its folder again." for path, why in failures.items()]
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(), notes


def _with_contents(cut: Cut) -> pd.DataFrame:
    numbers = range(len(cut.examples))
    with np.load(cut.path) as arrays:
        cut_out = {name.partition("/")[0] for name in arrays if not name.endswith("/current")}
        return cut.examples.assign(
            file=str(cut.path),
            number=numbers,
            has_spots=[str(number) in cut_out for number in numbers],
            current=[float(arrays.get(f"{number}/current", 0)) for number in numbers],
        )


def read(examples: pd.DataFrame, name: str) -> Iterator[np.ndarray]:
    for file, number in zip(examples["file"], examples["number"], strict=True):
        with np.load(file) as arrays:
            yield arrays[f"{number}/{name}"]
