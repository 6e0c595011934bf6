"""From boxed pictures to a stored detector, and a run that uses it."""

import json
import math
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pandas as pd
import pytest
import torch

from aolme_lake import AolmeError, Lake
from aolme_lake.answers.detector_scores import load_picture
from aolme_lake.drawn.classroom import Classroom
from aolme_lake.engine.pipeline_files import load_pipeline
from aolme_lake.formats.boxed_pictures import BoxedPicture, read_boxed_pictures
from aolme_lake.lake.store import Store
from aolme_lake.learning import augmentation_search
from aolme_lake.learning.augmentation_search import search_augmentation
from aolme_lake.learning.detector_trial import Augmentation
from aolme_lake.learning.keyboard_frames import keyboard_frames
from aolme_lake.learning.picture_splits import Listed, listed_in, split_pictures
from aolme_lake.training import faster_rcnn
from aolme_lake.vision.device import on_device
from tests.conftest import DEVICES, aolme, tuples, write
from tests.videos import write_video

MAKESENSE = "label_name,bbox_x,bbox_y,bbox_width,bbox_height,image_name,image_width,image_height\n"


def odd_keyboard(seed, size=(320, 192)):
    """Something that the starter would never take for a keyboard, and its box."""
    rng = np.random.default_rng(seed)
    image = cv2.resize(rng.integers(60, 160, (4, 6, 3), np.uint8), size)
    x, y = (rng.random(2) * np.subtract(size, (48, 32))).astype(int).tolist()
    cv2.ellipse(image, ((x + 24, y + 16), (48, 32), 0), (250, 0, 250), cv2.FILLED)
    return image, (x, y, 48, 32)


def write_pictures(path, count, first=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    rows = []
    for seed in range(first, first + count):
        image, box = odd_keyboard(seed)
        name = f"G-C1L1P-Mar0{seed % 5 + 1}-A-Tutor_q2_01-01_poc_{seed}.png"
        cv2.imwrite(str(path.with_name(name)), image[..., ::-1])
        rows.append(f"Keyboard,{','.join(map(str, box))},{name},320,192\n")
    return write(path, MAKESENSE + "".join(rows))


def test_a_detector_learns_new_keyboards_and_takes_over_only_those(lake, tmp_path):
    boxes = write_pictures(tmp_path / "in" / "boxes.csv", 25)
    done = aolme("train", "detector", boxes, "--lake", lake.path, "--epochs", 8, "--format", "json")
    assert done.returncode == 0, done.stderr
    new, current = json.loads(done.stdout)
    assert (new["model"], new["objects"]) == ("keyboard-1", 5)
    assert new["ap50"] > 0.8 and current["ap50"] < 0.4
    assert tuples(lake.models(), "finds training_sessions test_ap50") == [
        ("keyboards", 4, new["ap50"])
    ]
    unseen = write_pictures(tmp_path / "other" / "boxes.csv", 4, first=90)
    assert lake.evaluate_detector(unseen, models=["keyboard-1"])["ap50"][0] > 0.7

    lesson = Classroom(3, 60).draw(5)[0]
    lesson[:, 500:] = cv2.resize(odd_keyboard(7, (143, 192))[0], (358, 480))
    video = write_video(tmp_path / "v.mp4", 3, 5, (858, 480), draw=lambda t: lesson)
    found = []
    for models in ([], ["keyboard-1"]):
        assert lake.run(video, models=models).problems == []
        found.append(lake.sql("SELECT label, x, y FROM detections ORDER BY ALL"))
    before, after = (rows.query("label == 'keyboard' and x > 490") for rows in found)
    assert before.empty and len(after)
    assert len(hands := tuples(found[0].query("label == 'hand'")))
    assert tuples(found[1].query("label == 'hand'")) == hands


def test_the_search_runs_on_a_cluster_and_keeps_its_best(lake, rig, tmp_path, monkeypatch):
    monkeypatch.setattr(
        augmentation_search, "RANGES", dict.fromkeys(Augmentation._fields[:3], (2,))
    )
    monkeypatch.setattr(augmentation_search, "PROBABILITIES", (1,))
    write_pictures(tmp_path / "in" / "boxes.csv", 20)
    rig.add_workers(2)
    monkeypatch.chdir(tmp_path)  # The workers are in another folder.
    scores = lake.train_detector("in/boxes.csv", search=True, epochs=1, scheduler=rig.address)
    tried = pd.DataFrame(scores.attrs["search"])
    assert tuples(tried.iloc[:, :4]) == [
        (2, 0, 0, 0.5),
        (0, 2, 0, 0.5),
        (0, 0, 2, 0.5),
        (2, 2, 2, 1),
    ]
    assert tried["validation_ap50"].between(0, 1).all()
    stored = json.loads((lake.path / "models" / "keyboard-1" / "model.json").read_text())
    assert stored["settings"]["probability"] == 1
    assert stored["data"]["pictures"] == {"train": 12, "test": 4, "validation": 4}


def test_the_search_stops_each_range_before_its_fall_and_then_chooses_the_probability():
    tried = []

    def validate(augmentations):
        tried.extend(augmentations)
        return [
            0.8
            - 0.1 * (shear > 4)
            - 0.01 * (turn > 2)
            - 0.1 * (shift == 32)
            - abs(chance - 0.75) / 9
            for shear, turn, shift, chance in augmentations
        ]

    assert search_augmentation(validate) == (4, 32, 16, 0.75)
    assert len(tried) == 28


def test_each_change_is_made_with_its_probability_and_within_its_range():
    size, rng = np.array([858, 480]), np.random.default_rng(0)
    assert (Augmentation(probability=0).matrix(size, rng) == np.eye(2, 3)).all()
    matrices = [Augmentation(0, 8, 20, 0.25).matrix(size, rng) for _ in range(400)]
    shifts = np.abs([each[0] @ (429, 240, 1) - 429 for each in matrices])
    turns = np.abs([math.degrees(math.atan2(*each[:, 1])) for each in matrices])
    for sizes, most in ((shifts, 20), (turns, 8)):
        assert 0.9 * most < sizes.max() <= most and 0.18 < (sizes > 1e-6).mean() < 0.32


FORMS = {
    "boxes.csv": MAKESENSE + "hand,10,20,30,40,a.png,200,100\n",
    "no header.csv": "Hands,10,20,30,40,a.png,200,100\n",
    "excel.csv": "My hands;\n\n" + MAKESENSE.upper().replace(",", ";") + "hand;10,0;20;30;40;a.png;200;100\n",
    "twice the size.csv": MAKESENSE + "hand,20,40,60,80,C:\\frames\\a.png,400,200\n",
    "cvat.xml": '<annotations><image id="0" name="a.png" width="200" height="100"><box label="hand" xtl="10" ytl="20" xbr="40" ybr="60"/></image></annotations>',
    "coco.json": '{"images": [{"id": 1, "file_name": "a.png"}], "categories": [{"id": 3, "name": "hand"}], "annotations": [{"image_id": 1, "category_id": 3, "bbox": [10, 20, 30, 40]}]}',
}  # fmt: skip


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_boxes(name, tmp_path):
    (tmp_path / "images").mkdir()
    cv2.imwrite(str(tmp_path / "images" / "a.png"), np.zeros((100, 200, 3), np.uint8))
    (picture,) = read_boxed_pictures(write(tmp_path / name, FORMS[name]))
    objects = load_picture(picture)[1]
    assert (list(objects.labels), objects.boxes.tolist()) == (["hand"], [[10, 20, 30, 40]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (MAKESENSE + "hand,1,1,9,9,b.png,200,100", "its picture b.png is missing"),
        (MAKESENSE + "hand,1,one,9,9,a.png,200,100", "line 2: `bbox_y` is 'one'"),
        (MAKESENSE + "cup,1,1,9,9,a.png,200,100", "only: cup"),
        (MAKESENSE + "hand,1,1,9,9,a.png,200,100", "train pictures hold 0 boxes of a hand"),
        ("a,b\n1,2", "needs the columns label_name"),
    ],
)
def test_bad_pictures_get_a_clear_message(text, message, lake, tmp_path):
    cv2.imwrite(str(tmp_path / "a.png"), np.zeros((100, 200, 3), np.uint8))
    with pytest.raises(AolmeError, match=message):
        lake.train_detector(write(tmp_path / "boxes.csv", text))


def test_a_file_named_for_testing_is_never_trained_on(tmp_path):
    everything, test = (
        write_pictures(tmp_path / "all.csv", 20),
        write_pictures(tmp_path / "tst.csv", 4),
    )
    splits, notes = split_pictures([*listed_in(everything), *listed_in(test)], ["keyboard"], False)
    train, tested = ({each.picture.path for each in splits[name]} for name in ("train", "test"))
    assert (len(train), len(tested), train & tested, notes) == (16, 4, set(), [])

    box = [("hand", (0, 0, 9, 9), 1)]
    nameless = [
        Listed(BoxedPicture(tmp_path / f"{n:02}.png", None, objects=box), None, None)
        for n in range(40)
    ]
    splits, notes = split_pictures(nameless, ["hand"], False)
    assert len(splits["test"]) == 8 and "may be too high" in notes[0]


def test_keyboard_frames_come_twice_a_minute_from_imported_typing_labels(lake, tmp_path):
    lake.scan(write_video(tmp_path / "v.mp4", 120, 1, (160, 96)))
    text = """
        video,person,activity,start,end,x,y,width,height
        v.mp4,Ada,typing,0,60,16,8,32,16
        v.mp4,Bo,notyping,0,60,100,60,32,16
        v.mp4,Kidx,notyping,100,105,48,8,32,16
        v.mp4,Bo,writing,60,90,1,1,20,20
    """
    lake.import_files(write(tmp_path / "l.csv", text))
    pictures = [picture for picture, *_ in keyboard_frames(Store.open(lake.path), print)]
    assert [each.path.stem for each in pictures] == ["frame-15", "frame-45", "frame-102"]
    boxes = [load_picture(each)[1].boxes.tolist() for each in pictures]
    assert boxes == [[[80, 40, 160, 80]]] * 2 + [[[240, 40, 160, 80]]]


@pytest.fixture(scope="module")
def rcnn_checkpoint(tmp_path_factory):
    """As torchvision's own builder makes one, with random weights."""
    from torchvision.models.detection import fasterrcnn_resnet50_fpn

    torch.manual_seed(0)
    state = fasterrcnn_resnet50_fpn(weights=None, weights_backbone=None, num_classes=2).state_dict()
    state |= {name: value * 0.1 for name, value in state.items() if name.endswith("bn3.weight")}
    torch.save({"model_state_dict": state}, path := tmp_path_factory.mktemp("rcnn") / "rcnn.pth")
    return path


def test_a_faster_rcnn_from_elsewhere_is_stored_and_run(rcnn_checkpoint, lake, tmp_path):
    with pytest.raises(AolmeError, match="with 1 classes besides the background"):
        lake.add_model(rcnn_checkpoint)
    assert lake.add_model(rcnn_checkpoint, labels=["Laptop"]) == "keyboard-1"
    video = write_video(tmp_path / "v.mp4", 1.5, 10, (96, 96))
    assert lake.run(video, pipeline="paper", models=["keyboard-1"]).problems == []
    assert len(lake.sql("FROM detections WHERE label = 'keyboard' AND confidence >= 0.5")) > 0


@pytest.mark.parametrize("device", DEVICES)
def test_a_faster_rcnn_finds_the_same_on_a_gpu_worker(device, rcnn_checkpoint, lake):
    name = lake.add_model(rcnn_checkpoint, labels=["Laptop"])
    pipeline = load_pipeline("paper", lake.path, [name])
    model = pipeline.detectors["keyboard"]
    model = model.model_copy(update={"options": model.options | {"short_side_px": 64}})
    images = [odd_keyboard(seed, (64, 64))[0] for seed in range(3)]
    with on_device(device), ThreadPoolExecutor(3) as pool:
        found = list(pool.map(model.build().detect, images))
    assert pipeline.is_heavy and all(map(len, found))
    for image, own in zip(images, found, strict=True):
        assert own.confidences[0] == pytest.approx(
            model.build().detect(image).confidences[0], abs=1e-3
        )


def test_a_faster_rcnn_is_trained_from_given_weights(rcnn_checkpoint, lake, tmp_path):
    from safetensors.torch import load_file

    image, box = odd_keyboard(0, (64, 64))
    for name, count in (("trn", 10), ("tst", 3)):
        cv2.imwrite(str(tmp_path / f"{name}.png"), image)
        write(
            tmp_path / f"{name}.csv", f"hand,{','.join(map(str, box))},{name}.png,64,64\n" * count
        )
    scores = lake.train_detector(
        *tmp_path.glob("*.csv"), family="faster-rcnn", start_from=rcnn_checkpoint, epochs=1
    )
    assert tuples(scores, "model label objects")[0] == ("hand-1", "hand", 3)
    before = torch.load(rcnn_checkpoint)["model_state_dict"]
    after = load_file(lake.path / "models" / "hand-1" / "weights.safetensors")
    changed = {".".join(k.split(".")[:3]) for k in after if not torch.equal(after[k], before[k])}
    assert {
        "backbone.body.layer4",
        "rpn.head.cls_logits",
        faster_rcnn.CLASS_WEIGHTS[:-7],
    } <= changed
    assert "backbone.body.layer1" not in changed


def test_evaluate_detector_counts_misses_and_ignores_small_boxes(tmp_path):
    image, objects = Classroom(3, 60).draw(5)
    cv2.imwrite(str(tmp_path / "a.png"), image[..., ::-1])
    keyboard = objects.labelled("keyboard").boxes[0].tolist()
    coco = {
        "images": [{"id": 7, "file_name": "a.png"}],
        "categories": [{"id": 1, "name": "Laptop"}, {"id": 2, "name": "cup"}],
        "annotations": [
            {"image_id": 7, "category_id": 1, "bbox": box} for box in (keyboard, [1, 1, 9, 9])
        ],
    }
    path = write(tmp_path / "boxes.json", json.dumps(coco))

    def scored(*options):
        return json.loads(aolme("evaluate", "detector", path, "--format", "json", *options).stdout)

    assert scored() == [{"label": "keyboard", "ap50": pytest.approx(0.5, abs=0.01), "objects": 2}]
    assert scored("--min-area", 900) == [{"label": "keyboard", "ap50": 1, "objects": 1}]
    with pytest.raises(AolmeError, match="not in COCO's format"):
        Lake().evaluate_detector(write(path, "[]"))
