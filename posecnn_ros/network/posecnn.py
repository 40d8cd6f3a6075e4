"""PoseCNN: a shared backbone and three branches, for labels, centres and rotations."""

import torch
from torch import nn
from torch.nn import functional

from posecnn_ros.network.backbone import IMAGENET_WEIGHTS, Backbone, conv_norm, doubled, load_by_name, normalised
from posecnn_ros.network.surface import LargeSurface, SmallSurface

FEATURES = 128
HYPOTHESES = 24


class DenseBranches(nn.Module):
    """From pictures (n, h, w, 3) of uint8 RGB to label scores, centre votes and features per cell."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.backbone = Backbone()
        fine, middle, coarse = Backbone.channels
        self.from_coarse = conv_norm(coarse, middle, relu=False)
        self.mix_middle = conv_norm(middle, 96, 3)
        self.from_middle = conv_norm(96, 64, relu=False)
        self.from_fine = conv_norm(fine, 64, relu=False)
        self.mix_fine = conv_norm(64, 64, 3)
        self.embed = conv_norm(64 + 96, FEATURES)
        self.labels = nn.Linear(FEATURES, classes + 1)
        self.centres = nn.Linear(FEATURES, 4)

    def forward(self, pictures: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        fine, middle, coarse = self.backbone(normalised(pictures))
        middle = self.mix_middle(middle + doubled(self.from_coarse(coarse)))
        fine = self.mix_fine((self.from_fine(fine) + doubled(self.from_middle(middle))).relu())
        features = self.embed(torch.cat([fine, doubled(middle)], 1)).permute(0, 2, 3, 1)
        return self.labels(features), self.centres(features), features


class RotationBranch(nn.Module):
    """From features pooled over regions to scored xyzw quaternions, relative to the viewing ray.

    No single quaternion can follow a symmetric object smoothly through all its turns. So each class
    has HYPOTHESES of them, each responsible for the rotations around its own anchor.
    """

    anchors: torch.Tensor

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.register_buffer("anchors", torch.zeros(classes, HYPOTHESES, 4))
        self.hidden = nn.Sequential(
            nn.LayerNorm(FEATURES), nn.Linear(FEATURES, 256), nn.SiLU(), nn.Linear(256, 256), nn.SiLU()
        )
        self.output = nn.Linear(256, classes * HYPOTHESES * 5)

    def forward(self, pooled: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Quaternions (n, classes, HYPOTHESES, 4) and their logits (n, classes, HYPOTHESES)."""
        out = self.output(self.hidden(pooled)).view(-1, *self.anchors.shape[:2], 5)
        return functional.normalize(self.anchors + 0.25 * out[..., :4], dim=-1), out[..., 4]


class PoseCNN(nn.Module):
    imagenet_weights = IMAGENET_WEIGHTS

    def __init__(self, classes: int, large: bool = False) -> None:
        super().__init__()
        self.dense = DenseBranches(classes)
        self.rotation = RotationBranch(classes)
        # Used in training alone: see losses.rotation_moments.
        self.moments = nn.Linear(FEATURES, 36)
        self.surface = (LargeSurface if large else SmallSurface)(classes)

    def load_imagenet(self) -> None:
        load_by_name(IMAGENET_WEIGHTS, {"": self.dense.backbone})

    def early_layers(self) -> list[nn.Module]:
        return [*self.dense.backbone.early_layers(), *self.surface.backbone.early_layers()]

    def turns(self, features: torch.Tensor, instances: torch.Tensor, count: int) -> tuple[torch.Tensor, torch.Tensor]:
        """The rotation branch's outputs for `count` instances, given each cell's instance."""
        owner = instances[instances >= 0]
        sums = features.new_zeros(count, FEATURES).index_add(0, owner, features[instances >= 0])
        return self.rotation(sums / torch.bincount(owner, minlength=count).clamp(min=1)[:, None])
