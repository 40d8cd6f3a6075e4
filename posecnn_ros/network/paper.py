"""PoseCNN as published: VGG16, embeddings of 64 and 128 channels, and two 4096-wide layers on pooled regions.

Its outputs mean what the default network's do, so the two share their voting, losses and training.
Modules are named as in timm's checkpoint of VGG16.
"""

from collections import OrderedDict

import torch
from torch import Tensor, nn
from torch.nn import functional

from posecnn_ros.network.backbone import doubled, load_by_name, normalised
from posecnn_ros.network.layout import STRIDE

IMAGENET_WEIGHTS = "timm/vgg16.tv_in1k"
STAGES = ((64, 64), (128, 128), (256, 256, 256), (512, 512, 512), (512, 512, 512))
CONV4_1, POOL4 = 17, 23  # their places among the layers
POOLED = 7


class Embedding(nn.Module):
    """Both feature maps in a few channels, summed at the finer one's size."""

    def __init__(self, channels: int, outputs: int, relu: bool) -> None:
        super().__init__()
        self.fine, self.coarse = nn.Conv2d(512, channels, 1), nn.Conv2d(512, channels, 1)
        self.activation = nn.ReLU() if relu else nn.Identity()
        self.output = nn.Linear(channels, outputs)

    def forward(self, fine: Tensor, coarse: Tensor) -> Tensor:
        summed = self.activation(self.fine(fine)) + doubled(self.activation(self.coarse(coarse)))
        return self.output(summed.permute(0, 2, 3, 1))


class PaperDense(nn.Module):
    def __init__(self, classes: int) -> None:
        super().__init__()
        layers, channels = list[nn.Module](), 3
        for stage in STAGES:
            for width in stage:
                layers += [nn.Conv2d(channels, width, 3, padding=1), nn.ReLU(inplace=True)]
                channels = width
            layers.append(nn.MaxPool2d(2))
        self.features = nn.Sequential(*layers[:-1])
        self.labels, self.centres = Embedding(64, classes + 1, relu=True), Embedding(128, 4, relu=False)

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        fine = self.features[:POOL4](normalised(pictures))
        coarse = self.features[POOL4:](fine)
        both = torch.cat([fine, functional.interpolate(coarse, scale_factor=2.0)], 1).permute(0, 2, 3, 1)
        return self.labels(fine, coarse), self.centres(fine, coarse), both


class PaperRotation(nn.Module):
    """One quaternion for each class, from one picture's features and boxes (n, 4) in its pixels."""

    anchors: Tensor

    def __init__(self, classes: int, width: int) -> None:
        super().__init__()
        self.register_buffer("anchors", torch.zeros(classes, 1, 4))
        fc1, fc2 = nn.Linear(512 * POOLED**2, width), nn.Linear(width, width)
        self.pre_logits = nn.Sequential(OrderedDict(fc1=fc1, relu1=nn.ReLU(), fc2=fc2, relu2=nn.ReLU()))
        self.output = nn.Linear(width, classes * 4)

    def forward(self, features: Tensor, boxes: Tensor) -> tuple[Tensor, Tensor]:
        return self.regress(pool_regions(features, boxes))

    def regress(self, pooled: Tensor) -> tuple[Tensor, Tensor]:
        quaternions = self.anchors + self.output(self.pre_logits(pooled)).view(-1, *self.anchors.shape)
        return functional.normalize(quaternions, dim=-1), 0 * quaternions[..., 0]


def pool_regions(features: Tensor, boxes: Tensor) -> Tensor:
    """The maxima of each map in a 7x7 grid over each box, summed over the two maps. `features` is (1, h, w, 1024)."""
    steps = (torch.arange(2 * POOLED, device=boxes.device) + 0.5) / (2 * POOLED)
    x, y = (
        (boxes[:, axis, None] + steps * (boxes[:, axis + 2, None] - boxes[:, axis, None])) / features.shape[2 - axis]
        for axis in range(2)
    )
    grid = torch.stack(torch.broadcast_tensors(x[:, None], y[:, :, None]), 3).reshape(1, -1, 2 * POOLED, 2)
    sampled = functional.grid_sample(features.permute(0, 3, 1, 2), 2 * grid / STRIDE - 1, align_corners=False)
    maxima = functional.max_pool2d(sampled, 2).reshape(2, 512, -1, POOLED**2)
    return maxima.sum(0).transpose(0, 1).flatten(1)


class PaperPoseCNN(nn.Module):
    imagenet_weights = IMAGENET_WEIGHTS
    moments = surface = None

    def __init__(self, classes: int, width: int = 4096) -> None:
        super().__init__()
        self.dense, self.rotation = PaperDense(classes), PaperRotation(classes, width)

    def load_imagenet(self) -> None:
        load_by_name(IMAGENET_WEIGHTS, {"features.": self.dense.features, "pre_logits.": self.rotation.pre_logits})

    def early_layers(self) -> list[nn.Module]:
        """The seven convolutions that the authors leave alone when they train on synthetic pictures."""
        return list(self.dense.features)[:CONV4_1]

    def turns(self, features: Tensor, instances: Tensor, count: int) -> tuple[Tensor, Tensor]:
        """The rotation branch's outputs for `count` instances, given each cell's instance."""
        picture, row, column = (instances >= 0).nonzero(as_tuple=True)
        cells = torch.stack([-column, -row, column + 1, row + 1, picture], 1)
        owner = instances[picture, row, column][:, None].expand(-1, 5)
        limits = cells.new_zeros(count, 5).scatter_reduce(0, owner, cells, "amax", include_self=False)
        boxes = STRIDE * limits[:, :4].abs().float()
        # Instances are numbered picture by picture.
        pooled = [pool_regions(features[i : i + 1], boxes[limits[:, 4] == i]) for i in limits[:, 4].unique().tolist()]
        return self.rotation.regress(torch.cat([features.new_zeros(0, 512 * POOLED**2), *pooled]))
