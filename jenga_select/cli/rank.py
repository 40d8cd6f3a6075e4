"""`jenga rank`, and `jenga replay`, which compares its result with an earlier one."""

import argparse
import json
import sys
from collections import Counter, defaultdict
from collections.abc import Callable

import numpy as np

from jenga_select.evaluation.comparison import Tolerance, differences
from jenga_select.selection.gravity import GravityFilter, NoGravityError
from jenga_select.selection.overlay import draw_selection
from jenga_select.selection.selector import Selection, Selector, SelectorSettings, unjudged
from posecnn_ros.cli.offline import OfflineRun, Outcome, frame_name
from posecnn_ros.errors import FileError
from posecnn_ros.frame import Scene
from posecnn_ros.sources.capture import Capture
from posecnn_ros.sources.results import Result, read_results

DIFFERENT = 3  # the exit status; bad input gives 1
MOST_PRINTED = 50


def rank(args: argparse.Namespace) -> None:
    _rank(args, OfflineRun(args), lambda *_: [])


def replay(args: argparse.Namespace) -> None:
    expected, found = defaultdict[tuple[int, int], list[Result]](list), dict[str, list[str]]()
    for row in sorted(read_results(args.expect), key=lambda row: -row.score):
        expected[row.scene_id, row.im_id].append(row)
    offline, tolerance = OfflineRun(args, args.expect), Tolerance(args.mm / 1000, np.radians(args.degrees))

    def compare(capture: Capture, scene: Scene, selection: Selection) -> list[str]:
        key = capture.scene_id, capture.im_id
        if said := differences(expected.pop(key, []), scene, selection, tolerance):
            found[frame_name(*key)] = said
        return said

    _rank(args, offline, compare)
    found |= {frame_name(*key): ["it is expected, but is not in the input"] for key in sorted(expected)}
    frames = len(offline.times) + len(expected)
    if args.json:
        print(json.dumps({"frames": frames, "differing": len(found), "differences": found}))
    else:
        lines = [f"{name}: {text}" for name, said in found.items() for text in said]
        more = [f"and {len(lines) - MOST_PRINTED} more; --json lists all"] * (len(lines) > MOST_PRINTED)
        verdict = f"{len(found)} of {frames} frames differ from" if found else f"all {frames} frames agree with"
        print(*lines[:MOST_PRINTED], *more, f"{verdict} {args.expect}", sep="\n")
    if found:
        raise SystemExit(DIFFERENT)


def _rank(
    args: argparse.Namespace, offline: OfflineRun, check: Callable[[Capture, Scene, Selection], list[str]]
) -> None:
    settings = SelectorSettings(rule=args.rule, gripper=args.gripper, grippers_file=args.grippers)
    selector, gravity, unranked = Selector(offline.estimator.model, settings), GravityFilter(), Counter[str]()
    selector.warm_up()

    def process(capture: Capture, scene: Scene) -> Outcome:
        for sample in capture.imu:
            gravity.add(sample)
        try:
            if capture.imu_problem:
                raise NoGravityError(capture.imu_problem)
            selection = selector.select(scene, capture.T_colour_imu[:3, :3] @ gravity.up(capture.stamp))
        except NoGravityError as error:
            selection = unjudged(scene, str(error))
            unranked[str(error)] += 1
        rows = [(scene.detections[target.detection], 1 / place) for place, target in enumerate(selection.targets, 1)]
        problems = [*filter(None, [selection.problem]), *check(capture, scene, selection)]
        return Outcome(rows, lambda: draw_selection(capture.frame.colour, scene, selection), problems)

    results = offline.run(process)
    if unranked:
        message = f"no gravity in {unranked.total()} of {len(offline.times)} frames: {unranked.most_common(1)[0][0]}"
        if unranked.total() == len(offline.times):
            raise FileError(args.input, message)
        print(f"{args.input}: {message}", file=sys.stderr)
    offline.write(results)
