"""Muon (Jordan et al. 2024) for convolutions and matrices, with AdamW for the rest."""

import torch
from torch import Tensor, nn


class Muon(torch.optim.Optimizer):
    """Momentum, with each layer's step made orthogonal.

    torch.optim.Muon takes no convolutions and works in bfloat16, which many CPUs only emulate.
    """

    def __init__(self, parameters: list[nn.Parameter], lr: float, weight_decay: float) -> None:
        super().__init__(parameters, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in (each for each in group["params"] if each.grad is not None):
                momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
                momentum.lerp_(weight.grad, 0.1)
                step = _orthogonal(weight.grad.lerp(momentum, 0.9).flatten(1))
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                # Scaled to the size of an AdamW step, so that one learning rate serves both.
                weight.sub_(step.view(weight.shape), alpha=group["lr"] * 0.2 * max(step.shape) ** 0.5)


def _orthogonal(matrix: Tensor) -> Tensor:
    """Push all singular values towards one, by Newton-Schulz steps."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonal(matrix.T).T.contiguous()
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), matrix, beta=3.4445)
    return matrix


def optimisers(network: nn.Module, lr: float) -> list[torch.optim.Optimizer]:
    matrices, others = list[nn.Parameter](), list[nn.Parameter]()
    for name, weight in network.named_parameters():
        if weight.requires_grad:
            dense = name.endswith(".weight") and weight.ndim > 1 and min(weight.shape[:2]) >= 32
            (matrices if dense else others).append(weight)
    return [Muon(matrices, lr, weight_decay=0.05), torch.optim.AdamW(others, lr, weight_decay=0, fused=True)]
