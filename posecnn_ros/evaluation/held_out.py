"""How a new model does on synthetic scenes that it has not seen."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from posecnn_ros.estimator import Estimator
from posecnn_ros.evaluation import poses
from posecnn_ros.evaluation.reference import reference_of
from posecnn_ros.frame import Frame
from posecnn_ros.objects.model import Model
from posecnn_ros.overlay import draw_scene
from posecnn_ros.render.patch import outline_area
from posecnn_ros.sources.stored import Truth
from posecnn_ros.synthesis.pictures import Pictures
from posecnn_ros.synthesis.scenes import Staging, Synthesiser
from posecnn_ros.synthesis.sensor import add_noise, stereo_depth

SEED = 2**63 + 1  # which no training run can have
SHOWN = 6
WRONG = 0.2  # diameters from every true instance


def held_out(model: Model, scenes: int, staging: Staging) -> tuple[dict[str, dict[str, Any]], list[np.ndarray]]:
    """Figures for each object's half-visible instances, with and without depth; and some overlays."""
    rng, estimator = np.random.default_rng(SEED), Estimator(model)
    synthesiser = Synthesiser(model.objects, Pictures.procedural(rng), rng, staging=staging)
    references, overlays = [reference_of(obj) for obj in model.objects], list[np.ndarray]()
    outcomes, wrong = dict[str, list[poses.Outcome]](), Counter[str]()
    for _ in range(scenes):
        shot = synthesiser.shot()
        frame = Frame(add_noise(rng, shot.colour, 0.02), stereo_depth(rng, shot.depth, shot.camera), shot.camera)
        areas = np.bincount(shot.instances.ravel(), minlength=len(shot.classes) + 1)[1:]
        for kind, seen in (("RGB-D", frame), ("colour", replace(frame, depth=None))):
            scene = estimator.estimate(seen)
            if kind == "RGB-D" and len(overlays) < SHOWN:
                overlays.append(draw_scene(frame.colour, scene))
            for label, (obj, reference) in enumerate(zip(model.objects, references, strict=True)):
                row, found = f"{obj.name}, {kind}", [d.T_camera_object for d in scene.detections if d.obj is obj]
                truths = [
                    Truth(obj.obj_id, T, area / outline_area(obj.coarse, T, shot.camera), {})
                    for T, area in zip(
                        shot.T_camera_object[shot.classes == label], areas[shot.classes == label], strict=True
                    )
                ]
                errors = reference.table(reference.mssd, found, [truth.T_camera_object for truth in truths])
                wrong[row] += int((errors.min(1, initial=np.inf) > WRONG * obj.diameter).sum())
                if counted := [truth for truth in truths if truth.visible >= 0.5]:
                    outcomes.setdefault(row, []).extend(poses.judged(reference, found, counted, shot.camera))
    return {row: poses.figures(outcomes[row]) | {"wrong_poses": wrong[row]} for row in sorted(outcomes)}, overlays
