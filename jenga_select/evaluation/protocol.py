"""JENGA's protocol: picks are matched to the objects labelled graspable, and judged at many thresholds."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from posecnn_ros.errors import InputError
from posecnn_ros.evaluation.cases import Case
from posecnn_ros.evaluation.poses import FRACTIONS

CUTS = {"top1": 1, "top2": 2, "top3": 3, "all": None}
METRICS = ("adds", "mssd")
PICKABLE = 0.005  # metres of MSSD, which the prongs' play in the holes allows
UNMATCHED = 10.0  # metres: the cost of pairing two poses that are far apart


def figures(cases: Sequence[Case]) -> dict[str, float]:
    """Precision is over the picks that were made, so it means little without `answered` and recall."""
    sums: dict[str, float] = defaultdict(float)
    for case in cases:
        if not all({"graspable", "carries_load"} <= truth.labels.keys() for truth in case.truths):
            raise InputError("the dataset has no graspable and carries_load labels; `jenga dataset` writes them")
        reference, found = case.reference, case.found
        graspable = [truth.T_camera_object for truth in case.truths if truth.labels["graspable"]]
        sums["graspable"] += len(graspable)
        for metric in METRICS:
            errors = np.minimum(reference.table(getattr(reference, metric), found, graspable), UNMATCHED)
            for name, cut in CUTS.items():
                paired = errors[linear_sum_assignment(errors[:cut])]
                sums[f"{metric}_{name}"] += (paired[:, None] < FRACTIONS * reference.diameter).mean(1).sum()
        for name, cut in CUTS.items():
            sums[name] += len(found[:cut])
        if found:
            errors = reference.table(reference.mssd, found[:1], [truth.T_camera_object for truth in case.truths])[0]
            loaded = case.truths[errors.argmin()].labels["carries_load"]
            sums["pickable"] += errors.min() < PICKABLE and not loaded
            sums["loaded"] += errors.min() < reference.diameter / 2 and loaded

    hits = {name: np.mean([sums[f"{metric}_{name}"] for metric in METRICS]) for name in CUTS}
    values = {f"map_{name}": hits[name] / max(sums[name], 1) for name in CUTS}
    per_frame = {"answered": "top1", "returned": "all", "top1_pickable": "pickable", "top1_loaded": "loaded"}
    values |= {key: sums[name] / len(cases) for key, name in per_frame.items()}
    values |= {f"recall_{name}": hits[name] / max(sums["graspable"], 1) for name in CUTS}
    values |= {f"ap_{m}_{name}": sums[f"{m}_{name}"] / max(sums[name], 1) for m in METRICS for name in CUTS}
    return {"frames": len(cases)} | {key: round(float(value), 4) for key, value in values.items()}
