import numpy as np
import pytest
import torch

from aolme_lake.activity.dyadic import DyadicClassifier, crop_frames, stretch
from aolme_lake.activity.window import Window
from aolme_lake.drawn.classroom import SIZE, Classroom
from aolme_lake.training.dyadic_net import DyadicNet
from aolme_lake.video.decode import sample_frames
from aolme_lake.video.probe import probe
from aolme_lake.vision.boxes import as_boxes
from tests.videos import write_video


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    torch.manual_seed(0)
    network, path = DyadicNet().eval(), tmp_path_factory.mktemp("dyadic") / "dyadic.onnx"
    network.export(path)
    return network, path


@pytest.mark.parametrize("frames_per_s", [10, 20, 30])
@pytest.mark.parametrize(("depth", "count"), [(1, 657_457), (2, 47_305), (3, 7_801), (4, 18_777)])
def test_the_family_has_the_papers_sizes(depth, count, frames_per_s):
    with torch.device("meta"):
        network = DyadicNet(depth, frames_per_s)
        assert network(torch.zeros(2, 3, 3 * frames_per_s, 224, 224)).shape == (2,)
    assert sum(weights.numel() for weights in network.parameters()) == count


def test_onnx_and_torch_agree_on_clips_cut_as_in_the_paper(exported, tmp_path):
    network, weights = exported
    red = write_video(
        tmp_path / "v.mp4", 2, draw=lambda t: np.full((96, 160, 3), (200, 50 * t, 0), np.uint8)
    )
    window = Window(list(sample_frames(red, probe(red), 0, 3, 10)), 10)
    boxes = as_boxes([(10, 20, 90, 40)])
    clip = stretch(crop_frames(window, boxes[0], 10))
    assert clip.shape == (3, 30, 224, 224)
    assert clip[:, 0, 9, 9] == pytest.approx((0, 0, 200), abs=4)
    expected = network(torch.from_numpy(clip[None])).item()
    assert 0.001 < expected < 0.999
    assert DyadicClassifier(weights).score(window, boxes) == pytest.approx([expected], abs=1e-4)


def test_a_pipeline_file_can_give_one_activity_to_a_dyadic_model(exported, lake, tmp_path):
    room = Classroom(3, 60)
    video = write_video(tmp_path / "v.mp4", 6, 10, SIZE, draw=lambda t: room.draw(t)[0])
    (tmp_path / "dyadic.toml").write_text(f"""
        extends = "fast"
        frames_per_s = 10
        [activities.typing.classifier]
        use = "aolme_lake.activity.dyadic:DyadicClassifier"
        weights = '{exported[1]}'
    """)
    assert lake.run(video, pipeline=tmp_path / "dyadic.toml").problems == []
    models = lake.sql("SELECT DISTINCT split_part(model_id, '-', 1) AS m FROM scores ORDER BY m")
    assert list(models["m"]) == ["DyadicClassifier", "LooksAndMotion"]
