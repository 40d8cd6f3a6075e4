"""The model folder: weights, the objects they know, and the recipe that made them."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Any

import numpy as np

from posecnn_ros.errors import FileError, InputError
from posecnn_ros.files import check_format, read_json, reading, write_file
from posecnn_ros.geometry.symmetry import Symmetry
from posecnn_ros.objects.known import KEPT_FACES, KnownObject
from posecnn_ros.objects.mesh import Mesh
from posecnn_ros.objects.mesh_file import SUFFIXES, YCB_MESH, read_mesh, write_mesh

FORMAT = 1
INDEX = "model.json"
WEIGHTS = "weights.safetensors"
DENSE, ROTATION, SURFACE = "dense.onnx", "rotation.onnx", "surface.onnx"  # for inference; the last is optional
BRICK = Path(str(resources.files("posecnn_ros") / "models" / "brick"))


@dataclass(frozen=True)
class Model:
    folder: Path
    objects: list[KnownObject]  # in the order of the network's classes
    digest: str  # the same for two copies of a model, and for no others
    files: frozenset[str]

    def named(self, name: str) -> KnownObject:
        for obj in self.objects:
            if obj.name == name:
                return obj
        raise InputError(f"the model has no object {name!r}, only {', '.join(obj.name for obj in self.objects)}")


def load_model(folder: Path | None = None, meshes: Path | None = None) -> Model:
    """Open a model, by default the brick's. One that holds no meshes takes them from `meshes`."""
    folder = folder or BRICK
    index = read_json(folder / INDEX)
    with reading(folder / INDEX, "the model"):
        check_format(index, FORMAT)
        for name, digest in index["files"].items():
            with reading(folder / name, "the model"):
                if _digest((folder / name).read_bytes()) != digest:
                    raise ValueError(f"it is damaged: its checksum is not the one in {INDEX}")
        objects = [_load_object(entry, folder, meshes) for entry in index["objects"]]
        return Model(folder, objects, _digest(json.dumps(index, sort_keys=True).encode()), frozenset(index["files"]))


def read_recipe(folder: Path) -> Any:
    with reading(folder / INDEX, "the model"):
        return read_json(folder / INDEX)["recipe"]


def knows(folder: Path, objects: Sequence[KnownObject]) -> bool:
    """Whether a model was trained on these very objects, in this order."""
    with reading(folder / INDEX, "the model"):
        entries = read_json(folder / INDEX)["objects"]
        return len(entries) == len(objects) and all(
            _fits(entry, obj.mesh) for entry, obj in zip(entries, objects, strict=True)
        )


def save_model(
    folder: Path,
    objects: Sequence[KnownObject],
    networks: Mapping[str, bytes],
    recipe: Mapping[str, Any],
    keep_meshes: bool = True,
) -> None:
    """Write a model. The index goes last, so a folder that has one is whole."""
    entries = [describe(obj) for obj in objects]
    for name, data in networks.items():
        write_file(folder / name, data)
    for obj, entry in zip(objects, entries, strict=True) if keep_meshes else ():
        entry["mesh"] = f"objects/obj_{obj.obj_id:06d}.ply"
        write_mesh(folder / entry["mesh"], obj.mesh)
    names = [*networks, *(entry["mesh"] for entry in entries if keep_meshes)]
    files = {name: _digest((folder / name).read_bytes()) for name in names}
    index = {"format": FORMAT, "objects": entries, "recipe": recipe, "files": files}
    write_file(folder / INDEX, json.dumps(index, indent=1).encode() + b"\n")


def describe(obj: KnownObject) -> dict[str, Any]:
    """Everything about an object but its mesh, as plain data."""
    axis = obj.symmetry.axis
    return {
        "obj_id": obj.obj_id,
        "name": obj.name,
        "diameter_m": round(obj.diameter, 9),
        "size_m": _plain(obj.size),
        "centre_m": _plain(obj.centre),
        "T_object_box": _plain(obj.T_object_box),
        "symmetry_rotations": _plain(obj.symmetry.rotations),
        "symmetry_axis": None if axis is None else _plain(axis),
    }


def _plain(array: np.ndarray) -> Any:
    return (array.round(9) + 0.0).tolist()


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _fits(entry: dict[str, Any], mesh: Mesh) -> bool:
    sides = np.ptp(mesh.vertices @ np.array(entry["T_object_box"])[:3, :3], axis=0)
    gaps = [*(sides - entry["size_m"]), *(mesh.centroid - entry["centre_m"])]
    return np.abs(gaps).max() <= 0.01 * entry["diameter_m"]


def _load_object(entry: dict[str, Any], folder: Path, meshes: Path | None) -> KnownObject:
    name, centre, diameter = entry["name"], np.array(entry["centre_m"]), entry["diameter_m"]
    if "mesh" in entry:
        path = folder / entry["mesh"]
    else:
        found = [f for f in meshes.glob("*") if f.stem == name and f.suffix.lower() in SUFFIXES] if meshes else []
        if meshes and (meshes / name / YCB_MESH).exists():
            found.append(meshes / name / YCB_MESH)
        if not found:
            raise FileError(folder, f"this model holds no meshes; give a folder that has {name}.ply as `meshes`")
        path = min(found)
    mesh = read_mesh(path)[0].simplified(KEPT_FACES)
    T_object_box, size = np.array(entry["T_object_box"]), np.array(entry["size_m"])
    if not _fits(entry, mesh):
        raise FileError(path, f"not the mesh that {folder} was trained on: its size or position differs")
    axis = entry["symmetry_axis"]
    symmetry = Symmetry(np.array(entry["symmetry_rotations"]), None if axis is None else np.array(axis))
    return KnownObject(entry["obj_id"], name, mesh, centre, diameter, T_object_box, size, symmetry)
