"""Render one object into a small image that just holds it."""

import math
from typing import NamedTuple

import numpy as np

from posecnn_ros.compiled import kernel
from posecnn_ros.geometry.camera import Camera
from posecnn_ros.objects.mesh import Mesh
from posecnn_ros.render.raster import all_moved, pixel, rasterise, row


class Patch(NamedTuple):
    """Its pixel (i, j) is the full image's (left + i * step, top + j * step)."""

    depth: np.ndarray
    faces: np.ndarray
    points: np.ndarray  # the mesh's vertices in the camera's frame
    left: int
    top: int
    step: int


@kernel
def render_patch(vertices: np.ndarray, faces: np.ndarray, T: np.ndarray, camera: Camera, side: int) -> Patch:
    """Render about `side` squared pixels at most, including what lies up to a picture's size outside."""
    points = all_moved(T, vertices)
    u0, v0, u1, v1 = 2.0 * camera.width, 2.0 * camera.height, -1.0 * camera.width, -1.0 * camera.height
    for i in range(len(points)):
        u, v = pixel(camera, row(points, i))
        u0, v0, u1, v1 = min(u0, u), min(v0, v), max(u1, u), max(v1, v)
    left, top = math.floor(max(u0, -camera.width)), math.floor(max(v0, -camera.height))
    width, height = max(min(u1, 2 * camera.width) - left, 0.0), max(min(v1, 2 * camera.height) - top, 0.0)
    step = max(1, math.ceil(math.sqrt(width * height) / side))
    view = Camera(
        camera.fx / step,
        camera.fy / step,
        (camera.cx - left) / step,
        (camera.cy - top) / step,
        int(width / step) + 2,
        int(height / step) + 2,
    )
    depth, face_at = rasterise(points, faces, view)
    return Patch(depth, face_at, points, left, top, step)


def outline_area(mesh: Mesh, T: np.ndarray, camera: Camera) -> int:
    """The pixels that a mesh would cover with nothing in front of it, those outside the picture too. At least one."""
    return int(outline_areas(mesh.vertices, mesh.faces, np.array([T]), camera)[0])


@kernel
def outline_areas(vertices: np.ndarray, faces: np.ndarray, poses: np.ndarray, camera: Camera) -> np.ndarray:
    areas = np.empty(len(poses))
    for index in range(len(poses)):
        patch = render_patch(vertices, faces, poses[index], camera, 80)
        areas[index] = max((patch.faces >= 0).sum() * patch.step**2, 1)
    return areas
