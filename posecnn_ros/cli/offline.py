"""Run over every frame of an input, and write the results."""

import argparse
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from tqdm import tqdm

from posecnn_ros.errors import FileError
from posecnn_ros.estimator import Estimator, EstimatorSettings
from posecnn_ros.files import write_image
from posecnn_ros.frame import Detection, Scene
from posecnn_ros.objects.model import load_model
from posecnn_ros.sources.capture import Capture
from posecnn_ros.sources.inputs import meshes_of, read_captures
from posecnn_ros.sources.results import Result, write_results
from posecnn_ros.tracking import Tracker

# A frame's rows with their scores, and a function that draws them.
Outcome = tuple[Sequence[tuple[Detection, float]], Callable[[], np.ndarray]]


def estimator_for(args: argparse.Namespace, source: Path) -> Estimator:
    settings = EstimatorSettings(matching=args.matching)
    return Estimator(load_model(args.model, args.meshes or meshes_of(source)), settings, align=not args.no_align)


class OfflineRun:
    def __init__(self, args: argparse.Namespace) -> None:
        if args.out.is_dir() or args.out.resolve() == args.input.resolve():
            raise FileError(args.out, "--out must name a file other than the input")
        self._args, self._times, self._problems = args, list[float](), list[str]()
        self._captures = read_captures(args.input, not args.no_depth, args.intrinsics)
        self.estimator = estimator_for(args, args.input)
        self.estimator.warm_up()

    def run(self, process: Callable[[Capture, Scene], Outcome]) -> list[Result]:
        results, times, tracker = [], self._times, Tracker()
        for capture in tqdm(self._captures, unit=" frames", disable=None, leave=False):
            began = time.perf_counter()
            scene = tracker.follow(self.estimator.estimate(capture.frame), capture.stamp)
            rows, draw = process(capture, scene)
            times.append(time.perf_counter() - began)
            results += [
                Result(capture.scene_id, capture.im_id, found.obj.obj_id, score, found.T_camera_object, times[-1])
                for found, score in rows
            ]
            self._problems += filter(None, [scene.problem])
            if self._args.overlay:
                write_image(self._args.overlay / f"{capture.scene_id:06d}_{capture.im_id:06d}.jpg", draw())
        return results

    def write(self, results: list[Result]) -> None:
        write_results(self._args.out, results)
        if problems := self._problems:
            print(f"{self._args.input}: in {len(problems)} frames, {problems[len(problems) // 2]}", file=sys.stderr)
        summary = f"{len(results)} rows from {len(self._times)} frames, {1000 * np.median(self._times):.0f} ms a frame"
        print(f"{self._args.out}: {summary}", file=sys.stderr)
