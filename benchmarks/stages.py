"""What each stage adds, and what is still lost when the stages after detection are given the truth."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from common import CUPS, LMO, Rows

from jenga_select.evaluation.ablations import true_scene
from posecnn_ros.estimator import Estimator, EstimatorSettings
from posecnn_ros.evaluation import poses
from posecnn_ros.evaluation.cases import LabelledSet
from posecnn_ros.frame import Scene
from posecnn_ros.geometry.transforms import move
from posecnn_ros.network.runtime import Proposal
from posecnn_ros.objects.model import load_model
from posecnn_ros.sources.results import Result
from posecnn_ros.sources.stored import StoredFrame

See = Callable[[Estimator, StoredFrame, bool], Scene]


def detected(estimator: Estimator, stored: StoredFrame, use_depth: bool) -> Scene:
    return estimator.estimate(stored.frame(use_depth))


def from_the_truth(estimator: Estimator, stored: StoredFrame, use_depth: bool) -> Scene:
    """True masks, centres and rotations in place of PoseCNN's."""
    scene, proposals = true_scene(stored, estimator.model, use_depth=True), []
    areas = np.bincount(scene.instances.ravel(), minlength=len(scene.detections) + 1)[1:]
    for found, area in zip(scene.detections, areas, strict=True):
        label, T = estimator.model.objects.index(found.obj), found.T_camera_object
        proposals.append(Proposal(label, area + 1.0, 1.0, move(T, found.obj.centre), T[None, :3, :3], np.ones(1)))
    frame = stored.frame(use_depth)
    return estimator.conclude(frame, estimator.sight(frame, (scene.instances.astype(np.int16) - 1, proposals)))


# With depth, the matching, whether to align, and where the detections come from.
RUNS: dict[str, tuple[bool, str, bool, See]] = {
    "colour: PoseCNN alone": (False, "none", False, detected),
    "colour: coordinates and PnP": (False, "coordinates", False, detected),
    "colour: codes and PnP": (False, "codes", False, detected),
    "colour: alignment without codes": (False, "none", True, detected),
    "colour: all": (False, "codes", True, detected),
    "colour: codes and PnP from true detections": (False, "codes", False, from_the_truth),
    "colour: alignment from true poses": (False, "none", True, from_the_truth),
    "RGB-D: alignment without codes": (True, "none", True, detected),
    "RGB-D: all": (True, "codes", True, detected),
    "RGB-D: alignment from true poses": (True, "none", True, from_the_truth),
}


def measure(shared: Path) -> Rows:
    for name, folder in (("stacks", None), ("cups", CUPS), ("lmo", LMO)):
        labelled, model = LabelledSet(shared / "data" / name), load_model(folder, shared / "data" / name / "models")
        for label, (use_depth, matching, align, see) in RUNS.items():
            if use_depth and name == "lmo":
                continue
            estimator = Estimator(model, EstimatorSettings(matching=matching), align)
            results = [
                Result(stored.scene_id, stored.im_id, found.obj.obj_id, found.score, found.T_camera_object)
                for stored in labelled.frames
                for found in see(estimator, stored, use_depth).detections
            ]
            figures = poses.figures([each for case in labelled.cases(results) for each in poses.outcomes(case)])
            shown = {key: figures[key] for key in ("add_0.1d", "ar_mssd", "ar_mspd", "half_visible_mssd_0.05d")}
            yield f"{name}, {label}", shown
