"""Robust PnP for matches that name a surface point only up to the object's symmetries.

Each match takes whichever of its copies faces the camera and lands nearest its pixel, and a Cauchy weight that
tightens round by round sheds the wrong ones. Starting from each of PoseCNN's rotations stands in for RANSAC, whose
random triples would seldom agree on a copy. On a turned part the matches fix distance and tilt only weakly, and the
outline must do the rest.
"""

import math

import numpy as np

from posecnn_ros.compiled import kernel
from posecnn_ros.geometry.camera import Camera
from posecnn_ros.geometry.symmetry import STEPS as TURNS
from posecnn_ros.refine.inputs import Shape, centre_of
from posecnn_ros.refine.least_squares import add_on_picture, take_step
from posecnn_ros.render.raster import NEAR, cross, dot, moved, pixel, plus, ray, rotated, row

NOISE = 0.015  # of the diameter on the picture
INDEPENDENT = 16.0  # neighbouring matches err together, so all of them count as this many at most
GATES = (12.0, 6.0, 3.0, 2.0, 1.5)  # in NOISE
STEPS = 3
AGREEING = 0.8  # an agreement that ends the search
LEAST_MATCHES = 8
VOTE_WEIGHT = 2.0  # the voted centre counts as this many matches


def centre_match(camera: Camera, centre: np.ndarray) -> np.ndarray:
    """The one match that voting gives: the object's centre, and its pixel."""
    return np.array([(0, 0, 0, 0, 0, 0, *camera.project(np.maximum(centre, (-np.inf, -np.inf, NEAR))), VOTE_WEIGHT)])


@kernel
def solve_pnp(
    camera: Camera, shape: Shape, matches: np.ndarray, guesses: np.ndarray, odds: np.ndarray
) -> tuple[np.ndarray, float]:
    """The pose that most matches agree with, and their share. `guesses` are (n, 4, 4), the likeliest first."""
    best, best_agreement, best_merit = guesses[0].copy(), 0.0, -1.0
    for k in range(len(guesses)):
        T, agreement = guesses[k].copy(), 0.0
        for gate in GATES:
            pairs = paired(camera, shape, matches, T)
            for _ in range(STEPS):
                system, pivot = np.zeros((6, 7)), moved(T, centre_of(shape))
                agreement = add_pairs(system, camera, shape, pairs, T, gate)
                take_step(system, T, pivot, 3 * shape.diameter)
        # One flat face fits two tilts about equally well, and the odds tell them apart.
        merit = agreement * (odds[k] + 1e-3) ** 0.03
        if merit > best_merit and moved(T, centre_of(shape))[2] > shape.diameter / 2:
            best, best_agreement, best_merit = T, agreement, merit
        if best_agreement > AGREEING:
            break
    return best, best_agreement


@kernel
def agreement_with(camera: Camera, shape: Shape, matches: np.ndarray, T: np.ndarray) -> float:
    """The weighted share of the matches that agree with T."""
    return add_pairs(np.zeros((6, 7)), camera, shape, paired(camera, shape, matches, T), T, 1.0)


@kernel
def paired(camera: Camera, shape: Shape, matches: np.ndarray, T: np.ndarray) -> np.ndarray:
    """(n, 8): each match's nearest copy in the object's frame, its pixel, its weight, and a direction on the picture.

    The copies on a turned part form a circle, and only the gap across it counts. Otherwise the direction is zero.
    """
    centre, axis = moved(T, centre_of(shape)), rotated(T, (shape.axis[0], shape.axis[1], shape.axis[2]))
    turns = np.zeros_like(shape.symmetries)
    for s in range(len(turns)):
        for column in range(3):
            turns[s, 0, column], turns[s, 1, column], turns[s, 2, column] = rotated(
                T, row(shape.symmetries[s].T, column)
            )
    pairs, behind = np.zeros((len(matches), 8)), (0.3 * shape.diameter * camera.fx / centre[2]) ** 2
    scale = min(INDEPENDENT / max(matches[:, 8].sum(), 1e-9), 1.0)
    for i in range(len(matches)):
        point, normal = row(matches, i), (matches[i, 3], matches[i, 4], matches[i, 5])
        best, nearest = 0, 1e30
        for s in range(len(turns)):
            p = plus(centre, 1.0, rotated(turns[s], point))
            u, v = pixel(camera, p)
            gap = (u - matches[i, 6]) ** 2 + (v - matches[i, 7]) ** 2
            if gap < nearest:
                gap += behind * max(dot(rotated(turns[s], normal), p) / p[2], 0.0) ** 2
                if gap < nearest:
                    best, nearest = s, gap
        pairs[i, 0], pairs[i, 1], pairs[i, 2] = plus(centre_of(shape), 1.0, rotated(shape.symmetries[best], point))
        pairs[i, 3], pairs[i, 4], pairs[i, 5] = matches[i, 6], matches[i, 7], scale * matches[i, 8]
        along = cross(axis, rotated(turns[best], point))
        du, dv = along[0] - along[2] * centre[0] / centre[2], along[1] - along[2] * centre[1] / centre[2]
        if du or dv:
            # Past the end of the circle's picture, the whole gap counts.
            u, v = pixel(camera, plus(centre, 1.0, rotated(turns[best], point)))
            length = math.hypot(du, dv)
            ahead = abs((matches[i, 6] - u) * du + (matches[i, 7] - v) * dv) / length
            if ahead < length * camera.fx / centre[2] * 2 * math.pi / TURNS:
                pairs[i, 6], pairs[i, 7] = -dv / length, du / length
    return pairs


@kernel
def add_pairs(system: np.ndarray, camera: Camera, shape: Shape, pairs: np.ndarray, T: np.ndarray, gate: float) -> float:
    """Add the pairs' gaps on the picture. Returns the weighted share of them that agree with T."""
    pivot, turned = moved(T, centre_of(shape)), shape.axis.any()
    noise, agreeing, total = NOISE * shape.diameter * camera.fx / max(pivot[2], 0.01), 0.0, 1e-9
    for i in range(len(pairs)):
        p, nu, nv = moved(T, row(pairs, i)), pairs[i, 6], pairs[i, 7]
        u, v = pixel(camera, p)
        du, dv = pairs[i, 3] - u, pairs[i, 4] - v
        miss = ((du * nu + dv * nv) ** 2 if nu or nv else du * du + dv * dv) / noise**2
        trust = 1 / (1 + miss / gate**2)
        weight = pairs[i, 5] * trust / noise**2
        if not turned:  # on a turned part, much of the gap runs along the circle
            # Slopes taken at a noisy point would put every object too far away, and at its pixel too near.
            p = plus((0.0, 0.0, 0.0), p[2], ray(camera, u + trust * du / 2, v + trust * dv / 2))
        if nu or nv:
            add_on_picture(system, camera, p, pivot, nu, nv, du * nu + dv * nv, weight)
        else:
            add_on_picture(system, camera, p, pivot, 1.0, 0.0, du, weight)
            add_on_picture(system, camera, p, pivot, 0.0, 1.0, dv, weight)
        agreeing, total = agreeing + pairs[i, 5] * math.exp(-miss / 8), total + pairs[i, 5]
    return agreeing / total
