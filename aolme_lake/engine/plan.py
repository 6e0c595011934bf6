"""Which blocks of which videos still need decoding, cut into chunks."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

from aolme_lake.activity.given import Given
from aolme_lake.activity.grid import BLOCK_S
from aolme_lake.activity.intervals import total_s
from aolme_lake.corpus.video_file import VideoFile
from aolme_lake.engine.pipeline import Pipeline
from aolme_lake.lake.checkpoints import Checkpoints
from aolme_lake.lake.records import Result, VideoRecord

MOST_BLOCKS = 5


@dataclass(frozen=True)
class Chunk:
    root: Path
    video_id: str
    video: VideoFile
    pipeline: Pipeline
    results: dict[str, Result]
    given: Given
    blocks: range
    is_detected: bool
    lacks_poses: bool
    activities: tuple[str, ...]
    """Those that have no scores yet."""
    hardware_decoding: bool = False

    def __str__(self) -> str:
        return f"{self.video.path.name}, {self.span[0]:.0f} to {self.span[1]:.0f} s,"

    @property
    def span(self) -> tuple[float, float]:
        assert self.video.info is not None
        end_s = min(self.blocks.stop * BLOCK_S, self.video.info.duration_s)
        return float(self.blocks.start * BLOCK_S), float(end_s)

    @property
    def length_s(self) -> float:
        return self.span[1] - self.span[0]


def work_left(
    root: Path, video_id: str, video: VideoFile, pipeline: Pipeline, given: Given
) -> list[Chunk]:
    """One chunk for each run of blocks that lack the same checkpoints."""
    if video.info is None:
        return []
    results = pipeline.results_from(given)
    detected = Checkpoints(root, video, pipeline.detections_key + given.detections_mark).files()
    scored = {
        name: Checkpoints(root, video, result.scores_key).files()
        for name, result in results.items()
    }

    posed = pipeline.pose_result and Checkpoints(root, video, pipeline.pose_result.key).files()

    def state(block: int) -> tuple[bool, bool, tuple[str, ...]]:
        unscored = tuple(name for name in scored if block not in scored[name])
        return block in detected, posed is not None and block not in posed, unscored

    chunks = []
    for (is_detected, lacks_poses, activities), run in groupby(
        range(math.ceil(video.info.duration_s / BLOCK_S)), state
    ):
        blocks = list(run)
        if activities or lacks_poses or not is_detected:
            span = range(blocks[0], blocks[-1] + 1)
            chunks.append(
                Chunk(
                    root,
                    video_id,
                    video,
                    pipeline,
                    results,
                    given,
                    span,
                    is_detected,
                    lacks_poses,
                    activities,
                )
            )
    return chunks


def cut(
    work: list[Chunk], threads: Callable[[], int], chunk_minutes: int | None
) -> Iterator[Chunk]:
    """Unless a length is given, chunks shorten towards the end, so the workers finish together."""
    blocks_left = sum(len(whole.blocks) for whole in work)
    for whole in work:
        rest = whole.blocks
        while rest:
            count = chunk_minutes or min(max(blocks_left // (3 * threads()), 1), MOST_BLOCKS)
            chunk = replace(whole, blocks=rest[:count])
            yield replace(chunk, given=whole.given.during(*chunk.span))
            blocks_left, rest = blocks_left - len(rest[:count]), rest[count:]


def damage_in(root: Path, video: VideoRecord) -> str | None:
    """What to tell the user if decoding met damage inside the file."""
    keys = {result.detections_key for result in video.results.values()}
    gaps = [gap for key in keys for gap in Checkpoints(root, video.file, key).unreadable()]
    if not gaps:
        return None
    return (
        f"{total_s(gaps):.1f} s of it cannot be decoded, first at {min(gaps)[0]:.1f} s. "
        "The rest is kept. Copy it again from the original."
    )
