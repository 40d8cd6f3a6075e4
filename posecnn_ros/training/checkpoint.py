"""The state of an unfinished run, kept in one safetensors file."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import nn

from posecnn_ros.files import check_format, reading, write_file

NAME = "checkpoint.safetensors"
FORMAT = 1


@dataclass
class Progress:
    objects: list[dict[str, Any]]  # what is being learned
    steps: int = 0
    seconds: float = 0.0


def save(path: Path, network: nn.Module, optimisers: Sequence[torch.optim.Optimizer], progress: Progress) -> None:
    tensors = {f"network/{name}": value for name, value in network.state_dict().items()}
    for number, optimiser in enumerate(optimisers):
        for weight, state in optimiser.state_dict()["state"].items():
            tensors |= {f"{number}/{weight}/{name}": value for name, value in state.items()}
    metadata = {"format": str(FORMAT), "progress": json.dumps(asdict(progress))}
    write_file(path, safetensors.torch.save({k: v.contiguous() for k, v in tensors.items()}, metadata))


def read_progress(path: Path) -> Progress:
    with reading(path, "the checkpoint"), safetensors.safe_open(path, "pt") as file:
        check_format(file.metadata(), FORMAT)
        return Progress(**json.loads(file.metadata()["progress"]))


def restore(path: Path, optimisers: Sequence[torch.optim.Optimizer]) -> dict[str, torch.Tensor]:
    """Fill the optimisers, and return the network's weights."""
    with reading(path, "the checkpoint"), safetensors.safe_open(path, "pt") as file:
        weights = {}
        states: list[dict[int, dict[str, torch.Tensor]]] = [{} for _ in optimisers]
        for key in file.offset_keys():
            match key.split("/"):
                case ["network", name]:
                    weights[name] = file.get_tensor(key)
                case [number, weight, name]:
                    states[int(number)].setdefault(int(weight), {})[name] = file.get_tensor(key)
        for optimiser, state in zip(optimisers, states, strict=True):
            optimiser.load_state_dict({**optimiser.state_dict(), "state": state})
    return weights
