"""Cut-and-paste synthesis: cut-outs on backgrounds, scaled, blurred and overlapping.

A cut-out of a known object is not just scaled. It is laid on its mesh and seen again from the new pose, so that its
label stays exact however near the object was.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from posecnn_ros.files import read_image
from posecnn_ros.geometry.transforms import invert, move, ray_rotation, rigid, turn
from posecnn_ros.render.raster import all_moved, rasterise
from posecnn_ros.synthesis.cutouts import Cutout
from posecnn_ros.synthesis.pictures import MAX_PHOTO, Pictures
from posecnn_ros.synthesis.scenes import CAMERA

SCALES = (0.5, 1.25)
MOST_OBJECTS = 6
MAX_IOU = 0.4  # of two objects' boxes
POISSON = 0.5  # share of the objects that are cloned, not pasted plainly
BLURRED, BLUR = 0.2, (5, 15)  # share of the pictures, and pixels of horizontal motion
PATCHED, MAX_COVER = 0.1, 0.5  # share of the pictures, and of an object that its patch may hide
SIZE = (CAMERA.width, CAMERA.height)


class Placed(NamedTuple):
    cutout: Cutout
    picture: np.ndarray  # RGB, as large as the whole
    mask: np.ndarray
    depth: np.ndarray  # 0 if it has no mesh
    T_camera_object: np.ndarray | None

    @property
    def box(self) -> np.ndarray:
        """Left, top, right, bottom."""
        left, top, width, height = cv2.boundingRect(self.mask.view(np.uint8))
        return np.array([left, top, left + width, top + height])


class Collage(NamedTuple):
    colour: np.ndarray
    instances: np.ndarray  # uint16: an index into `placed` plus one, or 0
    placed: list[Placed]
    blur: int  # pixels, or 0
    patched: bool


class Paster:
    def __init__(self, cutouts: Sequence[Cutout], backgrounds: Sequence[Path], pictures: Pictures) -> None:
        self._backgrounds, self._pictures = backgrounds, pictures
        self._groups = [[c for c in cutouts if c.name == name] for name in dict.fromkeys(c.name for c in cutouts)]

    def collage(self, rng: np.random.Generator) -> Collage:
        placed: list[Placed] = []
        for _ in range(rng.integers(1, MOST_OBJECTS + 1)):
            group = self._groups[rng.integers(len(self._groups))]
            new = _placed(rng, group[rng.integers(len(group))])
            if new.mask.any() and all(iou(new.box, other.box) <= MAX_IOU for other in placed):
                placed.append(new)
        if not placed:
            return self.collage(rng)
        placed.sort(key=lambda each: -each.depth.max())
        blur = int(rng.integers(BLUR[0], BLUR[1] + 1)) * (rng.random() < BLURRED)
        colour, instances = self._background(rng), np.zeros(SIZE[::-1], np.uint16)
        for label, each in enumerate(placed, 1):
            colour = _pasted(colour, each, rng.random() < POISSON, blur)
            instances[each.mask] = label
        if patched := rng.random() < PATCHED:
            left, top, right, bottom = placed[rng.integers(len(placed))].box
            sides = (np.array([right - left, bottom - top]) * rng.uniform(0.2, MAX_COVER**0.5, 2)).astype(int) + 1
            x, y = rng.integers((left, top), np.maximum((right, bottom) - sides, (left, top)) + 1)
            window = np.s_[y : y + sides[1], x : x + sides[0]]
            colour[window], instances[window] = self._texture(rng)[window], 0
        return Collage(colour, instances, placed, blur, patched)

    def _texture(self, rng: np.random.Generator) -> np.ndarray:
        return cv2.resize(self._pictures.textures[rng.integers(len(self._pictures.textures))], SIZE)

    def _background(self, rng: np.random.Generator) -> np.ndarray:
        if not self._backgrounds:
            return self._texture(rng)
        photo = read_image(self._backgrounds[int(rng.integers(len(self._backgrounds)))], most=MAX_PHOTO)
        width, height = np.maximum(
            np.multiply(SIZE, min(np.divide(photo.shape[1::-1], SIZE)) * rng.uniform(0.7, 1)), 1
        ).astype(int)
        x, y = rng.integers(np.subtract(photo.shape[1::-1], (width, height)) + 1)
        return cv2.resize(photo[y : y + height, x : x + width], SIZE, interpolation=cv2.INTER_AREA)


def iou(a: np.ndarray, b: np.ndarray) -> float:
    shared = np.maximum(np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2]), 0).prod()
    return float(shared / ((a[2:] - a[:2]).prod() + (b[2:] - b[:2]).prod() - shared))


def _placed(rng: np.random.Generator, cutout: Cutout) -> Placed:
    scale, at = rng.uniform(*SCALES), rng.uniform(0.1, 0.9, 2) * SIZE
    _, picture, obj, camera, T_before = cutout
    if obj is None or camera is None or T_before is None:
        middle = np.array(picture.shape[1::-1]) / 2
        warp = cv2.getRotationMatrix2D(middle.tolist(), rng.uniform(0, 360), scale)
        warp[:, 2] += at - middle
        seen = cv2.warpAffine(picture, warp, SIZE)
        return Placed(cutout, seen[..., :3], seen[..., 3] > 127, np.zeros(SIZE[::-1], np.float32), None)

    # The same side faces the camera, from further or nearer along another ray.
    before = move(T_before, obj.centre)
    ray = CAMERA.unproject(at, np.array(1.0))
    centre = ray / np.linalg.norm(ray) * np.linalg.norm(before) / scale
    old, new = ray_rotation(np.array([before, centre]))
    R = new @ turn((0, 0, rng.normal(0, 0.3))) @ old.T @ T_before[:3, :3]
    T = rigid(R, centre - R @ obj.centre)
    depth = rasterise(all_moved(T, obj.mesh.vertices), obj.mesh.faces, CAMERA)[0]
    rows, columns = np.nonzero(depth)
    points = move(T_before @ invert(T), CAMERA.unproject(np.column_stack([columns, rows]), depth[rows, columns]))
    sources = np.full((*depth.shape, 2), -9, np.float32)
    sources[rows, columns] = camera.project(points)
    seen = cv2.remap(picture, sources[..., 0], sources[..., 1], cv2.INTER_LINEAR)
    return Placed(cutout, seen[..., :3], seen[..., 3] > 127, depth, T)


def _pasted(colour: np.ndarray, placed: Placed, poisson: bool, blur: int) -> np.ndarray:
    left, top, right, bottom = (placed.box + np.array([-12, -12, 12, 12])).clip(0, 2 * SIZE)
    window = np.s_[top:bottom, left:right]
    mask, under = placed.mask[window].astype(np.uint8), colour[window].copy()
    front = np.where(mask[..., None] > 0, placed.picture[window], under)
    if poisson:
        # The seam runs a little outside the object, against a surround of its own mean colour, so that its outline
        # survives while its brightness and tint follow the background part of the way.
        surround = np.where(mask[..., None] > 0, front, (0.6 * under + 0.4 * front[mask > 0].mean(0)).astype(np.uint8))
        whole = np.full(mask.shape, 255, np.uint8)
        middle = (mask.shape[1] // 2, mask.shape[0] // 2)
        front = cv2.seamlessClone(surround, under, whole, middle, cv2.NORMAL_CLONE)
    kernel = (max(blur, 1), 1)
    alpha = cv2.blur(mask.astype(np.float32), kernel)[..., None]
    blurred = cv2.blur(front.astype(np.float32) * mask[..., None], kernel)
    colour[window] = (blurred + (1 - alpha) * under + 0.5).clip(0, 255)
    return colour
