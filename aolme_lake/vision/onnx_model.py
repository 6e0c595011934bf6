"""Running an exported network: on the CPU, or on the worker's GPU if it has one."""

import pkgutil
import threading
from functools import lru_cache
from pathlib import Path

import numpy as np
import onnxruntime

from aolme_lake.vision.device import current_device

ON_GPU = "aolme_lake.learning.on_gpu:on_gpu"
"""Named rather than imported, since only GPU workers need torch."""
_LOADING = threading.Lock()


class OnnxModel:
    """One thread per model: the cores are shared out as worker processes, not as thread pools."""

    def __init__(self, weights: Path) -> None:
        onnxruntime.disable_telemetry_events()  # Some Windows builds ignore the variable.
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
        self._inputs = [node.name for node in self._session.get_inputs()]
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map

    def run(self, *inputs: np.ndarray) -> list[np.ndarray]:
        return list(self._session.run(None, dict(zip(self._inputs, inputs, strict=True))))


def load_model(weights: Path) -> OnnxModel:
    """Loaded once per process, however many classifiers, chunks and threads use it."""
    with _LOADING:
        return _load(weights, weights.stat().st_mtime_ns, current_device())


@lru_cache(8)
def _load(weights: Path, _modified_ns: int, device: str) -> OnnxModel:
    return OnnxModel(weights) if device == "cpu" else pkgutil.resolve_name(ON_GPU)(weights, device)
