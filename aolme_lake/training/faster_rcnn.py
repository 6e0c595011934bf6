"""The papers' detector, as torchvision has it: Faster R-CNN on ResNet-50 with a feature pyramid.

It runs in torch, and takes seconds a frame on a CPU.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file
from torchvision.models.detection import FasterRCNN, FasterRCNN_ResNet50_FPN_Weights
from torchvision.models.detection.backbone_utils import resnet_fpn_backbone

from aolme_lake.errors import AolmeError
from aolme_lake.vision.boxes import Detections
from aolme_lake.vision.suppression import softened

CLASS_WEIGHTS = "roi_heads.box_predictor.cls_score.weight"
COCO = FasterRCNN_ResNet50_FPN_Weights.COCO_V1
State = Mapping[str, torch.Tensor]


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
        device: str = "cpu",
    ) -> None:
        self._network = _load(weights, weights.stat().st_mtime_ns, device)
        self._labels, self._short_side_px = np.array(["", *labels]), short_side_px
        self._least_confidence, self._soft_nms = least_confidence, soft_nms

    @torch.inference_mode()
    def detect(self, image: np.ndarray) -> Detections:
        network = self._network
        network.transform.min_size = (self._short_side_px,)
        network.roi_heads.score_thresh = self._least_confidence
        network.roi_heads.nms_thresh = 0.9 if self._soft_nms else 0.5
        given = {k: v.cpu().numpy() for k, v in network([as_input(image, network)])[0].items()}
        given["boxes"][:, 2:] -= given["boxes"][:, :2]
        found = Detections(given["boxes"], self._labels[given["labels"]], given["scores"])
        if not self._soft_nms:
            return found
        each = (
            softened(found.labelled(name), self._least_confidence) for name in set(found.labels)
        )
        return Detections.of(sorted((r for own in each for r in own.rows()), key=lambda r: -r[2]))


@lru_cache(2)
def _load(weights: Path, _modified_ns: int, device: str) -> Any:
    return build(load_file(weights)).to(device)
