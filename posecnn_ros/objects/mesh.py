"""A triangle mesh, and what the kernels need to know about it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from posecnn_ros.geometry.transforms import move, unit


@dataclass(frozen=True)
class Mesh:
    vertices: np.ndarray  # (v, 3) float64, metres
    faces: np.ndarray  # (f, 3) int32, anticlockwise seen from outside
    colours: np.ndarray | None = None  # (v, 3) uint8 sRGB

    def __post_init__(self) -> None:
        # One layout for every mesh, or the kernels would be compiled again for each.
        object.__setattr__(self, "vertices", np.ascontiguousarray(self.vertices, np.float64))
        object.__setattr__(self, "faces", np.ascontiguousarray(self.faces, np.int32))

    @cached_property
    def _crosses(self) -> np.ndarray:
        a, b, c = self.vertices[self.faces].transpose(1, 0, 2)
        return np.cross(b - a, c - a)

    @cached_property
    def normals(self) -> np.ndarray:
        return unit(self._crosses)

    @cached_property
    def areas(self) -> np.ndarray:
        return np.linalg.norm(self._crosses, axis=1) / 2

    @cached_property
    def centroid(self) -> np.ndarray:
        """The centre of the surface, which every symmetry leaves in place."""
        return np.average(self.vertices[self.faces].mean(1), axis=0, weights=self.areas)

    @cached_property
    def volume(self) -> float:
        """Negative if the faces are inside out."""
        corners = self.vertices[self.faces[:, 0]] - self.centroid
        return float(np.einsum("fi,fi->", self._crosses, corners) / 6)

    @cached_property
    def edges(self) -> np.ndarray:
        """(e, 4): each edge's two vertices and two faces. A border names its one face twice."""
        ends = np.sort(self.faces[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2), axis=1)
        keys = ends[:, 0].astype(np.int64) * len(self.vertices) + ends[:, 1]
        first = np.unique(keys, return_index=True)[1]
        last = len(keys) - 1 - np.unique(keys[::-1], return_index=True)[1]
        return np.column_stack([ends[first], first // 3, last // 3]).astype(np.int32)

    def moved(self, T: np.ndarray) -> "Mesh":
        return replace(self, vertices=move(T, self.vertices))

    def sample(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Points spread evenly over the surface, and their normals. Always the same ones."""
        rng = np.random.default_rng(0)
        strata = (rng.permutation(count) + 0.5) / count * self.areas.sum()
        faces = np.searchsorted(self.areas.cumsum(), strata)
        weights = rng.dirichlet((1, 1, 1), count)
        points = np.einsum("nk,nkj->nj", weights, self.vertices[self.faces[faces]])
        return points, self.normals[faces]

    def closed(self) -> "Mesh":
        """Cap every opening with a fan. A scan has one where the object stood on the table."""
        directed = self.faces[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2).astype(np.int64)
        count = len(self.vertices)
        border = directed[~np.isin(directed @ (count, 1), directed @ (1, count))]
        if not len(border):
            return self
        graph = coo_matrix((np.ones(len(border)), border.T), shape=(count, count))
        loop = np.unique(connected_components(graph, directed=False)[1][border[:, 0]], return_inverse=True)[1]
        members = coo_matrix((1 / np.bincount(loop)[loop], (loop, border[:, 0])), (loop.max() + 1, count))
        colours = self.colours
        if colours is not None:
            colours = np.concatenate([colours, (members @ colours).astype(np.uint8)])
        faces = np.concatenate([self.faces, np.column_stack([border[:, ::-1], count + loop])])
        return Mesh(np.concatenate([self.vertices, members @ self.vertices]), faces, colours)

    def simplified(self, max_faces: int) -> "Mesh":
        if len(self.faces) <= max_faces:
            return self
        import fast_simplification

        # The library's thresholds are absolute, so it gets the shape at unit size.
        size = np.ptp(self.vertices, axis=0).max()
        vertices, faces = fast_simplification.simplify(
            (self.vertices - self.centroid) / size, self.faces, target_count=max_faces
        )
        vertices = vertices * size + self.centroid
        colours = self.colours
        if colours is not None:
            colours = colours[KDTree(self.vertices).query(vertices)[1]]
        return Mesh(vertices, faces, colours)
