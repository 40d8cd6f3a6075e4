"""The same shape in fewer faces."""

import numpy as np
from scipy.spatial import KDTree

from posecnn_ros.objects.mesh import Mesh

DENSE = 60_000  # faces, above which a mesh is thinned on a grid first
GRIDS = (120, 60, 30, 15)  # cells along the longest side


def simplified(mesh: Mesh, max_faces: int) -> Mesh:
    """Collapsing edges stalls on the slivers of a finely divided CAD model. Merging vertices on a grid removes them."""
    if len(mesh.faces) <= max_faces:
        return mesh
    import fast_simplification

    # The library's thresholds are absolute, so it gets the shape at unit size.
    size = np.ptp(mesh.vertices, axis=0).max()
    unit = Mesh((mesh.vertices - mesh.centroid) / size, mesh.faces)
    for cells in GRIDS if len(mesh.faces) > DENSE else (0, *GRIDS):
        thinned = _merged(unit, cells) if cells else unit
        vertices, faces = thinned.vertices, thinned.faces
        if len(faces) > max_faces:
            vertices, faces = fast_simplification.simplify(vertices, faces, target_count=max_faces)
        if len(faces) <= max_faces:
            break
    nearest = KDTree(unit.vertices).query(vertices)[1]
    # Both steps can leave a vertex standing out. Where the old ones lie close together, one of them takes its place.
    vertices = mesh.vertices[nearest] if len(mesh.faces) > DENSE else vertices * size + mesh.centroid
    return Mesh(vertices, faces, None if mesh.colours is None else mesh.colours[nearest])


def _merged(mesh: Mesh, cells: int) -> Mesh:
    """One vertex in each cell, where the planes of its faces come nearest to meeting, so that edges stay sharp."""
    keys = np.floor(mesh.vertices * cells).astype(np.int64) @ (2**40, 2**20, 1)
    cell = np.unique(keys, return_inverse=True)[1]
    faces, count = cell[mesh.faces], cell.max() + 1
    means = np.stack([np.bincount(cell, axis) for axis in mesh.vertices.T], 1) / np.bincount(cell)[:, None]
    planes = np.vstack([mesh.normals.T, np.einsum("fi,fi->f", mesh.normals, mesh.vertices[mesh.faces[:, 0]])])
    sums = np.zeros((count, 3, 4))
    for i, j in np.ndindex(3, 4):
        sums[:, i, j] = np.bincount(faces.ravel(), (mesh.areas * planes[i] * planes[j]).repeat(3), count)
    # Along a plane or an edge the planes say nothing, and the vertex stays at the mean.
    hold = 0.01 * np.trace(sums[..., :3], axis1=1, axis2=2)[:, None, None] + 1e-30
    steps = np.linalg.solve(sums[..., :3] + hold * np.eye(3), sums[..., 3:] - sums[..., :3] @ means[..., None])
    return Mesh(means + steps[..., 0].clip(-1 / cells, 1 / cells), faces[(faces != np.roll(faces, 1, 1)).all(1)])
