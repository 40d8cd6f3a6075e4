"""An object that a model can find: its mesh and what follows from the shape."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import ConvexHull
from scipy.spatial.distance import pdist

from posecnn_ros.geometry.symmetry import Symmetry, find_symmetry
from posecnn_ros.geometry.transforms import invert, rigid
from posecnn_ros.objects.mesh import KEPT_FACES, Mesh
from posecnn_ros.objects.simplify import simplified

COARSE_FACES = 700  # enough for an object's depth and outline
SURFACE_POINTS = 600


@dataclass(frozen=True, eq=False)
class KnownObject:
    """Everything is in the user's own mesh frame, in metres."""

    obj_id: int
    name: str
    mesh: Mesh
    centre: np.ndarray  # what pixels vote for, and what the symmetries turn about
    diameter: float
    T_object_box: np.ndarray  # the smallest oriented box, its longest side along x
    size: np.ndarray  # that box's sides, longest first
    symmetry: Symmetry

    @classmethod
    def from_mesh(cls, obj_id: int, name: str, mesh: Mesh) -> "KnownObject":
        kept = simplified(mesh, KEPT_FACES)
        hull = kept.vertices[ConvexHull(kept.vertices, qhull_options="QJ").vertices]
        diameter = float(pdist(hull).max())
        T_object_box, size = _smallest_box(hull)

        surface, normals = kept.sample(20_000)
        surface -= kept.centroid
        principal = np.linalg.eigh(surface.T @ surface)[1].T
        largest_faces = kept.normals[np.argsort(-kept.areas)[:6]]
        axes = np.concatenate([T_object_box[:3, :3].T, principal, largest_faces])
        symmetry = find_symmetry(surface, normals, axes, diameter)
        return cls(obj_id, name, kept, kept.centroid, diameter, T_object_box, size, symmetry)

    def __str__(self) -> str:
        count = len(self.symmetry.rotations)
        symmetry = "no symmetry" if count == 1 else f"{count} symmetries"
        sides = " x ".join(f"{1000 * side:.1f}" for side in self.size)
        return f"{sides} mm, {symmetry if self.symmetry.axis is None else 'continuous symmetry'}"

    @cached_property
    def axes(self) -> np.ndarray:
        """The directions (k, 3) that may be upright when it rests: its box's, or a turned part's axis."""
        return self.T_object_box[:3, :3].T if self.symmetry.axis is None else self.symmetry.axis[None]

    @cached_property
    def boxy(self) -> bool:
        """Whether it about fills its box, so that it stacks and has creases to show."""
        return ConvexHull(self.coarse.vertices, qhull_options="QJ").volume > 0.85 * self.size.prod()

    @cached_property
    def broadest(self) -> float:
        """The area of its broadest side: its box's, or about as much of that as a rounded object covers."""
        covered = self.coarse.areas @ np.abs(self.coarse.normals @ self.T_object_box[:3, 2]) / 2
        return float(min(self.size[:2].prod(), np.inf if self.boxy else covered))

    @cached_property
    def surface(self) -> np.ndarray:
        """Points (n, 3) spread over the surface."""
        return self.coarse.sample(SURFACE_POINTS)[0]

    @cached_property
    def coarse(self) -> Mesh:
        """The mesh that is rendered at run time."""
        return simplified(self.mesh, COARSE_FACES)


def _smallest_box(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Its pose, and its sides from the longest. trimesh searches coarsely, so the broadest faces are tried too."""
    import trimesh

    hull = trimesh.convex.convex_hull(points)
    normals = [None, *hull.face_normals[np.argsort(-hull.area_faces)[:12]]]
    boxes = [trimesh.bounds.oriented_bounds(hull, ordered=True, normal=normal) for normal in normals]
    T_box_object, size = min(boxes, key=lambda each: round(np.log(each[1].prod() + 1e-30), 4))
    return invert(T_box_object) @ rigid([[0, 0, 1], [0, -1, 0], [1, 0, 0]]), size[::-1].copy()
