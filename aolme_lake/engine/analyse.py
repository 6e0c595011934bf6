"""The work of one Dask task: decode a chunk once, and leave its checkpoints."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import cv2
import pandas as pd

from aolme_lake.activity.given import Given
from aolme_lake.activity.grid import BLOCK_S, SEGMENT_S, WINDOW_S
from aolme_lake.activity.intervals import Span, subtract
from aolme_lake.activity.proposals import Proposals
from aolme_lake.activity.scoring import ScoredSpot, score_window
from aolme_lake.activity.window import Window
from aolme_lake.cluster.stages import in_stage, stage
from aolme_lake.corpus.video_file import VideoFile
from aolme_lake.engine.pipeline import Pipeline
from aolme_lake.engine.plan import Chunk
from aolme_lake.errors import AolmeError
from aolme_lake.lake.checkpoints import GLANCES_KEY, Checkpoints
from aolme_lake.video.decode import MOST_WAIT_S, sample_frames
from aolme_lake.video.frame import Frame
from aolme_lake.vision.device import current_device
from aolme_lake.vision.glance import Glance, Glancer
from aolme_lake.vision.keypoints import no_poses
from aolme_lake.vision.pose_watcher import PoseWatcher, is_pose_moment
from aolme_lake.vision.watcher import Sighting, Watcher


def load_models(pipeline: Pipeline) -> None:
    """Raises at once if a model is wrongly named, instead of failing every chunk."""
    if not hasattr(cv2, "TrackerKCF"):
        raise AolmeError(
            "A second OpenCV package has replaced the one that aolme-lake needs. Uninstall every "
            "opencv package, then run `pip install opencv-contrib-python-headless`."
        )
    for model in pipeline.all_models:
        model.build()


class Segment(NamedTuple):
    frames: list[Frame]
    sightings: list[Sighting]
    poses: pd.DataFrame | None
    windows: list[Proposals]


def analyse(chunk: Chunk) -> None:
    video, pipeline, info = chunk.video, chunk.pipeline, chunk.video.info
    assert info is not None
    _check_unchanged(chunk)
    detections = Checkpoints(chunk.root, video, next(iter(chunk.results.values())).detections_key)
    known = known_sightings(detections, chunk.blocks) if chunk.is_detected else None
    classifiers = {name: pipeline.activities[name].classifier.build() for name in chunk.activities}

    posed = pipeline.pose_result and Checkpoints(chunk.root, video, pipeline.pose_result.key)
    known_poses = posed.load(chunk.blocks).rows if posed and not chunk.lacks_poses else None
    poses: list[Any] = [no_poses()]
    on_card = chunk.hardware_decoding and current_device() == "cuda"
    sightings: list[Sighting] = []
    scores: dict[str, list[ScoredSpot]] = {name: [] for name in classifiers}
    shown: list[Span] = []
    glancers, glances = defaultdict[float, Glancer](Glancer), list[Glance]()
    for segment in segments(video, pipeline, chunk.given, chunk.span, known, known_poses, on_card):
        poses.append(segment.poses)
        sightings += segment.sightings
        shown += [(each.time_s, each.time_s + 1 / pipeline.frames_per_s) for each in segment.frames]
        for proposals in segment.windows:
            if known is None:
                glancer = glancers[proposals.span[0] // BLOCK_S]
                with stage("glancing"):
                    glances.append(glancer.glance(proposals.window.still_frame))
            for name, classifier in classifiers.items():
                with stage("classifying"):
                    scores[name] += score_window(proposals, pipeline.activities[name], classifier)

    _check_unchanged(chunk)
    unreadable = _gaps(chunk.span, shown, info.duration_s)
    if known is None:
        # First, so that a block whose detections are there has its glances too.
        Checkpoints(chunk.root, video, GLANCES_KEY).save(
            chunk.blocks, pd.DataFrame(glances, columns=Glance._fields), unreadable
        )
        detections.save(chunk.blocks, pd.DataFrame(sightings, columns=Sighting._fields), unreadable)
    if posed and chunk.lacks_poses:
        posed.save(chunk.blocks, pd.concat(poses), unreadable)
    for name, rows in scores.items():
        checkpoints = Checkpoints(chunk.root, video, chunk.results[name].scores_key)
        checkpoints.save(chunk.blocks, pd.DataFrame(rows, columns=ScoredSpot._fields), unreadable)


def segments(
    video: VideoFile,
    pipeline: Pipeline,
    given: Given,
    span: Span,
    known: dict[float, list[Sighting]] | None,
    known_poses: pd.DataFrame | None = None,
    hardware_decoding: bool = False,
) -> Iterator[Segment]:
    """Training walks this way too, so a model learns from the very boxes that it will be given."""
    cv2.setNumThreads(1)
    info = video.info
    assert info is not None
    built = {model.id: model.build() for model in pipeline.detectors.values()}
    detectors = {label: built[model.id] for label, model in pipeline.detectors.items()}
    rate, poser = pipeline.frames_per_s, None
    if pipeline.poses and known_poses is None:
        poser = PoseWatcher(
            pipeline.poses.estimator.build(), pipeline.poses.second_detector.build(), rate
        )

    def is_posed(time_s: float) -> bool:
        return poser is not None and is_pose_moment(time_s, rate)

    frames = sample_frames(video.path, info, *span, rate, hardware_decoding, is_posed, roughly=True)
    frames = in_stage("decoding", frames)
    for number, block in groupby(frames, lambda frame: frame.time_s // BLOCK_S):
        watcher = Watcher(
            detectors,
            _imported(given.during(number * BLOCK_S, (number + 1) * BLOCK_S)),
            pipeline.hands.detect_every_s,
            pipeline.keyboards.detect_every_s,
            pipeline.keyboards.track_every_s,
            pipeline.keyboards.detect_when_lost,
            pipeline.hands.least_imported_cluster_area_px
            if "hand" in given.imported_labels
            else pipeline.hands.least_cluster_area_px,
        )
        for segment_s, own in _steps(block, SEGMENT_S):
            with stage("detecting"):
                seen = watcher.watch(own, segment_s) if known is None else known.get(segment_s, [])
            steps, poses = dict(_steps(iter(own), WINDOW_S)), known_poses
            if poser:
                with stage("posing"):
                    poses = poser.watch(list(steps.values()), seen)
            regions, windows = given.during(segment_s, segment_s + SEGMENT_S).regions, []
            for start_s, its in steps.items():
                during = (start_s, min(start_s + WINDOW_S, info.duration_s))
                then = None if poses is None else poses[poses["time_s"].between(*during, "left")]
                windows.append(Proposals(Window(its, rate, then), during, seen, regions))
            yield Segment(own, seen, poses if poser else None, windows)


def _imported(given: Given) -> dict[str, list[Sighting]]:
    found: dict[str, list[Sighting]] = {label: [] for label in given.imported_labels}
    for row in () if given.detections is None else given.detections.itertuples(index=False):
        found[row[1]].append(Sighting._make([*row, math.nan, "imported"]))
    return found


def _steps(frames: Iterator[Frame], step_s: int) -> Iterator[tuple[float, list[Frame]]]:
    for step, own in groupby(frames, lambda frame: frame.time_s // step_s):
        yield step * step_s, list(own)


def known_sightings(detections: Checkpoints, blocks: range) -> dict[float, list[Sighting]]:
    rows = map(Sighting._make, detections.load(blocks).rows.itertuples(index=False))
    return {
        start_s: list(own)
        for start_s, own in groupby(rows, lambda row: row.time_s // SEGMENT_S * SEGMENT_S)
    }


def _gaps(span: Span, shown: Sequence[Span], duration_s: float) -> list[Span]:
    """Where no frame could be decoded. A video's last frame may be held a little."""
    gaps = subtract([span], [(round(start, 3), round(end, 3)) for start, end in shown])
    return [(start, end) for start, end in gaps if start < duration_s - MOST_WAIT_S]


def _check_unchanged(chunk: Chunk) -> None:
    if not chunk.video.is_unchanged():
        raise AolmeError("the file changed or vanished during the run. Check its drive")
