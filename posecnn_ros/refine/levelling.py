"""Let objects that lie in parallel planes correct each other's tilt.

One face is too small to fix its own tilt through a metre of stereo noise. A stack's faces together are not,
and nor is the table that an object stands on.
"""

import numpy as np

from posecnn_ros.bodies import Bodies
from posecnn_ros.compiled import kernel
from posecnn_ros.geometry.camera import Camera
from posecnn_ros.geometry.directions import common_direction
from posecnn_ros.geometry.transforms import unit
from posecnn_ros.refine.candidates import Candidate
from posecnn_ros.refine.icp import align
from posecnn_ros.refine.inputs import Images, shape_of
from posecnn_ros.refine.score import score
from posecnn_ros.render.raster import ray

AGREEMENT = np.radians(2.5)
CAPTURE = np.radians(6)
QUORUM = 3
TILE = 10  # samples along a side of a tile, which spans a sixteenth of the focal length
ROUGHNESS = 0.004  # of its distance, that a flat tile may have
TILE_AGREEMENT = np.radians(4)
FLAT_TILES = 8  # that must agree on a plane


def levelled(candidate: Candidate, level: np.ndarray) -> Candidate:
    """`level` is the candidate's row of `levels`."""
    found, instance, images = candidate
    if not level[0].any():
        return candidate
    shape = shape_of(found.obj)
    T = align(images, shape, found.T_camera_object, instance, level)[0]
    fit = score(images, shape, T, instance)
    # An object that really leans fits clearly worse when it is made level.
    return candidate if fit < 0.9 * found.score else candidate.moved_to(T, fit)


def levels(bodies: Bodies, images: Images) -> np.ndarray:
    """(n, 2, 3): an axis of each object, or zero, and the normal of the plane that it may lie in.

    Flat faces find that normal best; turned parts have few.
    """
    normals, turned = np.zeros((len(bodies), 3)), bodies.each(lambda obj: obj.symmetry.axis is not None) > 0
    if (shared := shared_normal(bodies)) is not None:
        normals[:] = shared
    if turned.any() and (plane := plane_normal(images.depth, images.camera)) is not None:
        normals[turned] = plane
    return np.stack([parallel_axes(bodies, normals), normals], 1)


def shared_normal(bodies: Bodies) -> np.ndarray | None:
    """The direction in which most objects turn their best seen face, if enough of them agree."""
    axes = bodies.turned(_axes(bodies))
    facing = -(axes * unit(bodies.centres)[:, None]).sum(2)
    best = np.arange(len(bodies)), (np.abs(facing) / bodies.sizes).argmax(1)
    return common_direction(axes[best] * np.sign(facing[best])[:, None], bodies.scores, AGREEMENT, QUORUM)


def plane_normal(depth: np.ndarray, camera: Camera) -> np.ndarray | None:
    """The direction in which most of the picture's flat parts face, if enough of them agree."""
    sums = _tile_sums(depth, camera)
    sums = sums[sums[:, 2, 2] > 0.8 * TILE**2]
    # On a plane, one over the depth is linear in the ray, and the coefficients are along the normal.
    planes = np.linalg.solve(sums[:, :3, :3], sums[:, :3, 3:])[..., 0]
    z = sums[:, 2, 2] / sums[:, 2, 3]
    misses = z * z * np.sqrt(np.abs(sums[:, 3, 3] - (planes * sums[:, 3, :3]).sum(1)) / sums[:, 2, 2])
    normals = -unit(planes[misses < ROUGHNESS * z])
    return common_direction(normals, np.ones(len(normals)), TILE_AGREEMENT, FLAT_TILES)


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
                for i in range(4):
                    for j in range(4):
                        sums[row // TILE * columns + column // TILE, i, j] += terms[i] * terms[j]
    return sums


def parallel_axes(bodies: Bodies, normals: np.ndarray, within: float = CAPTURE) -> np.ndarray:
    """Each object's axis, in its own frame, that points along its normal or nearly so; zero if there is none."""
    axes = _axes(bodies)
    along = (bodies.turned(axes) * normals[..., None, :]).sum(2)
    best = np.arange(len(bodies)), np.abs(along).argmax(1)
    return axes[best] * (np.sign(along[best]) * (np.abs(along[best]) > np.cos(within)))[:, None]


def _axes(bodies: Bodies) -> np.ndarray:
    return bodies.each(lambda obj: obj.axes * np.ones((3, 3)), 3, 3)
