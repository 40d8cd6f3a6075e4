"""`posecnn predict`, `train` and `inspect`."""

import argparse
import json
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from posecnn_ros.cli.common import add_frame_options, positive, run, whole
from posecnn_ros.errors import FileError, InputError


def predict(args: argparse.Namespace) -> None:
    from posecnn_ros.cli.offline import OfflineRun, Outcome
    from posecnn_ros.overlay import draw_scene
    from posecnn_ros.sources.capture import Capture

    offline = OfflineRun(args)

    def process(capture: Capture) -> Outcome:
        scene = offline.estimator.estimate(capture.frame)
        return [(found, found.score) for found in scene.detections], lambda: draw_scene(capture.frame.colour, scene)

    offline.write(offline.run(process))


def train(args: argparse.Namespace) -> None:
    from posecnn_ros.objects.known import KnownObject
    from posecnn_ros.objects.mesh_file import read_mesh

    objects = []
    for path, obj_id in zip(args.meshes, object_ids(args.meshes), strict=True):
        mesh, units = read_mesh(path, args.units)
        objects.append(KnownObject.from_mesh(obj_id, path.stem, mesh))
        print(f"object {obj_id}, {path} (in {units}): {objects[-1]}", file=sys.stderr)
    try:
        from posecnn_ros.training import trainer
    except ModuleNotFoundError as error:
        raise InputError(f"training needs {error.name}: install the package's `train` extra") from error
    shape_match = args.rotation_loss == "shapematch"
    recipe = trainer.Recipe(args.minutes, args.backgrounds, args.start, shape_match, not args.without_meshes, args.seed)
    trainer.train(objects, args.out, recipe)
    print(f"{args.out}: done", file=sys.stderr)


def object_ids(meshes: Sequence[Path]) -> list[int]:
    """BOP's numbers if every mesh has one of its own, or else 1, 2, 3 and so on."""
    names = [path.stem for path in meshes]
    for path in meshes:
        if names.count(path.stem) > 1:
            raise FileError(path, f"two meshes are named {path.stem}, and an object takes its file's name")
    numbers = [int(match[1]) for name in names if (match := re.fullmatch(r"obj_(\d+)", name))]
    return numbers if len(set(numbers)) == len(meshes) else list(range(1, len(meshes) + 1))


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

    sub = commands.add_parser("train", help="make a model from meshes; run it again to resume")
    sub.add_argument("meshes", type=Path, nargs="+", metavar="MESH")
    sub.add_argument("--out", type=Path, required=True, metavar="MODEL", help="the model folder to make")
    sub.add_argument("--minutes", type=positive, default=60, help="training time in all (default: 60)")
    sub.add_argument(
        "--backgrounds", type=Path, action="append", default=[], metavar="DIR", help="more pictures; may be repeated"
    )
    sub.add_argument("--start", type=Path, metavar="MODEL", help="begin with this model's weights, not ImageNet's")
    sub.add_argument("--rotation-loss", choices=("pose", "shapematch"), default="pose", help="(default: pose)")
    sub.add_argument("--without-meshes", action="store_true", help="keep the meshes out of the model folder")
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
