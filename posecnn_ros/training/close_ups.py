"""What the surface network learns from: one instance at a time, framed about as well as voting would frame it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
import torch

from posecnn_ros.geometry.transforms import invert, move
from posecnn_ros.network.close_up import close_up, framing, regridded
from posecnn_ros.network.layout import CLOSE_UP, CLOSE_UP_SPAN, CLOSE_UP_STRIDE
from posecnn_ros.network.surface import CloseUps
from posecnn_ros.objects.codes import encode, folded
from posecnn_ros.objects.known import KnownObject
from posecnn_ros.synthesis.pictures import Pictures
from posecnn_ros.synthesis.scenes import Shot
from posecnn_ros.synthesis.sensor import degrade
from posecnn_ros.training.crops import any_roll, centres_and_sizes, occlude

# Shares of close-ups that frame a look-alike or another class's object, as a false detection would.
ELSEWHERE, MISTAKEN = 0.05, 0.03


class Sample(NamedTuple):
    picture: np.ndarray
    label: int  # the class
    mask: np.ndarray
    cells: np.ndarray
    points: np.ndarray  # folded


class Framer:
    """Takes any number of close-ups from one shot."""

    def __init__(self, shot: Shot, objects: Sequence[KnownObject]) -> None:
        self.shot, self._objects = shot, objects
        centres, self._sizes = centres_and_sizes(shot, objects)
        self._pixels = shot.camera.project(centres)
        shown = 16 * np.bincount(shot.instances[::4, ::4].ravel(), minlength=len(centres) + 1)[1:] / self._sizes**2
        self._odds = np.cumsum(np.where(shown > 0.04, np.minimum(shown / 0.17, 1) ** 2, 0) + 1e-9)

    def take(self, rng: np.random.Generator, pictures: Pictures) -> Sample:
        shot, camera, side, cells = self.shot, self.shot.camera, CLOSE_UP, CLOSE_UP // CLOSE_UP_STRIDE
        index, label, centre, size = self._aim(rng)
        owner, frame = index + 1 or -1, framing(centre, size, any_roll(rng))

        # A camera's blur and noise belong to its own pixels, so a small object is enlarged only after them.
        native = min(side, math.ceil(1.15 * CLOSE_UP_SPAN * size))
        picture, flags = close_up(shot.colour, regridded(frame, side / native), native), cv2.WARP_INVERSE_MAP
        mask = (cv2.warpAffine(shot.instances, frame, (side, side), flags=flags) == owner).astype(np.float32)
        if rng.random() < 0.3:
            clear = np.ones((native, native), np.float32)
            occlude(rng, pictures, picture, clear, 1, native / CLOSE_UP)
            mask *= cv2.resize(clear, (side, side))
        picture = cv2.resize(degrade(rng, picture), (side, side))

        mask = cv2.resize(mask, (2 * cells, 2 * cells), interpolation=cv2.INTER_AREA)
        shows = np.argwhere(cv2.resize(mask, (cells, cells), interpolation=cv2.INTER_AREA) > 0.4)
        grid = regridded(frame, CLOSE_UP_STRIDE)
        at = shows[:, ::-1] @ grid[:, :2].T + grid[:, 2]
        u, v = at.round().astype(int).clip(0, (camera.width - 1, camera.height - 1)).T
        own = (shot.instances[v, u] == owner) & (label < len(self._objects))
        points = move(invert(shot.T_camera_object[index]), camera.unproject(at[own], shot.depth[v[own], u[own]]))
        return Sample(picture, label, mask, shows[own], folded(self._objects[label], points) if own.any() else points)

    def _aim(self, rng: np.random.Generator) -> tuple[int, int, np.ndarray, float]:
        """The instance or -1, the class that is asked for, and the centre and size that voting might give."""
        shot, index = self.shot, int(np.searchsorted(self._odds, rng.random() * self._odds[-1]))
        label, slip, chance = shot.classes[index], 1 if rng.random() < 0.7 else 2.5, rng.random()
        centre = self._pixels[index] + rng.normal(0, 0.02 * slip * self._sizes[index], 2)
        size = self._sizes[index] * np.exp(rng.normal(0, 0.05 * slip))
        if chance < ELSEWHERE + MISTAKEN and shot.exhaustive:
            where, asked = self._look_alike(rng, index), label
            if chance < MISTAKEN and len(self._objects) > 1:
                where, asked = centre, rng.integers(len(self._objects))
            if (np.linalg.norm(self._pixels - where, axis=1) > 0.25 * self._sizes)[shot.classes == asked].all():
                return -1, asked, where, size
        return index, label, centre, size

    def _look_alike(self, rng: np.random.Generator, index: int) -> np.ndarray:
        """Of some pixels that show nothing of this instance's class, the one most like it in colour."""
        shot = self.shot
        own = shot.colour[::4, ::4][shot.instances[::4, ::4] == index + 1]
        v, u = rng.integers(shot.instances.shape, size=(60, 2)).T
        gaps = np.abs(shot.colour[v, u] - own.sum(0) / max(len(own), 1)).sum(1)
        best = np.argmin(gaps + 1e3 * (np.r_[-1, shot.classes][shot.instances[v, u]] == shot.classes[index]))
        return np.array([u[best], v[best]], float)


def collate(samples: Sequence[Sample], planes: np.ndarray) -> CloseUps:
    """`planes` is (classes, SPLITS, 4)."""
    cells = [np.column_stack([np.full(len(each.cells), i), each.cells]) for i, each in enumerate(samples)]
    return CloseUps(
        torch.from_numpy(np.array([each.picture for each in samples])),
        torch.tensor([each.label for each in samples]),
        torch.from_numpy(np.array([each.mask for each in samples])),
        torch.tensor(np.concatenate(cells)),
        torch.tensor(np.concatenate([each.points for each in samples]), dtype=torch.float32),
        torch.tensor(np.concatenate([encode(planes[each.label], each.points) for each in samples])),
    )
