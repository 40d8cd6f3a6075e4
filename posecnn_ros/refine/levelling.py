"""Let objects that lie in parallel planes correct each other's tilt.

One face is too small to fix its own tilt through a metre of stereo noise. A stack's faces together are not,
and nor is the table that an object stands on.
"""

from collections.abc import Sequence

import numpy as np

from posecnn_ros.compiled import kernel
from posecnn_ros.frame import Detection
from posecnn_ros.geometry.camera import Camera
from posecnn_ros.geometry.directions import common_direction
from posecnn_ros.geometry.transforms import move, unit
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


def levelled(candidate: Candidate, normal: np.ndarray | None) -> Candidate:
    found, instance, images = candidate
    if normal is None or (axis := parallel_axis(found, normal)) is None:
        return candidate
    shape = shape_of(found.obj)
    T = align(images, shape, found.T_camera_object, instance, np.array([axis, normal]))[0]
    fit = score(images, shape, T, instance)
    # An object that really leans fits clearly worse when it is made level.
    return candidate if fit < 0.9 * found.score else candidate.moved_to(T, fit)


def resting_normals(detections: Sequence[Detection], images: Images) -> list[np.ndarray | None]:
    """The normal of the plane that each object may lie in. Flat faces find it best; turned parts have few."""
    shared, turned = shared_normal(detections), [found.obj.symmetry.axis is not None for found in detections]
    plane = plane_normal(images.depth, images.camera) if any(turned) else None
    return [plane if is_turned and plane is not None else shared for is_turned in turned]


def shared_normal(detections: Sequence[Detection]) -> np.ndarray | None:
    """The direction in which most objects turn their best seen face, if enough of them agree."""
    normals = []
    for found in detections:
        obj, T = found.obj, found.T_camera_object
        axes = obj.axes @ T[:3, :3].T
        facing = -axes @ unit(move(T, obj.centre))
        best = np.argmax(np.abs(facing) / obj.size[: len(axes)])
        normals.append(axes[best] * np.sign(facing[best]))
    return common_direction(np.array(normals), np.array([found.score for found in detections]), AGREEMENT, QUORUM)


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


def parallel_axis(found: Detection, normal: np.ndarray, within: float = CAPTURE) -> np.ndarray | None:
    """The object's axis, in its own frame, that points along `normal` or nearly so."""
    along = found.obj.axes @ (normal @ found.T_camera_object[:3, :3])
    best = np.abs(along).argmax()
    return found.obj.axes[best] * np.sign(along[best]) if abs(along[best]) > np.cos(within) else None
