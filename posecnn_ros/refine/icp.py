"""Projective point-to-plane ICP, solved together with the picture's edges and the networks' matches.

Depth alone leaves a flat face free to slide and turn in its plane. Matches hold it near its place and edges
fix it there; without depth the two hold all six freedoms.
"""

import math

import numpy as np

from posecnn_ros.compiled import kernel
from posecnn_ros.refine.edges import find_edges, pull
from posecnn_ros.refine.inputs import Images, Instance, Shape, centre_of, depth_tolerance, inside
from posecnn_ros.refine.least_squares import add, add_direction, add_on_picture, take_step
from posecnn_ros.refine.pnp import add_pairs, paired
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
STEPS = (3, 4, 3)  # in each round
EDGE_NOISE = 1.4  # pixels
MATCH_GATE = 3.0  # as pnp.GATES
DEPTH_NOISE = 0.35  # depth tolerances: neighbouring readings err together, so each counts for less
LEVEL_NOISE = 0.002  # radians
FREE = np.zeros((2, 3))


@kernel
def align(
    images: Images, shape: Shape, T_start: np.ndarray, instance: Instance, level: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Refine T_camera_object against the instance's depth, edges and matches.

    `level` is FREE, or an axis of the object and the direction in the camera's frame to hold it to.
    Levelling is for a pose that is already close, and takes the last round only.
    Also returns how firmly the picture holds the pose: the (6, 6) matrix of the last step.
    """
    T, camera, owner, middle = T_start.copy(), images.camera, instance.owner, centre_of(shape)
    levelling, information = level.any(), np.zeros((6, 6))
    for number in range(len(ROUNDS) - 1 if levelling else 0, len(ROUNDS)):
        reach, edge_from, edge_to, depth_from, depth_to = ROUNDS[number]
        patch = render_patch(shape.vertices, shape.faces, T, camera, PATCH_SIDE)
        surface = surface_samples(images, shape, T, patch, owner)
        edges = edge_samples(images, shape, T, patch, owner) if reach else np.empty((0, 5))
        if number == 0:
            _slide_to_depth(images, surface, T, middle)
        reach = min(max(reach * shape.diameter * camera.fx / max(moved(T, middle)[2], 0.05), 3.0), 24.0)
        found = find_edges(images, edges, T, math.ceil(reach))
        pairs = paired(camera, shape, instance.matches, T)
        for step in range(STEPS[number]):
            done, pivot = step / (STEPS[number] - 1), moved(T, middle)
            system = np.zeros((6, 7))
            _add_depth(system, images, surface, T, pivot, depth_from + done * (depth_to - depth_from))
            _add_edges(system, images, edges, found, T, pivot, reach * (edge_from + done * (edge_to - edge_from)))
            add_pairs(system, camera, shape, pairs, T, MATCH_GATE)
            if levelling:
                add_direction(system, rotated(T, row(level, 0)), row(level, 1), LEVEL_NOISE)
            information = take_step(system, T, pivot, shape.diameter)
    return T, information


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
            add(system, cross(plus(p, -1.0, pivot), normal), normal, residual, weight)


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
            add_on_picture(system, camera, p, pivot, nu, nv, gap, min(weight, 1.0) / EDGE_NOISE**2)
