"""A z-buffer rasteriser.

A pixel's ray d hits the triangle (a, b, c) when d.(b x c), d.(c x a) and d.(a x b) share a sign.
Each is linear along a row, so a row's span has a closed form, and triangles that reach behind
the camera need no clipping.
"""

import math

import numpy as np

from posecnn_ros.compiled import helper, kernel
from posecnn_ros.geometry.camera import Camera

NEAR = 0.01  # metres
Vector = tuple[float, float, float]


@helper
def row(array: np.ndarray, i: int) -> Vector:
    return array[i, 0], array[i, 1], array[i, 2]


@helper
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@helper
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@helper
def plus(a: Vector, scale: float, b: Vector) -> Vector:
    return a[0] + scale * b[0], a[1] + scale * b[1], a[2] + scale * b[2]


@helper
def rotated(T: np.ndarray, p: Vector) -> Vector:
    return dot(row(T, 0), p), dot(row(T, 1), p), dot(row(T, 2), p)


@helper
def moved(T: np.ndarray, p: Vector) -> Vector:
    return plus(rotated(T, p), 1.0, (T[0, 3], T[1, 3], T[2, 3]))


@helper
def pixel(camera: Camera, p: Vector) -> tuple[float, float]:
    w = 1.0 / max(p[2], NEAR)
    return camera.fx * p[0] * w + camera.cx, camera.fy * p[1] * w + camera.cy


@helper
def ray(camera: Camera, u: float, v: float) -> Vector:
    return (u - camera.cx) / camera.fx, (v - camera.cy) / camera.fy, 1.0


@kernel
def all_moved(T: np.ndarray, points: np.ndarray) -> np.ndarray:
    out = np.empty_like(points)
    for i in range(len(points)):
        out[i, 0], out[i, 1], out[i, 2] = moved(T, row(points, i))
    return out


@kernel
def rasterise(points: np.ndarray, faces: np.ndarray, camera: Camera) -> tuple[np.ndarray, np.ndarray]:
    """Depth (0 where empty) and face index (-1) of the front faces; `points` in the camera frame."""
    nearness = np.zeros((camera.height, camera.width), np.float32)  # 1 / depth
    face_at = np.full((camera.height, camera.width), -1, np.int32)
    pixels = np.empty((len(points), 2))
    for i in range(len(points)):
        pixels[i, 0], pixels[i, 1] = pixel(camera, row(points, i))
    step_x, step_y = 1.0 / camera.fx, 1.0 / camera.fy
    x0 = -camera.cx * step_x

    for f in range(len(faces)):
        i, j, k = faces[f, 0], faces[f, 1], faces[f, 2]
        a, b, c = row(points, i), row(points, j), row(points, k)
        ea = cross(c, b)
        volume = dot(a, ea)
        if volume <= 0 or max(a[2], b[2], c[2]) < NEAR:
            continue
        left, right, top, bottom = 0.0, camera.width - 1.0, 0.0, camera.height - 1.0
        if min(a[2], b[2], c[2]) > NEAR:
            left = max(left, min(pixels[i, 0], pixels[j, 0], pixels[k, 0]))
            right = min(right, max(pixels[i, 0], pixels[j, 0], pixels[k, 0]))
            top = max(top, min(pixels[i, 1], pixels[j, 1], pixels[k, 1]))
            bottom = min(bottom, max(pixels[i, 1], pixels[j, 1], pixels[k, 1]))
        if np.ceil(left) > right or np.ceil(top) > bottom:
            continue
        eb, ec = cross(a, c), cross(b, a)
        plane = plus(plus(ea, 1.0, eb), 1.0, ec)
        slope = plane[0] * step_x / volume
        for v in range(math.ceil(top), math.floor(bottom) + 1):
            start = (x0, (v - camera.cy) * step_y, 1.0)
            low, high = left, right
            for edge in (ea, eb, ec):
                value, rate = dot(edge, start), edge[0] * step_x
                if rate > 0:
                    low = max(low, -value / rate - 1e-6)
                elif rate < 0:
                    high = min(high, -value / rate + 1e-6)
                elif value < 0:
                    high = -1.0
            if low > high:
                continue
            first = dot(plane, start) / volume
            for u in range(math.ceil(low), math.floor(high) + 1):
                w = first + slope * u
                if w > nearness[v, u]:
                    nearness[v, u] = w
                    face_at[v, u] = f

    flat = nearness.reshape(-1)
    for i in range(len(flat)):
        flat[i] = np.float32(1) / flat[i] if flat[i] > 0 else np.float32(0)
    return nearness, face_at
