"""The paper's two rotation losses, and the objective of the whole network."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor
from torch.nn import functional

from posecnn_ros.network import layout
from posecnn_ros.network.paper import PaperPoseCNN
from posecnn_ros.network.posecnn import PoseCNN
from posecnn_ros.network.precision import quickly
from posecnn_ros.objects.known import KnownObject

UNKNOWN = -2  # a cell that may show anything


class Batch(NamedTuple):
    """Pictures with m instances in all."""

    pictures: Tensor  # (n, h, w, 3) uint8
    instances: Tensor  # (n, h / STRIDE, w / STRIDE) index of each cell's instance, -1 for background, or UNKNOWN
    classes: Tensor  # (m,)
    centres: Tensor  # (m, 2) pixels
    sizes: Tensor  # (m,) the diameter on the picture, in pixels
    rotations: Tensor  # (m, 3, 3) relative to the viewing ray


def quaternion_matrix(q: Tensor) -> Tensor:
    x, y, z, w = q.unbind(-1)
    entries = [
        *(0.5 - y * y - z * z, x * y - z * w, x * z + y * w),
        *(x * y + z * w, 0.5 - x * x - z * z, y * z - x * w),
        *(x * z - y * w, y * z + x * w, 0.5 - x * x - y * y),
    ]
    return 2 * torch.stack(entries, -1).unflatten(-1, (3, 3))


def pose_loss(found: Tensor, true: Tensor, points: Tensor) -> Tensor:
    """PoseLoss, 1/2m sum |R~x - Rx|^2, for rotations (..., 3, 3) and m points.

    The sum depends on the points only through their second moments, so it costs the same for any m.
    """
    difference = found - true
    return (difference @ (points.T @ points) * difference).sum((-1, -2)) / (2 * len(points))


def shape_match_loss(found: Tensor, true: Tensor, points: Tensor) -> Tensor:
    """ShapeMatch-Loss, 1/2m sum over x1 of min over x2 of |R~x1 - Rx2|^2."""
    turned = points @ found.mT @ true
    nearest = torch.cdist(turned.detach().reshape(-1, 3), points).argmin(-1).view(turned.shape[:-1])
    return (turned - points[nearest]).square().sum(-1).mean(-1) / 2


def rotation_moments(rotations: Tensor, symmetries: Tensor) -> Tensor:
    """(n, 36): an object's axes and their outer products, averaged over its symmetries.

    Unlike a quaternion they are the same for all equivalent poses and change smoothly, so every cell
    can be taught them. That gives the pooled features their sense of direction early in training.
    """
    axes = rotations[:, None] @ symmetries
    second = torch.einsum("nsia,nsja->naij", axes, axes) / len(symmetries) - torch.eye(3).to(axes) / 3
    return torch.cat([axes.mean(1).flatten(1), second.flatten(1)], 1)


class RotationTargets:
    """One class's points and symmetries, as the rotation losses need them."""

    def __init__(self, obj: KnownObject, device: torch.device) -> None:
        def tensor(array: np.ndarray) -> Tensor:
            return torch.tensor(array, dtype=torch.float32, device=device)

        surface = obj.mesh.sample(256)[0] - obj.centre
        axis = obj.symmetry.axis
        # A turned part's pose shows only in where its axis points.
        points = surface if axis is None else np.outer(surface @ axis, axis)
        self.surface, self.points = (tensor(p / np.sqrt(np.square(p).sum(1).mean())) for p in (surface, points))
        self.discrete, self.sampled = tensor(obj.symmetry.rotations), tensor(obj.symmetry.sampled())

    def pose_loss(self, found: Tensor, true: Tensor) -> Tensor:
        """PoseLoss against the nearest pose that is equivalent to the true one."""
        return pose_loss(found[..., None, :, :], true[..., None, :, :] @ self.discrete, self.points).amin(-1)

    def shape_match_loss(self, found: Tensor, true: Tensor) -> Tensor:
        return shape_match_loss(found, true, self.surface)

    def plain_loss(self, found: Tensor, true: Tensor) -> Tensor:
        """PoseLoss as the paper has it, which counts a symmetric twin as wrong."""
        return pose_loss(found, true, self.surface)

    def loss(self, name: str) -> Callable[[Tensor, Tensor], Tensor]:
        return {"pose": self.pose_loss, "shapematch": self.shape_match_loss, "plain": self.plain_loss}[name]

    def anchors(self, count: int) -> Tensor:
        """`count` quaternions, each as far as can be from those before it."""
        quaternions = Rotation.from_quat(np.random.default_rng(0).normal(size=(2000, 4))).as_quat()
        candidates = torch.tensor(quaternions).to(self.points)
        matrices, chosen = quaternion_matrix(candidates), [0]
        while len(chosen) < count:
            chosen.append(int(self.pose_loss(matrices[:, None], matrices[chosen]).amin(1).argmax()))
        return candidates[chosen]


def objective(
    network: PoseCNN | PaperPoseCNN, batch: Batch, targets: Sequence[RotationTargets], rotation_loss: str = "pose"
) -> dict[str, Tensor]:
    """The weighted terms of the loss. Rotations are pooled over each instance's true cells."""
    labels, centres, features = quickly(network.dense, batch.pictures)
    cells = (batch.instances >= 0).nonzero(as_tuple=True)
    owner, centres = batch.instances[cells], centres[cells]
    true_labels = (batch.instances + 1).clamp(max=0).index_put(cells, batch.classes[owner] + 1)
    counted = labels.new_ones(labels.shape[-1])
    counted[0] = network.surface.background_weight if network.surface else 1.0
    wrong = functional.cross_entropy(labels.flatten(0, 2), true_labels.flatten(), counted, ignore_index=UNKNOWN + 1)
    terms = {"label": 3 * wrong}

    # Small objects count as much as large ones, and slivers less than objects in plain view.
    counts = torch.bincount(owner, minlength=len(batch.classes)).clamp(min=1)
    shown = (counts * layout.STRIDE**2 / (0.15 * batch.sizes**2)).clamp(0.2, 1)
    weights = (shown / batch.sizes)[owner]
    weights = weights / weights.sum().clamp(min=1e-9)

    at = torch.stack([cells[2], cells[1]], 1) * layout.STRIDE + layout.STRIDE // 2
    miss = (at + centres[:, layout.OFFSET] * layout.OFFSET_UNIT - batch.centres[owner]).norm(dim=1)
    miss = miss / (layout.SPREAD_UNIT * batch.sizes[owner])
    spread = centres[:, layout.LOG_SPREAD]
    size_miss = centres[:, layout.LOG_SIZE] - (batch.sizes[owner] / layout.SIZE_UNIT).log()
    terms["centre"] = weights @ (2 * (1 + miss).log())
    terms["spread"] = weights @ (0.1 * (miss.detach() * (-spread).exp() + spread))
    terms["distance"] = weights @ (2 * size_miss.abs())

    quaternions, logits = network.turns(features, batch.instances, len(counts))
    moments = features.new_zeros(len(counts), 36)
    turns, choices = features.new_zeros(len(counts)), features.new_zeros(len(counts))
    for index, target in enumerate(targets):
        mine = batch.classes == index
        true = batch.rotations[mine]
        moments[mine] = rotation_moments(true, target.sampled)
        # The two nearest anchors both learn the rotation, so that no border lies between them.
        gaps = target.pose_loss(quaternion_matrix(network.rotation.anchors[index]), true[:, None])
        share = (-gaps / 0.02).softmax(1)
        nearest = gaps.topk(min(2, gaps.shape[1]), largest=False).indices
        found = quaternion_matrix(quaternions[mine, index].take_along_dim(nearest[..., None], 1))
        turns[mine] = (2 * target.loss(rotation_loss)(found, true[:, None]) + 1e-5).sqrt().mean(1)
        choices[mine] = functional.cross_entropy(logits[mine, index], share, reduction="none")
    if network.moments is not None:
        terms["moments"] = weights @ (network.moments(features[cells]) - moments[owner]).norm(dim=1)
    shown = shown**2 / shown.square().sum().clamp(min=1e-9)
    terms["rotation"], terms["choice"] = shown @ turns, 0.15 * (shown @ choices)
    return terms
