"""Muon (Jordan et al. 2024) for convolutions and matrices, with AdamW for the rest."""

from collections import defaultdict

import torch
from torch import Tensor, nn

from posecnn_ros.network.precision import fast_arithmetic


class Muon(torch.optim.Optimizer):
    """Momentum, with each layer's step made orthogonal.

    torch.optim.Muon takes no convolutions and always works in bfloat16, which many CPUs only emulate.
    """

    def __init__(self, parameters: list[nn.Parameter], lr: float, weight_decay: float) -> None:
        super().__init__(parameters, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,), alike = self.param_groups, defaultdict[torch.Size, list[Tensor]](list)
        for weight in (each for each in group["params"] if each.grad is not None):
            alike[weight.shape].append(weight)
        for shape, weights in alike.items():  # layers of one shape go together, which spares a GPU most of its calls
            gradients = [weight.grad for weight in weights if weight.grad is not None]
            momenta = [self._momentum(weight) for weight in weights]
            torch._foreach_lerp_(momenta, gradients, 0.1)
            with fast_arithmetic():
                steps = _orthogonal(torch.stack(gradients).lerp_(torch.stack(momenta), 0.9).flatten(2)).float()
            # Scaled to the size of an AdamW step, so that one learning rate serves both.
            size = group["lr"] * 0.2 * max(steps.shape[1:]) ** 0.5
            torch._foreach_mul_(weights, 1 - group["lr"] * group["weight_decay"])
            torch._foreach_sub_(weights, steps.reshape(-1, *shape).unbind(), alpha=size)

    def _momentum(self, weight: Tensor) -> Tensor:
        if not self.state[weight]:
            self.state[weight]["momentum"] = torch.zeros_like(weight)
        return self.state[weight]["momentum"]


def _orthogonal(matrices: Tensor) -> Tensor:
    """Push all singular values of each matrix towards one, by Newton-Schulz steps."""
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonal(matrices.mT).mT
    matrices = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    for _ in range(5):
        gram = matrices @ matrices.mT
        matrices = matrices.baddbmm(gram.baddbmm(gram, gram, beta=-4.775, alpha=2.0315), matrices, beta=3.4445)
    return matrices


def optimisers(network: nn.Module, lr: float) -> list[torch.optim.Optimizer]:
    matrices, others = list[nn.Parameter](), list[nn.Parameter]()
    for name, weight in network.named_parameters():
        if weight.requires_grad:
            dense = name.endswith(".weight") and weight.ndim > 1 and min(weight.shape[:2]) >= 32
            (matrices if dense else others).append(weight)
    return [Muon(matrices, lr, weight_decay=0.05), torch.optim.AdamW(others, lr, weight_decay=0, fused=True)]
