"""A scene as points, in runs of neighbours, so that a search looks only at the runs near it."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from posecnn_ros.bodies import Bodies
from posecnn_ros.compiled import kernel
from posecnn_ros.frame import Scene
from posecnn_ros.geometry.camera import Camera
from posecnn_ros.geometry.transforms import frame_along, rigid
from posecnn_ros.objects.known import SURFACE_POINTS, KnownObject
from posecnn_ros.refine.inputs import depth_tolerance
from posecnn_ros.render.raster import Vector, dot, plus, ray, rotated

STEEPEST = 5.0  # depth per sideways distance between readings; beyond it they are stereo's smear across an edge
POSE_DOUBT = 0.004  # metres by which another object's surface may be misplaced
TILE = 12  # readings along a side of one run


class Points(NamedTuple):
    """The first runs are the detections' surfaces, in their order, and the rest are tiles of depth readings."""

    readings: np.ndarray  # (6, n) in the camera's frame: x, y, z, doubt, the area each stands for, detection or -1
    starts: np.ndarray  # of each tile in `readings`, and their end
    surfaces: np.ndarray  # (objects, 6, SURFACE_POINTS) the same, in the objects' frames
    kinds: np.ndarray
    T_camera_object: np.ndarray
    T_level_camera: np.ndarray  # into a frame with z up, in which flat things have tight bounds
    bounds: np.ndarray  # (6, runs) in that frame: the middle, and the half sides


def points_of(scene: Scene, bodies: Bodies, up: np.ndarray) -> Points:
    (readings, starts), T_level_camera = _cloud(scene, 1), rigid(frame_along(up).T)
    T_level_box = T_level_camera @ bodies.T_camera_box
    boxes = np.vstack([T_level_box[:, :3, 3].T, np.einsum("nij,nj->in", np.abs(T_level_box[:, :3, :3]), bodies.sizes)])
    boxes[3:] *= 0.51  # a simplified mesh may stand a little out of its box
    return Points(
        readings,
        starts,
        np.array([_surface(obj) for obj in bodies.objects]),
        bodies.kinds,
        bodies.T_camera_object,
        T_level_camera,
        np.ascontiguousarray(np.hstack([boxes, _bounds(readings, starts, T_level_camera)])),
    )


@lru_cache(256)
def _surface(obj: KnownObject) -> np.ndarray:
    facts = np.outer((POSE_DOUBT, obj.coarse.areas.sum() / SURFACE_POINTS, -1), np.ones(SURFACE_POINTS))
    return np.ascontiguousarray(np.vstack([obj.surface.T, facts]), np.float32)


def thinned_cloud(scene: Scene) -> np.ndarray:
    """(n, 3) depth readings, a fiftieth of their distance apart."""
    readings, starts = _cloud(scene, 4)
    return readings[:3, : starts[-1]].T.astype(float)


def _cloud(scene: Scene, thinning: int) -> tuple[np.ndarray, np.ndarray]:
    if scene.depth is None:
        return np.empty((6, 0), np.float32), np.zeros(1, np.int64)
    step, depth = max(1, round(scene.camera.fx / 200)), np.ascontiguousarray(scene.depth, np.float32)
    return _readings(depth, scene.instances, scene.camera, step, step * thinning)


@kernel
def _readings(
    depth: np.ndarray, instances: np.ndarray, camera: Camera, step: int, stride: int
) -> tuple[np.ndarray, np.ndarray]:
    points = np.empty((6, (camera.height // stride + 1) * (camera.width // stride + 1)), np.float32)
    starts, count, side, spacing = [0], 0, TILE * stride, step / camera.fx
    for top in range(step, camera.height - step, side):
        for left in range(step, camera.width - step, side):
            for v in range(top, min(top + side, camera.height - step), stride):
                for u in range(left, min(left + side, camera.width - step), stride):
                    z = depth[v, u]
                    smooth = z > 0
                    for other in (depth[v, u - step], depth[v, u + step], depth[v - step, u], depth[v + step, u]):
                        smooth &= (other == 0) | (abs(other - z) < STEEPEST * spacing * z)
                    x, y, _ = ray(camera, u, v)
                    points[0, count], points[1, count], points[2, count] = x * z, y * z, z
                    points[3, count], points[4, count] = depth_tolerance(z), (spacing * z) ** 2
                    points[5, count] = instances[v, u] - 1.0
                    count += smooth
            if count > starts[-1]:
                starts.append(count)
    return points, np.array(starts)


@kernel
def _bounds(readings: np.ndarray, starts: np.ndarray, T_level_camera: np.ndarray) -> np.ndarray:
    bounds = np.empty((6, len(starts) - 1))
    for tile in range(len(starts) - 1):
        low, high = (1e9, 1e9, 1e9), (-1e9, -1e9, -1e9)
        for i in range(starts[tile], starts[tile + 1]):
            x, y, z = rotated(T_level_camera, (readings[0, i], readings[1, i], readings[2, i]))
            low = min(low[0], x), min(low[1], y), min(low[2], z)
            high = max(high[0], x), max(high[1], y), max(high[2], z)
        for axis in range(3):
            bounds[axis, tile], bounds[axis + 3, tile] = (low[axis] + high[axis]) / 2, (high[axis] - low[axis]) / 2
    return bounds


@kernel
def _relative(T_camera_a: np.ndarray, T_camera_b: np.ndarray, T_a_b: np.ndarray) -> None:
    for i in range(3):
        axis = T_camera_a[0, i], T_camera_a[1, i], T_camera_a[2, i]
        for j in range(4):
            T_a_b[i, j] = dot(axis, (T_camera_b[0, j], T_camera_b[1, j], T_camera_b[2, j]))
        T_a_b[i, 3] -= dot(axis, (T_camera_a[0, 3], T_camera_a[1, 3], T_camera_a[2, 3]))


@kernel
def within(points: Points, own: int, T_camera_box: np.ndarray, low: Vector, high: Vector) -> tuple[np.ndarray, ...]:
    """Points near a box: x, y and z in its frame, doubt and area. Those outside it, and `own`'s, have no area."""
    readings, starts, surfaces, kinds, T_camera_object, T_level_camera, bounds = points
    middle, half = plus(plus((0.0, 0.0, 0.0), 0.5, low), 0.5, high), plus(plus((0.0, 0.0, 0.0), 0.5, high), -0.5, low)
    T, near = np.empty((3, 4)), np.ones(bounds.shape[1], np.bool_)
    _relative(T_camera_box, np.ascontiguousarray(T_level_camera.T), T)
    for axis in range(3):
        a, b, c, gap, reach = T[axis, 0], T[axis, 1], T[axis, 2], T[axis, 3] - middle[axis], half[axis]
        for k in range(len(near)):
            extent = abs(a) * bounds[3, k] + abs(b) * bounds[4, k] + abs(c) * bounds[5, k]
            near[k] &= abs(a * bounds[0, k] + b * bounds[1, k] + c * bounds[2, k] + gap) < reach + extent
    near[own] = False

    runs, count, camera = np.flatnonzero(near), 0, np.eye(4)
    found = np.empty((5, len(runs) * SURFACE_POINTS), np.float32)
    for run in runs:
        if run < len(kinds):
            source, first, last = surfaces[kinds[run]], 0, SURFACE_POINTS
        else:
            source, first, last = readings, starts[run - len(kinds)], starts[run - len(kinds) + 1]
        _relative(T_camera_box, T_camera_object[run] if run < len(kinds) else camera, T)
        # One plain loop for each row, which the compiler can vectorise.
        x, y, z, owners = source[0, first:last], source[1, first:last], source[2, first:last], source[5, first:last]
        doubts, areas = source[3, first:last], source[4, first:last]
        out_doubts, out_areas = found[3, count : count + len(x)], found[4, count : count + len(x)]
        for i in range(len(x)):
            out_doubts[i], out_areas[i] = doubts[i], areas[i] * np.float32(owners[i] != np.float32(own))
        for axis in range(3):
            a, b, c, d = np.float32(T[axis, 0]), np.float32(T[axis, 1]), np.float32(T[axis, 2]), np.float32(T[axis, 3])
            out, least, most = found[axis, count : count + len(x)], np.float32(low[axis]), np.float32(high[axis])
            for i in range(len(x)):
                out[i] = a * x[i] + b * y[i] + c * z[i] + d
                out_areas[i] *= np.float32((least < out[i]) & (out[i] < most))
        count += len(x)
    return found[0, :count], found[1, :count], found[2, :count], found[3, :count], found[4, :count]
