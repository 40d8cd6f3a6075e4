"""Poses and targets on the test sets, by the reference scorer."""

import tempfile
from pathlib import Path

from common import CUPS, Rows, depth_gap, output

from jenga_select.cli.evaluate import SHOWN
from jenga_select.selection.selector import Selector
from posecnn_ros.estimator import Estimator
from posecnn_ros.geometry.transforms import unit
from posecnn_ros.objects.model import load_model
from posecnn_ros.sources.inputs import read_captures

RUNS = [
    ("targets", "stacks", []),
    ("targets", "stacks", ["--rule", "paper"]),
    ("targets", "stacks", ["--no-depth"]),
    ("poses", "stacks", []),
    ("poses", "cups", ["--model", str(CUPS)]),
    ("poses", "cups", ["--model", str(CUPS), "--no-depth"]),
]


def measure(shared: Path) -> Rows:
    with tempfile.TemporaryDirectory() as folder:
        results = Path(folder) / "results.csv"
        for kind, name, options in RUNS:
            command = ("jenga", "rank") if kind == "targets" else ("posecnn", "predict")
            output(*command, shared / "data" / name, "--out", results, *options)
            figures = output("python", shared / "tools/score", kind, shared / "data" / name, results)
            yield " ".join([name, kind, *(word for word in options if word not in ("--model", str(CUPS)))]), figures
    for options in ([], ["--no-depth"], ["--true-poses"]):
        for rule, figures in output("jenga", "evaluate", shared / "data/stacks", "--json", *options).items():
            yield " ".join([rule, *options]), {key: figures[key] for key in SHOWN}
    yield from _bin_of_cups(shared)


def _bin_of_cups(shared: Path) -> Rows:
    """This set has no true poses, so the first target's rendered depth is held against the sensor's."""
    model = load_model(CUPS, shared / "data/cups/models")
    estimator, selector = Estimator(model), Selector(model)
    for capture in read_captures(shared / "data/cup_pile"):
        scene = estimator.estimate(capture.frame)
        targets = selector.select(scene, unit(capture.imu[-1].acceleration)).targets
        figures: dict[str, float] = {"objects": len(scene.detections), "targets": len(targets)}
        if targets:
            figures["median_depth_gap_mm"] = depth_gap(scene.detections[targets[0].detection], scene)
        yield f"cup_pile frame {capture.im_id}", figures
