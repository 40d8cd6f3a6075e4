"""An endless stream of training batches, cut from synthetic shots."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
import torch
from torch.utils.data import IterableDataset, get_worker_info

from posecnn_ros.geometry.transforms import ray_rotation, turn
from posecnn_ros.network import layout
from posecnn_ros.network.losses import Batch
from posecnn_ros.objects.known import KnownObject
from posecnn_ros.synthesis.pictures import Pictures
from posecnn_ros.synthesis.scenes import Shot, Synthesiser
from posecnn_ros.synthesis.sensor import degrade

SIDE = 224
BATCH = 16
POOL = 256  # shots kept for cutting; each batch replaces one, so each gives about BATCH crops


@dataclass(frozen=True)
class Crop:
    picture: np.ndarray
    instances: np.ndarray
    classes: np.ndarray
    centres: np.ndarray
    sizes: np.ndarray
    rotations: np.ndarray


def cut(rng: np.random.Generator, shot: Shot, objects: Sequence[KnownObject], pictures: Pictures) -> Crop:
    """A turned, zoomed part of a shot. That is a rolled camera with another lens, so poses stay exact."""
    camera = shot.camera
    zoom = layout.FOCAL / camera.fx * np.exp(rng.uniform(-0.25, 0.2))
    R = turn((0, 0, rng.normal(0, 0.3) if rng.random() < 0.7 else rng.uniform(-np.pi, np.pi)))
    middle = rng.uniform(0.2, 0.8, 2) * (camera.width, camera.height)
    on_objects = np.argwhere(shot.instances[::8, ::8])
    if len(on_objects) and rng.random() < 0.85:
        middle = 0.75 * 8 * rng.choice(on_objects)[::-1] + 0.25 * middle
    linear = zoom * R[:2, :2]
    warp = np.column_stack([linear, SIDE / 2 - linear @ middle])
    picture = cv2.warpAffine(shot.colour, warp, (SIDE, SIDE))
    instances = cv2.warpAffine(shot.instances, warp, (SIDE, SIDE), flags=cv2.INTER_NEAREST)
    for _ in range(rng.choice([0, 0, 0, 1, 2, 4]) if pictures.cutouts else 0):
        _paste(rng, pictures.cutouts[rng.integers(len(pictures.cutouts))], picture, instances)

    cells = instances[layout.STRIDE // 2 :: layout.STRIDE, layout.STRIDE // 2 :: layout.STRIDE]
    seen = np.setdiff1d(cells, 0)
    classes, poses = shot.classes[seen - 1], shot.T_camera_object[seen - 1]
    middles = np.array([obj.centre for obj in objects])[classes]
    centres = np.einsum("nij,nj->ni", poses[:, :3, :3], middles) + poses[:, :3, 3]
    diameters = np.array([obj.diameter for obj in objects])[classes]
    return Crop(
        degrade(rng, picture),
        np.where(cells > 0, np.searchsorted(seen, cells), -1),
        classes,
        camera.project(centres) @ linear.T + warp[:, 2],
        zoom * camera.fx * diameters / np.maximum(centres[:, 2], diameters),
        ray_rotation(centres @ R.T).transpose(0, 2, 1) @ R @ poses[:, :3, :3],
    )


def _paste(rng: np.random.Generator, cutout: np.ndarray, picture: np.ndarray, instances: np.ndarray) -> None:
    zoom = min(1.0, rng.uniform(25, 90) / max(cutout.shape))
    warp = cv2.getRotationMatrix2D((0, 0), rng.uniform(0, 360), zoom)
    warp[:, 2] = rng.uniform(0, SIDE, 2)
    placed = cv2.warpAffine(cutout, warp, (SIDE, SIDE))
    covered = placed[..., 3] > 127
    picture[covered], instances[covered] = placed[covered, :3] * rng.uniform(0.5, 1), 0


def collate(crops: Sequence[Crop]) -> Batch:
    firsts = np.cumsum([0, *(len(crop.classes) for crop in crops)])
    instances = [np.where(c.instances < 0, -1, c.instances + i) for c, i in zip(crops, firsts, strict=False)]
    return Batch(
        torch.tensor(np.array([crop.picture for crop in crops])),
        torch.tensor(np.array(instances)),
        torch.tensor(np.concatenate([crop.classes for crop in crops])),
        torch.tensor(np.concatenate([crop.centres for crop in crops]), dtype=torch.float32),
        torch.tensor(np.concatenate([crop.sizes for crop in crops]), dtype=torch.float32),
        torch.tensor(np.concatenate([crop.rotations for crop in crops]), dtype=torch.float32),
    )


class Batches(IterableDataset[Batch]):
    def __init__(self, objects: Sequence[KnownObject], pictures: Pictures, seed: Sequence[int]) -> None:
        self.objects, self.pictures, self.seed = objects, pictures, seed

    def __iter__(self) -> Iterator[Batch]:
        worker = get_worker_info()
        rng = np.random.default_rng([*self.seed, worker.id if worker else 0])
        synthesiser = Synthesiser(self.objects, self.pictures, rng)
        pool: list[Shot] = []
        while True:
            # A young pool fills faster, or its first shots would be seen far too often.
            for _ in range(1 if len(pool) == POOL else 4):
                pool = [*pool[1 - POOL :], replace(synthesiser.shot(), depth=np.empty(0))]
            shots = [pool[i] for i in rng.integers(len(pool), size=BATCH)]
            yield collate([cut(rng, shot, self.objects, self.pictures) for shot in shots])
