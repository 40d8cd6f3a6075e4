"""The figures of PoseCNN and of BOP, for every pose in every frame."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from posecnn_ros.evaluation.cases import Case
from posecnn_ros.evaluation.reference import Reference
from posecnn_ros.geometry.camera import Camera
from posecnn_ros.sources.stored import StoredFrame, Truth

FRACTIONS = 0.05 * np.arange(1, 11)  # of the diameter
PIXELS = 5.0 * np.arange(1, 11)  # at a width of 640
AUC_LIMIT = 0.1  # metres
DISTANCES = (np.arange(100) + 0.5) * AUC_LIMIT / 100
CURVES = {"add": DISTANCES, "adds": DISTANCES, "mssd": FRACTIONS, "mspd": PIXELS}


class Outcome(NamedTuple):
    """How one true instance fared."""

    obj_id: int
    name: str
    visible: float
    within_tenth: bool
    hits: dict[str, np.ndarray]  # whether it was found, at each threshold of each of CURVES
    errors: dict[str, float]  # ADD and ADD-S, or infinity past AUC_LIMIT


def matched(errors: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """(true, thresholds): each instance's error, or infinity. Each pose in turn takes the nearest one still free."""
    taken, every = np.full((errors.shape[1], len(thresholds)), np.inf), np.arange(len(thresholds))
    for gaps in errors:
        free = np.where(np.isinf(taken), gaps[:, None], np.inf)
        nearest = free.argmin(0)
        passes = free[nearest, every] < thresholds
        taken[nearest[passes], every[passes]] = gaps[nearest[passes]]
    return taken


@lru_cache(1)
def _camera(stored: StoredFrame) -> Camera:
    return stored.frame(use_depth=False).camera


def outcomes(case: Case) -> list[Outcome]:
    """Only the best-scored poses count, as many as there are instances."""
    return judged(case.reference, case.found[: case.wanted], case.truths[: case.wanted], _camera(case.frame))


def judged(reference: Reference, found: list[np.ndarray], truths: list[Truth], camera: Camera) -> list[Outcome]:
    poses = found, [truth.T_camera_object for truth in truths]
    tables = {
        "add": reference.table(reference.add, *poses),
        "adds": reference.table(reference.adds, *poses),
        "mssd": reference.table(reference.mssd, *poses) / reference.diameter,
        "mspd": reference.table(reference.mspd, *poses, camera) * 640 / camera.width,
    }
    hits = {name: np.isfinite(matched(tables[name], thresholds)) for name, thresholds in CURVES.items()}
    errors = {name: matched(tables[name], np.array([AUC_LIMIT]))[:, 0] for name in ("add", "adds")}
    tenth = matched(tables["adds" if reference.symmetric else "add"], np.array([0.1 * reference.diameter]))
    return [
        Outcome(
            truth.obj_id,
            reference.name,
            truth.visible,
            bool(np.isfinite(tenth[i, 0])),
            {name: each[i] for name, each in hits.items()},
            {name: each[i] for name, each in errors.items()},
        )
        for i, truth in enumerate(truths)
    ]


def toolbox_auc(errors: Sequence[float]) -> float:
    """The area as YCB-Video's toolbox takes it: each step up to an error counts at the accuracy after that error."""
    passed = np.sort([error for error in errors if error <= AUC_LIMIT])
    accuracies = np.minimum(np.arange(1, len(passed) + 2), len(passed)) / len(errors)
    return float(np.diff([0, *passed, AUC_LIMIT]) @ accuracies / AUC_LIMIT)


def curves(instances: Sequence[Outcome]) -> dict[str, np.ndarray]:
    """The share found at each threshold."""
    return {name: np.mean([each.hits[name] for each in instances], axis=0) for name in CURVES}


def by_object(instances: Sequence[Outcome]) -> dict[int, list[Outcome]]:
    ids = sorted({each.obj_id for each in instances})
    return {obj_id: [each for each in instances if each.obj_id == obj_id] for obj_id in ids}


def figures(instances: Sequence[Outcome]) -> dict[str, Any]:
    """Instances are pooled, so an object counts by how often it appears."""
    shares, half_visible = curves(instances), [each.hits["mssd"][0] for each in instances if each.visible >= 0.5]
    values = {
        "add_0.1d": np.mean([each.within_tenth for each in instances]),
        "ar_mssd": shares["mssd"].mean(),
        "ar_mspd": shares["mspd"].mean(),
        "half_visible_mssd_0.05d": np.mean(half_visible) if half_visible else None,
    }
    for name in ("add", "adds"):
        values[f"auc_{name}"] = shares[name].mean()
        values[f"auc_{name}_toolbox"] = toolbox_auc([each.errors[name] for each in instances])
    return {"instances": len(instances)} | {k: None if v is None else round(float(v), 4) for k, v in values.items()}


def report(instances: Sequence[Outcome]) -> dict[str, Any]:
    objects = {obj_id: {"name": own[0].name, **figures(own)} for obj_id, own in by_object(instances).items()}
    tenths = {obj_id: round(each["add_0.1d"], 3) for obj_id, each in objects.items()}
    return {**figures(instances), "add_0.1d_by_object": tenths, "by_object": objects}
