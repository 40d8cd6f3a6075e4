"""Let objects that lie in parallel planes correct each other's tilt.

One face is too small to fix its own tilt through a metre of stereo noise. A stack's faces together are not.
"""

from collections.abc import Sequence

import numpy as np

from posecnn_ros.frame import Detection
from posecnn_ros.geometry.directions import common_direction
from posecnn_ros.geometry.transforms import move, unit

AGREEMENT = np.radians(2.5)
CAPTURE = np.radians(6)
QUORUM = 3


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


def parallel_axis(found: Detection, normal: np.ndarray, within: float = CAPTURE) -> np.ndarray | None:
    """The object's axis, in its own frame, that points along `normal` or nearly so."""
    along = found.obj.axes @ (normal @ found.T_camera_object[:3, :3])
    best = np.abs(along).argmax()
    return found.obj.axes[best] * np.sign(along[best]) if abs(along[best]) > np.cos(within) else None
