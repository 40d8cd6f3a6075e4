"""What PoseCNN learns from: parts of shots, with the instance, centre, size and rotation in each cell."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import torch

from posecnn_ros.geometry.transforms import ray_rotation, turn
from posecnn_ros.network import layout
from posecnn_ros.network.losses import UNKNOWN, Batch
from posecnn_ros.objects.known import KnownObject
from posecnn_ros.objects.model import FOCAL
from posecnn_ros.synthesis.pictures import Pictures
from posecnn_ros.synthesis.scenes import Shot
from posecnn_ros.synthesis.sensor import degrade

SIDE = 224
RIM = 2  # cells around an object that count as background where other objects may be unlabelled


@dataclass(frozen=True)
class Crop:
    picture: np.ndarray
    instances: np.ndarray
    classes: np.ndarray
    centres: np.ndarray
    sizes: np.ndarray
    rotations: np.ndarray


def cut(
    rng: np.random.Generator, shot: Shot, objects: Sequence[KnownObject], pictures: Pictures, focal: float = FOCAL
) -> Crop:
    """A turned, zoomed part of a shot. That is a rolled camera with another lens, so poses stay exact."""
    camera = shot.camera
    zoom = focal * shot.zoom / camera.fx * np.exp(rng.uniform(-0.25, 0.2))
    R = turn((0, 0, any_roll(rng)))
    middle = rng.uniform(0.2, 0.8, 2) * (camera.width, camera.height)
    on_objects = np.argwhere(shot.instances[::8, ::8])
    if len(on_objects) and rng.random() < 0.85:
        middle = 0.75 * 8 * rng.choice(on_objects)[::-1] + 0.25 * middle
    linear = zoom * R[:2, :2]
    warp = np.column_stack([linear, SIDE / 2 - linear @ middle])
    picture = cv2.warpAffine(shot.colour, warp, (SIDE, SIDE))
    instances = cv2.warpAffine(shot.instances, warp, (SIDE, SIDE), flags=cv2.INTER_NEAREST)
    occlude(rng, pictures, picture, instances, rng.choice([0, 0, 0, 1, 2, 4]))

    cells = instances[layout.STRIDE // 2 :: layout.STRIDE, layout.STRIDE // 2 :: layout.STRIDE]
    seen = np.setdiff1d(cells, 0)
    classes, poses = shot.classes[seen - 1], shot.T_camera_object[seen - 1]
    centres, sizes = (each[seen - 1] for each in centres_and_sizes(shot, objects))
    around = cv2.dilate(cells, np.ones((2 * RIM + 1,) * 2, np.uint8)) > 0
    return Crop(
        degrade(rng, picture),
        np.where(cells > 0, np.searchsorted(seen, cells), np.where(around | shot.exhaustive, -1, UNKNOWN)),
        classes,
        camera.project(centres) @ linear.T + warp[:, 2],
        zoom * sizes,
        ray_rotation(centres @ R.T).transpose(0, 2, 1) @ R @ poses[:, :3, :3],
    )


def centres_and_sizes(shot: Shot, objects: Sequence[KnownObject]) -> tuple[np.ndarray, np.ndarray]:
    """Each instance's centre in the camera's frame, and its diameter on the picture."""
    middles = np.array([*(obj.centre for obj in objects), np.zeros(3)])
    diameters = np.array([*(obj.diameter for obj in objects), 1.0])  # the last is for objects with no mesh
    poses, classes = shot.T_camera_object, np.minimum(shot.classes, len(objects))
    centres = np.einsum("nij,nj->ni", poses[:, :3, :3], middles[classes]) + poses[:, :3, 3]
    return centres, shot.camera.fx * np.minimum(diameters[classes] / np.maximum(centres[:, 2], 1e-6), 1)


def any_roll(rng: np.random.Generator) -> float:
    """Cameras are mostly upright."""
    return rng.normal(0, 0.38) if rng.random() < 0.8 else rng.uniform(-np.pi, np.pi)


def occlude(
    rng: np.random.Generator, pictures: Pictures, picture: np.ndarray, labels: np.ndarray, count: int, scale: float = 1
) -> None:
    """Paste `count` cut-outs over a square picture, and clear the labels under them."""
    for _ in range(count if pictures.cutouts else 0):
        cutout = pictures.cutouts[rng.integers(len(pictures.cutouts))]
        zoom = min(1.0, scale * rng.uniform(25, 90) / max(cutout.shape))
        warp = cv2.getRotationMatrix2D((0, 0), rng.uniform(0, 360), zoom)
        warp[:, 2] = rng.uniform(0, len(picture), 2)
        placed = cv2.warpAffine(cutout, warp, labels.shape)
        covered = placed[..., 3] > 127
        picture[covered], labels[covered] = placed[covered, :3] * rng.uniform(0.5, 1), 0


def collate(crops: Sequence[Crop]) -> Batch:
    firsts = np.cumsum([0, *(len(crop.classes) for crop in crops)])
    instances = [np.where(c.instances < 0, c.instances, c.instances + i) for c, i in zip(crops, firsts, strict=False)]
    return Batch(
        torch.from_numpy(np.array([crop.picture for crop in crops])),
        torch.tensor(np.array(instances)),
        torch.tensor(np.concatenate([crop.classes for crop in crops])),
        torch.tensor(np.concatenate([crop.centres for crop in crops]), dtype=torch.float32),
        torch.tensor(np.concatenate([crop.sizes for crop in crops]), dtype=torch.float32),
        torch.tensor(np.concatenate([crop.rotations for crop in crops]), dtype=torch.float32),
    )
