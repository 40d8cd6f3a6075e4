"""From a mesh to a working model, by the guide's commands alone: a real cup, a real wall, and a simulated block."""

import tempfile
from pathlib import Path

from common import Rows, depth_gap, output

from posecnn_ros.estimator import Estimator
from posecnn_ros.objects.model import load_model
from posecnn_ros.sources.inputs import read_captures

MINUTES = 60
UNDER_THE_GRIPPER = (295, 450)  # row and column in the wall's frames


def measure(shared: Path) -> Rows:
    for mesh, trial in (
        (shared / "data/cups/models/obj_000002.ply", cups),
        ("box:210x100x50", wall),
        ("box:75x25x15", block),
    ):
        with tempfile.TemporaryDirectory() as folder:
            output("posecnn", "train", mesh, "--out", folder, "--minutes", MINUTES, parse=False)
            yield from trial(shared, Path(folder))


def cups(shared: Path, model: Path) -> Rows:
    output("posecnn", "predict", shared / "data/cups", "--model", model, "--out", model / "poses.csv")
    yield "cups", output("python", shared / "tools/score", "poses", shared / "data/cups", model / "poses.csv")


def wall(shared: Path, model: Path) -> Rows:
    """The set has no true poses. The near brick is the one under the gripper."""
    estimator = Estimator(load_model(model))
    for capture in read_captures(shared / "data/wall"):
        scene, figures = estimator.estimate(capture.frame), dict[str, float]()
        if label := scene.instances[UNDER_THE_GRIPPER]:
            near = scene.detections[label - 1]
            figures = {"score": round(near.score, 2), "median_depth_gap_mm": depth_gap(near, scene)}
        yield f"wall frame {capture.im_id}", {"objects": len(scene.detections), **figures}


def block(shared: Path, model: Path) -> Rows:
    for gripper in ("suction", "jaws"):
        yield (
            f"block, {gripper}",
            output("jenga", "simulate", "--model", model, "--stacks", 3, "--gripper", gripper, "--json"),
        )
