"""Every way in which the gripper can hold each object of a model."""

from collections.abc import Mapping, Sequence
from dataclasses import MISSING, dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from jenga_select.grasping.grippers import Gripper
from jenga_select.grasping.proposals import Grasp, propose
from posecnn_ros.errors import InputError
from posecnn_ros.files import check_format, reading
from posecnn_ros.geometry.transforms import frame_along, rigid, unit
from posecnn_ros.objects.known import KnownObject
from posecnn_ros.objects.model import Catalogue
from posecnn_ros.settings import Settings, read_yaml, setting

TAUGHT = "grasps.yaml"  # in the model folder
FORMAT = 1


class GraspSet(NamedTuple):
    T_object_tool: np.ndarray  # (n, 4, 4)
    widths: np.ndarray  # (n,)


@dataclass(frozen=True, kw_only=True)
class TaughtGrasp(Settings):
    object: str = setting(MISSING, "The object's name in the model.")
    position: tuple[float, ...] = setting(MISSING, "The tool point in the mesh's frame, in metres.", length=3)
    approach: tuple[float, ...] = setting(MISSING, "The direction in which the tool comes.", length=3)
    closing: tuple[float, ...] = setting((1.0, 0.0, 0.0), "The line along which the fingers close.", length=3)
    width: float = setting(0.0, "Metres between the contacts.", (0, 1))


def plan_grasps(
    objects: Sequence[KnownObject], folder: Path | None, grippers: Mapping[str, Gripper], choice: str = ""
) -> tuple[str, Gripper, dict[int, GraspSet]]:
    """The gripper, by name too, and each obj_id's grasps: those taught in the model `folder`, or proposed ones.

    `choice` is a gripper's name or kind. Among those that it leaves, the taught gripper is taken, or else
    the first that can hold every object lying flat.
    """
    if not objects:
        raise InputError("the model has no object with a mesh, so there is nothing to grasp")
    choice = choice.lower()
    names = [choice] if choice in grippers else [name for name in grippers if choice in ("", grippers[name].kind)]
    if not names:
        raise InputError(f"there is no gripper {choice!r}, only {', '.join(grippers)}")
    taught: dict[int, list[Grasp]] = {}
    if folder and (folder / TAUGHT).exists():
        name, found = _read_taught(folder / TAUGHT, objects, grippers)
        if name in names:
            names, taught = [name], found
    for name in names:
        gripper, sets = grippers[name], {}
        if all(obj.obj_id in taught or _fits(obj, gripper) for obj in objects):
            for obj in objects:
                sets[obj.obj_id] = _with_symmetries(obj, taught.get(obj.obj_id) or propose(obj, gripper))
            return name, gripper, sets
    held = ", ".join(f"{obj.name} ({obj})" for obj in objects)
    raise InputError(f"no gripper among {', '.join(names)} can hold {held}; describe one, or teach grasps in {TAUGHT}")


def _fits(obj: KnownObject, gripper: Gripper) -> bool:
    return obj.diameter <= gripper.max_object and bool(propose(obj, gripper, slice(2)))


def _read_taught(
    path: Path, objects: Sequence[KnownObject], grippers: Mapping[str, Gripper]
) -> tuple[str, dict[int, list[Grasp]]]:
    content, taught = read_yaml(path), dict[int, list[Grasp]]()
    with reading(path, "the grasps"):
        check_format(content, FORMAT)
        name = str(content["gripper"]).lower()
        if name not in grippers:
            raise ValueError(f"there is no gripper {name!r}, only {', '.join(grippers)}")
        for entry in map(TaughtGrasp.from_mapping, content["grasps"]):
            obj = Catalogue(list(objects)).named(entry.object)
            if np.linalg.norm(entry.position - obj.centre) > obj.diameter:
                raise ValueError(f"position {entry.position} is not on {obj.name}; it must be in metres")
            if not any(entry.approach):
                raise ValueError("approach has no direction")
            if not grippers[name].min_width <= entry.width <= grippers[name].max_width:
                raise ValueError(f"width {entry.width:g} is outside the range of {name}")
            T = rigid(frame_along(entry.approach, unit(entry.closing)), entry.position)
            taught.setdefault(obj.obj_id, []).append(Grasp(T, entry.width))
    return name, taught


def _with_symmetries(obj: KnownObject, grasps: Sequence[Grasp]) -> GraspSet:
    """Each grasp on every equivalent part of the object, once."""
    kept: list[Grasp] = []
    for T, width in grasps:
        for R in obj.symmetry.sampled():
            new = rigid(R, obj.centre - R @ obj.centre) @ T
            if not any(_same(new, other.T_object_tool, 0.02 * obj.diameter, turns=width > 0) for other in kept):
                kept.append(Grasp(new, width))
    return GraspSet(np.array([grasp.T_object_tool for grasp in kept]), np.array([grasp.width for grasp in kept]))


def _same(a: np.ndarray, b: np.ndarray, tolerance: float, turns: bool) -> bool:
    """Whether two tool poses make one grasp. `turns` says that turning about the approach matters."""
    aligned = a[:3, 2] @ b[:3, 2] > 0.997 and (not turns or abs(a[:3, 0] @ b[:3, 0]) > 0.997)
    return bool(aligned and np.linalg.norm(a[:3, 3] - b[:3, 3]) < tolerance)
