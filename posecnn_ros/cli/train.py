"""`posecnn train`."""

import argparse
import json
import re
import sys
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path

from posecnn_ros.cli.common import table
from posecnn_ros.errors import FileError, InputError, needs
from posecnn_ros.evaluation.held_out import held_out
from posecnn_ros.files import write_file, write_image
from posecnn_ros.objects.known import KnownObject
from posecnn_ros.objects.mesh_file import name_of, read_mesh
from posecnn_ros.objects.model import load_model
from posecnn_ros.render.portrait import sheet
from posecnn_ros.sources.ycb_video import class_ids
from posecnn_ros.training.recipe import Recipe

MOST_OBJECTS = 100
MOST_SCENES = 40  # in the report, which takes one for each minute of training
SHOWN = ("instances", "add_0.1d", "ar_mssd", "half_visible_mssd_0.05d", "wrong_poses")


def train(args: argparse.Namespace) -> None:
    if len(args.meshes) > MOST_OBJECTS or len(args.distance or ()) > 2:
        raise InputError(f"the limits are {MOST_OBJECTS} meshes, and two numbers after --distance")
    objects = []
    for path, (obj_id, name) in zip(args.meshes, identities(args.meshes), strict=True):
        mesh, units = read_mesh(path, args.units)
        objects.append(KnownObject.from_mesh(obj_id, name, mesh))
        print(f"object {obj_id}, {path} (in {units}): {objects[-1]}", file=sys.stderr)
    with needs("train"):
        from posecnn_ros.training import trainer
    recipe = Recipe(**{each.name: getattr(args, each.name) for each in fields(Recipe)})
    if trainer.train(objects, args.out, recipe):
        print(f"{args.out}: done", file=sys.stderr)
        if objects:
            _report(args.out, objects, recipe)


def _report(folder: Path, objects: list[KnownObject], recipe: Recipe) -> None:
    scenes = min(int(recipe.minutes) + 1, MOST_SCENES)
    rows, overlays = held_out(load_model(folder, [obj.mesh for obj in objects]), scenes, recipe.staging)
    write_file(folder / "report.json", json.dumps({"scenes": scenes, "figures": rows}, indent=1).encode())
    write_image(folder / "report.jpg", sheet(overlays, 3))
    print(f"Half-visible instances in {scenes} new synthetic scenes; real ones will be harder.\n{table(rows, SHOWN)}")


def identities(meshes: Sequence[Path]) -> list[tuple[int, str]]:
    """Each object's number and name. Numbers are YCB-Video's or BOP's if every mesh has one, or else 1, 2, 3."""

    names, numbers = list[str](), list[int]()
    for path in meshes:
        folder = path.absolute().parent
        in_ycb = class_ids(folder.parent.parent).get(folder.name)
        name = folder.name if in_ycb else name_of(path)
        if name in names:
            raise FileError(path, f"two meshes are named {name}, and an object takes its file's name")
        names.append(name)
        numbers += [in_ycb] if in_ycb else map(int, re.findall(r"^obj_(\d+)$", name))
    return list(zip(numbers if len(set(numbers)) == len(meshes) else range(1, len(meshes) + 1), names, strict=True))
