"""Mesh files in and out, and plain solids given by their sizes."""

import io
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from posecnn_ros.errors import FileError, needs
from posecnn_ros.files import reading, write_file
from posecnn_ros.objects import shapes
from posecnn_ros.objects.mesh import KEPT_FACES, Mesh
from posecnn_ros.objects.repair import repaired

UNITS = {"m": 1.0, "mm": 0.001, "cm": 0.01, "in": 0.0254}
GUESSED = ("m", "mm")
STEP = (".step", ".stp")
SUFFIXES = (".ply", ".stl", ".obj", ".glb", *STEP)
YCB_MESH = "textured_simple.obj"  # in a folder named for the object
SIZE_RANGE = (0.005, 2.0)  # metres, the longest side
MAX_BYTES = 500_000_000
_SOLID = re.compile(r"(box|cylinder)\s*:\s*(.*?)\s*(mm|cm|m|in)?", re.IGNORECASE)


def read_mesh(path: Path, units: str | None = None) -> tuple[Mesh, str]:
    """The mesh in metres, in the file's own frame, and the units that the file was taken to use.

    In place of a file, `path` may read like box:210x100x50 or cylinder:40x120, which is diameter by height.
    """
    if solid := _SOLID.fullmatch(str(path).strip()):
        with reading(path, "the sizes"):
            mesh, units = _solid(solid[1].lower(), solid[2]), solid[3].lower() if solid[3] else units
    else:
        with reading(path, "the mesh"):
            mesh = _load(path)
        if path.suffix.lower() in STEP:  # it states its unit, and arrives in metres
            return _scaled(path, mesh, "m")[0], "its own stated units"
    return _scaled(path, mesh, units)


def name_of(path: Path) -> str:
    solid = _SOLID.fullmatch(str(path).strip())
    return f"{solid[1].lower()}_{'x'.join(f'{size:g}' for size in _sizes(solid[2]))}" if solid else path.stem


def _sizes(text: str) -> list[float]:
    return [float(word) for word in re.split("[xX*\N{MULTIPLICATION SIGN}]", text)]


def _solid(kind: str, text: str) -> Mesh:
    """Centred on the origin, with its sizes along x, y and z in turn."""
    sizes = _sizes(text)
    if len(sizes) != (3 if kind == "box" else 2) or not all(0 < max(sizes) / 1000 < size for size in sizes):
        raise ValueError("write box:LENGTHxWIDTHxHEIGHT or cylinder:DIAMETERxHEIGHT, each above zero")
    if kind == "box":
        return Mesh(shapes.cube().vertices * sizes, shapes.cube().faces)
    return repaired(shapes.lathe(np.array([(0, -0.5), (0.5, -0.5), (0.5, 0.5), (0, 0.5)]) * sizes, 48))


def _load(path: Path) -> Mesh:
    import trimesh

    if path.suffix.lower() not in SUFFIXES:
        raise ValueError(f"the formats are {', '.join(SUFFIXES)}")
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"it is over the limit of {MAX_BYTES // 10**6} MB")
    if path.suffix.lower() in STEP:
        scene = trimesh.load_scene(io.BytesIO(_tessellated(path)), "glb", process=False)
    else:
        scene = trimesh.load_scene(path, process=False)
    parts = [part for part in scene.dump() if isinstance(part, trimesh.Trimesh)]
    if not all(np.isfinite(part.vertices).all() for part in parts) or not sum(part.area for part in parts) > 0:
        raise ValueError("it holds no surface")
    # Colours are kept at vertices, so a texture on a few large faces needs more of them.
    textured = any(getattr(part.visual, "uv", None) is not None for part in parts)
    while textured and 4 * sum(len(part.faces) for part in parts) <= KEPT_FACES:
        parts = [part.subdivide() for part in parts]
    colours = np.concatenate([_vertex_colours(part) for part in parts])
    firsts = np.cumsum([0, *(len(part.vertices) for part in parts)])
    faces = np.concatenate([part.faces + first for part, first in zip(parts, firsts, strict=False)])
    # One colour all over is an exporter's default, and a STEP file's are a draughtsman's: neither is the real one.
    painted = np.ptp(colours, axis=0).any() and path.suffix.lower() not in STEP
    return repaired(Mesh(np.concatenate([part.vertices for part in parts]), faces, colours if painted else None))


def _tessellated(step: Path) -> bytes:
    """As GLB, to within 0.05 mm and 17 degrees."""
    with needs("cad"):
        import cascadio
    with _hushed():
        if not (glb := cascadio.load(step.read_bytes(), tol_linear=0.05, tol_angular=0.3)):
            raise ValueError("it is damaged, or not STEP")
    return glb


@contextmanager
def _hushed() -> Iterator[None]:
    """OpenCASCADE prints from C++, which would spoil --json."""
    kept = [os.dup(stream) for stream in (1, 2)]
    try:
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), 1)
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        for stream, copy in enumerate(kept, 1):
            os.dup2(copy, stream)
            os.close(copy)


def _vertex_colours(part: Any) -> np.ndarray:
    visual = part.visual.to_color() if part.visual.kind == "texture" else part.visual
    return np.broadcast_to(np.array(visual.vertex_colors)[..., :3], part.vertices.shape)


def _scaled(path: Path, mesh: Mesh, given: str | None) -> tuple[Mesh, str]:
    (low, high), longest = SIZE_RANGE, np.ptp(mesh.vertices, axis=0).max()
    for name in [given] if given else GUESSED:
        if low <= longest * UNITS[name] <= high:
            return replace(mesh, vertices=mesh.vertices * UNITS[name]), name
    raise FileError(
        path,
        f"the mesh is {longest:g} long, which in {given or 'metres or millimetres'} "
        f"is not between {low * 1000:g} mm and {high:g} m; give its --units",
    )


def write_mesh(path: Path, mesh: Mesh) -> None:
    """Write a binary PLY."""
    import trimesh

    shape = trimesh.Trimesh(mesh.vertices, mesh.faces, vertex_colors=mesh.colours, process=False)
    write_file(path, trimesh.exchange.ply.export_ply(shape))
