"""Make solids of the triangles that CAD programs and scanners write."""

import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

from posecnn_ros.objects.mesh import Mesh

WELD = 2**20  # steps across the mesh; vertices on the same one are the same


def repaired(mesh: Mesh) -> Mesh:
    """Every piece closed, with its faces outward."""
    return _outward(_capped(_consistent(_welded(mesh))))


def _components(count: int, pairs: np.ndarray) -> np.ndarray:
    return connected_components(coo_matrix((np.ones(len(pairs), bool), pairs.T), (count, count)), directed=False)[1]


def _sides(faces: np.ndarray) -> np.ndarray:
    """(3 f, 2): each face's edges in its own direction."""
    return faces[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2).astype(np.int64)


def _welded(mesh: Mesh) -> Mesh:
    """One vertex in each place, and no face without area and no vertex without a face."""
    used = np.flatnonzero(np.bincount(mesh.faces.ravel(), minlength=len(mesh.vertices)))
    points = mesh.vertices[used]
    steps = ((points - points.min(0)) * (WELD / np.ptp(points, axis=0).max())).round().astype(np.int64)
    _, first, renumbered = np.unique(steps @ (2**42, 2**21, 1), return_index=True, return_inverse=True)
    lookup = np.zeros(len(mesh.vertices), np.int32)
    lookup[used] = renumbered
    faces = lookup[mesh.faces]
    faces = faces[(faces != np.roll(faces, 1, 1)).all(1)]
    return Mesh(points[first], faces, None if mesh.colours is None else mesh.colours[used[first]])


def _consistent(mesh: Mesh) -> Mesh:
    """Neighbours must run along their shared edge in opposite directions.

    In a graph with a node for each face and another for it turned over, every piece then forms two components.
    """
    sides, count = _sides(mesh.faces), len(mesh.faces)
    keys = np.sort(sides, axis=1) @ (len(mesh.vertices), 1)
    order = np.argsort(keys)
    same = np.concatenate([[False], np.diff(keys[order]) == 0, [False]])
    shared = np.flatnonzero(same[1:-1] & ~same[:-2] & ~same[2:])  # by just two faces
    one, other = order[shared], order[shared + 1]
    clash = sides[one, 0] == sides[other, 0]
    if not clash.any():
        return mesh
    pairs = np.column_stack([one // 3, other // 3 + count * clash])
    component = _components(2 * count, np.concatenate([pairs, (pairs + count) % (2 * count)]))
    turned = component[:count] > component[count:]
    return Mesh(mesh.vertices, np.where(turned[:, None], mesh.faces[:, ::-1], mesh.faces), mesh.colours)


def _capped(mesh: Mesh) -> Mesh:
    """Close every opening with a fan. A scan has one where the object stood on the table."""
    sides, count = _sides(mesh.faces), len(mesh.vertices)
    border = sides[~np.isin(sides @ (count, 1), sides @ (1, count))]
    if not len(border):
        return mesh
    loop = np.unique(_components(count, border)[border[:, 0]], return_inverse=True)[1]
    members = coo_matrix((1 / np.bincount(loop)[loop], (loop, border[:, 0])), (loop.max() + 1, count))
    colours = mesh.colours
    if colours is not None:
        colours = np.concatenate([colours, (members @ colours).astype(np.uint8)])
    faces = np.concatenate([mesh.faces, np.column_stack([border[:, ::-1], count + loop])])
    return Mesh(np.concatenate([mesh.vertices, members @ mesh.vertices]), faces, colours)


def _outward(mesh: Mesh) -> Mesh:
    piece = _components(len(mesh.vertices), _sides(mesh.faces))[mesh.faces[:, 0]]
    turned = (np.bincount(piece, mesh.volumes) < 0)[piece]
    return Mesh(mesh.vertices, np.where(turned[:, None], mesh.faces[:, ::-1], mesh.faces), mesh.colours)
