"""What tracking and projection gain and lose: `python -m benchmarks.shortcuts`."""

import time
from collections import defaultdict

import cv2
import numpy as np

from aolme_lake.activity.grid import BLOCK_S, SEGMENT_S
from aolme_lake.drawn.classroom import SIZE, Classroom
from aolme_lake.engine.pipeline import DEFAULT
from aolme_lake.engine.pipeline_files import load_pipeline
from aolme_lake.vision.boxes import Detections, as_boxes, iou
from aolme_lake.vision.projection import project_hands
from aolme_lake.vision.tracking import KeyboardTracker

SEEDS, DETECT_EVERY_S = range(40, 50), 5
Costs = dict[str, list[float]]


def best_iou(true: Detections, label: str, boxes: np.ndarray) -> list[float]:
    """For each true object. One that is not found scores 0."""
    return iou(true.labelled(label).boxes, as_boxes(boxes)).max(1, initial=0).tolist()


def one_lesson(seed: int, seconds: Costs, overlaps: Costs, counts: Costs) -> None:
    pipeline, room = load_pipeline(DEFAULT), Classroom(seed, BLOCK_S)
    detectors = {label: model.build() for label, model in pipeline.detectors.items()}
    trackers, hands = [], []
    frames = [room.draw(second) for second in range(BLOCK_S)]
    for second, (image, true) in enumerate(frames):
        started = time.perf_counter()
        found = detectors["keyboard"].detect(image)
        seconds["keyboard, detected each second"].append(cost := time.perf_counter() - started)
        keyboards = found.labelled("keyboard").boxes
        overlaps["keyboard, detected each second"] += best_iou(true, "keyboard", keyboards)
        started = time.perf_counter()
        if second % DETECT_EVERY_S == 0:
            trackers = [KeyboardTracker(image, box) for box in keyboards]
        else:
            moved = (tracker.update(image) for tracker in trackers)
            keyboards, cost = as_boxes([box for box in moved if box is not None]), 0
        seconds["keyboard, tracked for 5 s"].append(cost + time.perf_counter() - started)
        overlaps["keyboard, tracked for 5 s"] += best_iou(true, "keyboard", keyboards)
        hands.append(detectors["hand"].detect(image).labelled("hand").boxes)
    for first in range(0, BLOCK_S, SEGMENT_S):
        during = slice(first, first + SEGMENT_S)
        clusters = project_hands(hands[during], SIZE, pipeline.hands.least_cluster_area_px)
        for own, (_, true) in zip(hands[during], frames[during], strict=True):
            for name, boxes in (("hands, as detected", own), ("hands, projected", clusters)):
                overlaps[name] += best_iou(true, "hand", boxes)
                counts[name].append(len(boxes))


if __name__ == "__main__":
    cv2.setNumThreads(1)
    measured: tuple[Costs, Costs, Costs] = defaultdict(list), defaultdict(list), defaultdict(list)
    for lesson in SEEDS:
        one_lesson(lesson, *measured)
    for way, own_overlaps in measured[1].items():
        cost = (
            f"{np.mean(measured[0][way]) * 1000:.1f} ms a second"
            if way in measured[0]
            else f"{np.mean(measured[2][way]):.1f} boxes to classify"
        )
        print(f"{way:32} mean IoU {np.mean(own_overlaps):.2f}, {cost}")
