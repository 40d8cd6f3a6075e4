"""Find the rotations that leave a shape unchanged."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from posecnn_ros.geometry.transforms import frame_along, turn

TOLERANCE = 0.03  # of the diameter, for 95% of the surface: room for a scan's roughness
MAX_ORDER = 12
MAX_GROUP = 60  # the icosahedron's; only a ball has more
STEPS = 36  # samples of a continuous symmetry

Misfit = Callable[[np.ndarray], float]


@dataclass(frozen=True)
class Symmetry:
    """Rotations about the surface's centroid, in the mesh's axes."""

    rotations: np.ndarray  # (n, 3, 3), the identity first
    axis: np.ndarray | None = None  # any further turn about this axis is a symmetry too

    def sampled(self) -> np.ndarray:
        """All rotations (m, 3, 3), a continuous symmetry in STEPS steps."""
        if self.axis is None:
            return self.rotations
        turns = turn(np.outer(np.arange(STEPS) * 2 * np.pi / STEPS, self.axis))
        return (turns[:, None] @ self.rotations).reshape(-1, 3, 3)

    def nearest(self, R: np.ndarray) -> np.ndarray:
        """The symmetry that is closest to the rotation R."""
        candidates = self.rotations
        if self.axis is not None:
            rest = R @ candidates.transpose(0, 2, 1)
            sines = (rest - rest.transpose(0, 2, 1))[:, [2, 0, 1], [1, 2, 0]] @ self.axis
            cosines = np.trace(rest, axis1=1, axis2=2) - rest @ self.axis @ self.axis
            candidates = turn(np.outer(np.arctan2(sines, cosines), self.axis)) @ candidates
        return candidates[np.einsum("nij,ij->n", candidates, R).argmax()]


def find_symmetry(surface: np.ndarray, normals: np.ndarray, axes: np.ndarray, diameter: float) -> Symmetry:
    """Search for symmetries about `axes` and about lines across them.

    Args:
        surface: (n, 3) dense, random samples of the surface, its centroid at the origin.
        normals: (n, 3) at those samples.
        axes: (k, 3) unit vectors worth trying, the likeliest first.
    """
    tree, probes = KDTree(surface), surface[:400]
    limit = TOLERANCE * diameter

    def misfit(R: np.ndarray) -> float:
        """The mean gap between the shape and its turned copy; infinite past the tolerance."""
        gaps = tree.query(probes @ R.T, distance_upper_bound=limit)[0]
        return np.minimum(gaps, limit).mean() if np.isinf(gaps).mean() <= 0.05 else np.inf

    def worst(axis: np.ndarray, angles: np.ndarray) -> float:
        found = 0.0
        for R in turn(np.outer(angles, axis)):
            found = max(found, misfit(R))
            if np.isinf(found):
                break
        return found

    for axis in [_spin_axis(surface, normals), *axes]:
        if np.isfinite(worst(axis, np.radians([45, 90, 17, 30, 60, 137, 180]))):
            return Symmetry(np.array([np.eye(3), *_half_turn_across(axis, misfit)]), axis)

    group = [np.eye(3)]
    for axis in axes:
        for order in range(MAX_ORDER, 1, -1):
            if np.isfinite(worst(axis, np.arange(1, order) * 2 * np.pi / order)):
                for R in [turn(axis * 2 * np.pi / order), *_half_turn_across(axis, misfit)]:
                    group = _extended(group, R, misfit)
                break
    return Symmetry(np.array(group))


def _spin_axis(surface: np.ndarray, normals: np.ndarray) -> np.ndarray:
    """The line that the most normals pass through, as all those of a turned part pass through its axis."""
    moments, weights = np.cross(surface, normals), np.ones((len(surface), 1))
    for _ in range(8):
        # What the normals alone explain comes from the axis missing the origin.
        rest = moments - normals @ np.linalg.lstsq(weights * normals, weights * moments, rcond=None)[0]
        axis = np.linalg.eigh((weights * rest).T @ (weights * rest))[1][:, 0]
        misses = np.abs(rest @ axis)[:, None]
        weights = 1 / np.hypot(1, misses / (2 * np.median(misses) + 1e-9))
    return axis * np.sign(axis[np.abs(axis).argmax()])


def _half_turn_across(axis: np.ndarray, misfit: Misfit) -> list[np.ndarray]:
    """The best half turn about a line at right angles to `axis`, if any is a symmetry."""
    x, y, _ = frame_along(axis).T
    best = 0.0
    for offsets in (np.arange(0, 180, 3.0), np.arange(-2, 2.1, 0.25)):
        angles = best + np.radians(offsets)
        turns = turn(np.pi * (np.outer(np.cos(angles), x) + np.outer(np.sin(angles), y)))
        misfits = [misfit(R) for R in turns]
        if np.isinf(min(misfits)):
            return []
        best = angles[np.argmin(misfits)]
    return [turns[np.argmin(misfits)]]


def _extended(group: list[np.ndarray], new: np.ndarray, misfit: Misfit) -> list[np.ndarray]:
    """The group that `new` generates with `group`, or `group` if that is not all symmetries."""
    members, waiting = list(group), [new]
    same = 1 + 2 * np.cos(np.radians(12))  # the trace of a turn too small to count
    while waiting:
        R = waiting.pop(0)
        if np.einsum("nij,ij->n", members, R).max() > same:
            continue
        if len(members) == MAX_GROUP or np.isinf(misfit(R)):
            return group
        members.append(R)
        waiting += [product for other in members for product in (R @ other, other @ R)]
    return members
