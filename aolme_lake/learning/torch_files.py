"""Checkpoints that other programs saved with torch, read without running anything in them."""

from pathlib import Path
from typing import Any

import numpy as np
import torch

from aolme_lake.errors import InputError

MOST_BYTES = 2 * 10**9
WRAPPERS = ("model_state_dict", "state_dict", "model")
_SCALAR = np.float64(0).__reduce__()[0]
# A loss is often stored as a NumPy number, under the module name of NumPy 1 or 2.
_NUMBERS: list[Any] = [
    _SCALAR, (_SCALAR, "numpy.core.multiarray.scalar"), np.dtype,
    np.dtypes.Float32DType, np.dtypes.Float64DType, np.dtypes.Int64DType,
]  # fmt: skip


def read_state(path: Path) -> dict[str, torch.Tensor]:
    if not path.is_file() or path.stat().st_size > MOST_BYTES:
        raise InputError(f"{path}: there is no such file under 2 GB. Check its name.")
    try:
        with torch.serialization.safe_globals(_NUMBERS):
            saved = torch.load(path, "cpu", weights_only=True)
    except OSError:
        raise
    except Exception:
        raise InputError(
            f"{path}: it is damaged, or holds code as well as weights, which is never run. "
            "Save the network's state_dict() alone with torch.save."
        ) from None
    for wrapper in WRAPPERS:
        saved = saved.get(wrapper, saved) if isinstance(saved, dict) else saved
    state = {
        str(name).removeprefix("module."): value
        for name, value in (saved.items() if isinstance(saved, dict) else ())
        if isinstance(value, torch.Tensor)
    }
    if not all(value.isfinite().all() for value in state.values()):
        raise InputError(f"{path}: some of its weights are not numbers. Use an earlier epoch.")
    return state
