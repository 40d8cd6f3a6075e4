"""Agreement among directions, such as the normals of faces that lie in parallel planes."""

import numpy as np

from posecnn_ros.geometry.transforms import unit


def common_direction(vectors: np.ndarray, weights: np.ndarray, tolerance: float, least: int) -> np.ndarray | None:
    """The mean of the heaviest bunch of unit vectors within `tolerance`, if it has `least` members."""
    if len(vectors) < least:
        return None
    near = np.cos(tolerance)
    seeds = vectors[np.argsort(-weights, kind="stable")[:64]]
    direction = seeds[((seeds @ vectors.T > near) @ weights).argmax()]
    for _ in range(3):
        members = vectors @ direction > near
        direction = unit(weights[members] @ vectors[members])
    return direction if members.sum() >= least else None
