"""Meshes made from numbers: the default brick, and simple solids of unit size."""

import itertools

import numpy as np
from scipy.spatial import ConvexHull, Delaunay

from posecnn_ros.objects.mesh import Mesh


def convex(points: np.ndarray) -> Mesh:
    """The hull of points that are all its corners."""
    hull = ConvexHull(points)
    mesh = Mesh(points, hull.simplices)
    outward = np.einsum("fi,fi->f", mesh.normals, hull.equations[:, :3]) > 0
    return Mesh(points, np.where(outward[:, None], mesh.faces, mesh.faces[:, ::-1]))


def cube() -> Mesh:
    return convex(np.array(list(itertools.product((-0.5, 0.5), repeat=3))))


def lathe(profile: np.ndarray, sides: int = 20) -> Mesh:
    """Sweep (radius, height) points about z. The outside is on the right as the profile rises."""
    angles = np.arange(sides) * 2 * np.pi / sides
    vertices = np.array([(r * np.cos(a), r * np.sin(a), z) for r, z in profile for a in angles])
    ring, step = np.divmod(np.arange((len(profile) - 1) * sides), sides)
    a, b = ring * sides + step, ring * sides + (step + 1) % sides
    faces = np.concatenate([np.stack([a, b, b + sides], 1), np.stack([a, b + sides, a + sides], 1)])
    return Mesh(vertices, faces)


def ball() -> Mesh:
    arc = np.linspace(0, np.pi, 8)
    return lathe(np.stack([np.sin(arc), -np.cos(arc)], 1) / 2, 14)


def brick() -> Mesh:
    """240 x 115 x 71 mm with 2 mm chamfers, and two 36 mm holes along z at x = +-55 mm."""
    half, chamfer, sides = np.array([0.120, 0.0575, 0.0355]), 0.002, 20
    signs = np.array(list(itertools.product((-1, 1), repeat=3)))
    solid = convex(np.concatenate([signs * (half - chamfer * (1 - axis)) for axis in np.eye(3)]))
    vertices, faces = solid.vertices, [solid.faces[np.abs(solid.normals[:, 2]) < 0.99]]
    hole_at = np.full(len(vertices), -1)
    for index, x in enumerate((-0.055, 0.055)):
        wall = lathe(np.array([(0.018, half[2]), (0.018, -half[2])]), sides)
        faces.append(wall.faces + len(vertices))
        vertices = np.concatenate([vertices, wall.vertices + np.array([x, 0, 0])])
        hole_at = np.append(hole_at, np.full(2 * sides, index))
    for side in (1, -1):
        ids = np.flatnonzero(np.isclose(vertices[:, 2], side * half[2]))
        cap = ids[Delaunay(vertices[ids, :2]).simplices]
        in_hole = (hole_at[cap[:, :1]] >= 0) & (hole_at[cap] == hole_at[cap[:, :1]])
        faces.append(cap[~in_hole.all(1), ::side])
    return Mesh(vertices, np.concatenate(faces))
