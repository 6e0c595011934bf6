"""From torch to ONNX and back. One file holds a model for both."""

import logging
import warnings
from pathlib import Path

import numpy as np
import onnx
import onnxscript.optimizer
import torch
from onnx import helper, numpy_helper

LEAST_HALVED = 2048
"""Smaller tensors stay float32: they are few bytes, and batch-norm statistics need the range."""
LEAST_QUARTERED = 40_000
"""Convolutions this large lose nothing measurable in 8 bits, with a scale for each channel."""
NOT_EXPORTED = "num_batches_tracked"


def export_onnx(
    network: torch.nn.Module,
    examples: tuple[torch.Tensor, ...],
    free_axes: tuple[tuple[int, ...], ...],
    path: Path,
    metadata: dict[str, str] | None = None,
    shrink: bool = False,
) -> None:
    """`free_axes` names each input's axes of any size. `shrink` stores weights in fewer bits."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        # Unoptimised, the weights keep their names. ONNX Runtime folds the layers as it loads.
        program = torch.onnx.export(
            network.eval(),
            examples,
            dynamic_shapes=tuple(
                dict.fromkeys(axes, torch.export.Dim.DYNAMIC) for axes in free_axes
            ),
            optimize=False,
            verbose=False,
        )
    assert program is not None
    onnxscript.optimizer.fold_constants(program.model, input_size_limit=16)
    onnxscript.optimizer.remove_unused_nodes(program.model)
    model = program.model_proto
    # The exporter's notes hold stack traces, with the paths of the machine that trained.
    graph = model.graph
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        del part.metadata_props[:]
    del graph.value_info[:]
    if shrink:
        _shrink(graph)
    helper.set_model_props(model, metadata or {})
    onnx.save(model, path)


def _shrink(graph: onnx.GraphProto) -> None:
    """ONNX Runtime widens the weights again as it loads, so only the file is smaller."""
    for tensor in list(graph.initializer):
        if (name := tensor.name) in (parts := _packed(name, numpy_helper.to_array(tensor))):
            continue
        packed, step = f"{name}:packed", f"{name}:step"
        tensor.CopyFrom(numpy_helper.from_array(parts[packed], packed))
        if step in parts:
            graph.initializer.append(numpy_helper.from_array(parts[step], step))
            graph.node.insert(0, helper.make_node("Mul", [f"{name}:steps", step], [name]))
        widened = f"{name}:steps" if step in parts else name
        graph.node.insert(
            0, helper.make_node("Cast", [packed], [widened], to=onnx.TensorProto.FLOAT)
        )


def _packed(name: str, values: np.ndarray) -> dict[str, np.ndarray]:
    if values.dtype != np.float32 or values.size < LEAST_HALVED:
        return {name: values}
    if values.size < LEAST_QUARTERED or values.ndim != 4:
        return {f"{name}:packed": values.astype(np.float16)}
    step = np.abs(values).max((1, 2, 3), keepdims=True).clip(1e-12) / 127
    return {f"{name}:packed": (values / step).round().astype(np.int8), f"{name}:step": step}


def export_like(network: torch.nn.Module, earlier: Path, path: Path) -> None:
    """Put new weights into a shrunk export of the same design. Tracing it anew takes seconds."""
    model = onnx.load(earlier)
    stored = {tensor.name: tensor for tensor in model.graph.initializer}
    for name, value in network.state_dict().items():
        if not name.endswith(NOT_EXPORTED):
            for part, values in _packed(name, value.cpu().numpy()).items():
                stored[part].CopyFrom(numpy_helper.from_array(values, part))
    onnx.save(model, path)


def load_weights(network: torch.nn.Module, path: Path) -> None:
    """Fill a network from its own export."""
    stored = {
        tensor.name.removesuffix(":packed"): numpy_helper.to_array(tensor)
        for tensor in onnx.load(path).graph.initializer
    }
    stored = {name: own * stored.get(f"{name}:step", 1) for name, own in stored.items()}
    network.load_state_dict(
        {
            name: value if name.endswith(NOT_EXPORTED) else torch.tensor(stored[name])
            for name, value in network.state_dict().items()
        }
    )
    network.eval()
