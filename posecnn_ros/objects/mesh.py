"""A triangle mesh, and what the kernels need to know about it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from posecnn_ros.geometry.transforms import move, unit

KEPT_FACES = 5000  # enough for a scan's colours at the network's resolution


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
    def volumes(self) -> np.ndarray:
        """Of the pyramid from the centroid to each face; negative if it faces that way."""
        return np.einsum("fi,fi->f", self._crosses, self.vertices[self.faces[:, 0]] - self.centroid) / 6

    @property
    def volume(self) -> float:
        return float(self.volumes.sum())

    @cached_property
    def centre_of_mass(self) -> np.ndarray:
        """At even density. A sheet with no inside has it at the centroid."""
        if self.volume < 1e-6 * self.areas.sum() ** 1.5:
            return self.centroid
        return self.centroid + 0.75 * self.volumes @ (self.vertices[self.faces].mean(1) - self.centroid) / self.volume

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
