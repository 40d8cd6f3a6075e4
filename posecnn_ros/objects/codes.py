"""Coarse-to-fine binary codes for the points of a surface, after ZebraPose (Su et al. 2022).

Planes halve the surface, then each half, BITS times over; a point's code is the side it lies on each time.
Points that a symmetry swaps share a code, since nothing in a picture can tell them apart.

The parts form a binary tree in an array: the whole is node 1, and node n splits into 2n and 2n + 1.
"""

import numpy as np

from posecnn_ros.compiled import kernel
from posecnn_ros.geometry.transforms import frame_along, unit
from posecnn_ros.objects.known import KnownObject

BITS = 10
SPLITS = 2**BITS  # nodes below this index have a plane
SAMPLES = 24 * SPLITS
FINEST = 0.004  # diameters: a part that spreads less than this is not split


def folded(obj: KnownObject, points: np.ndarray, normals: np.ndarray | None = None) -> np.ndarray:
    """Of each point's symmetric copies, one and the same for them all; from the centre, in diameters.

    Returns (n, 3), or (n, 6) with the normals turned likewise.
    """
    vectors = np.stack([(points - obj.centre) / obj.diameter, *([] if normals is None else [normals])], 1)
    axis = obj.symmetry.axis
    if len(obj.symmetry.rotations) > 1:
        towards = obj.T_object_box[:3, :3] @ (0.03, 0.001, 1) if axis is None else axis
        choice = (vectors[:, 0] @ (towards @ obj.symmetry.rotations).T).argmax(1)
        vectors = np.einsum("nij,nkj->nki", obj.symmetry.rotations[choice], vectors)
    if axis is not None:
        across = unit(np.cross(axis, vectors[:, 0]))
        own_axes = np.stack([np.cross(across, axis), across, np.broadcast_to(axis, across.shape)], 2)
        vectors = vectors @ own_axes @ frame_along(axis).T
    return vectors.reshape(len(points), 3 * vectors.shape[1])


def split_planes(obj: KnownObject) -> np.ndarray:
    """(SPLITS, 4): each node's plane as normal and offset, across its longest extent. All zero if it has none."""
    planes = np.zeros((SPLITS, 4), np.float32)
    waiting = [(1, folded(obj, obj.mesh.sample(SAMPLES)[0]))]
    while waiting:
        node, points = waiting.pop()
        if node < SPLITS and len(points) > 3:
            variances, directions = np.linalg.eigh(np.cov(points.T))
            if variances[2] > FINEST**2:
                along = points @ directions[:, 2]
                middle = np.median(along)
                planes[node] = *directions[:, 2], middle
                waiting += [(2 * node, points[along <= middle]), (2 * node + 1, points[along > middle])]
    return planes


@kernel
def encode(planes: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The leaf of each folded point. After its leading one, a leaf's binary digits are the code."""
    nodes = np.ones(len(points), np.int64)
    for _ in range(BITS):
        for i, node in enumerate(nodes):
            along = planes[node, 0] * points[i, 0] + planes[node, 1] * points[i, 1] + planes[node, 2] * points[i, 2]
            nodes[i] = 2 * node + (along > planes[node, 3])
    return nodes


def parts(obj: KnownObject, planes: np.ndarray) -> np.ndarray:
    """(2 SPLITS, 7): the mean folded point and normal of each node, and the variance of its points."""
    surface = folded(obj, *obj.mesh.sample(SAMPLES))
    columns = [*surface.T, np.square(surface[:, :3]).sum(1), np.ones(len(surface))]
    leaves = encode(planes, surface[:, :3])
    sums = np.stack([np.bincount(leaves, column, 2 * SPLITS) for column in columns], 1)
    for level in reversed(range(BITS)):
        sums[2**level : 2 ** (level + 1)] = sums[2 ** (level + 1) : 2 ** (level + 2)].reshape(-1, 2, 8).sum(1)
    for level in range(1, BITS + 1):
        empty = 2**level + np.flatnonzero(sums[2**level : 2 ** (level + 1), 7] == 0)
        sums[empty] = sums[empty // 2]
    means = sums[:, :7] / np.maximum(sums[:, 7:], 1)
    means[:, 6] -= np.square(means[:, :3]).sum(1)
    return means
