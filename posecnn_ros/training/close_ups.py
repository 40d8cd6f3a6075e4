"""What the surface network learns from: one instance at a time, framed about as well as voting would frame it."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
import torch

from posecnn_ros.geometry.transforms import invert, move
from posecnn_ros.network.close_up import close_up, framing, regridded
from posecnn_ros.network.layout import CLOSE_UP, CLOSE_UP_STRIDE
from posecnn_ros.network.surface import CloseUps
from posecnn_ros.objects.codes import encode, folded
from posecnn_ros.objects.known import KnownObject
from posecnn_ros.synthesis.pictures import Pictures
from posecnn_ros.synthesis.scenes import Shot
from posecnn_ros.synthesis.sensor import degrade
from posecnn_ros.training.crops import any_roll, centres_and_sizes, occlude

SIDE = CLOSE_UP // CLOSE_UP_STRIDE
EMPTY = 0.06  # share of close-ups that frame no instance, as a false detection would
_CELLS = np.indices((SIDE, SIDE)).reshape(2, -1).T  # row, column


class Sample(NamedTuple):
    picture: np.ndarray
    label: int  # the class
    mask: np.ndarray
    cells: np.ndarray
    points: np.ndarray  # folded


def frame_one(rng: np.random.Generator, shot: Shot, objects: Sequence[KnownObject], pictures: Pictures) -> Sample:
    camera, (centres, sizes) = shot.camera, centres_and_sizes(shot, objects)
    pixels = camera.project(centres)
    shown = 16 * np.bincount(shot.instances[::4, ::4].ravel(), minlength=len(sizes) + 1)[1:] / sizes**2
    odds = np.where(shown > 0.04, np.minimum(shown / 0.2, 1) ** 2, 0) + 1e-9
    index = rng.choice(len(odds), p=odds / odds.sum())
    label, owner, slip = shot.classes[index], index + 1, rng.choice([1, 1, 1, 2.5])
    centre = pixels[index] + rng.normal(0, 0.02 * slip * sizes[index], 2)
    if rng.random() < EMPTY and shot.exhaustive:
        elsewhere = rng.uniform(0, 1, 2) * (camera.width, camera.height)
        if (np.linalg.norm(pixels - elsewhere, axis=1) > 0.25 * sizes)[shot.classes == label].all():
            centre, owner = elsewhere, -1
    frame = framing(centre, sizes[index] * np.exp(rng.normal(0, 0.05 * slip)), any_roll(rng))

    picture = close_up(shot.colour, frame)
    flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    mask = (cv2.warpAffine(shot.instances, frame, (CLOSE_UP, CLOSE_UP), flags=flags) == owner).astype(np.float32)
    occlude(rng, pictures, picture, mask, rng.choice([0, 0, 0, 0, 1, 1]))

    at = np.column_stack([_CELLS[:, ::-1], np.ones(len(_CELLS))]) @ regridded(frame, CLOSE_UP_STRIDE).T
    u, v = at.round().astype(int).clip(0, (camera.width - 1, camera.height - 1)).T
    shows = cv2.resize(mask, (SIDE, SIDE), interpolation=cv2.INTER_AREA).ravel() > 0.4
    shows &= (shot.instances[v, u] == owner) & (label < len(objects))
    points = move(invert(shot.T_camera_object[index]), camera.unproject(at[shows], shot.depth[v, u][shows]))
    mask = cv2.resize(mask, (2 * SIDE, 2 * SIDE), interpolation=cv2.INTER_AREA)
    return Sample(
        degrade(rng, picture), label, mask, _CELLS[shows], folded(objects[label], points) if len(points) else points
    )


def collate(samples: Sequence[Sample], planes: np.ndarray) -> CloseUps:
    """`planes` is (classes, SPLITS, 4)."""
    cells = [np.column_stack([np.full(len(each.cells), i), each.cells]) for i, each in enumerate(samples)]
    return CloseUps(
        torch.tensor(np.array([each.picture for each in samples])),
        torch.tensor([each.label for each in samples]),
        torch.tensor(np.array([each.mask for each in samples])),
        torch.tensor(np.concatenate(cells)),
        torch.tensor(np.concatenate([each.points for each in samples]), dtype=torch.float32),
        torch.tensor(np.concatenate([encode(planes[each.label], each.points) for each in samples])),
    )
