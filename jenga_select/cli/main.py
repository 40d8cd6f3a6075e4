"""`jenga rank` and `jenga demo`. Each imports what it needs when run, so that --help is instant."""

import argparse
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from posecnn_ros.cli.common import add_frame_options, run
from posecnn_ros.errors import FileError, InputError


def rank(args: argparse.Namespace) -> None:
    from jenga_select.selection.gravity import GravityFilter, NoGravityError
    from jenga_select.selection.overlay import draw_selection
    from jenga_select.selection.selector import Selector, SelectorSettings, unjudged
    from posecnn_ros.cli.offline import OfflineRun, Outcome
    from posecnn_ros.sources.capture import Capture

    settings = SelectorSettings(rule=args.rule, gripper=args.gripper, grippers_file=args.grippers)
    offline = OfflineRun(args)
    selector, gravity, problems = Selector(offline.estimator.model, settings), GravityFilter(), list[str]()
    selector.warm_up()

    def process(capture: Capture) -> Outcome:
        scene = offline.estimator.estimate(capture.frame)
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


def demo(args: argparse.Namespace) -> None:
    try:
        from jenga_select.nodes.demo import run_demo
    except ModuleNotFoundError as error:
        raise InputError(f"the demo needs ROS 2 and this package's messages ({error}); run `make demo`") from error
    run_demo(args.out)


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="jenga", description="Choose which object of a stack to take.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    sub = commands.add_parser("rank", help="rank the targets in every frame")
    add_frame_options(sub)
    sub.add_argument("--rule", default="stack", help="stack (the default), paper, confidence or random")
    sub.add_argument("--gripper", default="", help="(default: the taught one, or the first that fits)")
    sub.add_argument("--grippers", default="", metavar="FILE", help="a YAML file of grippers")
    sub.set_defaults(command=rank)

    sub = commands.add_parser("demo", help="run the nodes on a built-in stack")
    sub.add_argument("--out", type=Path, default=Path("out"), metavar="DIR", help="for the picture (default: out)")
    sub.set_defaults(command=demo)
    return run(parser, argv)
