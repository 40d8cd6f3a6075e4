"""`jenga simulate`."""

import argparse
import json
import sys
import time
from dataclasses import asdict
from functools import partial

import numpy as np

from jenga_select.selection.overlay import draw_selection
from jenga_select.selection.selector import Selection
from posecnn_ros.errors import needs
from posecnn_ros.frame import Frame, Scene
from posecnn_ros.objects.model import load_model
from posecnn_ros.report import Report


def simulate(args: argparse.Namespace) -> None:
    with needs("sim"):
        from jenga_select.simulation.setup import Setup
        from jenga_select.simulation.stacks import COUNTS
        from jenga_select.simulation.trials import Trials
    trials, report = Trials(Setup(load_model(args.model, args.meshes), args.gripper), args.rule), Report("Simulation")
    began, tallies = time.perf_counter(), list[dict[str, float]]()

    def show(time: float, frame: Frame, scene: Scene, selection: Selection) -> None:
        targets = [str(scene.detections[target.detection]) for target in selection.targets]
        draw = partial(draw_selection, frame.colour, scene, selection)
        report.add(f"stack {len(tallies) + 1}, at {time:.0f} s", targets, list(filter(None, [scene.problem])), draw)

    if args.report:
        trials.on_look = show
    for number in range(args.stacks):
        rng = np.random.default_rng([args.seed, number])
        count = args.objects or int(rng.integers(COUNTS[0], COUNTS[1] + 1))
        prefix = f"stack {number + 1}, {count} objects,"
        tallies.append(asdict(trials.clear(rng, count, partial(print, prefix, file=sys.stderr))))
    total = {key: (max if key.startswith("max") else sum)(each[key] for each in tallies) for key in tallies[0]}
    total["seconds_per_attempt"] = (time.perf_counter() - began) / max(total["attempts"], 1)
    total = {key: round(value, 2) for key, value in total.items()}
    print(json.dumps(total) if args.json else "\n".join(f"{key:20} {value}" for key, value in total.items()))
    if args.report:
        report.write(args.report, total)
