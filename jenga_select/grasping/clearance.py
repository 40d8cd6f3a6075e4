"""Whether the gripper can come down on an object, and the object go up."""

import cv2
import numpy as np

from jenga_select.grasping.points import Points, points_of, within
from jenga_select.grasping.relief import relief
from posecnn_ros.bodies import Bodies
from posecnn_ros.compiled import kernel
from posecnn_ros.frame import Scene
from posecnn_ros.geometry.transforms import frame_along

FOOTPRINT_CELLS = 64
LEAST_AREA = 2e-4  # square metres of readings that make an obstacle; fewer are noise
LIFT = 0.5  # metres above an object that must be free


class Obstacles:
    """Everything in a scene: depth readings, and the objects' whole surfaces."""

    def __init__(self, scene: Scene, bodies: Bodies, up: np.ndarray) -> None:
        self.bodies, self.up, self._points = bodies, up, points_of(scene, bodies, up)

    def on_top_of(self, index: int) -> bool:
        """Whether anything lies in the space that the object sweeps as it rises."""
        T, obj = self.bodies.T_camera_object[index], self.bodies.objects[self.bodies.kinds[index]]
        seen = relief(obj, frame_along(-self.up @ T[:3, :3]), FOOTPRINT_CELLS)
        inset = cv2.distanceTransform(np.isfinite(seen.depth).astype(np.uint8), cv2.DIST_L2, 3) * np.float32(seen.cell)
        return _area_above(self._points, index, T @ seen.T_object_view, seen.depth, inset, seen.cell) > LEAST_AREA

    def free_sides(self, indices: np.ndarray) -> np.ndarray:
        """(n, 2, 2) for each level axis of an object's box: whether nothing stands against its two sides."""
        return _free_sides(self._points, indices, self.bodies.T_camera_box, self.bodies.sizes, self.up)

    def in_the_way(self, index: int, T_camera_tool: np.ndarray, boxes: np.ndarray) -> bool:
        """Whether anything but the object lies where the gripper's `boxes` pass on their approach."""
        return _area_swept(self._points, index, T_camera_tool, boxes) > LEAST_AREA / 4


@kernel
def _area_above(
    points: Points, own: int, T_camera_view: np.ndarray, top: np.ndarray, inset: np.ndarray, cell: float
) -> float:
    """The view looks down. A point counts if it is over the object by more than its own doubt, both ways."""
    area, middle = 0.0, len(top) // 2 + 0.5
    half, lowest, highest = middle * cell, -1e9, 1e9
    for at in np.ndindex(top.shape):
        if inset[at] > 0:
            lowest, highest = max(lowest, float(top[at])), min(highest, float(top[at]))
    x, y, z, doubts, areas = within(points, own, T_camera_view, (-half, -half, highest - LIFT), (half, half, lowest))
    for i in np.flatnonzero(areas):
        at = min(int(y[i] / cell + middle), len(top) - 1), min(int(x[i] / cell + middle), len(top) - 1)
        if inset[at] > doubts[i] + cell and doubts[i] < top[at] - z[i] < LIFT:
            area += areas[i]
    return area


@kernel
def _area_swept(points: Points, own: int, T_camera_tool: np.ndarray, boxes: np.ndarray) -> float:
    """Each box sweeps in along +z, so all that lies behind its front face is in its way."""
    area = 0.0
    for (x, y, z), (dx, dy, dz) in boxes:
        area += within(points, own, T_camera_tool, (x - dx, y - dy, -LIFT), (x + dx, y + dy, z + dz))[4].sum()
    return area


@kernel
def _free_sides(
    points: Points, indices: np.ndarray, T_camera_box: np.ndarray, sizes: np.ndarray, up: np.ndarray
) -> np.ndarray:
    """Little may lie within half the box's width of a free side, from the box's middle upwards."""
    free, T = np.empty((len(indices), 2, 2), np.bool_), np.eye(4)
    for place, own in enumerate(indices):
        box = T_camera_box[own]
        upward = up[0] * box[0, :3] + up[1] * box[1, :3] + up[2] * box[2, :3]
        axes = np.argsort(np.abs(upward))
        reach, most = (
            min(sizes[own, axes[0]], sizes[own, axes[1]]) / 2,
            0.03 * sizes[own, axes[0]] * sizes[own, axes[1]],
        )
        for axis in range(2):
            along, across, sign = axes[axis], axes[1 - axis], np.sign(upward[axes[2]])
            for i in range(3):
                T[i, 0], T[i, 1], T[i, 2], T[i, 3] = box[i, along], box[i, across], sign * box[i, axes[2]], box[i, 3]
            x, y = sizes[own, along] / 2, 0.35 * sizes[own, across]
            xs, _, _, _, areas = within(points, own, T, (-x - reach, -y, 0.0), (x + reach, y, LIFT))
            before = after = np.float32(0)
            for i in range(len(areas)):
                before += areas[i] * np.float32(xs[i] < np.float32(-x))
                after += areas[i] * np.float32(xs[i] > np.float32(x))
            free[place, axis, 0], free[place, axis, 1] = before < most, after < most
    return free
