"""What flows through the pipeline: a frame in, a scene of poses and masks out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from posecnn_ros.errors import InputError
from posecnn_ros.geometry.camera import Camera
from posecnn_ros.objects.known import KnownObject

NO_READING = 1e6  # metres, from which a number stands for none; below it, a wrong unit can still be named


@dataclass(frozen=True)
class Frame:
    colour: np.ndarray  # (h, w, 3) uint8 RGB
    depth: np.ndarray | None  # (h, w) float32 metres, aligned to colour, 0 where there is no reading
    camera: Camera

    def __post_init__(self) -> None:
        _check_sizes(self.camera, colour=self.colour, depth=self.depth)


@dataclass(frozen=True)
class Detection:
    obj: KnownObject
    T_camera_object: np.ndarray
    score: float  # 0 to 1: how well the pose explains the picture
    track: int = 0  # the same for one object in successive frames; 0 if it is not being followed

    def __str__(self) -> str:
        place = ", ".join(f"{value:.3f}" for value in self.T_camera_object[:3, 3])
        return f"{self.obj.name} at ({place}) m, score {self.score:.2f}"


@dataclass(frozen=True)
class Blob:
    """An object that has no mesh, and so no pose."""

    name: str
    score: float


@dataclass(frozen=True)
class Scene:
    detections: list[Detection]  # best score first
    instances: np.ndarray  # (h, w) uint16: the visible detection's index plus one, or 0
    depth: np.ndarray | None
    camera: Camera
    blobs: Sequence[Blob] = ()  # in `instances` they are numbered on from the detections
    problem: str = ""  # why there may be no detections

    def __post_init__(self) -> None:
        _check_sizes(self.camera, instance=self.instances, depth=self.depth)


def _check_sizes(camera: Camera, **images: np.ndarray | None) -> None:
    for name, image in images.items():
        if image is not None and image.shape[:2] != (camera.height, camera.width):
            raise InputError(
                f"the {name} image is {image.shape[1]}x{image.shape[0]}, but the colour camera's "
                f"intrinsics are for {camera.width}x{camera.height}"
            )


def depth_in_metres(raw: np.ndarray, scale: float) -> np.ndarray:
    """A sensor's depth image as a Frame holds it; `scale` is metres per unit."""
    if raw.ndim != 2:
        raise InputError(f"the depth image has {raw.shape[2]} channels instead of one")
    if raw.dtype.itemsize == 1:
        raise InputError("the depth image has 8 bits a pixel, so it is a picture of the depth and not the readings")
    depth = np.multiply(raw, np.float32(scale), dtype=np.float32)
    if raw.dtype.kind != "u":
        depth[~((depth > 0) & (depth < NO_READING))] = 0
    return depth
