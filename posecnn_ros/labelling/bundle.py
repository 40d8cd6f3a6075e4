"""The poses of a moving camera and of still objects that best agree with many separate measurements."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from posecnn_ros.geometry.transforms import turn

OUTLIER = 0.02  # diameters from the rest at which a measurement counts half


class Measurement(NamedTuple):
    """Of one object in one frame. A body's frame has the object's axes, and its centre as the origin."""

    view: int
    body: int
    T_camera_body: np.ndarray
    information: np.ndarray  # (6, 6) of a turn about the centre and a shift, in the camera's axes
    diameter: float


def adjust(
    T_camera_world: np.ndarray, T_world_body: np.ndarray, measurements: Sequence[Measurement], rounds: int, bodies: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Move the cameras (n, 4, 4) and, if `bodies` says so, the bodies (m, 4, 4), by turns.

    A measurement pulls only in the directions that it knows: one face's depth says nothing about sliding along it.
    """
    cameras, placed = T_camera_world.copy(), T_world_body.copy()
    view, body, measured, information, diameters = map(np.array, zip(*measurements, strict=True))
    for number in range(rounds):
        expected = cameras[view] @ placed[body]
        turns = Rotation.from_matrix(measured[:, :3, :3] @ expected[:, :3, :3].transpose(0, 2, 1)).as_rotvec()
        gaps = np.hstack([turns, measured[:, :3, 3] - expected[:, :3, 3]])
        misses = np.linalg.norm(gaps[:, 3:], axis=1) / diameters + np.linalg.norm(turns, axis=1) / 2
        weighted = information / (1 + (misses / max(OUTLIER, np.median(misses))) ** 2)[:, None, None]
        effect = np.tile(np.eye(6), (len(gaps), 1, 1))  # of a step on each measured pose
        if bodies and number % 2 == 0:
            effect[:, :3, :3] = effect[:, 3:, 3:] = cameras[view, :3, :3]
            steps = _steps(effect, weighted, gaps, body, len(placed))
            placed[:, :3, :3] = turn(steps[:, :3]) @ placed[:, :3, :3]
            placed[:, :3, 3] += steps[:, 3:]
        else:
            effect[:, 3:, :3] = np.cross(expected[:, None, :3, 3], np.eye(3))
            steps = _steps(effect, weighted, gaps, view, len(cameras))
            cameras[:, :3] = turn(steps[:, :3]) @ cameras[:, :3]
            cameras[:, :3, 3] += steps[:, 3:]
    return cameras, placed


def _steps(effect: np.ndarray, information: np.ndarray, gaps: np.ndarray, owners: np.ndarray, count: int) -> np.ndarray:
    systems = np.tile(10 * np.eye(6, 7), (count, 1, 1))  # what nothing measures stays where it is
    np.add.at(systems, owners, effect.transpose(0, 2, 1) @ information @ np.dstack([effect, gaps]))
    return np.linalg.solve(systems[..., :6], systems[..., 6:])[..., 0]
