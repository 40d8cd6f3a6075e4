"""Training in bfloat16, on the CPUs that have it. The others only emulate it, many times slower."""

import torch
from torch import Tensor, nn


def fast_arithmetic() -> torch.autocast:
    """Within it, convolutions and products of matrices take the fastest precision."""
    return torch.autocast("cpu", enabled=bool(torch.cpu.get_capabilities().get("avx512_bf16")))


def quickly(module: nn.Module, *inputs: Tensor) -> list[Tensor]:
    """Its outputs, widened again for the losses."""
    with fast_arithmetic():
        return [output.float() for output in module(*inputs)]


class FullConv2d(nn.Conv2d):
    """Stays at full precision: a depthwise kernel's gradient takes three times as long in bfloat16."""

    def forward(self, x: Tensor) -> Tensor:
        with torch.autocast("cpu", enabled=False):
            return super().forward(x if x.dtype == torch.float32 else x.float())
