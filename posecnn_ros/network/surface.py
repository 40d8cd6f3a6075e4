"""The surface network: from a close-up of one instance to its mask and the surface point in each cell."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from posecnn_ros.network.backbone import Backbone, conv_norm, doubled, normalised
from posecnn_ros.network.layout import CLOSE_UP, CLOSE_UP_STRIDE
from posecnn_ros.network.precision import quickly
from posecnn_ros.network.resnet import Residual, ResNet
from posecnn_ros.objects.codes import BITS, SPLITS


class CloseUps(NamedTuple):
    """n close-ups, in which the instance in the middle shows in m cells."""

    pictures: Tensor  # (n, CLOSE_UP, CLOSE_UP, 3) uint8
    classes: Tensor  # (n,)
    masks: Tensor  # (n, 2 cells, 2 cells) the share of each half cell that shows the instance
    cells: Tensor  # (m, 3) close-up, row, column
    points: Tensor  # (m, 3) folded
    leaves: Tensor  # (m,) their codes


class SurfaceNetwork(nn.Module):
    """From close-ups and their classes to mask logits (n, 2 cells, 2 cells) and features (n, cells, cells, features).

    Each bit of a code is read from a cell's features by weights of its own node, so given the bits before it.
    A fine bit is then one border to learn and not hundreds of stripes, which suits short training.
    `coordinates` reads the point itself from the same features: the plain regression that codes are compared with.
    """

    backbone: Backbone | ResNet
    planes: Tensor
    background_weight = 1.0  # in the loss of PoseCNN's labels

    def __init__(self, classes: int, channels: int) -> None:
        super().__init__()
        side = CLOSE_UP // (2 * CLOSE_UP_STRIDE)
        # Where a cell lies and which object is meant: that is how one of several touching copies is singled out.
        self.place = nn.Parameter(torch.zeros(channels, side, side))
        self.meant = nn.Parameter(torch.zeros(classes, channels))

    def add_readouts(self, classes: int, features: int) -> None:
        self.bits = nn.Parameter(torch.zeros(classes, SPLITS, features + 1))
        self.coordinates = nn.Parameter(torch.zeros(classes, 3, features + 1))
        self.register_buffer("planes", torch.zeros(classes, SPLITS * 4))

    def begin(self, trained: Backbone) -> None:
        """Take first weights for the backbone, from PoseCNN's own where they fit."""
        raise NotImplementedError


class SmallSurface(SurfaceNetwork):
    backbone: Backbone

    def __init__(self, classes: int) -> None:
        fine, middle, coarse = Backbone.channels
        super().__init__(classes, fine)
        self.backbone = Backbone()
        self.from_coarse = conv_norm(coarse, middle, relu=False)
        self.mix_middle = conv_norm(middle, 96, 3)
        self.from_middle = conv_norm(96, 64, relu=False)
        self.from_fine = conv_norm(fine, 64, relu=False)
        self.mix_fine = conv_norm(64, 64, 3)
        self.from_finest = conv_norm(32, 32)
        self.reduce = conv_norm(64, 32, relu=False)
        self.mix_finest = conv_norm(32, 32, 3)
        self.embed = conv_norm(64 + 32, 64)
        self.features = nn.Conv2d(64, 32, 1)
        self.mask = nn.Conv2d(64, 4, 1)
        self.add_readouts(classes, 32)

    def begin(self, trained: Backbone) -> None:
        self.backbone.load_state_dict(trained.state_dict())

    def forward(self, pictures: Tensor, classes: Tensor) -> tuple[Tensor, Tensor]:
        stages = self.backbone.blocks
        finest = stages[0](self.backbone.stem(normalised(pictures)))
        fine = stages[1](finest) + self.place + self.meant[classes][:, :, None, None]
        middle = stages[2](fine)
        middle = self.mix_middle(middle + doubled(self.from_coarse(stages[3](middle))))
        fine = self.mix_fine((self.from_fine(fine) + doubled(self.from_middle(middle))).relu())
        finest = self.mix_finest((self.from_finest(finest) + doubled(self.reduce(fine))).relu())
        hidden = self.embed(torch.cat([finest, doubled(fine)], 1))
        return functional.pixel_shuffle(self.mask(hidden), 2)[:, 0], self.features(hidden).permute(0, 2, 3, 1)


class LargeSurface(SurfaceNetwork):
    """Five times the arithmetic, for many objects or for distance from colour alone."""

    backbone: ResNet
    background_weight = 0.3  # it tells a look-alike from the object, so PoseCNN had better propose both than neither

    def __init__(self, classes: int) -> None:
        super().__init__(classes, 128)
        self.backbone = ResNet()
        self.coarse = nn.Sequential(conv_norm(256, 192, 3, 2), conv_norm(192, 192, 3), conv_norm(192, 192, relu=False))
        self.from_middle = conv_norm(256, 192, relu=False)
        self.mix_middle = nn.Sequential(Residual(192, 192), conv_norm(192, 128, relu=False))
        self.from_fine = conv_norm(128, 128, relu=False)
        self.mix_fine = Residual(128, 128)
        self.reduce = conv_norm(128, 64, relu=False)
        self.from_finest = conv_norm(64, 64, relu=False)
        # Pooling loses where in a cell an edge lies.
        self.from_stem = nn.Sequential(nn.Conv2d(64, 64, 2, 2, bias=False), nn.BatchNorm2d(64))
        self.mix_finest = Residual(64, 64)
        self.embed = conv_norm(64 + 128, 128)
        self.features = nn.Conv2d(128, 48, 1)
        self.mask = nn.Conv2d(128, 4, 1)
        self.add_readouts(classes, 48)

    def begin(self, trained: Backbone) -> None:
        self.backbone.load_imagenet()

    def forward(self, pictures: Tensor, classes: Tensor) -> tuple[Tensor, Tensor]:
        stem = self.backbone.stem(normalised(pictures))
        finest = self.backbone.layer1(functional.max_pool2d(stem, 3, 2, 1))
        fine = self.backbone.layer2(finest) + self.place + self.meant[classes][:, :, None, None]
        middle = self.backbone.layer3(fine)
        middle = self.mix_middle((self.from_middle(middle) + doubled(self.coarse(middle))).relu())
        fine = self.mix_fine((self.from_fine(fine) + doubled(middle)).relu())
        finest = self.mix_finest((self.from_finest(finest) + self.from_stem(stem) + doubled(self.reduce(fine))).relu())
        hidden = self.embed(torch.cat([finest, doubled(fine)], 1))
        return functional.pixel_shuffle(self.mask(hidden), 2)[:, 0], self.features(hidden).permute(0, 2, 3, 1)


def surface_objective(network: SurfaceNetwork, batch: CloseUps) -> dict[str, Tensor]:
    masks, features = quickly(network, batch.pictures, batch.classes)
    owner, row, column = batch.cells.T
    features, classes = functional.pad(features[owner, row, column], (0, 1), value=1), batch.classes[owner]

    path = batch.leaves[:, None] >> torch.arange(BITS, -1, -1, device=owner.device)
    nodes = classes[:, None] * SPLITS + path[:, :-1]
    logits = (functional.embedding(nodes, network.bits.flatten(0, 1)) * features[:, None]).sum(2)
    wrong = functional.binary_cross_entropy_with_logits(logits, (path[:, 1:] & 1).float(), reduction="none")
    split = network.planes.view(-1, 4).any(1)[nodes]
    regressed = (
        functional.embedding(classes, network.coordinates.flatten(1)).unflatten(1, (3, -1)) @ features[..., None]
    )
    cells = max(len(owner), 1)
    return {
        "mask": 4 * functional.binary_cross_entropy_with_logits(masks, batch.masks),
        "code": 0.4 * (wrong * split).sum() / cells,
        "point": 3 * (regressed[..., 0] - batch.points).norm(dim=1).sum() / cells,
    }
