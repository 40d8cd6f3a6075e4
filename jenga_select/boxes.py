"""Oriented boxes, and whether they touch. A box is a 4x4 pose whose last row holds its half sides."""

import numpy as np
from numpy.typing import ArrayLike

from posecnn_ros.compiled import helper, kernel
from posecnn_ros.geometry.transforms import rigid
from posecnn_ros.render.raster import Vector, cross, dot, plus, row

NO_BOXES = np.empty((0, 4, 4))


def box(T_frame_box: np.ndarray, size: ArrayLike) -> np.ndarray:
    made = T_frame_box.copy()
    made[3, :3] = np.multiply(size, 0.5)
    return made


def box_between(low: ArrayLike, high: ArrayLike) -> np.ndarray:
    return box(rigid(translation=np.add(low, high) / 2), np.subtract(high, low))


def pose_of(boxes: np.ndarray) -> np.ndarray:
    poses = boxes.copy()
    poses[..., 3, :3] = 0
    return poses


def carried(T_new_old: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """Boxes in another frame; leading axes broadcast."""
    moved = T_new_old @ pose_of(boxes)
    moved[..., 3, :] = boxes[..., 3, :]
    return moved


def half_height(boxes: np.ndarray) -> np.ndarray:
    return (np.abs(boxes[..., 2, :3]) * boxes[..., 3, :3]).sum(-1)


@helper
def _axis(box: np.ndarray, i: int) -> Vector:
    return box[0, i], box[1, i], box[2, i]


@helper
def _extent(box: np.ndarray, along: Vector, margin: float) -> float:
    total = 0.0
    for i in range(3):
        total += (box[3, i] + margin) * abs(dot(_axis(box, i), along))
    return total


@kernel
def _overlap(a: np.ndarray, b: np.ndarray, margin: float) -> bool:
    """By separating axes: three of each box, and their nine cross products."""
    apart = plus(_axis(a, 3), -1.0, _axis(b, 3))
    for k in range(15):
        along = _axis(a, k) if k < 3 else _axis(b, k - 3) if k < 6 else cross(_axis(a, k // 3 - 2), _axis(b, k % 3))
        if abs(dot(apart, along)) > _extent(a, along, margin) + _extent(b, along, 0.0) + 1e-9:
            return False
    return True


@kernel
def first_overlap(movers: np.ndarray, others: np.ndarray, margin: float) -> tuple[int, int]:
    """The first of movers (samples, m), grown by `margin`, that meets one of others (samples or 1, k), and which."""
    for sample in range(len(movers)):
        for i in range(movers.shape[1]):
            for j in range(others.shape[1]):
                if _overlap(movers[sample, i], others[sample % len(others), j], margin):
                    return i, j
    return -1, -1


@kernel
def first_holding_points(movers: np.ndarray, points: np.ndarray, margin: float) -> int:
    """The first of movers (samples, m), grown by `margin`, that holds two or more of the points; one may be noise."""
    top = points[:, 2].max() if len(points) else -1e9
    for sample in range(len(movers)):
        for i in range(movers.shape[1]):
            mover, held = movers[sample, i], 0
            if mover[2, 3] - _extent(mover, (0.0, 0.0, 1.0), margin) > top:
                continue
            for p in range(len(points)):
                offset, inside = plus(row(points, p), -1.0, _axis(mover, 3)), True
                for axis in range(3):
                    inside &= abs(dot(offset, _axis(mover, axis))) < mover[3, axis] + margin
                held += inside
            if held >= 2:
                return i
    return -1
