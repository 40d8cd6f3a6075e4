"""An object as its dataset defines it, and the errors of a pose of it."""

from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from posecnn_ros.compiled import kernel
from posecnn_ros.errors import FileError
from posecnn_ros.files import read_json, reading
from posecnn_ros.geometry.camera import Camera
from posecnn_ros.geometry.transforms import invert, move, rigid, turn, unit
from posecnn_ros.objects.known import KnownObject
from posecnn_ros.objects.mesh_file import YCB_MESH, read_mesh
from posecnn_ros.render.raster import dot, moved, pixel, plus, row
from posecnn_ros.sources import ycb_video

TURNS = 315  # samples of a continuous symmetry, as in BOP
SPARSE = 1000  # a mesh with fewer vertices is sampled: a CAD model's corners say little about its faces
FAR = 0.1  # metres beyond a diameter at which two poses pass no threshold
YCB_SYMMETRIC = (13, 16, 19, 20, 21)  # the bowl, the wood block, both clamps and the foam brick


class Reference:
    """Each error takes a found and a true T_camera_object, and is in metres; MSPD is in pixels."""

    def __init__(self, name: str, vertices: np.ndarray, diameter: float, symmetries: np.ndarray) -> None:
        self.name, self.vertices, self.diameter, self.symmetries = name, vertices, diameter, symmetries
        self.surface = self.points = vertices
        self.symmetric = len(symmetries) > 1  # and so judged by ADD-S

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.surface)

    def add(self, found: np.ndarray, true: np.ndarray) -> float:
        return float(np.linalg.norm(move(found - true, self.points), axis=1).mean())

    def adds(self, found: np.ndarray, true: np.ndarray) -> float:
        """From each true point to the nearest point of the found pose."""
        return float(self._tree.query(move(invert(found) @ true, self.points))[0].mean())

    def mssd(self, found: np.ndarray, true: np.ndarray) -> float:
        return _least_worst_gap(self.vertices, found, true @ self.symmetries, Camera(0.0, 0.0, 0.0, 0.0, 0, 0))

    def mspd(self, found: np.ndarray, true: np.ndarray, camera: Camera) -> float:
        return _least_worst_gap(self.vertices, found, true @ self.symmetries, camera)

    def table(
        self, error: Callable[..., float], found: Sequence[np.ndarray], true: Sequence[np.ndarray], *more: Camera
    ) -> np.ndarray:
        """(found, true) errors. Those in space are not worked out for poses far apart, and are infinite."""
        centre = (self.vertices.min(0) + self.vertices.max(0)) / 2
        first, second = (move(np.reshape(poses, (-1, 4, 4)), centre) for poses in (found, true))
        near = np.linalg.norm(first[:, None] - second, axis=2) < (np.inf if more else self.diameter + FAR)
        errors = np.full(near.shape, np.inf)
        errors[near] = [error(found[i], true[j], *more) for i, j in np.argwhere(near)]
        return errors


@kernel
def _least_worst_gap(vertices: np.ndarray, found: np.ndarray, twins: np.ndarray, camera: Camera) -> float:
    """Over the true pose's twins, the least of the largest gap at any vertex: on the picture, if there is one."""
    least = 1e30
    for twin in twins:
        worst = 0.0
        for i in range(len(vertices)):
            p, q = moved(found, row(vertices, i)), moved(twin, row(vertices, i))
            gap = plus(p, -1.0, q)
            if camera.width:
                (u, v), (s, t) = pixel(camera, p), pixel(camera, q)
                gap = (u - s, v - t, 0.0)
            worst = max(worst, dot(gap, gap))
            if worst >= least:
                break
        least = min(least, worst)
    return least**0.5


def reference_of(obj: KnownObject) -> Reference:
    flips = [rigid(R, obj.centre - R @ obj.centre) for R in obj.symmetry.rotations]
    symmetries = _symmetries(flips, [] if obj.symmetry.axis is None else [(obj.symmetry.axis, obj.centre)])
    reference = Reference(obj.name, obj.coarse.vertices, obj.diameter, symmetries)
    reference.surface, reference.points = obj.mesh.sample(4000)[0], obj.surface
    return reference


def load_reference(root: Path, obj_id: int) -> Reference:
    """From a dataset's root folder, in either layout."""
    if classes := {number: name for name, number in ycb_video.class_ids(root).items()}:
        if obj_id not in classes:
            raise FileError(root / ycb_video.CLASSES, f"there is no class {obj_id} in it")
        return _from_ycb(root / "models" / classes[obj_id], obj_id)
    return _from_bop(root / ("models_eval" if (root / "models_eval").is_dir() else "models"), obj_id)


def _from_bop(folder: Path, obj_id: int) -> Reference:
    import trimesh

    name = f"obj_{obj_id:06d}"
    with reading(folder / "models_info.json", f"object {obj_id}"):
        facts = read_json(folder / "models_info.json")[str(obj_id)]
        flips = [np.reshape(each, (4, 4)) for each in facts.get("symmetries_discrete", [])]
        spins = [(each["axis"], np.divide(each["offset"], 1000)) for each in facts.get("symmetries_continuous", [])]
        symmetries = _symmetries([np.eye(4), *(rigid(T[:3, :3], T[:3, 3] / 1000) for T in flips)], spins)
        diameter = facts["diameter"] / 1000
    with reading(folder / f"{name}.ply", "the mesh"):
        mesh = trimesh.load_mesh(folder / f"{name}.ply", process=False)
        reference = Reference(name, np.array(mesh.vertices) / 1000, diameter, symmetries)
        if len(mesh.vertices) < SPARSE:
            reference.surface = np.array(trimesh.sample.sample_surface(mesh, 4000, seed=0)[0]) / 1000
            reference.points = reference.surface[:500]
    return reference


def _from_ycb(folder: Path, obj_id: int) -> Reference:
    """The set says which objects are symmetric but not how, so that is found from their shape."""
    obj = KnownObject.from_mesh(obj_id, folder.name, read_mesh(folder / YCB_MESH, "m")[0])
    with reading(folder / "points.xyz", "the points"):
        points = np.loadtxt(folder / "points.xyz").reshape(-1, 3)
    symmetries = reference_of(obj).symmetries[: None if obj_id in YCB_SYMMETRIC else 1]
    reference = Reference(folder.name, points, obj.diameter, symmetries)
    reference.symmetric = obj_id in YCB_SYMMETRIC
    return reference


def _symmetries(flips: list[np.ndarray], spins: list[tuple[Any, np.ndarray]]) -> np.ndarray:
    angles = np.arange(1, TURNS) * 2 * np.pi / TURNS
    turns = [rigid(R, on_axis - R @ on_axis) for axis, on_axis in spins for R in turn(np.outer(angles, unit(axis)))]
    return (np.array([np.eye(4), *turns])[:, None] @ flips).reshape(-1, 4, 4)
