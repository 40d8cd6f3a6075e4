"""Poses that cannot be: two solids in one place, or an object with nothing under it."""

import numpy as np
from scipy.ndimage import distance_transform_edt

from jenga_select.grasping.relief import relief
from posecnn_ros.bodies import Bodies
from posecnn_ros.compiled import kernel
from posecnn_ros.frame import Detection, Scene
from posecnn_ros.geometry.camera import Camera
from posecnn_ros.geometry.transforms import invert, move, rigid
from posecnn_ros.objects.known import KnownObject
from posecnn_ros.refine.inputs import depth_tolerance
from posecnn_ros.render.raster import Vector, all_moved, moved, pixel, plus, row

CELLS = 48  # to a diameter
PENETRATION = 0.03  # diameters by which two true poses may seem to overlap; twice that from colour alone
PROBES = 200  # points of the other surface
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

    def depth_of(self, points: np.ndarray, poses: np.ndarray) -> np.ndarray:
        """(n, m) for m points in each of n poses in the object's frame; negative outside."""
        return _looked_up(self._depths, self._T_grid_object @ poses / self._cell, points)


@kernel
def _looked_up(grid: np.ndarray, T_cells_points: np.ndarray, points: np.ndarray) -> np.ndarray:
    values, (nx, ny, nz) = np.empty((len(T_cells_points), len(points))), grid.shape
    for k, T in enumerate(T_cells_points):
        for i in range(len(points)):
            x, y, z = plus((0.5, 0.5, 0.5), 1.0, moved(T, row(points, i)))
            values[k, i] = grid[int(min(max(x, 0), nx - 1)), int(min(max(y, 0), ny - 1)), int(min(max(z, 0), nz - 1))]
    return values


def interpenetrates(bodies: Bodies, index: int, solid: Solid, has_depth: bool) -> bool:
    """Whether a pose that is about as credible reaches well into this one."""
    diameters, gaps = bodies.diameters, bodies.centres - bodies.centres[index]
    near = 4 * (gaps * gaps).sum(1) < (diameters + diameters[index]) ** 2
    near &= bodies.scores > bodies.scores[index] - RIVAL
    near[index], limit = False, PENETRATION * diameters[index] * (1 if has_depth else 2)
    T_object_camera = invert(bodies.T_camera_object[index])
    for kind, other in enumerate(bodies.objects):
        poses = T_object_camera @ bodies.T_camera_object[near & (bodies.kinds == kind)]
        if (solid.depth_of(other.surface[:PROBES], poses) > limit).sum(1).max(initial=0) > CLASH * PROBES:
            return True
    return False


def floats(scene: Scene, found: Detection, up: np.ndarray) -> bool:
    """Whether the camera sees right through a level slice of the space under the object.

    From straight above an object hides that space, and is given the benefit of the doubt.
    """
    if scene.depth is None:
        return False
    surface, depth = all_moved(found.T_camera_object, found.obj.surface[:100]), np.ascontiguousarray(scene.depth, "f4")
    return _sees_through(depth, scene.camera, surface, surface @ up, (up[0], up[1], up[2]), found.obj.diameter * DROPS)


@kernel
def _sees_through(
    depth: np.ndarray, camera: Camera, surface: np.ndarray, heights: np.ndarray, up: Vector, drops: np.ndarray
) -> bool:
    for level in heights.min() - drops:
        empty = 0
        for i in range(len(surface)):
            p = plus(row(surface, i), level - heights[i], up)
            u, v = pixel(camera, p)
            if 0 <= round(u) < camera.width and 0 <= round(v) < camera.height:
                empty += depth[round(v), round(u)] > p[2] + 2 * depth_tolerance(p[2])
        if empty >= EMPTY * len(surface):
            return True
    return False
