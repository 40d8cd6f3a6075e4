"""The processes that `torchrun` starts, on any number of hosts. Without it, the team is this one process."""

import os
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import torch
from torch import distributed

T = TypeVar("T")


class Team:
    def __init__(self) -> None:
        self.rank, self.size = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))
        self.device, self.loaders = torch.device("cpu"), 0
        if torch.cuda.is_available():
            self.device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
            torch.cuda.set_device(self.device)
            torch.backends.cudnn.benchmark = torch.backends.cuda.matmul.allow_tf32 = True
            # A GPU outruns one renderer many times over.
            self.loaders = max(len(os.sched_getaffinity(0)) // int(os.environ.get("LOCAL_WORLD_SIZE", 1)) - 1, 1)
        if self.size > 1 and not distributed.is_initialized():
            distributed.init_process_group("nccl" if self.device.type == "cuda" else "gloo")

    @property
    def leads(self) -> bool:
        """Only the leader reads the start and the checkpoint, keeps the time, and writes."""
        return self.rank == 0

    def leaders(self, work: Callable[[], T]) -> T:
        """The leader does the `work`, and every process gets the result."""
        box: list[Any] = [work() if self.leads else None]
        if self.size > 1:
            distributed.broadcast_object_list(box)
        return box[0]

    def average(self, weights: Iterable[torch.nn.Parameter]) -> None:
        if self.size > 1:
            gradients = [weight.grad for weight in weights if weight.grad is not None]
            joined = torch.cat([gradient.flatten() for gradient in gradients]) / self.size
            distributed.all_reduce(joined)
            for gradient, mean in zip(gradients, joined.split([each.numel() for each in gradients]), strict=True):
                gradient.copy_(mean.view(gradient.shape))

    def part(self) -> None:
        if self.size > 1:
            distributed.destroy_process_group()
