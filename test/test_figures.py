"""The accuracy that the docs promise, on the test sets and by their own scorer."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from jenga_select.cli.main import main as jenga
from jenga_select.evaluation.labels import label
from posecnn_ros.cli.main import main as posecnn
from posecnn_ros.estimator import Estimator
from posecnn_ros.evaluation import poses
from posecnn_ros.evaluation.cases import LabelledSet
from posecnn_ros.frame import Detection
from posecnn_ros.geometry.transforms import unit
from posecnn_ros.objects.model import load_model
from posecnn_ros.sources.inputs import read_captures, stored_frames
from posecnn_ros.sources.results import Result

CUPS, LMO = (Path(__file__).parents[1] / "benchmarks/models" / name for name in ("cups", "lmo"))


def scored(shared, kind, name, results):
    command = [sys.executable, shared / "tools/score", kind, shared / "data" / name, results]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


@pytest.fixture
def figures(shared, tmp_path, capsys):
    """Run a command on a set. Where it is asked too, the scorer must say what our own evaluation does."""

    def run(program, name, *options, results=None, scorer=False):
        kind, command = ("targets", "rank") if program is jenga else ("poses", "predict")
        data = str(shared / "data" / name)
        if not results:
            results = tmp_path / "out.csv"
            assert program([command, data, "--out", str(results), *options]) == 0
        assert program(["evaluate", data, str(results), "--json"]) == 0
        ours = json.loads(capsys.readouterr().out)
        for key, value in scored(shared, kind, name, results).items() if scorer else ():
            assert ours[key] == pytest.approx(value, abs=0.0011), key
        return ours

    return run


def test_targets_on_stacks(figures):
    found = figures(jenga, "stacks", scorer=True)
    least = {"map_top1": 0.98, "map_top2": 0.97, "map_top3": 0.95, "top1_pickable": 0.97, "returned": 3}
    assert all(found[key] >= value for key, value in least.items()), found
    assert found["top1_loaded"] == 0


def test_targets_from_colour_alone(figures):
    found = figures(jenga, "stacks", "--no-depth")
    assert found["map_top1"] >= 0.90
    assert found["answered"] >= 0.98


def test_all_poses_on_stacks(figures):
    assert figures(posecnn, "stacks")["half_visible_mssd_0.05d"] >= 0.97


def test_poses_of_real_cups(figures):
    found = figures(posecnn, "cups", "--model", str(CUPS), scorer=True)
    assert found["ar_mssd"] >= 0.99
    assert found["half_visible_mssd_0.05d"] >= 0.96


def test_a_smaller_brick_with_its_mortar_scores_too_little_for_a_target(shared, estimator):
    scenes = [estimator.estimate(each.frame) for each in read_captures(shared / "data/wall")]
    assert len(scenes) == 5
    assert max((found.score for scene in scenes for found in scene.detections), default=0) < 0.6


def test_occluded_linemod_from_colour_and_with_depth(shared):
    """Every fifth frame; `make bench` scores them all."""
    labelled, estimator = LabelledSet(shared / "data/lmo"), Estimator(load_model(LMO, shared / "data/lmo/models"))

    def outcomes(frames, use_depth):
        results = [
            Result(stored.scene_id, stored.im_id, found.obj.obj_id, found.score, found.T_camera_object)
            for stored in frames
            for found in estimator.estimate(stored.frame(use_depth)).detections
        ]
        cases = [case for case in labelled.cases(results) if case.frame in frames]
        return [each for case in cases for each in poses.outcomes(case)]

    assert poses.figures(outcomes(labelled.frames[::5], False))["add_0.1d"] >= 0.45
    third = [stored for stored in labelled.frames if stored.im_id == 3]
    colour, depth = (np.array([each.errors["adds"] for each in outcomes(third, use)]) for use in (False, True))
    found = np.isfinite(depth)
    assert found.sum() >= 6
    assert depth[found].max() < 0.007  # the half-hidden eggbox also fits the depth when turned by 80 degrees
    assert depth[found].mean() < 0.8 * colour[found].mean()


def test_another_methods_results_get_their_published_figure(figures, shared):
    found = figures(posecnn, "lmo", results=shared / "data/lmo/megapose.csv")
    assert [found[key] for key in ("add_0.1d", "ar_mssd", "auc_adds")] == [0.4393, 0.4842, 0.6429]


def test_our_labels_are_the_stacks_own(shared, brick):
    for stored in stored_frames(shared / "data/stacks", "test"):
        truths = stored.truths()
        ours = label([Detection(brick, truth.T_camera_object, 1) for truth in truths], unit(stored.acceleration()))
        assert ours == [{key: truth.labels[key] for key in ("graspable", "carries_load")} for truth in truths]
