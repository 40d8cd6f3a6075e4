"""A trained network as the files of a model folder. The ONNX graphs point into the one file of weights."""

import copy
import io
import json
import warnings
from collections.abc import Mapping

import onnx
import safetensors.torch
import torch
from torch import nn

from posecnn_ros.network.layout import CLOSE_UP
from posecnn_ros.network.paper import PaperPoseCNN
from posecnn_ros.network.posecnn import FEATURES, PoseCNN
from posecnn_ros.objects import model

# An example of an input, and the names of those of its axes that may have any length.
Input = tuple[torch.Tensor, dict[int, str]]


def network_files(network: PoseCNN | PaperPoseCNN) -> dict[str, bytes]:
    network = copy.deepcopy(network).cpu().eval()
    stored = {k: (v.half() if v.ndim > 1 and "planes" not in k else v) for k, v in network.state_dict().items()}
    weights = safetensors.torch.save({k: v.contiguous() for k, v in stored.items()})
    sides, regions = {1: "height", 2: "width"}, {0: "regions"}
    graphs = {model.DENSE: ("dense", {"input": (torch.zeros(1, 64, 96, 3, dtype=torch.uint8), sides)})}
    if isinstance(network, PoseCNN):
        close_ups, classes = torch.zeros(2, CLOSE_UP, CLOSE_UP, 3, dtype=torch.uint8), torch.zeros(2, dtype=torch.long)
        graphs[model.ROTATION] = "rotation", {"input": (torch.zeros(2, FEATURES), regions)}
        graphs[model.SURFACE] = "surface", {"input": (close_ups, regions), "classes": (classes, regions)}
    else:
        inputs = {"features": (torch.zeros(1, 8, 12, 1024), sides), "boxes": (torch.zeros(2, 4), regions)}
        graphs[model.ROTATION] = "rotation", inputs
    files = {
        file: _linked(_traced(network.get_submodule(name), inputs), f"{name}.", weights)
        for file, (name, inputs) in graphs.items()
    }
    return {model.WEIGHTS: weights, **files}


def _traced(module: nn.Module, inputs: Mapping[str, Input]) -> onnx.ModelProto:
    file = io.BytesIO()
    # The tracing exporter is deprecated, but the newer one writes source paths into the file.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            module,
            tuple(example for example, _ in inputs.values()),
            file,  # type: ignore[arg-type]
            dynamo=False,
            opset_version=17,
            do_constant_folding=False,  # which leaves every weight as it is, under its own name
            input_names=list(inputs),
            dynamic_axes={name: axes for name, (_, axes) in inputs.items()},
        )
    return onnx.load_from_string(file.getvalue())


def _linked(traced: onnx.ModelProto, prefix: str, weights: bytes) -> bytes:
    """Replace each half-precision weight by its place in the safetensors file, which begins with a JSON index."""
    start = 8 + int.from_bytes(weights[:8], "little")
    index = json.loads(weights[8:start])
    for tensor in traced.graph.initializer:
        entry = index[prefix + tensor.name]
        if entry["dtype"] == "F16":
            first, last = entry["data_offsets"]
            widen = onnx.helper.make_node("Cast", [f"{tensor.name}.half"], [tensor.name], to=onnx.TensorProto.FLOAT)
            traced.graph.node.insert(0, widen)
            tensor.name, tensor.data_type = widen.input[0], onnx.TensorProto.FLOAT16
            onnx.external_data_helper.set_external_data(tensor, model.WEIGHTS, start + first, last - first)
            tensor.ClearField("raw_data")
    return traced.SerializeToString()
