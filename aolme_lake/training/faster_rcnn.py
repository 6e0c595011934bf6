"""The papers' detector, as torchvision has it: Faster R-CNN on ResNet-50 with a feature pyramid.

It runs in torch, and takes seconds a frame on a CPU.
"""

import threading
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from safetensors.torch import load_file
from torchvision.models.detection import FasterRCNN, FasterRCNN_ResNet50_FPN_Weights
from torchvision.models.detection.backbone_utils import resnet_fpn_backbone

from aolme_lake.errors import AolmeError
from aolme_lake.vision.batching import Batcher
from aolme_lake.vision.boxes import Detections
from aolme_lake.vision.device import current_device
from aolme_lake.vision.suppression import softened

CLASS_WEIGHTS = "roi_heads.box_predictor.cls_score.weight"
COCO = FasterRCNN_ResNet50_FPN_Weights.COCO_V1
State = Mapping[str, torch.Tensor]
_LOADING = threading.Lock()


def build(state: State, classes: int | None = None) -> Any:
    """With a number of `classes`, background aside, the last layer is new."""
    backbone = resnet_fpn_backbone(backbone_name="resnet50", weights=None)
    network = FasterRCNN(backbone, classes + 1 if classes else len(state[CLASS_WEIGHTS]))
    fresh = network.state_dict() if classes else {}
    network.load_state_dict(
        {**state, **{name: own for name, own in fresh.items() if ".box_predictor." in name}}
    )
    return network.eval()


def coco_weights() -> State:
    """From torchvision's own server, once, checked against the hash in their name."""
    try:
        return COCO.get_state_dict(progress=False, check_hash=True, weights_only=True)
    except OSError as error:
        raise AolmeError(
            f"Faster R-CNN's starting weights cannot be downloaded ({error}). "
            f"Fetch {COCO.url} on another computer, and give it as --start-from."
        ) from None


def as_input(image: np.ndarray, network: Any) -> torch.Tensor:
    device = next(network.parameters()).device
    return torch.from_numpy(np.ascontiguousarray(image)).to(device).permute(2, 0, 1) / 255


class FasterRcnnDetector:
    """`labels` names the classes in order, from the first after the background."""

    def __init__(
        self,
        weights: Path,
        labels: Sequence[str],
        short_side_px: int,
        least_confidence: float,
        soft_nms: bool = False,
        device: str | None = None,
    ) -> None:
        """By default it runs on its worker's GPU, if there is one."""
        settings = _Settings(short_side_px, least_confidence, 0.9 if soft_nms else 0.5)
        with _LOADING:
            self._run = _load(
                weights, weights.stat().st_mtime_ns, settings, device or current_device()
            )
        self._labels = np.array(["", *labels])
        self._least_confidence, self._soft_nms = least_confidence, soft_nms

    def detect(self, image: np.ndarray) -> Detections:
        given = self._run(image)
        given["boxes"][:, 2:] -= given["boxes"][:, :2]
        found = Detections(given["boxes"], self._labels[given["labels"]], given["scores"])
        if not self._soft_nms:
            return found
        each = (
            softened(found.labelled(name), self._least_confidence) for name in set(found.labels)
        )
        return Detections.of(sorted((r for own in each for r in own.rows()), key=lambda r: -r[2]))


class _Settings(NamedTuple):
    short_side_px: int
    least_confidence: float
    duplicate_iou: float


@lru_cache(4)
def _load(
    weights: Path, modified_ns: int, settings: _Settings, device: str
) -> Callable[[np.ndarray], dict[str, np.ndarray]]:
    network = build(load_file(weights)).to(device)
    network.transform.min_size = (settings.short_side_px,)
    network.roi_heads.score_thresh = settings.least_confidence
    network.roi_heads.nms_thresh = settings.duplicate_iou

    @torch.inference_mode()
    def run_all(images: list[np.ndarray]) -> list[dict[str, np.ndarray]]:
        answers = network([as_input(image, network) for image in images])
        return [{name: own.cpu().numpy() for name, own in each.items()} for each in answers]

    if device == "cpu":
        return lambda image: run_all([image])[0]
    torch.backends.cudnn.allow_tf32 = False
    batcher = Batcher(
        run_all,
        torch.OutOfMemoryError,
        lambda image: _load(weights, modified_ns, settings, "cpu")(image),
    )
    return lambda image: batcher(image, image.shape)
