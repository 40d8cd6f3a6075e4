"""A trained network as the files of a model folder."""

import copy
import io
import warnings

import safetensors.torch
import torch
from torch import nn

from posecnn_ros.network.posecnn import FEATURES, PoseCNN
from posecnn_ros.objects import model


def network_files(network: PoseCNN) -> dict[str, bytes]:
    network = copy.deepcopy(network).cpu().eval()
    weights = {k: (v.half() if v.ndim > 1 else v).contiguous() for k, v in network.state_dict().items()}
    picture = torch.zeros(1, 64, 96, 3, dtype=torch.uint8)
    return {
        model.WEIGHTS: safetensors.torch.save(weights),
        model.DENSE: _onnx(network.dense, picture, {1: "height", 2: "width"}),
        model.ROTATION: _onnx(network.rotation, torch.zeros(2, FEATURES), {0: "regions"}),
    }


def _onnx(module: nn.Module, example: torch.Tensor, free_axes: dict[int, str]) -> bytes:
    file = io.BytesIO()
    # The tracing exporter is deprecated, but the newer one writes source paths into the file.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            module,
            (example,),
            file,  # type: ignore[arg-type]
            dynamo=False,
            opset_version=17,
            input_names=["input"],
            dynamic_axes={"input": free_axes},
        )
    return file.getvalue()
