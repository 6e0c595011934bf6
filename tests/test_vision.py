from types import SimpleNamespace

import cv2
import numpy as np
import pandas as pd
import pytest

from aolme_lake.drawn.classroom import Classroom
from aolme_lake.engine.pipeline_files import load_pipeline
from aolme_lake.vision.boxes import Detections, as_boxes, iou
from aolme_lake.vision.motion import find_stirs, measure_motion
from aolme_lake.vision.projection import project_hands
from aolme_lake.vision.spots import propose_spots
from aolme_lake.vision.suppression import distinct, softened
from aolme_lake.vision.tracking import KeyboardTracker
from aolme_lake.vision.watcher import Watcher

SIZE = (858, 480)


def test_projection_keeps_hands_that_stay_and_drops_passing_and_distant_ones():
    staying, distant = (100, 100, 70, 60), (700, 20, 20, 20)
    frames = [as_boxes([staying, distant, (60 * second, 300, 60, 60)]) for second in range(12)]
    assert project_hands(frames, SIZE, 3000).tolist() == [list(staying)]
    assert len(project_hands([as_boxes([])] * 12, SIZE, 3000)) == 0


def test_projection_cuts_the_labs_real_hand_boxes_as_the_paper_reports(shared_data):
    hands = pd.read_csv(next((shared_data / "lab").glob("*_det_per_sec.csv")))
    kept = 0
    for _, segment in hands.groupby(hands["poc"] // 360):
        frames = [own[["w0", "h0", "w", "h"]].to_numpy() for _, own in segment.groupby("poc")]
        kept += len(frames) * len(project_hands(frames, SIZE, 3000))
    assert 0.74 <= 1 - kept / len(hands) <= 0.84


def test_kcf_follows_a_keyboard_and_says_when_it_is_lost():
    image, objects = Classroom(3, 60).draw(5)
    box = objects.labelled("keyboard").boxes[0]
    tracker = KeyboardTracker(image, box)
    for shift in range(0, 49, 12):
        moved = tracker.update(np.roll(image, shift, axis=1))
        assert moved == pytest.approx(np.add(box, (shift, 0, 0, 0)), abs=5)
    assert tracker.update(np.full_like(image, 128)) is None


@pytest.mark.parametrize(
    ("detect_when_lost", "passed_at", "sources"),
    [
        (False, 6, "detector tracker"),
        (True, 6, "detector tracker detector tracker"),
        (True, 2, "detector detector tracker tracker"),
    ],
)
def test_a_keyboard_that_is_passed_on_can_be_found_again(detect_when_lost, passed_at, sources):
    image, objects = Classroom(3, 60).draw(5)
    pictures = [image] * passed_at + [np.roll(image, 200, axis=1)] * (12 - passed_at)
    frames = [
        SimpleNamespace(time_s=at, rgb=rgb, grey=rgb[..., 0]) for at, rgb in enumerate(pictures)
    ]
    detectors = {label: model.build() for label, model in load_pipeline("fast").detectors.items()}
    seen = Watcher(detectors, {}, 3, 12, 3, detect_when_lost, 600).watch(frames, 0)
    keyboards = [each for each in seen if each.label == "keyboard"]
    assert [each.source for each in keyboards] == sources.split()
    true = objects.labelled("keyboard").boxes + np.array([200 * detect_when_lost, 0, 0, 0])
    assert iou(as_boxes(keyboards[-1][2:6]), true) > 0.6


@pytest.mark.parametrize("box", [(-300, -300, 50, 50), (855.5, 100, 90, 40), (10, 10, 0, 0)])
def test_kcf_is_not_given_a_box_that_would_crash_it(box):
    image, _ = Classroom(3, 60).draw(5)
    assert KeyboardTracker(image, as_boxes(box)[0]).update(image) is None


def test_motion_is_found_where_and_when_it_happens_and_not_in_noise():
    rng = np.random.default_rng(0)
    greys = [rng.normal(120, 2.5, (480, 858)).astype(np.uint8) for _ in range(15)]
    for step, grey in enumerate(greys):
        cv2.circle(grey, (330 + 8 * (min(step, 7) % 2), 220), 14, 220, cv2.FILLED)
    motion = measure_motion(greys, as_boxes((290, 180, 120, 120))[0])
    assert motion.moving.tolist() == [True] * 7 + [False] * 7
    assert motion.focus == pytest.approx((334, 220), abs=4)
    assert not measure_motion(greys, as_boxes((600, 100, 30, 30))[0]).moving.any()
    assert (iou(find_stirs(greys), as_boxes((316, 206, 36, 28))) > 0.1).any(1).tolist() in (
        [True],
        [True] * 2,
    )


def test_stand_ins_are_proposed_only_where_no_hand_is_seen():
    seen = Detections.of(
        [("hand", (100, 100, 40, 40), 0.9), ("keyboard", (400, 100, 120, 40), 0.8)]
    )
    clusters, stirs = (
        as_boxes([(98, 98, 46, 46), (200, 300, 40, 40)]),
        as_boxes([(105, 105, 20, 20)]),
    )
    spots = propose_spots(seen, clusters, stirs)
    assert list(zip(spots.labels, spots.boxes[:, 0], strict=True)) == [
        ("hand", 100),
        ("hand_cluster", 200),
        ("keyboard", 400),
    ]


def test_the_shipped_detector_finds_all_three_kinds_in_a_lesson_it_never_saw():
    image, truth = Classroom(4, 60).draw(8)
    found = load_pipeline("fast").detector.build().detect(image)
    for label in ("hand", "keyboard", "person"):
        overlaps = iou(truth.labelled(label).boxes, found.labelled(label).boxes)
        assert (overlaps.max(1) > 0.5).mean() >= 0.8, label


def test_soft_nms_keeps_an_overlapping_box_with_less_confidence():
    found = Detections.of(
        [
            ("hand", (10, 0, 30, 10), 0.8),
            ("hand", (0, 0, 30, 10), 0.9),
            ("hand", (90, 0, 9, 9), 0.4),
        ]
    )
    assert distinct(found, 0.45).confidences.tolist() == pytest.approx([0.9, 0.4])
    # The first two have an IoU of 0.5, and Gaussian Soft-NMS has a sigma of 0.5.
    assert softened(found, 0.3).confidences.tolist() == pytest.approx(
        [0.9, 0.8 * np.exp(-0.5), 0.4]
    )
    assert softened(found, 0.3).boxes[:, 0].tolist() == [0, 10, 90]
    assert len(softened(Detections.of([]), 0.3)) == 0
