"""JENGA's rule exactly as published, and the rules that its ablations compare it with."""

import numpy as np

from jenga_select.selection.reasons import Reason

# What each orders by, and its filters in turn: LOW keeps the first k, and HIDDEN those that show enough.
BASELINES = {
    "paper": ("height", (Reason.LOW, Reason.HIDDEN)),
    "swapped": ("height", (Reason.HIDDEN, Reason.LOW)),
    "inertial": ("height", (Reason.LOW,)),
    "vision": ("visibility", (Reason.HIDDEN, Reason.LOW)),
    "confidence": ("score", (Reason.LOW,)),
    "random": ("chance", (Reason.LOW,)),
}


def apply_baseline(
    rule: str, among: list[int], measures: dict[str, np.ndarray], top_k: int, min_visibility: float
) -> tuple[list[int], dict[int, Reason]]:
    """The detections kept, best first, and why not the others. `measures` has height, visibility and score."""
    key, filters = BASELINES[rule]
    scores = measures["score"]
    # Chance is seeded by the scene, so that it is repeatable.
    chance = np.random.default_rng(int(1e6 * abs(scores.sum() + measures["height"].sum()))).random(len(scores))
    values, refused = {**measures, "chance": chance}[key], dict[int, Reason]()
    order = sorted(among, key=lambda i: -values[i])
    for reason in filters:
        failed = (
            order[top_k:] if reason is Reason.LOW else [i for i in order if measures["visibility"][i] < min_visibility]
        )
        refused |= dict.fromkeys(failed, reason)
        order = [i for i in order if i not in refused]
    return order, refused
