"""The `posecnn` command's arguments."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from posecnn_ros.cli.common import (
    add_backgrounds_option,
    add_frame_options,
    add_model_options,
    add_units_option,
    lazily,
    positive,
    run,
    share,
    whole,
)

MESH = "a PLY, STL, OBJ, GLB or STEP file; or sizes, as box:210x100x50 or cylinder:40x120"


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="posecnn", description="6D poses of known objects, from their meshes alone.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    sub = commands.add_parser("predict", help="find the poses in every frame")
    add_frame_options(sub)
    sub.add_argument("--coco", type=Path, metavar="FILE", help="also write boxes and masks, as COCO")
    sub.set_defaults(command=lazily("posecnn_ros.cli.predict", "predict"))

    sub = commands.add_parser("evaluate", help="score a result file against a dataset's true poses")
    sub.add_argument("dataset", type=Path, help="a BOP or YCB-Video folder")
    sub.add_argument("results", type=Path, help="a BOP CSV file")
    sub.add_argument("--curves", type=Path, metavar="FILE", help="also draw accuracy curves: .png, .svg or .pdf")
    sub.add_argument("--json", action="store_true", help="print JSON")
    sub.set_defaults(command=lazily("posecnn_ros.cli.evaluate", "evaluate"))

    sub = commands.add_parser("train", help="make a model from meshes; run it again to resume")
    sub.add_argument("meshes", type=Path, nargs="*", metavar="MESH", help=MESH)
    sub.add_argument("--out", type=Path, required=True, metavar="MODEL", help="the model folder to make")
    sub.add_argument("--minutes", type=positive, default=60, help="training time in all (default: 60)")
    sub.add_argument(
        "--distance", type=positive, nargs="+", metavar="METRES", help="from the camera: one, or the least and the most"
    )
    sub.add_argument("--upright", type=str.lower, choices=("x", "y", "z"), help="the mesh's axis that mostly points up")
    add_backgrounds_option(sub)
    sub.add_argument(
        "--start", type=Path, metavar="MODEL", help="a model to begin from, or imagenet (default: the general one)"
    )
    sub.add_argument("--only", choices=("posecnn", "surface"), help="train one stage; --start gives the other")
    sub.add_argument("--average", action="store_true", help="end midway between the new weights and those of --start")
    sub.add_argument(
        "--network",
        choices=("default", "large", "paper"),
        default="default",
        help="large is slower and more exact from colour alone; paper is VGG16, as published",
    )
    sub.add_argument("--rotation-loss", choices=("pose", "shapematch", "plain"), default="pose", help="(default: pose)")
    sub.add_argument(
        "--real", type=Path, action="append", default=[], metavar="DIR", help="labelled frames; may be repeated"
    )
    sub.add_argument(
        "--cutouts", type=Path, action="append", default=[], metavar="DIR", help="paste a capture's objects too"
    )
    sub.add_argument("--real-share", type=share, default=0.5, metavar="SHARE", help="of all pictures (default: 0.5)")
    sub.add_argument(
        "--without-meshes", dest="keep_meshes", action="store_false", help="keep the meshes out of the model folder"
    )
    sub.add_argument("--seed", type=whole(0, 2**63), default=0)
    sub.set_defaults(command=lazily("posecnn_ros.cli.train", "train"))
    add_units_option(sub)

    sub = commands.add_parser("capture", help="label an RGB-D recording, or cut an object out of it")
    sub.add_argument("input", type=Path, help="a bag, a RealSense recording, or a BOP or YCB-Video folder of one video")
    sub.add_argument("--out", type=Path, required=True, metavar="DIR", help="the dataset to make, or to add to")
    add_model_options(sub)
    sub.add_argument("--empty", type=Path, metavar="INPUT", help="for an object with no mesh: the scene without it")
    sub.add_argument("--name", help="of that object")
    sub.set_defaults(command=lazily("posecnn_ros.cli.capture", "capture"))

    sub = commands.add_parser("paste", help="paste a capture's objects onto backgrounds, with COCO and YOLO labels")
    sub.add_argument("captured", type=Path, metavar="CAPTURE", help="what `posecnn capture` wrote")
    sub.add_argument("--out", type=Path, required=True, metavar="DIR", help="the folder to make")
    sub.add_argument("--images", type=whole(1, 100_000), default=2500, help="(default: 2500)")
    add_backgrounds_option(sub)
    add_model_options(sub)
    sub.add_argument("--seed", type=whole(0, 2**63), default=0)
    sub.set_defaults(command=lazily("posecnn_ros.cli.paste", "paste"))

    sub = commands.add_parser("inspect", help="show what is understood of a mesh")
    sub.add_argument("mesh", type=Path, metavar="MESH", help=MESH)
    sub.add_argument("--json", action="store_true", help="print JSON")
    sub.add_argument("--picture", type=Path, metavar="FILE", help="draw its axes, symmetries and resting poses")
    sub.set_defaults(command=lazily("posecnn_ros.cli.inspect", "inspect"))
    add_units_option(sub)
    return run(parser, argv)
