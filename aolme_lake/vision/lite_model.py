"""Running one of MediaPipe's networks on the CPU."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter

_LOADING = threading.Lock()


class LiteModel:
    """For one thread at a time."""

    def __init__(self, weights: Path) -> None:
        with _LOADING, _hushed():
            self._network = Interpreter(str(weights), num_threads=1)
            self._network.allocate_tensors()
        self._input = self._network.get_input_details()[0]["index"]
        self._outputs = [each["index"] for each in self._network.get_output_details()]

    def run(self, picture: np.ndarray) -> list[np.ndarray]:
        self._network.set_tensor(self._input, picture[None])
        self._network.invoke()
        return [self._network.get_tensor(at)[0] for at in self._outputs]


@contextmanager
def _hushed() -> Iterator[None]:
    """LiteRT announces itself on standard error, and has no setting for that."""
    usual, nowhere = os.dup(2), os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 2)
    try:
        yield
    finally:
        os.dup2(usual, 2)
        os.close(usual)
        os.close(nowhere)
