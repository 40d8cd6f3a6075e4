"""`jenga grasps`."""

import argparse
import json

import numpy as np

from jenga_select.grasping.grasps import GraspSet, plan_grasps
from jenga_select.grasping.grippers import Gripper, read_grippers
from posecnn_ros.cli.common import table
from posecnn_ros.errors import InputError
from posecnn_ros.files import write_image
from posecnn_ros.geometry.transforms import frame_along, move, rigid
from posecnn_ros.objects.known import KnownObject
from posecnn_ros.objects.mesh_file import name_of, read_mesh
from posecnn_ros.objects.model import load_model
from posecnn_ros.render.portrait import Line, portrait, sheet

MOST_DRAWN = 12  # for each object
INK = (230, 110, 0)
# A walk along every edge of a cube.
_EDGES = np.array([(i >> 2, i >> 1 & 1, i & 1) for i in (0, 1, 3, 2, 0, 4, 5, 1, 5, 7, 3, 7, 6, 2, 6, 4)]) * 2 - 1


def grasps(args: argparse.Namespace) -> None:
    if args.mesh and args.model:
        raise InputError("give a mesh or --model, not both")
    if args.mesh and not args.mesh.is_dir():
        objects, folder = [KnownObject.from_mesh(1, name_of(args.mesh), read_mesh(args.mesh, args.units)[0])], None
    else:
        model = load_model(args.mesh or args.model, args.meshes)
        objects, folder = model.objects, model.folder
    name, gripper, sets = plan_grasps(objects, folder, read_grippers(args.grippers), args.gripper)
    if args.picture:
        write_image(args.picture, sheet([each for obj in objects for each in _drawn(obj, gripper, sets[obj.obj_id])]))

    def plain(vector: np.ndarray) -> list[float]:
        return (vector.round(4) + 0.0).tolist()

    rows = [
        {"object": obj.name, "position": plain(T[:3, 3]), "approach": plain(T[:3, 2]), "closing": plain(T[:3, 0])}
        | {"width": round(float(width), 4)}
        for obj in objects
        for T, width in zip(*sets[obj.obj_id], strict=True)
    ]
    listing = table({str(number): row for number, row in enumerate(rows, 1)}, list(rows[0]))
    # As JSON it is a file of taught grasps too, ready to be edited.
    print(json.dumps({"format": 1, "gripper": name, "grasps": rows}) if args.json else f"gripper: {name}\n{listing}")


def _drawn(obj: KnownObject, gripper: Gripper, grasps: GraspSet) -> list[np.ndarray]:
    """Each with the object turned so that the tool comes from above."""
    pictures = []
    for index in np.linspace(0, len(grasps.widths) - 1, min(len(grasps.widths), MOST_DRAWN)).round().astype(int):
        T, width = grasps.T_object_tool[index], grasps.widths[index]
        R = frame_along(-T[:3, 2], T[:3, 0]).T
        lying = rigid(R, -np.append((R @ obj.centre)[:2], (obj.mesh.vertices @ R[2]).min()))
        lines: list[Line] = [(move(T, centre + half * _EDGES), INK, "") for centre, half in gripper.boxes(width)]
        pictures.append(portrait(obj, lying, lines, f"{obj.name} {index + 1}: {gripper.kind}, {1000 * width:.0f} mm"))
    return pictures
