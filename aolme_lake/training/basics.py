"""What every network here shares."""

from contextlib import AbstractContextManager
from pathlib import Path

import cv2
import numpy as np
import torch

from aolme_lake.errors import AolmeError

BACKBONE = "mobilenetv3_large_100.ra_in1k"
IMAGENET_MEAN = (123.675, 116.28, 103.53)
IMAGENET_STD = (58.395, 57.12, 57.375)


def read_picture(path: Path) -> np.ndarray:
    image = cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)
    if image is None:
        raise AolmeError(f"{path} is missing or is not a picture. Restore it and train again.")
    return image


def normalise(images: torch.Tensor) -> torch.Tensor:
    """RGB bytes shaped (batch, height, width, 3), as an ImageNet backbone expects them."""
    mean, std = (
        torch.tensor(values, device=images.device).view(1, 3, 1, 1)
        for values in (IMAGENET_MEAN, IMAGENET_STD)
    )
    return (images.permute(0, 3, 1, 2).float() - mean) / std


def fast_precision() -> AbstractContextManager[object]:
    """bfloat16 on processors that compute it natively. Elsewhere it is slower than float32."""
    return torch.autocast("cpu", torch.bfloat16, enabled=torch.cpu._is_avx512_bf16_supported())
