"""The `jenga` command's arguments."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from posecnn_ros.cli.common import (
    add_backgrounds_option,
    add_estimator_options,
    add_frame_options,
    add_model_options,
    add_report_option,
    add_units_option,
    lazily,
    positive,
    run,
    whole,
)


def _add_gripper_options(parser: argparse.ArgumentParser, file: bool = True) -> None:
    parser.add_argument(
        "--gripper", default="", help="a name or kind (default: the taught one, or the first that fits)"
    )
    if file:
        parser.add_argument("--grippers", default="", metavar="FILE", help="a YAML file of grippers")


def _add_rule_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--rule", default="stack", help="stack (the default), paper, swapped, inertial, vision, confidence or random"
    )


def _add_listening_options(parser: argparse.ArgumentParser, seconds: int) -> None:
    parser.add_argument("--seconds", type=positive, default=seconds, help=f"to listen for (default: {seconds})")
    parser.add_argument("--namespace", default="", help="of the cell's nodes")
    add_model_options(parser)


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="jenga", description="Choose which object of a stack to take.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    sub = commands.add_parser("rank", help="rank the targets in every frame")
    add_frame_options(sub)
    _add_rule_option(sub)
    _add_gripper_options(sub)
    sub.set_defaults(command=lazily("jenga_select.cli.rank", "rank"))

    sub = commands.add_parser(
        "replay", help="rank every frame, and end with status 3 unless the targets are as expected"
    )
    add_frame_options(sub, needs_out=False)
    sub.add_argument("--expect", type=Path, required=True, metavar="FILE", help="what `jenga rank` wrote earlier")
    sub.add_argument("--mm", type=positive, default=5, help="that a target may move (default: 5)")
    sub.add_argument("--degrees", type=positive, default=3, help="that a target may turn (default: 3)")
    sub.add_argument("--json", action="store_true", help="print JSON")
    _add_rule_option(sub)
    _add_gripper_options(sub)
    sub.set_defaults(command=lazily("jenga_select.cli.rank", "replay"))

    sub = commands.add_parser("doctor", help="check a running cell, and say how to mend what is wrong; nothing moves")
    sub.add_argument("--cell", metavar="FILE", help="the cell file, or simulated")
    sub.add_argument("--calibration", type=Path, metavar="FILE", help="in place of any that the cell file names")
    sub.add_argument("--json", action="store_true", help="print JSON")
    _add_listening_options(sub, 4)
    sub.set_defaults(command=lazily("jenga_select.cli.live", "doctor"))

    sub = commands.add_parser("report", help="watch the running nodes, and write an HTML report")
    sub.add_argument("--out", type=Path, required=True, metavar="FILE")
    _add_listening_options(sub, 30)
    sub.set_defaults(command=lazily("jenga_select.cli.live", "report"))

    sub = commands.add_parser("evaluate", help="score ranked targets, or compare all rules, on a labelled dataset")
    sub.add_argument("dataset", type=Path, help="a BOP folder with graspable labels")
    sub.add_argument("results", type=Path, nargs="?", help="a BOP CSV file; without one, every rule is run and scored")
    add_estimator_options(sub)
    sub.add_argument("--true-poses", action="store_true", help="give the rules the dataset's own poses")
    sub.add_argument("--json", action="store_true", help="print JSON")
    sub.set_defaults(command=lazily("jenga_select.cli.evaluate", "evaluate"))

    sub = commands.add_parser("dataset", help="render labelled stacks, as BOP and COCO")
    sub.add_argument("--out", type=Path, required=True, metavar="DIR", help="the dataset's folder")
    sub.add_argument("--split", choices=("train", "val", "test"), default="train", help="(default: train)")
    sub.add_argument("--shard", type=whole(0, 999_999), nargs="+", default=[0], help="which to make (default: 0)")
    sub.add_argument("--images", type=whole(1, 10_000), default=1000, help="in each shard (default: 1000)")
    sub.add_argument("--seed", type=whole(0, 2**63), default=0, help="(default: 0)")
    sub.add_argument(
        "--radius", type=positive, nargs=2, metavar=("MIN", "MAX"), help="metres (default: 3.1 to 5.9 diameters)"
    )
    add_backgrounds_option(sub)
    add_model_options(sub)
    sub.set_defaults(command=lazily("jenga_select.cli.evaluate", "dataset"))

    sub = commands.add_parser("grasps", help="list and draw the grasps of a mesh, or of a model's objects")
    sub.add_argument("mesh", type=Path, nargs="?", metavar="MESH", help="(default: those of --model)")
    add_units_option(sub)
    add_model_options(sub)
    _add_gripper_options(sub)
    sub.add_argument("--picture", type=Path, metavar="FILE", help="draw them")
    sub.add_argument("--json", action="store_true", help="print JSON")
    sub.set_defaults(command=lazily("jenga_select.cli.grasps", "grasps"))

    sub = commands.add_parser("calibrate", help="find the camera's pose on the flange, and its IMU's errors")
    source = sub.add_mutually_exclusive_group(required=True)
    source.add_argument(
        "bag", type=Path, nargs="?", metavar="BAG", help="a ROS 2 bag in which the arm stops at many poses"
    )
    source.add_argument(
        "--move", action="store_true", help="START THE ARM: the running arm_node takes it round the board"
    )
    source.add_argument("--board", type=Path, metavar="FILE", help="write the board to print, as a PNG, and stop")
    sub.add_argument("--out", type=Path, default=Path("calibration.yaml"), help="(default: calibration.yaml)")
    sub.add_argument(
        "--cell", type=Path, metavar="FILE", help="the cell file, if its frames are not MotoROS2's usual ones"
    )
    sub.add_argument("--json", action="store_true", help="print JSON")
    sub.set_defaults(command=lazily("jenga_select.cli.calibrate", "calibrate"))

    sub = commands.add_parser("simulate", help="clear simulated stacks, without ROS")
    sub.add_argument("--stacks", type=whole(1, 10_000), default=1, help="(default: 1)")
    sub.add_argument("--seed", type=whole(0, 2**63), default=0, help="(default: 0)")
    sub.add_argument("--objects", type=whole(1, 36), help="in each stack (default: 9 to 36 at random)")
    sub.add_argument("--json", action="store_true", help="print JSON")
    add_model_options(sub)
    _add_rule_option(sub)
    _add_gripper_options(sub, file=False)
    add_report_option(sub)
    sub.set_defaults(command=lazily("jenga_select.cli.simulate", "simulate"))

    sub = commands.add_parser("demo", help="rank and clear a built-in stack over ROS")
    sub.add_argument(
        "--out", type=Path, default=Path("out"), metavar="DIR", help="for the picture and film (default: out)"
    )
    sub.add_argument("--record", type=Path, metavar="BAG", help="a new folder, for a bag of the ranked stack")
    sub.set_defaults(command=lazily("jenga_select.cli.live", "demo"))
    return run(parser, argv)
