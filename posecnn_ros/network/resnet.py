"""The large surface network's backbone: ResNet-18 up to stride 16 (He et al. 2016), named as in timm's checkpoint."""

from torch import Tensor, nn

from posecnn_ros.network.backbone import load_by_name

IMAGENET_WEIGHTS = "timm/resnet18.tv_in1k"


class Residual(nn.Module):
    """Where it widens, it also halves the picture."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = 1 if inputs == outputs else 2
        self.conv1, self.bn1 = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs)
        self.conv2, self.bn2 = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False), nn.BatchNorm2d(outputs)
        self.downsample = nn.Sequential()
        if stride > 1:
            self.downsample.extend([nn.Conv2d(inputs, outputs, 1, stride, bias=False), nn.BatchNorm2d(outputs)])

    def forward(self, x: Tensor) -> Tensor:
        return (self.downsample(x) + self.bn2(self.conv2(self.bn1(self.conv1(x)).relu_()))).relu_()


class ResNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv1, self.bn1 = nn.Conv2d(3, 64, 7, 2, 3, bias=False), nn.BatchNorm2d(64)
        self.layer1, self.layer2, self.layer3 = (
            nn.Sequential(Residual(inputs, outputs), Residual(outputs, outputs))
            for inputs, outputs in ((64, 64), (64, 128), (128, 256))
        )

    def load_imagenet(self) -> None:
        load_by_name(IMAGENET_WEIGHTS, {"": self})

    def early_layers(self) -> list[nn.Module]:
        return [self.conv1, self.bn1, self.layer1]

    def stem(self, image: Tensor) -> Tensor:
        return self.bn1(self.conv1(image)).relu_()
