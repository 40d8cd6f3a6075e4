"""The `jenga` subcommands. Each imports what it needs when run, so that --help is instant."""

import argparse
import json
import sys
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path

from posecnn_ros.cli.common import (
    add_backgrounds_option,
    add_estimator_options,
    add_frame_options,
    add_model_options,
    add_units_option,
    lazily,
    positive,
    run,
    whole,
)
from posecnn_ros.errors import FileError, InputError, needs


def rank(args: argparse.Namespace) -> None:
    from jenga_select.selection.gravity import GravityFilter, NoGravityError
    from jenga_select.selection.overlay import draw_selection
    from jenga_select.selection.selector import Selector, SelectorSettings, unjudged
    from posecnn_ros.cli.offline import OfflineRun, Outcome
    from posecnn_ros.frame import Scene
    from posecnn_ros.sources.capture import Capture

    settings = SelectorSettings(rule=args.rule, gripper=args.gripper, grippers_file=args.grippers)
    offline = OfflineRun(args)
    selector, gravity, problems = Selector(offline.estimator.model, settings), GravityFilter(), list[str]()
    selector.warm_up()

    def process(capture: Capture, scene: Scene) -> Outcome:
        for sample in capture.imu:
            gravity.add(sample)
        try:
            selection = selector.select(scene, capture.T_colour_imu[:3, :3] @ gravity.up(capture.stamp))
        except NoGravityError as error:
            selection = unjudged(scene, str(error))
        problems.append(selection.problem)
        rows = [(scene.detections[target.detection], 1 / place) for place, target in enumerate(selection.targets, 1)]
        return rows, lambda: draw_selection(capture.frame.colour, scene, selection)

    results = offline.run(process)
    if unranked := Counter(filter(None, problems)):
        message = f"no gravity in {unranked.total()} of {len(problems)} frames: {unranked.most_common(1)[0][0]}"
        if unranked.total() == len(problems):
            raise FileError(args.input, message)
        print(f"{args.input}: {message}", file=sys.stderr)
    offline.write(results)


def simulate(args: argparse.Namespace) -> None:
    import numpy as np

    from posecnn_ros.objects.model import load_model

    with needs("sim"):
        from jenga_select.simulation.setup import Setup
        from jenga_select.simulation.stacks import COUNTS
        from jenga_select.simulation.trials import Trials
    trials = Trials(Setup(load_model(args.model, args.meshes), args.gripper), args.rule)
    began, tallies = time.perf_counter(), []
    for number in range(args.stacks):
        rng = np.random.default_rng([args.seed, number])
        count = args.objects or int(rng.integers(COUNTS[0], COUNTS[1] + 1))
        prefix = f"stack {number + 1}, {count} objects,"
        tallies.append(asdict(trials.clear(rng, count, partial(print, prefix, file=sys.stderr))))
    total = {key: (max if key.startswith("max") else sum)(each[key] for each in tallies) for key in tallies[0]}
    total["seconds_per_attempt"] = (time.perf_counter() - began) / max(total["attempts"], 1)
    total = {key: round(value, 2) for key, value in total.items()}
    print(json.dumps(total) if args.json else "\n".join(f"{key:20} {value}" for key, value in total.items()))


def demo(args: argparse.Namespace) -> None:
    try:
        from jenga_select.nodes.demo import run_demo
    except ModuleNotFoundError as error:
        raise InputError(f"the demo needs ROS 2 and this package's messages ({error}); run `make demo`") from error
    run_demo(args.out)


def _add_choice_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--rule", default="stack", help="stack (the default), paper, swapped, inertial, vision, confidence or random"
    )
    parser.add_argument(
        "--gripper", default="", help="a name or kind (default: the taught one, or the first that fits)"
    )


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="jenga", description="Choose which object of a stack to take.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    sub = commands.add_parser("rank", help="rank the targets in every frame")
    add_frame_options(sub)
    _add_choice_options(sub)
    sub.add_argument("--grippers", default="", metavar="FILE", help="a YAML file of grippers")
    sub.set_defaults(command=rank)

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
    sub.add_argument("--gripper", default="", help="a name or kind (default: the taught one, or the first that fits)")
    sub.add_argument("--grippers", default="", metavar="FILE", help="a YAML file of grippers")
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
    _add_choice_options(sub)
    sub.set_defaults(command=simulate)

    sub = commands.add_parser("demo", help="rank and clear a built-in stack over ROS")
    sub.add_argument(
        "--out", type=Path, default=Path("out"), metavar="DIR", help="for the picture and film (default: out)"
    )
    sub.set_defaults(command=demo)
    return run(parser, argv)
