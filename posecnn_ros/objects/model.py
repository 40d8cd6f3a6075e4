"""The model folder: weights, the objects they know, and the recipe that made them."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib import resources
from pathlib import Path
from typing import Any

import numpy as np

from posecnn_ros.errors import FileError, InputError
from posecnn_ros.files import check_format, read_json, reading, write_file
from posecnn_ros.geometry.symmetry import Symmetry
from posecnn_ros.objects.families import Family, Kin, families
from posecnn_ros.objects.known import KnownObject
from posecnn_ros.objects.mesh import KEPT_FACES, Mesh
from posecnn_ros.objects.mesh_file import SUFFIXES, YCB_MESH, read_mesh, write_mesh
from posecnn_ros.objects.simplify import simplified

FORMAT = 2  # 1 has no `focal`, `meshless` or `same_shape_as`
INDEX = "model.json"
WEIGHTS = "weights.safetensors"
DENSE, ROTATION, SURFACE = "dense.onnx", "rotation.onnx", "surface.onnx"  # for inference; the last is optional
BRICK, GENERAL = (Path(str(resources.files("posecnn_ros") / "models" / name)) for name in ("brick", "general"))
FOCAL = 448.0


@dataclass(frozen=True)
class Catalogue:
    """What a network knows. Its classes are the families in turn, and then the objects that have no mesh."""

    objects: list[KnownObject]
    kin: Kin = field(default_factory=dict)
    meshless: Sequence[str] = ()
    focal: float = FOCAL  # pictures are resized to this focal length in pixels, whatever lens took them

    @cached_property
    def families(self) -> list[Family]:
        return families(self.objects, self.kin)

    @property
    def shapes(self) -> list[KnownObject]:
        """The first of each family, which is what the network learns."""
        return [family[0].obj for family in self.families]

    @property
    def diameters(self) -> np.ndarray:
        """Of each class. An object with no mesh counts as one metre across."""
        return np.array([obj.diameter for obj in self.shapes] + [1.0] * len(self.meshless))

    @property
    def meshless_ids(self) -> dict[str, int]:
        first = 1 + max((obj.obj_id for obj in self.objects), default=0)
        return {name: obj_id for obj_id, name in enumerate(self.meshless, first)}

    @property
    def subjects(self) -> list[dict[str, Any]]:
        return [*map(describe, self.objects), *({"name": name} for name in self.meshless)]

    def continuing(self, subjects: list[dict[str, Any]]) -> "Catalogue | None":
        """If `subjects` are these very objects in this order: the catalogue with their boxes and symmetries.

        Weights are tied to those, and working them out afresh could pick another of several equivalent ones.
        """
        count = len(self.objects)
        if len(subjects) < count or subjects[count:] != self.subjects[count:]:
            return None
        pairs = list(zip(subjects, self.objects, strict=False))
        if not all("size_m" in entry and _fits(entry, obj.mesh) for entry, obj in pairs):
            return None
        return replace(self, objects=[_described(e | {"obj_id": o.obj_id, "name": o.name}, o.mesh) for e, o in pairs])

    def named(self, name: str) -> KnownObject:
        for obj in self.objects:
            if obj.name == name:
                return obj
        raise InputError(f"the model has no object {name!r}, only {', '.join(obj.name for obj in self.objects)}")


@dataclass(frozen=True, kw_only=True)
class Model(Catalogue):
    folder: Path
    digest: str  # the same for two copies of a model, and for no others
    files: frozenset[str]
    large: bool  # whether its surface network is the large one


def load_model(folder: Path | None = None, meshes: Path | Sequence[Mesh] | None = None) -> Model:
    """Open a model, by default the brick's. One that holds no meshes takes them from `meshes`, a folder or a list."""
    folder = folder or BRICK
    index = read_json(folder / INDEX)
    with reading(folder / INDEX, "the model"):
        check_format(index, FORMAT)
        for name, digest in index["files"].items():
            with reading(folder / name, "the model"):
                if _digest((folder / name).read_bytes()) != digest:
                    raise ValueError(f"it is damaged: its checksum is not the one in {INDEX}")
        entries = index["objects"]
        return Model(
            list(map(_described, entries, meshes))
            if isinstance(meshes, Sequence)
            else [_load_object(entry, folder, meshes) for entry in entries],
            {e["obj_id"]: (e["same_shape_as"], np.array(e["R_that_this"])) for e in entries if "same_shape_as" in e},
            index.get("meshless", []),
            float(index.get("focal", FOCAL)),
            folder=folder,
            digest=_digest(json.dumps(index, sort_keys=True).encode()),
            files=frozenset(index["files"]),
            large=index["recipe"].get("network") == "large",
        )


def read_recipe(folder: Path) -> Any:
    with reading(folder / INDEX, "the model"):
        return read_json(folder / INDEX)["recipe"]


def read_subjects(folder: Path) -> list[dict[str, Any]]:
    """What a model knows, as Catalogue.subjects gives it."""
    with reading(folder / INDEX, "the model"):
        index = read_json(folder / INDEX)
        return [*index["objects"], *({"name": name} for name in index.get("meshless", []))]


def save_model(
    folder: Path,
    catalogue: Catalogue,
    networks: Mapping[str, bytes],
    recipe: Mapping[str, Any],
    keep_meshes: bool = True,
) -> None:
    """Write a model. The index goes last, so a folder that has one is whole."""
    entries, names = [describe(obj) for obj in catalogue.objects], list(networks)
    for name, data in networks.items():
        write_file(folder / name, data)
    for obj, entry in zip(catalogue.objects, entries, strict=True):
        if obj.obj_id in catalogue.kin:
            first, R = catalogue.kin[obj.obj_id]
            entry |= {"same_shape_as": first, "R_that_this": _plain(R)}
        if keep_meshes:
            entry["mesh"] = f"objects/obj_{obj.obj_id:06d}.ply"
            write_mesh(folder / entry["mesh"], obj.mesh)
            names.append(entry["mesh"])
    index = {"format": FORMAT, "objects": entries, "meshless": list(catalogue.meshless), "focal": catalogue.focal}
    index |= {"recipe": recipe, "files": {name: _digest((folder / name).read_bytes()) for name in names}}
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
    name = entry["name"]
    if "mesh" in entry:
        path = folder / entry["mesh"]
    else:
        found = [f for f in meshes.glob("*") if f.stem == name and f.suffix.lower() in SUFFIXES] if meshes else []
        if meshes and (meshes / name / YCB_MESH).exists():
            found.append(meshes / name / YCB_MESH)
        if not found:
            raise FileError(folder, f"this model holds no meshes; give a folder that has {name}.ply as `meshes`")
        path = min(found)
    mesh = simplified(read_mesh(path)[0], KEPT_FACES)
    if not _fits(entry, mesh):
        raise FileError(path, f"not the mesh that {folder} was trained on: its size or position differs")
    return _described(entry, mesh)


def _described(entry: dict[str, Any], mesh: Mesh) -> KnownObject:
    centre, T_object_box, size = (np.array(entry[key]) for key in ("centre_m", "T_object_box", "size_m"))
    axis = entry["symmetry_axis"]
    symmetry = Symmetry(np.array(entry["symmetry_rotations"]), None if axis is None else np.array(axis))
    return KnownObject(entry["obj_id"], entry["name"], mesh, centre, entry["diameter_m"], T_object_box, size, symmetry)
