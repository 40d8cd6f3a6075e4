"""The largest plane in a depth image: usually the floor or the table."""

import numpy as np

from posecnn_ros.compiled import kernel
from posecnn_ros.geometry.camera import Camera
from posecnn_ros.geometry.directions import common_direction
from posecnn_ros.geometry.transforms import unit
from posecnn_ros.refine.inputs import depth_tolerance
from posecnn_ros.render.raster import ray

TILE = 10  # samples along a side of a tile, which spans a sixteenth of the focal length
ROUGHNESS = 0.6  # depth tolerances, that a flat tile may have
AGREEMENT, FACING = np.radians([8, 25])  # of a tile's normal: with the first guess, and with the plane
GATES = (1.5, 1.0, 0.7, 0.5)  # depth tolerances from the plane, round by round
LEAST_TILES = 8


def plane_normal(depth: np.ndarray | None, camera: Camera) -> np.ndarray | None:
    """Flat tiles' own normals give it to a degree or two, and their places, being far apart, to a tenth of that."""
    if depth is None:
        return None
    sums = _tile_sums(np.ascontiguousarray(depth, np.float32), camera)
    sums = sums[sums[:, 2, 2] > 0.8 * TILE**2]
    # On a plane, one over the depth is linear in the ray, and the coefficients are along the normal.
    planes = np.linalg.solve(sums[:, :3, :3], sums[:, :3, 3:])[..., 0]
    points = sums[:, 2, :3] / sums[:, 2, 3:]
    tolerances = depth_tolerance(z := points[:, 2])
    misses = z * z * np.sqrt(np.abs(sums[:, 3, 3] - (planes * sums[:, 3, :3]).sum(1)) / sums[:, 2, 2])
    flat, normals = misses < ROUGHNESS * tolerances, -unit(planes)
    if (normal := common_direction(normals[flat], np.ones(flat.sum()), AGREEMENT, LEAST_TILES)) is None:
        return None
    flat &= normals @ normal > np.cos(FACING)
    points, tolerances = points[flat], tolerances[flat]
    heights = points @ normal
    middle = points[::4][(np.abs(heights[::4, None] - heights) < tolerances).sum(1).argmax()]
    for gate in GATES:
        near = points[np.abs((points - middle) @ normal) < gate * tolerances]
        if len(near) < LEAST_TILES:
            return None
        middle = near.sum(0) / len(near)
        spreads, axes = np.linalg.eigh((near - middle).T @ (near - middle))
        normal = axes[:, 0] * np.sign(axes[:, 0] @ normal)
    return normal if spreads[1] > 25 * spreads[0] else None  # tiles in a row could lie in any plane


@kernel
def _tile_sums(depth: np.ndarray, camera: Camera) -> np.ndarray:
    """(tiles, 4, 4): the summed outer products of each reading's ray and inverse depth."""
    step = max(1, round(camera.fx / 160))
    rows, columns = camera.height // (step * TILE), camera.width // (step * TILE)
    sums = np.zeros((rows * columns, 4, 4))
    for row in range(rows * TILE):
        for column in range(columns * TILE):
            z = depth[row * step, column * step]
            if z > 0:
                terms = ray(camera, column * step, row * step) + (1.0 / z,)  # noqa: RUF005
                tile = np.uintp(row // TILE * columns + column // TILE)
                for i in range(4):
                    for j in range(4):
                        sums[tile, i, j] += terms[i] * terms[j]
    return sums
