"""The largest plane in a depth image: usually the floor or the table."""

import math

import numpy as np

from posecnn_ros.compiled import helper, kernel
from posecnn_ros.geometry.camera import Camera
from posecnn_ros.geometry.directions import common_direction
from posecnn_ros.refine.inputs import depth_tolerance
from posecnn_ros.render.raster import Vector, cross, dot, plus, ray, row

TILE = 10  # samples along a side of a tile, which spans a sixteenth of the focal length
ROUGHNESS = 0.6  # depth tolerances, that a flat tile may have
AGREEMENT, FACING = np.radians([8, 25])  # of a tile's normal: with the first guess, and with the plane
GATES = (1.5, 1.0, 0.7, 0.5)  # depth tolerances from the plane, round by round
LEAST_TILES = 8


def plane_normal(depth: np.ndarray | None, camera: Camera) -> np.ndarray | None:
    """Flat tiles' own normals give it to a degree or two, and their places, being far apart, to a tenth of that."""
    if depth is None:
        return None
    sums, normals = _flat_tiles(np.ascontiguousarray(depth, np.float32), camera)
    if (guess := common_direction(normals, np.ones(len(normals)), AGREEMENT, LEAST_TILES)) is None:
        return None
    plane = _largest(sums[normals @ guess > np.cos(FACING)], (guess[0], guess[1], guess[2]))
    return np.array(plane) if any(plane) else None


@kernel
def _fit(sums: np.ndarray) -> tuple[Vector, float, float]:
    """A plane's normal, towards the camera; its distance; and the readings' mean square miss in inverse depth.

    On a plane, one over the depth is linear in the ray, and the coefficients are along the normal.
    """
    a, b, c, wanted = row(sums, 0), row(sums, 1), row(sums, 2), row(sums, 3)
    volume = dot(a, cross(b, c))
    plane = dot(wanted, cross(b, c)) / volume, dot(wanted, cross(c, a)) / volume, dot(wanted, cross(a, b)) / volume
    distance = 1 / math.sqrt(dot(plane, plane))
    return plus((0.0, 0.0, 0.0), -distance, plane), distance, abs(sums[3, 3] - dot(plane, wanted)) / sums[2, 2]


@kernel
def _flat_tiles(depth: np.ndarray, camera: Camera) -> tuple[np.ndarray, np.ndarray]:
    sums, count = _tile_sums(depth, camera), 0
    normals = np.empty((len(sums), 3))
    for tile in sums:
        if tile[2, 2] > 0.8 * TILE**2:
            (normal, _, miss), z = _fit(tile), tile[2, 2] / tile[2, 3]
            if z * z * math.sqrt(miss) < ROUGHNESS * depth_tolerance(z):
                normals[count, 0], normals[count, 1], normals[count, 2] = normal
                for at in np.ndindex(4, 4):
                    sums[count][at] = tile[at]
                count += 1
    return sums[:count], normals[:count]


@kernel
def _largest(sums: np.ndarray, normal: Vector) -> Vector:
    """From the distance that most tiles share along `normal`. Zero if too few stay near."""
    distance, most = 0.0, 0
    for seed in range(0, len(sums), 4):
        own, count = -dot(row(sums[seed], 2), normal) / sums[seed, 2, 3], 0
        for tile in range(len(sums)):
            count += _near(sums, tile, normal, own, 1.0)
        if count > most:
            distance, most = own, count
    for gate in GATES:
        total = np.zeros((4, 4))
        for tile in range(len(sums)):
            if _near(sums, tile, normal, distance, gate):
                for i, j in np.ndindex(4, 4):
                    total[i, j] += sums[tile, i, j]
        if total[2, 2] < 0.8 * LEAST_TILES * TILE**2:
            return 0.0, 0.0, 0.0
        normal, distance, _ = _fit(total)
    return normal


@helper
def _near(sums: np.ndarray, tile: int, normal: Vector, distance: float, gate: float) -> bool:
    scale, rays = 1 / sums[tile, 2, 3], (sums[tile, 2, 0], sums[tile, 2, 1], sums[tile, 2, 2])
    return abs(dot(rays, normal) * scale + distance) < gate * depth_tolerance(rays[2] * scale)


@kernel
def _tile_sums(depth: np.ndarray, camera: Camera) -> np.ndarray:
    """(tiles, 4, 4): the summed outer products of each reading's ray and inverse depth."""
    step = max(1, round(camera.fx / 160))
    rows, columns = camera.height // (step * TILE), camera.width // (step * TILE)
    sums = np.zeros((rows * columns, 4, 4))
    for line in range(rows * TILE):
        for column in range(columns * TILE):
            z = depth[line * step, column * step]
            if z > 0:
                terms = ray(camera, column * step, line * step) + (1.0 / z,)  # noqa: RUF005
                tile = np.uintp(line // TILE * columns + column // TILE)
                for i in range(4):
                    for j in range(4):
                        sums[tile, i, j] += terms[i] * terms[j]
    return sums
