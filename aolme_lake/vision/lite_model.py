"""Running one of MediaPipe's networks on the CPU."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

import flatbuffers
import numpy as np
from ai_edge_litert.interpreter import Interpreter
from ai_edge_litert.schema_py_generated import ModelT

_LOADING = threading.Lock()


class LiteModel:
    """For one thread at a time."""

    def __init__(self, weights: Path, outputs: tuple[int, ...]) -> None:
        content = _pruned(weights.read_bytes(), outputs)
        with _LOADING, _hushed():
            self._network = Interpreter(model_content=content, num_threads=1)
            self._network.allocate_tensors()
        self._input = self._network.get_input_details()[0]["index"]
        self._outputs = [each["index"] for each in self._network.get_output_details()]

    def run(self, picture: np.ndarray) -> list[np.ndarray]:
        self._network.set_tensor(self._input, picture[None])
        self._network.invoke()
        return [self._network.get_tensor(at)[0] for at in self._outputs]


@lru_cache(4)
def _pruned(content: bytes, outputs: tuple[int, ...]) -> bytes:
    """Without the layers that only other outputs need. A pose model's mask is 40% of its time."""
    model = ModelT.InitFromPackedBuf(content)
    graph, kept = model.subgraphs[0], []
    graph.outputs = [graph.outputs[at] for at in outputs]
    needed = set(graph.outputs)
    for operator in reversed(graph.operators):
        if needed.intersection(operator.outputs):
            kept.append(operator)
            needed.update(operator.inputs)
    graph.operators, model.signatureDefs = kept[::-1], None
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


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
