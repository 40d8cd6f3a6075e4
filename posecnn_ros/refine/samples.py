"""The points of an object's surface and edges that a camera would see in a given pose."""

import math

import numpy as np

from posecnn_ros.compiled import helper, kernel
from posecnn_ros.refine.inputs import Images, Shape, centre_of, depth_tolerance, inside
from posecnn_ros.render.patch import Patch
from posecnn_ros.render.raster import Vector, dot, pixel, plus, ray, row

PATCH_SIDE = 44
MAX_EDGE_SAMPLES = 320
EDGE_SAMPLES_PER_DIAMETER = 36
CELL = 9  # pixels: how far off the network's masks may be


@helper
def _unrotated(T: np.ndarray, p: Vector) -> Vector:
    return plus(plus(plus((0.0, 0.0, 0.0), p[0], row(T, 0)), p[1], row(T, 1)), p[2], row(T, 2))


@helper
def in_object_frame(T: np.ndarray, p: Vector) -> Vector:
    return _unrotated(T, plus(p, -1.0, (T[0, 3], T[1, 3], T[2, 3])))


@helper
def near_mask(images: Images, owner: int, u: float, v: float) -> bool:
    """Whether the pixel, or one a cell away, voted for `owner`."""
    for du, dv in ((0, 0), (CELL, 0), (-CELL, 0), (0, CELL), (0, -CELL)):
        if inside(images.camera, u + du, v + dv) and images.owners[int(v + dv), int(u + du)] == owner:
            return True
    return False


@kernel
def surface_samples(images: Images, shape: Shape, T: np.ndarray, patch: Patch, owner: int) -> np.ndarray:
    """(n, 6): points and their normals in the object's frame, from every fourth rendered pixel.

    Only the instance's own pixels count. Around them lie hidden faces, which a neighbour's depth would drag along.
    """
    samples, count = np.empty((patch.depth.size // 2 + 1, 6)), 0
    for j in range(0, patch.depth.shape[0], 2):
        for i in range(j // 2 % 2, patch.depth.shape[1], 2):
            u, v = patch.left + i * patch.step, patch.top + j * patch.step
            if patch.faces[j, i] >= 0 and inside(images.camera, u, v) and images.owners[v, u] == owner:
                p = in_object_frame(T, plus((0.0, 0.0, 0.0), patch.depth[j, i], ray(images.camera, u, v)))
                samples[count] = p + row(shape.normals, patch.faces[j, i])
                count += 1
    return samples[:count]


@kernel
def edge_samples(images: Images, shape: Shape, T: np.ndarray, patch: Patch, owner: int) -> np.ndarray:
    """(n, 5): points on creases and outlines in the object's frame, and the edge's normal on the picture."""
    camera, eye = images.camera, in_object_frame(T, (0.0, 0.0, 0.0))
    front = np.empty(len(shape.faces), np.bool_)
    for f in range(len(front)):
        front[f] = dot(row(shape.normals, f), plus(eye, -1.0, row(shape.vertices, shape.faces[f, 0]))) > 0
    to_centre = plus(eye, -1.0, centre_of(shape))
    pixel_size = math.sqrt(dot(to_centre, to_centre)) / camera.fx
    spacing = shape.diameter / pixel_size / EDGE_SAMPLES_PER_DIAMETER
    slack = 0.01 * shape.diameter + 0.7 * patch.step * pixel_size

    samples, count, ahead = np.empty((MAX_EDGE_SAMPLES, 5)), 0, spacing / 2
    for e in range(len(shape.edges)):
        first, second = front[shape.edges[e, 2]], front[shape.edges[e, 3]]
        sharpness = shape.sharpness[e]
        if first == second and not (first and sharpness > 0):
            continue
        a, b = row(patch.points, shape.edges[e, 0]), row(patch.points, shape.edges[e, 1])
        (ua, va), (ub, vb) = pixel(camera, a), pixel(camera, b)
        length = min(math.hypot(ub - ua, vb - va), 100 * spacing)
        while ahead < length and count < MAX_EDGE_SAMPLES:
            p = plus(a, ahead / length, plus(b, -1.0, a))
            ahead += spacing / (sharpness or 1.0)
            u, v = pixel(camera, p)
            if not inside(camera, u, v, 2.0) or not near_mask(images, owner, u, v):
                continue
            sensed = images.depth[int(v + 0.5), int(u + 0.5)]
            covered = 0 < sensed < p[2] - 0.04 * shape.diameter - depth_tolerance(p[2])
            nu, nv = (vb - va) / length, (ua - ub) / length
            if not covered and _unhidden(patch, u, v, p[2] - slack) and _stands_out(patch, shape, u, v, nu, nv):
                samples[count] = in_object_frame(T, p) + (nu, nv)  # noqa: RUF005
                count += 1
        ahead = max(ahead - length, 0.0)
    return samples[:count]


@helper
def _unhidden(patch: Patch, u: float, v: float, z: float) -> bool:
    """Whether the object itself leaves depth z in view, at any of the four rendered pixels around."""
    i = min(max(int((u - patch.left) / patch.step), 0), patch.depth.shape[1] - 2)
    j = min(max(int((v - patch.top) / patch.step), 0), patch.depth.shape[0] - 2)
    for depth in (patch.depth[j, i], patch.depth[j, i + 1], patch.depth[j + 1, i], patch.depth[j + 1, i + 1]):
        if depth == 0 or depth > z:
            return True
    return False


@helper
def _stands_out(patch: Patch, shape: Shape, u: float, v: float, nu: float, nv: float) -> bool:
    """Whether the surface differs on the edge's two sides. A scan's small bumps do not pass."""
    x, y = (u - patch.left) / patch.step + 0.5, (v - patch.top) / patch.step + 0.5
    i0, j0, i1, j1 = math.floor(x - nu), math.floor(y - nv), math.floor(x + nu), math.floor(y + nv)
    if min(i0, j0, i1, j1) < 0 or max(i0, i1) >= patch.depth.shape[1] or max(j0, j1) >= patch.depth.shape[0]:
        return True
    first, second = patch.faces[j0, i0], patch.faces[j1, i1]
    if first < 0 or second < 0:
        return True
    jump = abs(patch.depth[j0, i0] - patch.depth[j1, i1]) > 0.08 * shape.diameter
    return jump or dot(row(shape.normals, first), row(shape.normals, second)) < 0.35
