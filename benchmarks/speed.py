"""Time from a decoded frame to ranked targets, beside the convolutions of the paper's backbone."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import torch
from common import Rows, milliseconds

from jenga_select.selection.selector import Selector
from posecnn_ros.estimator import Estimator
from posecnn_ros.frame import Frame
from posecnn_ros.geometry.transforms import unit
from posecnn_ros.objects.model import load_model
from posecnn_ros.sources.inputs import read_captures

VGG16 = [(64, 2), (128, 2), (256, 3), (512, 3), (512, 3)]  # channels and convolutions of each block


@torch.inference_mode()
def _vgg16() -> float:
    layers: list[torch.nn.Module] = []
    inputs = 3
    for channels, count in VGG16:
        for _ in range(count):
            layers += [torch.nn.Conv2d(inputs, channels, 3, padding=1), torch.nn.ReLU(inplace=True)]
            inputs = channels
        layers.append(torch.nn.MaxPool2d(2))
    run = partial(torch.nn.Sequential(*layers[:-1]), torch.rand(1, 3, 480, 640))
    return float(np.median([milliseconds(run) for _ in range(6)][1:]))


def _wide(frame: Frame) -> Frame:
    """As a D435i's 1280x720 mode would show it: half as fine again, and wider."""
    assert frame.depth is not None
    colour, depth = (
        cv2.copyMakeBorder(cv2.resize(image, (960, 720), interpolation=how), 0, 0, 160, 160, cv2.BORDER_REPLICATE)
        for image, how in ((frame.colour, cv2.INTER_LINEAR), (frame.depth, cv2.INTER_NEAREST_EXACT))
    )
    camera = frame.camera.resized(960, 720)
    return Frame(colour, depth, camera._replace(cx=camera.cx + 160, width=1280))


def measure(shared: Path) -> Rows:
    model, peer = load_model(), _vgg16()
    yield "VGG16's convolutions, fp32 torch", {"median_ms": round(peer)}
    estimator, selector = Estimator(model), Selector(model)
    estimator.warm_up()
    selector.warm_up()
    captures = list(read_captures(shared / "data/stacks"))

    def rank(frame: Frame, up: np.ndarray) -> None:
        selector.select(estimator.estimate(frame), up)

    changes: dict[str, Callable[[Frame], Frame]] = {
        "640x480 RGB-D": lambda frame: frame,
        "640x480 colour": lambda frame: replace(frame, depth=None),
        "1280x720 RGB-D": _wide,
    }
    for label, change in changes.items():
        times = [milliseconds(partial(rank, change(each.frame), unit(each.imu[-1].acceleration))) for each in captures]
        median, p99 = np.percentile(times, [50, 99])
        yield label, {"median_ms": round(median, 1), "p99_ms": round(p99, 1), "times_faster": round(peer / median, 1)}
