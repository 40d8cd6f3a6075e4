"""Mesh files in and out."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from posecnn_ros.errors import FileError
from posecnn_ros.files import reading, write_file
from posecnn_ros.objects.mesh import Mesh

UNITS = {"m": 1.0, "mm": 0.001}
SUFFIXES = (".ply", ".stl", ".obj", ".glb")
YCB_MESH = "textured_simple.obj"  # in a folder named for the object
SIZE_RANGE = (0.005, 2.0)  # metres, the longest side
MAX_BYTES = 500_000_000


def read_mesh(path: Path, units: str | None = None) -> tuple[Mesh, str]:
    """The mesh in metres, in the file's own frame, and the units that the file was taken to use."""
    import trimesh

    with reading(path, "the mesh"):
        if path.suffix.lower() not in SUFFIXES:
            raise ValueError(f"the formats are {', '.join(SUFFIXES)}")
        if path.stat().st_size > MAX_BYTES:
            raise ValueError(f"it is over the limit of {MAX_BYTES // 10**6} MB")
        loaded = trimesh.load_mesh(path, process=False)
        if not len(loaded.faces) or not np.isfinite(loaded.vertices).all() or not loaded.area > 0:
            raise ValueError("it holds no surface")
        if isinstance(loaded.visual, trimesh.visual.TextureVisuals):
            loaded.visual = loaded.visual.to_color()
        loaded.merge_vertices(merge_tex=True, merge_norm=True)
        loaded.update_faces(loaded.nondegenerate_faces(height=1e-9 * loaded.scale))
        loaded.remove_unreferenced_vertices()
        colours = np.array(getattr(loaded.visual, "vertex_colors", ()))[..., :3]

    units = _units(path, float(loaded.extents.max()), units)
    # One colour all over is an exporter's default, and says nothing about the real object.
    painted = colours.shape == loaded.vertices.shape and np.ptp(colours, axis=0).any()
    vertices, faces = np.array(loaded.vertices) * UNITS[units], np.array(loaded.faces, np.int32)
    mesh = Mesh(vertices, faces, colours if painted else None).closed()
    return (replace(mesh, faces=mesh.faces[:, ::-1]) if mesh.volume < 0 else mesh), units


def _units(path: Path, longest: float, given: str | None) -> str:
    low, high = SIZE_RANGE
    for name in [given] if given else UNITS:
        if low <= longest * UNITS[name] <= high:
            return name
    raise FileError(
        path,
        f"the mesh is {longest:g} long, which in {given or 'metres or millimetres'} "
        f"is not between {low * 1000:g} mm and {high:g} m",
    )


def write_mesh(path: Path, mesh: Mesh) -> None:
    """Write a binary PLY in metres."""
    import trimesh

    shape = trimesh.Trimesh(mesh.vertices, mesh.faces, vertex_colors=mesh.colours, process=False)
    write_file(path, trimesh.exchange.ply.export_ply(shape))
