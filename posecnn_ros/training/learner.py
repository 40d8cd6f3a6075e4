"""A network with its losses and optimisers: everything that one training step touches."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from posecnn_ros.network.losses import Batch, RotationTargets, objective
from posecnn_ros.network.paper import PaperPoseCNN
from posecnn_ros.network.posecnn import PoseCNN
from posecnn_ros.network.surface import CloseUps, surface_objective
from posecnn_ros.objects.codes import SPLITS, split_planes
from posecnn_ros.objects.known import KnownObject
from posecnn_ros.training.batches import Step
from posecnn_ros.training.optimiser import optimisers
from posecnn_ros.training.team import Team

LEARNING_RATE = 3e-3
PAPER_LEARNING_RATE = 5e-5  # VGG16 has no normalising layers
B = TypeVar("B", Batch, CloseUps)


class Learner:
    def __init__(
        self,
        objects: Sequence[KnownObject],
        network: PoseCNN | PaperPoseCNN,
        rotation_loss: str,
        team: Team | None = None,
    ) -> None:
        """`objects` are the network's first classes; any others have no mesh."""
        self._team = team or Team()
        self.device = self._team.device
        self.network = network.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._objects, self._rotation_loss = objects, rotation_loss
        self._targets = [RotationTargets(obj, self.device) for obj in objects]
        # The first layers keep what they learned from photographs, and skipping them saves a third of the time.
        for layer in network.early_layers():
            layer.requires_grad_(False).eval()
        self._stages = [nn.ModuleList(part for part in network.children() if part is not network.surface)]
        if network.surface is None:
            self.optimisers: list[torch.optim.Optimizer] = [
                torch.optim.AdamW(network.parameters(), PAPER_LEARNING_RATE, weight_decay=1e-4, fused=True)
            ]
        else:
            self._stages.append(nn.ModuleList([network.surface]))
            self.optimisers = [each for stage in self._stages for each in optimisers(stage, LEARNING_RATE)]

    def adopt(self, weights: Mapping[str, Tensor], same_objects: bool) -> None:
        """Take those of `weights` that fit. Layers whose size depends on the number of classes may not."""
        own, surface, known = self.network.state_dict(), self.network.surface, self.has_surface(weights)
        weights = {name: weight for name, weight in weights.items() if known or not name.startswith("surface.")}
        self.network.load_state_dict(own | {k: v for k, v in weights.items() if k in own and v.shape == own[k].shape})
        if not same_objects:
            anchors = self.network.rotation.anchors
            for label, target in enumerate(self._targets):
                anchors[label] = target.anchors(anchors.shape[1])
        if isinstance(self.network, PoseCNN) and not known:
            self.network.surface.begin(self.network.dense.backbone)
        if surface is not None and not (same_objects and known):
            for label, obj in enumerate(self._objects):
                surface.planes[label] = torch.tensor(split_planes(obj).ravel())

    def average(self, weights: Mapping[str, Tensor]) -> None:
        """Move halfway to the `weights` that training began with (Wortsman et al. 2022, "Model soups")."""
        known = self.has_surface(weights)
        for name, own in self.network.state_dict().items():
            if own.is_floating_point() and (known or not name.startswith("surface.")):
                own.lerp_(weights[name].to(own), 0.5)

    def has_surface(self, weights: Mapping[str, Tensor]) -> bool:
        """Whether `weights` hold a surface network of this one's size."""
        return all(name in weights for name in self.network.state_dict() if name.startswith("surface."))

    def follow_leader(self) -> None:
        """Take the weights and the optimisers' state of the team's leader."""
        for each in (self.network, *self.optimisers):
            each.load_state_dict(self._team.leaders(each.state_dict))

    @property
    def planes(self) -> np.ndarray:
        surface = self.network.surface
        return np.empty(0) if surface is None else surface.planes.view(-1, SPLITS, 4).cpu().numpy()

    def learn(self, step: Step, rate: float) -> dict[str, float]:
        """One step at `rate` times the full learning rate. Returns the terms of the loss."""
        terms: dict[str, Tensor] = {}
        if step.crops is not None:
            terms |= objective(self.network, self._moved(step.crops), self._targets, self._rotation_loss)
        if step.close_ups is not None:
            terms |= surface_objective(self.network.surface, self._moved(step.close_ups))
        self.network.zero_grad()
        values = torch.stack(list(terms.values()))
        values.sum().backward()
        self._team.average(self.network.parameters())
        for stage in self._stages:
            torch.nn.utils.clip_grad_norm_(stage.parameters(), 5.0, error_if_nonfinite=True)
        for optimiser in self.optimisers:
            optimiser.param_groups[0]["lr"] = optimiser.defaults["lr"] * rate
            optimiser.step()
        return dict(zip(terms, values.tolist(), strict=True))

    def _moved(self, batch: B) -> B:
        return type(batch)(*(part.to(self.device, non_blocking=True) for part in batch))
