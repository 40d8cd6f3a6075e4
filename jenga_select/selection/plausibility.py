"""Poses that cannot be: two solids in one place, or an object with nothing under it."""

import numpy as np
from scipy.ndimage import distance_transform_edt

from jenga_select.grasping.relief import relief
from posecnn_ros.frame import Detection, Scene
from posecnn_ros.geometry.transforms import invert, move, rigid
from posecnn_ros.objects.known import KnownObject
from posecnn_ros.refine.inputs import depth_tolerance

CELLS = 48  # to a diameter
PENETRATION = 0.03  # diameters by which two true poses may seem to overlap; twice that from colour alone
CLASH = 0.03  # share of one surface that must lie deeper than that in the other
RIVAL = 0.1  # a clashing pose whose score is lower by more than this is the wrong one
DROPS = np.array([0.1, 0.2, 0.35, 0.6])  # diameters below an object at which empty space is looked for
EMPTY = 0.95  # share of its footprint that must be seen to be empty there


class Solid:
    """How deep inside an object each point of a grid lies. Hollows that open along a side of its box are kept."""

    def __init__(self, obj: KnownObject) -> None:
        axes, self._cell = obj.T_object_box[:3, :3], obj.diameter / CELLS
        low = obj.T_object_box[:3, 3] - axes @ (obj.size / 2 + self._cell)
        shape = (obj.size / self._cell).astype(int) + 4
        self._T_grid_object = invert(rigid(axes, low))
        points = move(rigid(axes, low), self._cell * np.indices(shape).reshape(3, -1).T)
        inside = np.ones(len(points), bool)
        for axis, sign in np.ndindex(3, 2):
            view = relief(obj, np.roll(axes, axis, 1) * ((1, 1, 1), (1, -1, -1))[sign], CELLS)
            x, y, z = move(invert(view.T_object_view), points).T
            rows, columns = (np.round([y / view.cell, x / view.cell]).astype(int) + view.middle).clip(
                0, 2 * view.middle
            )
            inside &= z > view.depth[rows, columns]
        self._depths = (distance_transform_edt(inside.reshape(shape)) - 0.5) * self._cell

    def depth_of(self, points: np.ndarray) -> np.ndarray:
        """For points (n, 3) in the object's frame; negative outside."""
        cells = (move(self._T_grid_object, points) / self._cell).round().astype(int)
        return self._depths[tuple(cells.clip(0, np.subtract(self._depths.shape, 1)).T)]


def interpenetrates(scene: Scene, index: int, centres: np.ndarray, solid: Solid) -> bool:
    """Whether a pose that is about as credible reaches well into this one."""
    found = scene.detections[index]
    limit = PENETRATION * found.obj.diameter * (2 if scene.depth is None else 1)
    T_object_camera, gaps = invert(found.T_camera_object), np.linalg.norm(centres - centres[index], axis=1)
    points = [
        move(T_object_camera @ other.T_camera_object, other.obj.surface[:200])
        for i, other in enumerate(scene.detections)
        if i != index and other.score > found.score - RIVAL and 2 * gaps[i] < other.obj.diameter + found.obj.diameter
    ]
    deep = solid.depth_of(np.reshape(points, (-1, 3))) > limit
    return bool((deep.reshape(-1, 200).mean(1) > CLASH).any())


def floats(scene: Scene, found: Detection, up: np.ndarray) -> bool:
    """Whether the camera sees right through a level slice of the space under the object.

    From straight above an object hides that space, and is given the benefit of the doubt.
    """
    if scene.depth is None:
        return False
    surface = move(found.T_camera_object, found.obj.surface[:100])
    heights = surface @ up
    slices = surface - (heights - heights.min() + found.obj.diameter * DROPS[:, None])[..., None] * up
    z, size = np.maximum(slices[..., 2], 1e-3), (scene.camera.width, scene.camera.height)
    pixels = scene.camera.project(np.dstack([slices[..., :2], z])).round().astype(int)
    u, v = np.moveaxis(pixels.clip(0, np.subtract(size, 1)), 2, 0)
    empty = ((pixels >= 0) & (pixels < size)).all(2) & (scene.depth[v, u] > z + 2 * depth_tolerance(z))
    return bool((empty.mean(1) >= EMPTY).any())
