"""The ways in which an object can lie on a level floor."""

import numpy as np
from scipy.spatial import ConvexHull

from posecnn_ros.geometry.transforms import frame_along, rigid
from posecnn_ros.objects.known import KnownObject

SAME = np.cos(np.radians(8))  # directions closer than this are one way of lying
LEAST_SHARE = 0.02


def resting_poses(obj: KnownObject) -> list[tuple[np.ndarray, float]]:
    """T_floor_object for each way, and its share of gentle drops; the likeliest first.

    The object is taken to be of even density. From any direction it rolls so as to lower its centre of mass.
    """
    points = obj.coarse.vertices - obj.mesh.centre_of_mass
    hull = ConvexHull(points, qhull_options="QJ")
    downs, heights = hull.equations[:, :3], -hull.equations[:, 3]
    corners = points[hull.simplices] / np.linalg.norm(points[hull.simplices], axis=2, keepdims=True)
    dots = np.einsum("fki,fki->f", corners, np.roll(corners, 1, 1))
    shares = np.arctan2(np.abs(np.linalg.det(corners)), 1 + dots) / (2 * np.pi)  # of the sphere around the centre

    # It tips over an edge when the foot of its centre lies beyond it, onto the face at the other side.
    weights = np.einsum("fij,fj->fi", np.linalg.pinv(points[hull.simplices].transpose(0, 2, 1)), downs)
    every, edge = np.arange(len(downs)), weights.argmin(1)
    onto = np.where(weights[every, edge] < -1e-6 / obj.diameter, hull.neighbors[every, edge], every)
    for _ in range(12):
        onto = onto[onto]
    shares = np.bincount(onto, shares, len(downs))

    ways: dict[int, float] = {}
    for face in np.argsort(-shares)[: np.count_nonzero(shares)]:
        twins = obj.symmetry.sampled() @ downs[face]
        same = next((other for other in ways if (twins @ downs[other]).max() > SAME), face)
        ways[same] = ways.get(same, 0) + shares[face]
    poses = []
    for face in sorted((face for face in ways if ways[face] >= LEAST_SHARE), key=lambda face: -ways[face]):
        R = frame_along(-downs[face], obj.T_object_box[:3, 0]).T
        poses.append((rigid(R, (0, 0, heights[face]) - R @ obj.mesh.centre_of_mass), float(ways[face])))
    return poses
