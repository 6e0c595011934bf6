"""Training one dyadic 3D-CNN as the activity paper does. Each is the work of one Dask task."""

import copy
import json
import time
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import cv2
import numpy as np
import pandas as pd
import torch
from sklearn.metrics import roc_auc_score
from torch.nn import functional

from aolme_lake.activity.dyadic import SIDE_PX, crop_frames, stretch
from aolme_lake.activity.grid import WINDOW_S
from aolme_lake.activity.window import Window
from aolme_lake.lake.files import write_atomically
from aolme_lake.lake.records import digest
from aolme_lake.learning.material import read
from aolme_lake.learning.request import choose_device
from aolme_lake.learning.search import OUTCOME
from aolme_lake.training.dyadic_net import DyadicNet

LEARNING_RATE, PATIENCE, SCORED_AT_ONCE = 0.001, 5, 8
BATCH_SIZES = (4, 8, 16, 32, 64)


class Cutter:
    def __init__(self, frames_per_s: int) -> None:
        self._frames_per_s = frames_per_s

    def cut(self, window: Window, boxes: np.ndarray, is_active: bool) -> dict[str, np.ndarray]:
        """The person's liveliest spot stands for them. For a third of negatives it is the stillest,
        since in a run this model is shown hands at rest too."""
        motion = [window.motion(box).moving.sum() for box in boxes]
        is_still = not is_active and window.frames[0].time_s // WINDOW_S % 3 == 0
        box = boxes[np.argmin(motion) if is_still else np.argmax(motion)]
        return {"clip": crop_frames(window, box, self._frames_per_s)}


@dataclass(frozen=True)
class Trial:
    root: Path
    examples: pd.DataFrame
    """Those for training and validation."""
    depth: int
    frames_per_s: int
    epochs: int
    batch_size: int
    """0 for the device's quickest."""
    device: str | None
    """None for the best that its worker has."""
    task: ClassVar = "aolme_lake.learning.dyadic_family:run_trial"

    @property
    def folder(self) -> Path:
        examples = self.examples[["file", "number", "split"]].assign(
            file=[Path(f).name for f in self.examples["file"]]
        )
        key = digest(examples.to_csv(index=False), self.depth, self.epochs, self.batch_size)
        return self.root / "cache" / "trials" / key


def augmented(clip: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Half of the clips get all five of the paper's changes, the same in every frame."""
    if rng.random() < 0.5:
        return clip
    middle = (SIDE_PX - 1) / 2
    turn = cv2.getRotationMatrix2D((0, 0), rng.uniform(-7, 7), rng.uniform(0.8, 1.2))[:, :2]
    linear = turn @ [[-1, rng.uniform(-0.05, 0.05)], [0, 1]]
    matrix = np.column_stack([linear, middle - linear.sum(1) * middle + (rng.uniform(-5, 5), 0)])
    planes = [
        cv2.warpAffine(plane, matrix, (SIDE_PX, SIDE_PX))
        for plane in clip.reshape(-1, SIDE_PX, SIDE_PX)
    ]
    return np.stack(planes).reshape(clip.shape)


def should_stop(losses: list[float], epochs: int) -> tuple[bool, bool]:
    """Whether the last epoch is the best, and whether to stop.

    For the first half of the epochs the latest counts as best. After that an epoch must lower the
    validation loss, to two decimals, and five that do not end the training.
    """
    watched = [round(loss, 2) for loss in losses[max(epochs // 2, 1) - 1 :]]
    since_best = len(watched) - 1 - int(np.argmin(watched)) if watched else 0
    return since_best == 0, since_best >= PATIENCE or len(losses) >= epochs


def run_trial(trial: Trial) -> None:
    """It goes on from its last finished epoch."""
    torch.manual_seed(0)
    device = choose_device(trial.device)
    network = DyadicNet(trial.depth, trial.frames_per_s)
    network.to(device, memory_format=torch.channels_last_3d)  # type: ignore[call-overload]
    optimiser = torch.optim.Adam(network.parameters(), LEARNING_RATE)
    train, validation = (
        trial.examples[trial.examples["split"] == name] for name in ("train", "validation")
    )
    trial.folder.mkdir(parents=True, exist_ok=True)
    checkpoint = trial.folder / "checkpoint.pt"
    if checkpoint.exists():
        state = torch.load(checkpoint, device, weights_only=True)
        network.load_state_dict(state["network"])
        optimiser.load_state_dict(state["optimiser"])
    else:
        size = trial.batch_size or quickest_batch_size(network, device)
        state = {"losses": [], "batch_size": size, "is_done": False}
    while not state["is_done"]:
        epoch = len(state["losses"])
        _train_epoch(network, optimiser, train, state["batch_size"], device, epoch)
        logits, verdicts = _logits(network, validation, device), _verdicts(validation)
        state["losses"].append(functional.binary_cross_entropy_with_logits(logits, verdicts).item())
        is_best, state["is_done"] = should_stop(state["losses"], trial.epochs)
        if is_best:
            state["best"] = copy.deepcopy(network.state_dict())
            state["auc"] = float(roc_auc_score(verdicts, logits))
            state["accuracy"] = ((logits > 0) == verdicts.bool()).float().mean().item()
        state |= {"network": network.state_dict(), "optimiser": optimiser.state_dict()}
        torch.save(state, checkpoint.with_suffix(".part"))
        checkpoint.with_suffix(".part").replace(checkpoint)
        (trial.folder / f"epoch-{epoch + 1}").touch()
    outcome = {
        "depth": trial.depth,
        "frames_per_s": trial.frames_per_s,
        "parameters": sum(weights.numel() for weights in network.parameters()),
        "epochs": len(state["losses"]),
        "batch_size": state["batch_size"],
        "validation_auc": round(state["auc"], 3),
        "validation_accuracy": round(state["accuracy"], 3),
    }
    write_atomically(trial.folder / OUTCOME, json.dumps(outcome).encode())


def best_network(trial: Trial) -> DyadicNet:
    network = DyadicNet(trial.depth, trial.frames_per_s)
    network.load_state_dict(
        torch.load(trial.folder / "checkpoint.pt", "cpu", weights_only=True)["best"]
    )
    return network.eval()


def _verdicts(examples: pd.DataFrame) -> torch.Tensor:
    return torch.tensor(examples["is_active"].to_numpy(np.float32))


def _train_epoch(
    network: DyadicNet,
    optimiser: torch.optim.Optimizer,
    examples: pd.DataFrame,
    size: int,
    device: str,
    epoch: int,
) -> None:
    rng = np.random.default_rng(epoch)
    torch.manual_seed(epoch)
    network.train()
    examples = examples.iloc[rng.permutation(len(examples))]
    for first in range(0, len(examples), size):
        batch = examples[first : first + size]
        clips = np.stack([augmented(stretch(crops), rng) for crops in read(batch, "clip")])
        logits = network.logits(torch.from_numpy(clips).to(device))
        optimiser.zero_grad()
        functional.binary_cross_entropy_with_logits(logits, _verdicts(batch).to(device)).backward()
        optimiser.step()


@torch.no_grad()
def _logits(network: DyadicNet, examples: pd.DataFrame, device: str) -> torch.Tensor:
    network.eval()
    batches = (examples[at : at + SCORED_AT_ONCE] for at in range(0, len(examples), SCORED_AT_ONCE))
    clips = (np.stack(list(map(stretch, read(batch, "clip")))) for batch in batches)
    return torch.cat([network.logits(torch.from_numpy(each).to(device)).cpu() for each in clips])


def quickest_batch_size(network: DyadicNet, device: str) -> int:
    """Doubled for as long as that gains a tenth in clips a second, and the device has room."""
    probe, best, best_rate = copy.deepcopy(network).train(), BATCH_SIZES[0], 0.0
    for size in BATCH_SIZES:
        try:
            clips = torch.zeros(
                size, 3, WINDOW_S * network.frames_per_s, SIDE_PX, SIDE_PX, device=device
            )
            for _ in range(2):  # The first pass sets the device up.
                started = time.perf_counter()
                probe.logits(clips).sum().backward()
                next(probe.parameters()).grad.sum().item()  # type: ignore[union-attr]
        except torch.OutOfMemoryError:
            break
        if (rate := size / (time.perf_counter() - started)) < 1.1 * best_rate:
            break
        best, best_rate = size, rate
    return best


def best_of(search: list[dict]) -> int:
    """By validation AUC. Among equals, the lowest rate, then the fewest parameters."""
    ranks = [(-row["validation_auc"], row["frames_per_s"], row["parameters"]) for row in search]
    return ranks.index(min(ranks))
