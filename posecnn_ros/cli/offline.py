"""Run over every frame of an input, and write the results."""

import argparse
import sys
import time
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from posecnn_ros.errors import FileError
from posecnn_ros.estimator import Estimator, EstimatorSettings
from posecnn_ros.files import write_image
from posecnn_ros.frame import Detection, Scene
from posecnn_ros.objects.model import load_model
from posecnn_ros.report import Report
from posecnn_ros.sources.capture import Capture
from posecnn_ros.sources.inputs import meshes_of, read_captures
from posecnn_ros.sources.results import Result, write_results
from posecnn_ros.tracking import Tracker


class Outcome(NamedTuple):
    """Of one frame."""

    rows: Sequence[tuple[Detection, float]]  # each with the score that orders it
    draw: Callable[[], np.ndarray]
    problems: Sequence[str] = ()  # besides the scene's own


def estimator_for(args: argparse.Namespace, source: Path) -> Estimator:
    settings = EstimatorSettings(matching=args.matching, device=args.device)
    return Estimator(load_model(args.model, args.meshes or meshes_of(source)), settings, align=not args.no_align)


class OfflineRun:
    def __init__(self, args: argparse.Namespace, *read: Path) -> None:
        """No output may take the place of the input, of a file that is `read`, or of another output."""
        taken = {path.resolve() for path in (args.input, *read)}
        for path in filter(None, (args.out, args.report)):
            if path.is_dir() or path.resolve() in taken:
                raise FileError(path, "each output must name a file of its own, other than the input")
            taken.add(path.resolve())
        self._args, self.times, self._problems = args, list[float](), Counter[str]()
        self._report = Report(args.input.name or str(args.input)) if args.report else None
        self._captures = read_captures(args.input, not args.no_depth, args.intrinsics, args.camera)
        self.estimator = estimator_for(args, args.input)
        self.estimator.warm_up()

    def run(self, process: Callable[[Capture, Scene], Outcome]) -> list[Result]:
        results, times, tracker = [], self.times, Tracker()
        for capture in tqdm(self._captures, unit=" frames", disable=None, leave=False):
            began = time.perf_counter()
            scene = tracker.follow(self.estimator.estimate(capture.frame), capture.stamp)
            rows, draw, problems = process(capture, scene)
            times.append(time.perf_counter() - began)
            results += [
                Result(capture.scene_id, capture.im_id, found.obj.obj_id, score, found.T_camera_object, times[-1])
                for found, score in rows
            ]
            self._problems.update(filter(None, [scene.problem]))
            if self._args.overlay:
                write_image(self._args.overlay / f"{capture.scene_id:06d}_{capture.im_id:06d}.jpg", draw())
            if self._report:
                name, problems = (
                    frame_name(capture.scene_id, capture.im_id),
                    [*filter(None, [scene.problem]), *problems],
                )
                self._report.add(name, [str(found) for found, _ in rows], list(dict.fromkeys(problems)), draw)
        return results

    def write(self, results: list[Result]) -> None:
        args, (median, slowest) = self._args, 1000 * np.percentile(self.times, [50, 99])
        for problem, count in self._problems.most_common(3):
            print(f"{args.input}: in {count} frames, {problem}", file=sys.stderr)
        if args.out:
            write_results(args.out, results)
            print(
                f"{args.out}: {len(results)} rows from {len(self.times)} frames, {median:.0f} ms a frame",
                file=sys.stderr,
            )
        if self._report:
            model = self.estimator.model
            summary = {"Model": f"{', '.join(obj.name for obj in model.objects)} ({model.digest[:12]})"}
            summary |= {"Frames": str(len(self.times)), "Rows": str(len(results))}
            self._report.write(args.report, summary | {"Time a frame": f"{median:.0f} ms, and {slowest:.0f} ms at p99"})


def frame_name(scene_id: int, im_id: int) -> str:
    return f"scene {scene_id}, frame {im_id}" if scene_id else f"frame {im_id}"
