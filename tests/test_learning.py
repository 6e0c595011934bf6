"""From imported labels to a stored model, and a run that uses it."""

import shutil

import numpy as np
import pandas as pd
import pytest
import torch

from aolme_lake import AolmeError, Lake
from aolme_lake.drawn.classroom import SIZE, Classroom
from aolme_lake.lake.store import Store
from aolme_lake.learning import dyadic_family
from aolme_lake.learning.dyadic_family import (
    Trial,
    augmented,
    best_network,
    best_of,
    run_trial,
    should_stop,
)
from aolme_lake.learning.examples import find_examples
from aolme_lake.learning.on_gpu import BatchedModel, on_gpu
from aolme_lake.vision.onnx_model import OnnxModel
from tests.conftest import tuples, write
from tests.videos import write_video

LENGTH_S, PEOPLE = 60, "ABCDE"


def name_of(day):
    return f"G-C9L1Z-Mar0{day}-A-Tutor_q2_01-01.mp4"


def labelled_lessons(folder):
    """Four drawn lessons with their labels, and a fifth without."""
    regions, labels = [], []
    for day in range(1, 6):
        room = Classroom(20 + day, LENGTH_S)
        write_video(
            folder / "videos" / name_of(day), LENGTH_S, 5, SIZE,
            options={"preset": "ultrafast", "threads": "1"}, draw=lambda t, room=room: room.draw(t)[0],
        )  # fmt: skip
        regions += [
            (name_of(day), who, *box) for who, box in zip(PEOPLE, room.regions(), strict=True)
        ]
        labels += [(name_of(day), PEOPLE[seat], *rest) for seat, *rest in room.script]
    pd.DataFrame(regions, columns=["video", "person", "x", "y", "width", "height"]).to_csv(
        folder / "videos" / "regions.csv"
    )
    labels = pd.DataFrame(labels, columns=["video", "person", "activity", "start", "end"])
    is_unseen = labels["video"] == name_of(5)
    labels[~is_unseen].to_csv(folder / "labels.csv")
    lake = Lake(folder / "lake")
    lake.scan(folder / "videos")
    lake.import_files(folder / "labels.csv", exhaustive=True)
    return lake


@pytest.fixture(scope="module")
def lessons(made_once):
    return made_once(labelled_lessons)


@pytest.fixture
def own(lessons, tmp_path):
    return Lake(shutil.copytree(lessons.path, tmp_path / "lake"))


def test_a_new_activity_needs_only_labels_and_a_second_call_cuts_nothing(own, lessons, tmp_path):
    own.import_files(
        write(tmp_path / "s.csv", "session,split\nC9L1Z-A-20250301,tst\nC9L1Z-A-20250302,tst")
    )
    said = []
    scores = own.train_classifier("gesturing", name="wave", on_progress=said.append)
    assert tuples(scores, "model test_sessions") == [("wave", 2)] and scores["auc"][0] > 0.9
    assert any("Cutting" in line for line in said)
    with pytest.raises(AolmeError, match="has a model 'wave' already"):
        own.train_classifier("gesturing", name="wave")
    said.clear()
    assert own.train_classifier("gesturing", on_progress=said.append)["auc"].equals(scores["auc"])
    assert not any("Cutting" in line for line in said)
    own.run(lessons.path.parent / "videos" / name_of(5), models=["wave"])
    assert "gesturing" in set(own.sql("FROM model_episodes")["activity"])

    weights = own.path / "models" / "wave" / "weights.onnx"
    inputs = np.full((1, 160, 160, 3), 99, np.uint8), np.ones((1, 22), np.float32)
    assert isinstance(batched := on_gpu(weights, "cpu:0"), BatchedModel)
    assert batched.run(*inputs)[0] == pytest.approx(OnnxModel(weights).run(*inputs)[0], abs=1e-3)


def test_the_dyadic_search_gives_its_table_and_a_model_that_runs(lake, lessons, tmp_path):
    folder = lessons.path.parent
    lake.scan(folder / "videos")
    rows = (
        pd.read_csv(folder / "labels.csv")
        .query("activity != 'gesturing'")
        .groupby(["video", "activity"])
        .head(3)
    )
    rows.assign(end=np.minimum(rows["end"], rows["start"] + 9)).to_csv(tmp_path / "few.csv")
    lake.import_files(tmp_path / "few.csv")
    scores = lake.train_classifier("typing", family="dyadic", depths=[3, 4], epochs=1, batch_size=8)
    search = pd.DataFrame(scores.attrs["search"])
    assert tuples(search, "depth frames_per_s parameters epochs") == [
        (3, 10, 7801, 1),
        (4, 10, 18777, 1),
    ]
    lake.run(
        write_video(tmp_path / "v.mp4", 3, 10, SIZE, draw=lambda t: Classroom(3, 9).draw(t)[0]),
        models=["typing-1"],
    )
    assert any(name.startswith("Dyadic") for name in lake.sql("FROM scores")["model_id"])


def test_windows_that_are_wholly_active_or_inactive_become_examples(lake, tmp_path):
    lake.scan(write_video(tmp_path / "v.mp4", 30, 2))
    text = """
        video,person,activity,start,end,x,y,width,height
        v.mp4,Ada,typing,2,13,1,1,50,50
        v.mp4,Ada,writing,15,18,1,1,50,50
        v.mp4,Kidx,notyping,21,24,60,1,50,50
        v.mp4,Bo,typing,0,30,,,,
    """
    lake.import_files(write(tmp_path / "l.csv", text))
    examples = find_examples(Store.open(lake.path), "typing", ("writing",)).examples
    assert tuples(examples, "person start_s is_active is_middle is_hard") == [
        ("", 21, False, True, False),
        ("Ada", 3, True, False, False),
        ("Ada", 6, True, True, False),
        ("Ada", 9, True, False, False),
        ("Ada", 15, False, False, True),
    ]


@pytest.mark.parametrize(
    ("query", "exhaustive", "options", "message"),
    [
        ("activity == 'typing'", False, {}, "no window without typing"),
        ("video.str.contains('Mar01')", True, {}, "No session is left to test on"),
        (
            "activity == 'typing' and start < 2 and video < 'G-C9L1Z-Mar03'",
            True,
            {},
            "At least 10 of each",
        ),
        ("activity == 'writing'", True, {}, "No video in the lake has typing labels"),
        ("start >= 0", True, {"depths": [4]}, "are for --family dyadic"),
        ("start >= 0", True, {"family": "dyadic", "depths": [5]}, "`depths`"),
        ("start >= 0", True, {"name": "../up"}, "cannot name a model"),
    ],
)
def test_too_few_labels_or_a_wrong_call_get_a_clear_message(
    query, exhaustive, options, message, lake, lessons, tmp_path
):
    lake.scan(lessons.path.parent / "videos")
    pd.read_csv(lessons.path.parent / "labels.csv").query(query).to_csv(tmp_path / "l.csv")
    lake.import_files(tmp_path / "l.csv", exhaustive=exhaustive)
    with pytest.raises(AolmeError, match=message):
        lake.train_classifier("typing", **options)


def test_early_stopping_and_the_choice_are_the_papers():
    falling = list(np.linspace(0.9, 0.5, 49))
    assert should_stop([*falling[:9], 5.0], 100) == (True, False)
    assert should_stop([*falling, 0.4, 0.399, 0.5, 0.5, 0.5], 100) == (False, False)
    assert should_stop([*falling, 0.4, 0.399, 0.5, 0.5, 0.5, 0.5], 100) == (False, True)
    assert should_stop([*falling, 0.4, 0.5, 0.5, 0.5, 0.5, 0.39], 100) == (True, False)
    rows = [(0.9, 10, 7801), (0.95, 30, 18777), (0.95, 10, 18777)]
    assert (
        best_of(
            [
                dict(zip(("validation_auc", "frames_per_s", "parameters"), row, strict=True))
                for row in rows
            ]
        )
        == 2
    )


def test_augmentation_mirrors_half_of_the_clips_alike_in_every_frame():
    clip = np.zeros((3, 4, 224, 224), np.float32)
    clip[..., 100:124, 40:64] = 255
    changed = [
        each
        for seed in range(40)
        if (each := augmented(clip, np.random.default_rng(seed))) is not clip
    ]
    assert 12 < len(changed) < 28
    assert all(
        (each == each[0, 0]).all() and 145 < np.nonzero(each[0, 0])[1].mean() < 195
        for each in changed
    )


@pytest.mark.parametrize(
    "device",
    [
        "cpu",
        pytest.param(
            "cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
        ),
    ],
)
def test_a_trial_that_is_stopped_goes_on_from_its_last_epoch(device, tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    np.savez(
        tmp_path / "c.npz",
        **{f"{n}/clip": rng.integers(0, 255, (30, 8, 8, 3), np.uint8) for n in range(4)},
    )
    examples = pd.DataFrame(
        {
            "file": str(tmp_path / "c.npz"),
            "number": range(4),
            "is_active": [True, False] * 2,
            "split": ["train"] * 2 + ["validation"] * 2,
        }
    )
    whole, stopped = (
        Trial(tmp_path / name, examples, 4, 10, 2, 2, device) for name in ("whole", "stopped")
    )
    run_trial(whole)
    train_epoch, epochs = dyadic_family._train_epoch, []

    def once(*arguments):
        epochs.append(arguments[-1])
        if epochs == [0, 1]:
            raise KeyboardInterrupt
        train_epoch(*arguments)

    monkeypatch.setattr(dyadic_family, "_train_epoch", once)
    with pytest.raises(KeyboardInterrupt):
        run_trial(stopped)
    run_trial(stopped)
    assert epochs == [0, 1, 1]
    torch.testing.assert_close(
        best_network(stopped).state_dict(), best_network(whole).state_dict(), atol=0.003, rtol=0
    )
