"""An object as seen from far away along one direction: a map of heights."""

from typing import NamedTuple

import numpy as np

from posecnn_ros.geometry.camera import Camera
from posecnn_ros.geometry.transforms import invert, rigid
from posecnn_ros.objects.known import KnownObject
from posecnn_ros.render.raster import all_moved, rasterise

FAR = 1000.0  # diameters; from there the rays are as good as parallel


class Relief(NamedTuple):
    """The view frame has the object's centre as its origin and looks along +z."""

    depth: np.ndarray  # (side, side) z of the near surface, infinite beside the object
    cell: float  # metres a pixel; the middle pixel is at x = y = 0
    T_object_view: np.ndarray

    @property
    def middle(self) -> int:
        return len(self.depth) // 2

    def coordinates(self) -> np.ndarray:
        """x of each column, which is also y of each row."""
        return (np.arange(len(self.depth)) - self.middle) * self.cell


def relief(obj: KnownObject, R_object_view: np.ndarray, cells: int) -> Relief:
    """Render with `cells` pixels to the object's diameter."""
    T_object_view = rigid(R_object_view, obj.centre)
    cell, far = obj.diameter / cells, FAR * obj.diameter
    points = all_moved(invert(T_object_view), obj.coarse.vertices)
    middle = int(np.abs(points[:, :2]).max() / cell) + 2
    points[:, 2] += far
    camera = Camera(far / cell, far / cell, float(middle), float(middle), 2 * middle + 1, 2 * middle + 1)
    depth = rasterise(points, obj.coarse.faces, camera)[0]
    return Relief(np.where(depth > 0, depth - np.float32(far), np.float32(np.inf)), cell, T_object_view)
