"""Projective point-to-plane ICP, solved together with the object's edges in the colour picture.

Depth alone leaves a flat face free to slide and turn in its plane. Edges hold those freedoms,
and without depth they hold all six.
"""

import math

import numpy as np

from posecnn_ros.compiled import helper, kernel
from posecnn_ros.refine.edges import find_edges, pull
from posecnn_ros.refine.inputs import Images, Shape, depth_tolerance, inside
from posecnn_ros.refine.samples import PATCH_SIDE, edge_samples, surface_samples
from posecnn_ros.render.patch import render_patch
from posecnn_ros.render.raster import Vector, cross, dot, moved, pixel, plus, ray, rotated, row

# One row a round: how far edges are sought, in diameters, then the first and last gates for
# edges (as shares of that reach) and for depth (in depth tolerances). Each round renders anew.
ROUNDS = np.array(
    [
        (0.0, 0.0, 0.0, 4.0, 2.0),
        (0.06, 1.0, 0.4, 2.0, 1.5),
        (0.025, 1.0, 0.5, 1.5, 1.2),
    ]
)
STEPS = 5
EDGE_NOISE = 1.0  # pixels

DEPTH_NOISE = 0.35  # depth tolerances: neighbouring readings err together, so each counts for less
LEVEL_NOISE = 0.002  # radians
FREE = np.zeros((2, 3))
DAMPING = 0.03  # diameters: a step this long, or a turn of twice this in radians, costs one unit


@kernel
def align(images: Images, shape: Shape, T_start: np.ndarray, owner: int, level: np.ndarray) -> np.ndarray:
    """Refine T_camera_object against the pixels in and around instance `owner`'s mask.

    `level` is FREE, or an axis of the object and the direction in the camera's frame to hold it to.
    Levelling is for a pose that is already close, and takes the last round only.
    """
    T, camera = T_start.copy(), images.camera
    middle = (shape.centre[0], shape.centre[1], shape.centre[2])
    levelling = level.any()
    for number in range(len(ROUNDS) - 1 if levelling else 0, len(ROUNDS)):
        reach, edge_from, edge_to, depth_from, depth_to = ROUNDS[number]
        patch = render_patch(shape.vertices, shape.faces, T, camera, PATCH_SIDE)
        surface = surface_samples(images, shape, T, patch, owner)
        edges = edge_samples(images, shape, T, patch, owner) if reach else np.empty((0, 5))
        if number == 0:
            _slide_to_depth(images, surface, T, middle)
        reach = min(max(reach * shape.diameter * camera.fx / max(moved(T, middle)[2], 0.05), 3.0), 24.0)
        found = find_edges(images, edges, T, math.ceil(reach))
        for step in range(STEPS):
            done, pivot = step / (STEPS - 1), moved(T, middle)
            system = np.zeros((6, 7))
            _add_depth(system, images, surface, T, pivot, depth_from + done * (depth_to - depth_from))
            _add_edges(system, images, edges, found, T, pivot, reach * (edge_from + done * (edge_to - edge_from)))
            if levelling:
                axis = rotated(T, row(level, 0))
                for i in range(3):
                    along = (1.0 * (i == 0), 1.0 * (i == 1), 1.0 * (i == 2))
                    _add(system, cross(axis, along), (0.0, 0.0, 0.0), level[1, i] - axis[i], 1 / LEVEL_NOISE**2)
            for i in range(3):
                system[i, i] += 1 / (2 * DAMPING) ** 2
                system[i + 3, i + 3] += 1 / (DAMPING * shape.diameter) ** 2
            nudge(T, _solve(system), pivot)
    return T


@kernel
def _slide_to_depth(images: Images, surface: np.ndarray, T: np.ndarray, middle: Vector) -> None:
    """Move along the viewing ray by the median gap between sensed and rendered depth."""
    gaps, count = np.empty(len(surface)), 0
    for i in range(len(surface)):
        p = moved(T, row(surface, i))
        u, v = pixel(images.camera, p)
        if inside(images.camera, u, v) and images.depth[int(v + 0.5), int(u + 0.5)] > 0:
            gaps[count] = images.depth[int(v + 0.5), int(u + 0.5)] - p[2]
            count += 1
    if count >= 8:
        centre = moved(T, middle)
        share = np.median(gaps[:count]) / centre[2]
        for axis in range(3):
            T[axis, 3] += share * centre[axis]


@kernel
def _add_depth(
    system: np.ndarray, images: Images, surface: np.ndarray, T: np.ndarray, pivot: Vector, gate: float
) -> None:
    """Pair each sample with the reading at its pixel. Tukey's weight rejects the outliers."""
    camera = images.camera
    for i in range(len(surface)):
        p = moved(T, row(surface, i))
        u, v = pixel(camera, p)
        if not inside(camera, u, v):
            continue
        x, y = int(u + 0.5), int(v + 0.5)
        sensed, tolerance = images.depth[y, x], depth_tolerance(p[2])
        miss = (sensed - p[2]) / (gate * tolerance)
        if sensed > 0 and abs(miss) < 1:
            normal = rotated(T, (surface[i, 3], surface[i, 4], surface[i, 5]))
            residual = dot(normal, plus(plus((0.0, 0.0, 0.0), sensed, ray(camera, x, y)), -1.0, p))
            weight = ((1 - miss * miss) / (DEPTH_NOISE * tolerance)) ** 2
            _add(system, cross(plus(p, -1.0, pivot), normal), normal, residual, weight)


@kernel
def _add_edges(
    system: np.ndarray, images: Images, edges: np.ndarray, found: np.ndarray, T: np.ndarray, pivot: Vector, gate: float
) -> None:
    camera = images.camera
    for i in range(len(edges)):
        p = moved(T, row(edges, i))
        u, v = pixel(camera, p)
        nu, nv = edges[i, 3], edges[i, 4]
        gap, weight = pull(found[i], u * nu + v * nv, gate)
        if weight > 0:
            du, dv = nu * camera.fx / p[2], nv * camera.fy / p[2]
            direction = (du, dv, -(du * p[0] + dv * p[1]) / p[2])
            _add(system, cross(plus(p, -1.0, pivot), direction), direction, gap, min(weight, 1.0) / EDGE_NOISE**2)


@helper
def _add(system: np.ndarray, by_turn: Vector, by_shift: Vector, residual: float, weight: float) -> None:
    """Add one residual, with its derivatives, to the normal equations."""
    terms = by_turn + by_shift + (residual,)
    for i in range(6):
        for j in range(7):
            system[i, j] += weight * terms[i] * terms[j]


@kernel
def _solve(system: np.ndarray) -> np.ndarray:
    """Gauss-Jordan on the positive definite [A | b]; LAPACK's overhead would outweigh the whole step."""
    for i in range(6):
        for other in range(6):
            if other != i:
                factor = system[other, i] / system[i, i]
                for j in range(i, 7):
                    system[other, j] -= factor * system[i, j]
    return np.array([system[i, 6] / system[i, i] for i in range(6)])


@kernel
def nudge(T: np.ndarray, twist: np.ndarray, pivot: Vector) -> None:
    """Turn T in place about `pivot` by the rotation vector twist[:3], then shift it by twist[3:]."""
    angle = math.sqrt(twist[0] ** 2 + twist[1] ** 2 + twist[2] ** 2) + 1e-12
    axis, sine, versine = (twist[0] / angle, twist[1] / angle, twist[2] / angle), math.sin(angle), 1 - math.cos(angle)
    for column in range(4):
        about = pivot if column == 3 else (0.0, 0.0, 0.0)
        p = plus((T[0, column], T[1, column], T[2, column]), -1.0, about)
        across = cross(axis, p)
        p = plus(plus(plus(p, sine, across), versine, cross(axis, across)), 1.0, about)
        T[0, column], T[1, column], T[2, column] = p
    for i in range(3):
        T[i, 3] += twist[3 + i]
