"""Gauss-Newton steps on a pose. A system is the (6, 7) normal equations [A | b] of a turn about a pivot and a shift."""

import math

import numpy as np

from posecnn_ros.compiled import helper, kernel
from posecnn_ros.geometry.camera import Camera
from posecnn_ros.render.raster import Vector, cross, plus

DAMPING = 0.03  # diameters: a step this long, or a turn of twice this in radians, costs one unit


@helper
def add(system: np.ndarray, by_turn: Vector, by_shift: Vector, residual: float, weight: float) -> None:
    """Add one residual, with its derivatives. A is symmetric, and `take_step` fills in its lower half."""
    terms, flat = by_turn + by_shift + (residual,), system.flat
    for i in range(6):
        for j in range(i, 7):
            flat[7 * i + j] += weight * terms[i] * terms[j]


@helper
def add_on_picture(
    system: np.ndarray, camera: Camera, p: Vector, pivot: Vector, nu: float, nv: float, gap: float, weight: float
) -> None:
    """The picture of point p should move `gap` pixels along (nu, nv)."""
    du, dv = nu * camera.fx / p[2], nv * camera.fy / p[2]
    direction = (du, dv, -(du * p[0] + dv * p[1]) / p[2])
    add(system, cross(plus(p, -1.0, pivot), direction), direction, gap, weight)


@kernel
def add_direction(system: np.ndarray, axis: Vector, wanted: Vector, noise: float) -> None:
    """A unit vector that turns with the object should be `wanted`, to within `noise` radians."""
    for i in range(3):
        along = (1.0 * (i == 0), 1.0 * (i == 1), 1.0 * (i == 2))
        add(system, cross(axis, along), (0.0, 0.0, 0.0), wanted[i] - axis[i], 1 / noise**2)


@kernel
def take_step(system: np.ndarray, T: np.ndarray, pivot: Vector, diameter: float) -> np.ndarray:
    """Move T in place, and return A. Gauss-Jordan, since LAPACK's overhead would outweigh the step."""
    for i in range(6):
        for j in range(i):
            system[i, j] = system[j, i]
    information = system[:, :6].copy()
    for i in range(3):
        system[i, i] += 1 / (2 * DAMPING) ** 2
        system[i + 3, i + 3] += 1 / (DAMPING * diameter) ** 2
    for i in range(6):
        for other in range(6):
            if other != i:
                factor = system[other, i] / system[i, i]
                for j in range(i, 7):
                    system[other, j] -= factor * system[i, j]
    nudge(T, np.array([system[i, 6] / system[i, i] for i in range(6)]), pivot)
    return information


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
