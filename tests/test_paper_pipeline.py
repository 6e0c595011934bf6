"""`--pipeline paper`, and the lab's own checkpoints and detections in it."""

import os
import re

import numpy as np
import pandas as pd
import pytest
import torch

from aolme_lake import AolmeError
from aolme_lake.activity.dyadic import DyadicClassifier, crop_frames
from aolme_lake.activity.window import Window
from aolme_lake.drawn.classroom import SIZE, Classroom
from aolme_lake.training.dyadic_net import DyadicNet
from aolme_lake.video.decode import sample_frames
from aolme_lake.video.probe import probe
from aolme_lake.vision.boxes import as_boxes
from benchmarks.table_sessions import count_seconds, rates
from tests.conftest import aolme, tuples, write
from tests.videos import write_video

NAME = "G-C9L1Z-Mar01-A-Tutor_q2_01-01_30fps"
DETECTIONS = "f0,W,H,FPS,w0,h0,w,h\n"


def test_it_runs_as_installed_and_finds_who_types(lake, tmp_path):
    room = Classroom(3, 36)
    video = write_video(tmp_path / "v.mp4", 36, 10, SIZE, draw=lambda t: room.draw(t)[0])
    regions = pd.DataFrame(room.regions(), columns=["x", "y", "width", "height"])
    regions.assign(video="v.mp4", person=list("ABCDE")).to_csv(tmp_path / "regions.csv")
    done = aolme("run", tmp_path, "--pipeline", "paper", "--lake", lake.path)
    assert done.returncode == 0, done.stderr
    truth = pd.DataFrame(
        [(video.name, "ABCDE"[seat], *rest) for seat, *rest in room.script],
        columns=["file_name", "person", "activity", "start_s", "end_s"],
    )
    episodes = lake.sql("FROM episodes")
    assert (rates(count_seconds(episodes, truth)).loc[["typing", "writing"], "f1"] > 0.6).all()
    assert not (episodes[["start_s", "end_s"]] % 3).any(axis=None)

    def seconds(where):
        return lake.sql(f"SELECT DISTINCT time_s FROM detections WHERE {where} ORDER BY 1")[
            "time_s"
        ].tolist()

    assert seconds("label = 'keyboard' AND source = 'detector'") == list(range(1, 36, 5))
    assert seconds("source = 'tracker'")[:4] == [2, 3, 4, 5]
    assert seconds("label = 'hand'") == list(range(36))
    assert seconds("label = 'hand_cluster'") == [0, 12, 24]


@pytest.fixture
def marked(tmp_path):
    """A video in which our detector sees nothing, with regions and another detector's boxes."""
    texture = np.random.default_rng(0).integers(90, 130, (480, 858, 3), np.uint8)
    write_video(tmp_path / "in" / f"{NAME}.mp4", 6, 10, SIZE, draw=lambda t: texture)
    write_regions(tmp_path, "Ada", 100)
    rows = "".join(f"{30 * second},858,480,30,180,120,60,30\n" for second in range(6))
    write(tmp_path / f"{NAME}_60_det_per_min.csv", DETECTIONS + rows)
    rows = "".join(f"{30 * second},858,480,30,520,320,70,70\n" for second in range(6))
    write(tmp_path / f"{NAME}_det_per_sec.csv", DETECTIONS + rows)
    return tmp_path


def write_regions(folder, first, x):
    text = f"""
        video,person,start,end,x,y,width,height
        {NAME},{first},0,1,{x + 20},100,100,100
        {NAME},{first},1,6,{x},100,100,100
        {NAME},Bo,0,4,500,300,100,100
    """
    write(folder / "in" / "regions.csv", text)


def test_regions_that_touch_imported_detections_are_what_is_classified(marked, lake):
    query = "SELECT activity, person, start_s, x, width FROM proposals ORDER BY ALL"
    lake.run(marked / "in", pipeline="paper")
    assert lake.sql(query).empty
    lake.import_files(*marked.glob("*.csv"))
    assert lake.status()["state"].tolist() == ["stale"]
    assert lake.run(marked / "in", pipeline="paper").decoded_s == 6
    # Ada's box moves in the first window. Bo has one for only a second of the last.
    assert tuples(lake.sql(query)) == [
        ("typing", "Ada", 0, 120, 80),
        ("typing", "Ada", 3, 100, 100),
        ("writing", "Bo", 0, 500, 100),
    ]
    assert len(lake.sql("FROM detections WHERE label = 'hand'")) == 6

    write_regions(marked, "Zed", 100)
    assert lake.run(marked / "in", pipeline="paper").decoded_s == 0
    assert set(lake.sql(query)["person"]) == {"Zed", "Bo"}
    write_regions(marked, "Zed", 300)
    assert lake.run(marked / "in", pipeline="paper").decoded_s == 6
    assert set(lake.sql(query)["person"]) == {"Bo"}
    lake.export(marked / "out", "csv")
    assert '"frames_per_s": 10' in (marked / "out" / "provenance.json").read_text()


def test_without_regions_the_keyboards_and_clusters_are_classified(marked, lake):
    (marked / "in" / "regions.csv").unlink()
    lake.import_files(marked / f"{NAME}_det_per_sec.csv")
    lake.run(marked / "in", pipeline="paper")
    assert tuples(lake.sql("SELECT DISTINCT person, activity, x, width FROM proposals")) == [
        ("seat-1", "writing", 520, 70)
    ]


def as_the_lab_saves(network, path, conv):
    names = {r"dyads\.(\d)\.0": conv, r"dyads\.(\d)\.1": r"model.BN_\1", r"head\.2": "model.Dense"}
    state = network.state_dict()
    for ours, theirs in names.items():
        state = {re.sub(ours, theirs, name): value for name, value in state.items()}
    torch.save(
        {
            "epoch": 3,
            "model_state_dict": state,
            "optimizer_state_dict": {},
            "loss": np.float64(0.3),
        },
        path,
    )
    return path


@pytest.mark.parametrize(
    ("conv", "depth", "first_pool"), [(r"model.Conv_\1_0", 4, None), (r"model.Conv_\1", 3, 3)]
)
def test_the_labs_checkpoints_score_as_they_did_there(conv, depth, first_pool, lake, tmp_path):
    torch.manual_seed(1)
    network = DyadicNet(depth, 10, first_pool).eval()
    path = as_the_lab_saves(network, tmp_path / "best_epoch3.pth", conv)
    assert "Give --activity, and --fps" in aolme("add-model", path, "--lake", lake.path).stderr
    assert lake.add_model(path, activity="Typing", fps=10) == "typing-1"
    assert tuples(lake.models(), "name finds family") == [("typing-1", "typing", "dyadic")]

    video = write_video(
        tmp_path / "v.mp4", 3, draw=lambda t: np.full((96, 160, 3), (200, 50 * t, 9), np.uint8)
    )
    window = Window(list(sample_frames(video, probe(video), 0, 3, 10)), 10)
    boxes = as_boxes([(10, 20, 90, 40)])
    bgr = (
        torch.tensor(crop_frames(window, boxes[0], 10)[..., ::-1].copy())
        .permute(3, 0, 1, 2)
        .float()
    )
    expected = network(
        torch.nn.functional.interpolate(bgr, (224, 224), mode="bilinear")[None]
    ).item()
    stored = DyadicClassifier(lake.path / "models" / "typing-1" / "weights.onnx")
    assert 0.001 < expected < 0.999
    assert stored.score(window, boxes) == pytest.approx([expected], abs=1e-4)


def test_a_checkpoint_that_holds_code_is_refused_unrun(lake, tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"model_state_dict": {}, "loss": MakesAFolder()}, tmp_path / "a.pth")
    torch.save({"backbone.conv1.weight": torch.zeros(1)}, tmp_path / "b.pth")
    for name, message in (
        ("a.pth", "holds code"),
        ("b.pth", "neither a dyadic"),
        ("c.pth", "no such file"),
    ):
        with pytest.raises(AolmeError, match=message):
            lake.add_model(tmp_path / name, activity="typing", fps=10)
    assert not (tmp_path / "ran").exists() and lake.models().empty
