"""`posecnn predict`, `evaluate`, `train` and `inspect`."""

import argparse
import json
import re
import sys
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path

from posecnn_ros.cli.common import add_frame_options, needs, positive, run, share, whole
from posecnn_ros.errors import FileError


def predict(args: argparse.Namespace) -> None:
    from posecnn_ros.cli.offline import OfflineRun, Outcome
    from posecnn_ros.frame import Scene
    from posecnn_ros.overlay import draw_scene
    from posecnn_ros.sources.capture import Capture

    offline = OfflineRun(args)

    def process(capture: Capture, scene: Scene) -> Outcome:
        return [(found, found.score) for found in scene.detections], lambda: draw_scene(capture.frame.colour, scene)

    offline.write(offline.run(process))


def evaluate(args: argparse.Namespace) -> None:
    from posecnn_ros.cli.evaluate import evaluate

    evaluate(args)


def train(args: argparse.Namespace) -> None:
    from posecnn_ros.objects.known import KnownObject
    from posecnn_ros.objects.mesh_file import read_mesh

    objects = []
    for path, (obj_id, name) in zip(args.meshes, identities(args.meshes), strict=True):
        mesh, units = read_mesh(path, args.units)
        objects.append(KnownObject.from_mesh(obj_id, name, mesh))
        print(f"object {obj_id}, {path} (in {units}): {objects[-1]}", file=sys.stderr)
    with needs("train"):
        from posecnn_ros.training import trainer
    recipe = trainer.Recipe(**{each.name: getattr(args, each.name) for each in fields(trainer.Recipe)})
    trainer.train(objects, args.out, recipe)
    print(f"{args.out}: done", file=sys.stderr)


def identities(meshes: Sequence[Path]) -> list[tuple[int, str]]:
    """Each object's number and name. Numbers are YCB-Video's or BOP's if every mesh has one, or else 1, 2, 3."""
    from posecnn_ros.sources.ycb_video import class_ids

    names, numbers = list[str](), list[int]()
    for path in meshes:
        folder = path.absolute().parent
        in_ycb = class_ids(folder.parent.parent).get(folder.name)
        name = folder.name if in_ycb else path.stem
        if name in names:
            raise FileError(path, f"two meshes are named {name}, and an object takes its file's name")
        names.append(name)
        numbers += [in_ycb] if in_ycb else map(int, re.findall(r"^obj_(\d+)$", name))
    return list(zip(numbers if len(set(numbers)) == len(meshes) else range(1, len(meshes) + 1), names, strict=True))


def inspect(args: argparse.Namespace) -> None:
    from posecnn_ros.objects.known import KnownObject
    from posecnn_ros.objects.mesh_file import read_mesh

    mesh, units = read_mesh(args.mesh, args.units)
    obj = KnownObject.from_mesh(1, args.mesh.stem, mesh)
    facts = {
        "units": units,
        "size_m": obj.size.round(6).tolist(),
        "diameter_m": round(obj.diameter, 6),
        "symmetries": len(obj.symmetry.rotations) if obj.symmetry.axis is None else "continuous",
    }
    print(json.dumps(facts) if args.json else f"{args.mesh} (in {units}): {obj}")


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="posecnn", description="6D poses of known objects, from their meshes alone.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    sub = commands.add_parser("predict", help="find the poses in every frame")
    add_frame_options(sub)
    sub.set_defaults(command=predict)

    sub = commands.add_parser("evaluate", help="score a result file against a dataset's true poses")
    sub.add_argument("dataset", type=Path, help="a BOP or YCB-Video folder")
    sub.add_argument("results", type=Path, help="a BOP CSV file")
    sub.add_argument("--curves", type=Path, metavar="FILE", help="also draw accuracy curves: .png, .svg or .pdf")
    sub.add_argument("--json", action="store_true", help="print JSON")
    sub.set_defaults(command=evaluate)

    sub = commands.add_parser("train", help="make a model from meshes; run it again to resume")
    sub.add_argument("meshes", type=Path, nargs="+", metavar="MESH")
    sub.add_argument("--out", type=Path, required=True, metavar="MODEL", help="the model folder to make")
    sub.add_argument("--minutes", type=positive, default=60, help="training time in all (default: 60)")
    sub.add_argument(
        "--backgrounds", type=Path, action="append", default=[], metavar="DIR", help="more pictures; may be repeated"
    )
    sub.add_argument("--start", type=Path, metavar="MODEL", help="begin with this model's weights, not ImageNet's")
    sub.add_argument("--only", choices=("posecnn", "surface"), help="train one stage; --start gives the other")
    sub.add_argument("--network", choices=("default", "paper"), default="default", help="paper is VGG16, as published")
    sub.add_argument("--rotation-loss", choices=("pose", "shapematch", "plain"), default="pose", help="(default: pose)")
    sub.add_argument(
        "--real", type=Path, action="append", default=[], metavar="DIR", help="labelled frames; may be repeated"
    )
    sub.add_argument("--real-share", type=share, default=0.5, metavar="SHARE", help="of all pictures (default: 0.5)")
    sub.add_argument(
        "--without-meshes", dest="keep_meshes", action="store_false", help="keep the meshes out of the model folder"
    )
    sub.add_argument("--seed", type=whole(0, 2**63), default=0)
    sub.set_defaults(command=train)
    with_units = [sub]

    sub = commands.add_parser("inspect", help="show what is understood of a mesh")
    sub.add_argument("mesh", type=Path, metavar="MESH")
    sub.add_argument("--json", action="store_true", help="print JSON")
    sub.set_defaults(command=inspect)
    for each in [*with_units, sub]:
        each.add_argument("--units", choices=("m", "mm"), help="(default: whichever gives 5 mm to 2 m)")
    return run(parser, argv)
