"""Occluded LINEMOD from colour alone, what depth adds in the one frame that has it, and synthetic scenes beside it."""

import csv
import tempfile
from pathlib import Path

import numpy as np
from common import LMO, Rows, output

from posecnn_ros.estimator import Estimator
from posecnn_ros.evaluation import poses
from posecnn_ros.evaluation.cases import LabelledSet
from posecnn_ros.evaluation.held_out import held_out
from posecnn_ros.objects.model import load_model, read_recipe
from posecnn_ros.sources.results import Result
from posecnn_ros.training.recipe import Recipe

RUNS = {"PoseCNN alone": ["--matching", "none", "--no-align"], "codes and PnP": ["--no-align"], "all": []}
WITH_DEPTH = 3  # the frame
SCENES = 60


def measure(shared: Path) -> Rows:
    data = shared / "data/lmo"
    with tempfile.TemporaryDirectory() as folder:
        results = Path(folder) / "results.csv"
        for label, options in RUNS.items():
            output("posecnn", "predict", data, "--model", LMO, "--no-depth", "--out", results, *options)
            with results.open() as file:
                times = list({row["im_id"]: 1000 * float(row["time"]) for row in csv.DictReader(file)}.values())
            timing = {"median_ms": round(np.median(times)), "slowest_ms": round(max(times))}
            yield f"lmo, {label}", output("python", shared / "tools/score", "poses", data, results) | timing

    labelled, model = LabelledSet(data), load_model(LMO, data / "models")
    stored = next(each for each in labelled.frames if each.im_id == WITH_DEPTH)
    for label, use_depth in (("colour", False), ("RGB-D", True)):
        found = Estimator(model).estimate(stored.frame(use_depth)).detections
        rows = [Result(stored.scene_id, stored.im_id, d.obj.obj_id, d.score, d.T_camera_object) for d in found]
        outcomes = [each for case in labelled.cases(rows) if case.frame == stored for each in poses.outcomes(case)]
        errors = {f"ADD-S of {each.obj_id}": round(1000 * float(each.errors["adds"]), 1) for each in outcomes}
        yield f"lmo frame {WITH_DEPTH}, {label}", {"within_0.1d": sum(each.within_tenth for each in outcomes)} | errors

    recipe = read_recipe(LMO)
    staging = Recipe(minutes=0, distance=recipe["distance_m"], upright=recipe["upright"]).staging
    synthetic = held_out(model, SCENES, staging)[0]
    shares = {row.removesuffix(", colour"): each["add_0.1d"] for row, each in synthetic.items() if "colour" in row}
    yield "synthetic, half visible, add_0.1d", shares | {"mean": round(np.mean(list(shares.values())), 3)}
