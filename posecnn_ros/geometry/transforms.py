"""Rigid transforms as 4x4 arrays, named destination first: `p_a = T_a_b @ p_b`."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

_IDENTITY = np.eye(4)


def rigid(rotation: ArrayLike | None = None, translation: ArrayLike = (0, 0, 0)) -> np.ndarray:
    T = _IDENTITY.copy()
    if rotation is not None:
        T[:3, :3] = rotation
    T[:3, 3] = translation
    return T


def checked_rigid(rotation: ArrayLike, translation: ArrayLike) -> np.ndarray:
    """From numbers that came from a file. Some datasets' rotations are a per cent or two from orthonormal."""
    entries, t = np.ravel(rotation).astype(float), np.ravel(translation).astype(float)
    if (len(entries), len(t)) != (9, 3) or not np.isfinite([*entries, *t]).all():
        raise ValueError("a pose needs nine finite numbers for its rotation and three for its translation")
    R = entries.reshape(3, 3)
    if np.abs(R @ R.T - np.eye(3)).max() > 0.1 or np.linalg.det(R) < 0:
        raise ValueError(f"{R.ravel().tolist()} is not a rotation matrix")
    return rigid(R, t)


def invert(T: np.ndarray) -> np.ndarray:
    return rigid(T[:3, :3].T, -T[:3, :3].T @ T[:3, 3])


def move(T: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Transform points (..., 3) by one T, or one point by transforms (n, 4, 4)."""
    return points @ T[..., :3, :3].swapaxes(-1, -2) + T[..., :3, 3]


def unit(vectors: ArrayLike) -> np.ndarray:
    vectors = np.asarray(vectors, float)
    return vectors / np.maximum(np.sqrt((vectors * vectors).sum(-1, keepdims=True)), 1e-30)


def turn(rotation_vector: ArrayLike) -> np.ndarray:
    """The rotation matrix (or matrices) of axis times angle."""
    return Rotation.from_rotvec(rotation_vector).as_matrix()


def frame_along(z: ArrayLike, x_hint: ArrayLike = (1, 0, 0)) -> np.ndarray:
    """A rotation whose third column is along `z` and whose first is as near `x_hint` as can be."""
    z = unit(z)
    z_cross = np.array([(0, -z[2], z[1]), (z[2], 0, -z[0]), (-z[1], z[0], 0)])  # np.cross takes five times as long
    y = z_cross @ np.asarray(x_hint, float)
    y = unit(y if y @ y >= 1e-12 else z_cross[:, np.abs(z).argmin()])
    return np.column_stack([-z_cross @ y, y, z])


def look_at(eye: np.ndarray, target: np.ndarray, roll: float = 0.0) -> np.ndarray:
    """T_camera_world of an optical frame at `eye` that faces `target`, in a world with z up."""
    forward = target - eye
    R_world_camera = frame_along(forward, np.cross(forward, (0, 0, 1))) @ turn((0, 0, roll))
    return invert(rigid(R_world_camera, eye))


def ray_rotation(points: np.ndarray) -> np.ndarray:
    """The shortest rotations (n, 3, 3) that take the optical axis to the rays through `points`.

    An object looks the same anywhere in the image when `ray_rotation(t).T @ R` is the same, so
    that product is what the network learns.
    """
    x, y, z = unit(points).T
    k = 1 / (1 + z)
    rows = [1 - k * x * x, -k * x * y, x, -k * x * y, 1 - k * y * y, y, -x, -y, z]
    return np.stack(rows, -1).reshape(-1, 3, 3)
