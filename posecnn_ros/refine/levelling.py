"""Let objects that lie in parallel planes correct each other's tilt.

One face is too small to fix its own tilt through a metre of stereo noise. A stack's faces together are not,
and nor is the table that an object stands on.
"""

import numpy as np

from posecnn_ros.bodies import Bodies
from posecnn_ros.geometry.directions import common_direction
from posecnn_ros.geometry.transforms import unit
from posecnn_ros.refine.candidates import Candidate
from posecnn_ros.refine.icp import align
from posecnn_ros.refine.inputs import depth_tolerance, shape_of
from posecnn_ros.refine.score import score

AGREEMENT = np.radians(2.5)
CAPTURE = np.radians(6)
QUORUM = 3


def levelled(candidate: Candidate, level: np.ndarray) -> Candidate:
    """`level` is the candidate's row of `levels`."""
    found, instance, images, outline = candidate
    if outline or not (found.score and level[0].any()):
        return candidate
    shape = shape_of(found.obj)
    T = align(images, shape, found.T_camera_object, instance, level)[0]
    fit = score(images, shape, T, instance)
    # An object that really leans fits clearly worse when it is made level.
    return candidate if fit < 0.9 * found.score else candidate.moved_to(T, fit)


def levels(bodies: Bodies, plane: np.ndarray | None) -> np.ndarray:
    """(n, 2, 3): an axis of each object, or zero, and the normal of the plane that it may lie in.

    `plane` is the normal of the largest in the depth. Objects with flat faces may outvote it; turned parts have few.
    """
    normals, within, shared = np.zeros((len(bodies), 3)), np.full(len(bodies), CAPTURE), shared_normal(bodies)
    turned = bodies.each(lambda obj: obj.symmetry.axis is not None) > 0
    # The tilt that the depth's noise hides. A stack may really lean from the floor by more.
    hidden = 3 * (depth_tolerance(bodies.centres[:, 2]) - depth_tolerance(0.0)) / bodies.diameters
    if shared is not None:
        normals[:] = shared
    if plane is not None and shared is not None:
        normals[turned | (plane @ shared > np.cos(np.minimum(hidden / 2, CAPTURE)))] = plane
    elif plane is not None:
        normals[:], within = plane, np.where(turned, CAPTURE, np.minimum(hidden, CAPTURE))
    return np.stack([parallel_axes(bodies, normals, within), normals], 1)


def shared_normal(bodies: Bodies) -> np.ndarray | None:
    """The direction in which most objects turn their best seen face, if enough of them agree."""
    axes = bodies.turned(_axes(bodies))
    facing = -(axes * unit(bodies.centres)[:, None]).sum(2)
    best = np.arange(len(bodies)), (np.abs(facing) / bodies.sizes).argmax(1)
    return common_direction(axes[best] * np.sign(facing[best])[:, None], bodies.scores, AGREEMENT, QUORUM)


def parallel_axes(bodies: Bodies, normals: np.ndarray, within: np.ndarray | float) -> np.ndarray:
    """Each object's axis, in its own frame, that points along its normal or nearly so; zero if there is none."""
    axes = _axes(bodies)
    along = (bodies.turned(axes) * normals[..., None, :]).sum(2)
    best = np.arange(len(bodies)), np.abs(along).argmax(1)
    return axes[best] * (np.sign(along[best]) * (np.abs(along[best]) > np.cos(within)))[:, None]


def _axes(bodies: Bodies) -> np.ndarray:
    return bodies.each(lambda obj: obj.axes * np.ones((3, 3)), 3, 3)
