"""JENGA's labels, from the true poses of everything in a stack."""

from collections.abc import Sequence

import numpy as np

from jenga_select.boxes import box, first_overlap
from posecnn_ros.frame import Detection

SHRINK = 0.010  # metres off each side of a box, so that neighbours that only touch it do not count
MAX_SHRINK = 0.15  # of the shortest side


def label(objects: Sequence[Detection], up: np.ndarray) -> list[dict[str, bool]]:
    """Shift each object's box one own length along its six directions, and see which of them are free.

    It is graspable with four free, or with the top and one of each pair of sides. The floor is no neighbour.
    """
    poses = np.array([each.T_camera_object @ each.obj.T_object_box for each in objects])
    boxes = np.array([box(T, each.obj.size) for T, each in zip(poses, objects, strict=True)])
    labels = []
    for index, (T, each) in enumerate(zip(poses, objects, strict=True)):
        size, others = each.obj.size, np.delete(boxes, index, 0)[None]
        free = np.empty((3, 2), bool)
        for axis, side in np.ndindex(free.shape):
            shifted = boxes[index].copy()
            shifted[:3, 3] += (2 * side - 1) * size[axis] * T[:3, axis]
            free[axis, side] = first_overlap(shifted[None, None], others, -min(SHRINK, MAX_SHRINK * size[2]))[0] < 0
        upward = up @ T[:3, :3]
        vertical = np.abs(upward).argmax()
        top = bool(free[vertical, int(upward[vertical] > 0)])
        graspable = free.sum() >= 4 or (top and np.delete(free, vertical, 0).any(1).all())
        labels.append({"graspable": bool(graspable), "carries_load": not top})
    return labels
