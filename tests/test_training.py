import numpy as np
import pandas as pd
import pytest
import torch

from aolme_lake.drawn.classroom import Classroom
from aolme_lake.engine.pipeline import SHIPPED_WEIGHTS
from aolme_lake.training import loop
from aolme_lake.training.classifier_net import LooksAndMotionNet
from aolme_lake.training.clips import FOLDS, deal_folds, read_clips
from aolme_lake.training.detector_net import DetectorNet
from aolme_lake.training.export import export_like, load_weights
from aolme_lake.training.mosaics import make_mosaic
from aolme_lake.training.pictures import Picture, draw_pictures
from aolme_lake.training.rehearsals import RESTING, rehearse_drawn
from aolme_lake.training.train_detector import Round, train_round
from aolme_lake.training.train_motion import describe_motion, fit_motion
from aolme_lake.vision.boxes import Detections
from aolme_lake.vision.motion import DESCRIPTORS
from aolme_lake.vision.onnx_model import load_model

IMAGE = Classroom(3, 60).draw(5)[0]


def test_the_shipped_weights_are_small_and_hold_no_paths():
    files = list(SHIPPED_WEIGHTS.glob("*.onnx"))
    assert len(files) == 6 and sum(path.stat().st_size for path in files) < 25e6
    assert not any(b"site-packages" in path.read_bytes() for path in files)


def in_torch_and_onnx(network, name, *inputs):
    inputs = list(map(np.ascontiguousarray, inputs))
    load_weights(network, SHIPPED_WEIGHTS / name)
    with torch.no_grad():
        return network(*map(torch.from_numpy, inputs)), load_model(SHIPPED_WEIGHTS / name).run(
            *inputs
        )


def test_the_detector_runs_the_same_in_torch_and_onnx():
    expected, found = in_torch_and_onnx(DetectorNet(), "detector.onnx", IMAGE[None, :352, 100:740])
    np.testing.assert_allclose(found[0], expected[0], atol=1e-3)


def test_every_new_weight_of_a_detector_reaches_an_earlier_export(tmp_path):
    load_weights(network := DetectorNet(), earlier := SHIPPED_WEIGHTS / "detector.onnx")
    torch.manual_seed(0)
    for values in network.state_dict().values():
        if values.is_floating_point():
            values *= 1 + 0.03 * torch.randn_like(values)
    export_like(network, earlier, path := tmp_path / "new.onnx")
    expected, found = in_torch_and_onnx(stored := DetectorNet(), path, IMAGE[None, :352, 100:740])
    for ours, theirs in zip(expected, found, strict=True):
        np.testing.assert_allclose(theirs, ours, atol=1e-3, rtol=1e-3)
    for name, values in network.state_dict().items():
        assert (stored.state_dict()[name] - values).abs().max() <= values.abs().max() / 250, name


def test_the_classifier_gives_the_same_scores_without_looking_at_resting_boxes():
    crops = np.stack([IMAGE[90:250, left : left + 160] for left in range(0, 640, 40)])
    load_weights(
        network := LooksAndMotionNet(), SHIPPED_WEIGHTS / (name := "looks-and-motion.onnx")
    )
    spread = np.random.default_rng(0).normal(0, network.at_work.spread, (len(crops), DESCRIPTORS))
    descriptors = (network.at_work.centre.numpy() + spread).astype(np.float32)
    expected, (found,) = in_torch_and_onnx(network, name, crops, descriptors)
    with torch.no_grad():
        of_all = network.scores(
            network.looks(torch.from_numpy(crops)), torch.from_numpy(descriptors)
        )
    np.testing.assert_allclose([found, expected], [of_all] * 2, atol=1e-3)
    is_resting = ~found.any(1)
    assert 0 < is_resting.sum() < len(crops)
    resting = crops[is_resting], descriptors[is_resting]
    assert not load_model(SHIPPED_WEIGHTS / name).run(*resting)[0].any()


def test_a_label_that_a_picture_lacks_is_not_taken_for_background():
    hands_only = Picture(
        IMAGE, Detections.of([("hand", (240, 150, 40, 40), 1)]), frozenset({"hand"}), ""
    )
    mosaic = make_mosaic([hands_only], np.ones(1), (1, 1, 1), 224, np.random.default_rng(0))
    assert mosaic.heat[0].max() == 1 and mosaic.judged[0].mean() > 0.9
    assert not mosaic.judged[1:].any()


def test_stopped_training_resumes_to_the_same_weights(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_EVERY_S", 0)

    def train(name, stop_at=None):
        torch.manual_seed(0)
        network = torch.nn.Linear(3, 1)

        def loss_at(step):
            if step == stop_at:
                raise KeyboardInterrupt
            return network(torch.full((3,), step + 1.0)).square().sum()

        loop.fit(network, loss_at, 6, {network: 0.5}, tmp_path / name)
        return network.weight

    with pytest.raises(KeyboardInterrupt):
        train("stopped.pt", stop_at=3)
    assert torch.equal(train("stopped.pt", stop_at=0), train("whole.pt"))


def test_detector_training_changes_only_the_parts_it_should(tmp_path):
    network = DetectorNet()
    before = {name: value.clone() for name, value in network.state_dict().items()}
    train_round(network, draw_pictures(2), Round({"drawn": 1}), 2, tmp_path / "round.pt")
    changed = {
        name.split(".")[0]
        for name, value in network.state_dict().items()
        if not torch.equal(value, before[name])
    }
    assert changed == {"stages", "head"}
    assert all(weights.isfinite().all() for weights in network.parameters())


def test_the_motion_heads_learn_from_rehearsals():
    spots = describe_motion(
        rehearse_drawn(24, np.random.default_rng(0)), SHIPPED_WEIGHTS / "detector.onnx"
    )
    noise = pd.DataFrame(
        {
            "action": RESTING,
            "weight": 1,
            "descriptors": list(np.zeros((5, DESCRIPTORS), np.float32)),
        }
    )
    network = LooksAndMotionNet()
    fit_motion(network, pd.concat([spots[::2], noise]))
    unseen = spots[1::2].query("action == 'typing'")["descriptors"]
    assert (
        network.manner(torch.tensor(np.stack(unseen.tolist()))).argmax(1) == 1
    ).float().mean() > 0.8


def test_every_fold_can_fill_a_table(shared_data):
    clips = [clip for clip in read_clips(shared_data / "video") if clip["seat"] == "yes"]
    folds = deal_folds(read_clips(shared_data / "video"))
    assert len({(folds[clip["subject"]], clip["label"]) for clip in clips}) == 3 * FOLDS
