"""Follow objects from frame to frame, so that each keeps its id and never flips between symmetric poses."""

import itertools
from dataclasses import replace

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from posecnn_ros.bodies import Bodies
from posecnn_ros.frame import Detection, Scene
from posecnn_ros.geometry.transforms import rigid

MEMORY = 1.0  # seconds for which an object that has gone from view is remembered
MOST_LOST = 256  # such objects, the latest first; a camera's stamps may stand still
WIDE = 0.5  # diameters that the whole scene may jump from where its last motion would have taken it
NARROW = 0.6  # of its shortest side, that one object may then stray; the one below it is further
_TRACK = np.dtype([("id", int), ("obj_id", int), ("seen", float), ("centre", float, 3), ("R", float, (3, 3))])


class Tracker:
    def __init__(self) -> None:
        self._tracks = np.empty(0, _TRACK)
        self._ids, self._stamp = itertools.count(1), -np.inf
        self._velocity = np.zeros(3)  # of the scene, in the camera's frame

    def follow(self, scene: Scene, stamp: float) -> Scene:
        """Poses change only by a symmetry: nothing is smoothed, so nothing lags. Ids are never used twice."""
        elapsed, self._stamp = stamp - self._stamp, stamp
        old = self._tracks[(stamp - self._tracks["seen"] <= MEMORY) & (elapsed >= 0)]
        bodies, new = Bodies(scene.detections), np.zeros(len(scene.detections), _TRACK)
        new["obj_id"], new["seen"], new["centre"] = bodies.each(lambda obj: obj.obj_id), stamp, bodies.centres

        # The camera moves, and every object with it: first by their common shift, then each by its own.
        shift = self._velocity * elapsed if len(old) else np.zeros(3)
        rows, columns = _pairs(old, shift, new, WIDE * bodies.diameters)
        if len(rows):
            shift = np.median(new["centre"][columns] - old["centre"][rows], axis=0)
        self._velocity = shift / elapsed if len(rows) and elapsed else np.zeros(3)
        rows, columns = _pairs(old, shift, new, np.maximum(NARROW * bodies.sizes[:, 2], 0.1 * bodies.diameters))

        earlier, found = dict(zip(columns.tolist(), old[rows], strict=True)), []
        for index, each in enumerate(scene.detections):
            found.append(_continued(each, earlier[index]) if index in earlier else replace(each, track=next(self._ids)))
            new["id"][index], new["R"][index] = found[-1].track, found[-1].T_camera_object[:3, :3]
        lost = np.delete(old, rows)[:MOST_LOST]
        if len(lost) and len(rows):
            _carry_along(lost, old[rows], new[columns])
        self._tracks = np.concatenate([new, lost])
        return replace(scene, detections=found)


def _pairs(old: np.ndarray, shift: np.ndarray, new: np.ndarray, reaches: np.ndarray) -> tuple[np.ndarray, ...]:
    gaps = cdist(old["centre"] + shift, new["centre"]) / reaches
    costs = np.where(old["obj_id"][:, None] == new["obj_id"], np.minimum(gaps, 1), 1)
    rows, columns = linear_sum_assignment(costs)
    near = costs[rows, columns] < 1
    return rows[near], columns[near]


def _carry_along(lost: np.ndarray, before: np.ndarray, now: np.ndarray) -> None:
    """Give the `lost` tracks the common motion of the others."""
    left, _, right = np.linalg.svd(np.einsum("nij,nkj->ik", now["R"], before["R"]))
    R = left * (1, 1, np.linalg.det(left @ right)) @ right
    lost["centre"] = lost["centre"] @ R.T + np.median(now["centre"] - before["centre"] @ R.T, axis=0)
    lost["R"] = R @ lost["R"]


def _continued(found: Detection, earlier: np.void) -> Detection:
    T, obj = found.T_camera_object, found.obj
    R = obj.symmetry.nearest(T[:3, :3].T @ earlier["R"])
    return Detection(obj, T @ rigid(R, obj.centre - R @ obj.centre), found.score, int(earlier["id"]))
