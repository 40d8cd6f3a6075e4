"""The default backbone: MobileNetV4-Conv-S up to stride 32 (Qin et al. 2024).

Modules are named as in timm's checkpoint, so that its ImageNet weights load without timm.
"""

from collections import OrderedDict
from collections.abc import Mapping
from pathlib import Path

import torch
from torch import nn
from torch.nn import functional

from posecnn_ros.files import reading
from posecnn_ros.network.precision import FullConv2d

IMAGENET_WEIGHTS = "timm/mobilenetv4_conv_small.e2400_r224_in1k"


def load_by_name(repository: str, modules: Mapping[str, nn.Module]) -> None:
    """Fill each module from the weights on huggingface.co whose names begin with its key."""
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file

    with reading(Path(repository), "the backbone from huggingface.co"):
        weights = load_file(hf_hub_download(repository, "model.safetensors"))
    for prefix, module in modules.items():
        own = {k: v for k, v in module.state_dict().items() if not k.endswith("num_batches_tracked")}
        module.load_state_dict(module.state_dict() | {k: weights[prefix + k].view(v.shape) for k, v in own.items()})


def normalised(pictures: torch.Tensor) -> torch.Tensor:
    """From (n, h, w, 3) uint8 RGB to what networks trained on ImageNet expect."""
    mean, spread = 255 * torch.tensor([(0.485, 0.456, 0.406), (0.229, 0.224, 0.225)], device=pictures.device)
    return (pictures.permute(0, 3, 1, 2).float() - mean.view(3, 1, 1)) * (1 / spread).view(3, 1, 1)


def doubled(x: torch.Tensor) -> torch.Tensor:
    return functional.interpolate(x, scale_factor=2.0, mode="bilinear")


def conv_norm(
    inputs: int,
    outputs: int,
    kernel: int = 1,
    stride: int = 1,
    *,
    depthwise: bool = False,
    relu: bool = True,
    norm_name: str = "bn",
) -> nn.Sequential:
    groups, kind = (inputs, FullConv2d) if depthwise else (1, nn.Conv2d)
    layers: OrderedDict[str, nn.Module] = OrderedDict()
    layers["conv"] = kind(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False)
    layers[norm_name] = nn.BatchNorm2d(outputs)
    if relu:
        layers["relu"] = nn.ReLU(inplace=True)
    return nn.Sequential(layers)


class Bottleneck(nn.Sequential):
    """An inverted bottleneck with optional depthwise kernels before and inside the expansion."""

    def __init__(self, inputs: int, wide: int, outputs: int, before: int, inside: int, stride: int = 1) -> None:
        super().__init__()
        if before:
            self.dw_start = conv_norm(inputs, inputs, before, depthwise=True, relu=False)
        self.pw_exp = conv_norm(inputs, wide)
        if inside:
            self.dw_mid = conv_norm(wide, wide, inside, stride, depthwise=True)
        self.pw_proj = conv_norm(wide, outputs, relu=False)
        self.residual = stride == 1

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        y = super().forward(x)
        return x + y if self.residual else y


class Backbone(nn.Module):
    channels = (64, 96, 128)  # at strides 8, 16 and 32

    def __init__(self) -> None:
        super().__init__()
        self.conv_stem = nn.Conv2d(3, 32, 3, 2, 1, bias=False)
        self.bn1 = nn.BatchNorm2d(32)
        plain = [[(32, 32, 3, 2), (32, 32, 1, 1)], [(32, 96, 3, 2), (96, 64, 1, 1)]]
        inverted = [
            [(64, 192, 96, 5, 5, 2), *[(96, 192, 96, 0, 3)] * 4, (96, 384, 96, 3, 0)],
            [
                (96, 576, 128, 3, 3, 2),
                (128, 512, 128, 5, 5),
                (128, 512, 128, 0, 5),
                (128, 384, 128, 0, 5),
                *[(128, 512, 128, 0, 3)] * 2,
            ],
        ]
        self.blocks = nn.ModuleList(
            [nn.Sequential(*(conv_norm(*row, norm_name="bn1") for row in rows)) for rows in plain]
            + [nn.Sequential(*(Bottleneck(*row) for row in rows)) for rows in inverted]
        )

    def early_layers(self) -> list[nn.Module]:
        return [self.conv_stem, self.bn1, self.blocks[0]]

    def stem(self, image: torch.Tensor) -> torch.Tensor:
        return self.bn1(self.conv_stem(image)).relu_()

    def forward(self, image: torch.Tensor) -> list[torch.Tensor]:
        x = self.stem(image)
        features = []
        for stage in self.blocks:
            x = stage(x)
            features.append(x)
        return features[1:]
