"""Follow objects from frame to frame, so that each keeps its id and never flips between symmetric poses."""

import itertools
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from posecnn_ros.frame import Detection, Scene
from posecnn_ros.geometry.transforms import move, rigid

MEMORY = 1.0  # seconds for which an object that has gone from view is remembered
WIDE = 0.5  # diameters that the whole scene may jump from where its last motion would have taken it
NARROW = 0.6  # of its shortest side, that one object may then stray; the one below it is further


class _Track(NamedTuple):
    found: Detection
    seen: float


class Tracker:
    def __init__(self) -> None:
        self._tracks: list[_Track] = []
        self._ids, self._stamp = itertools.count(1), -np.inf
        self._velocity = np.zeros(3)  # of the scene, in the camera's frame

    def follow(self, scene: Scene, stamp: float) -> Scene:
        """Poses change only by a symmetry: nothing is smoothed, so nothing lags. Ids are never used twice."""
        elapsed, self._stamp = stamp - self._stamp, stamp
        tracks = [track for track in self._tracks if elapsed >= 0 and stamp - track.seen <= MEMORY]
        found, old = list(scene.detections), [track.found for track in tracks]
        before, now = _centres(old), _centres(found)
        alike = np.equal.outer([each.obj.obj_id for each in old], [each.obj.obj_id for each in found])

        # The camera moves, and every object with it: first by their common shift, then each by its own.
        shift = self._velocity * elapsed if tracks else np.zeros(3)
        rows, columns = _pairs(before + shift, now, alike, [WIDE * each.obj.diameter for each in old])
        if len(rows):
            shift = np.median(now[columns] - before[rows], axis=0)
        self._velocity = shift / elapsed if len(rows) and elapsed else np.zeros(3)
        reaches = [max(NARROW * each.obj.size[2], 0.1 * each.obj.diameter) for each in old]
        rows, columns = _pairs(before + shift, now, alike, reaches)

        earlier = {column: old[row] for row, column in zip(rows, columns, strict=True)}
        found = [
            _continued(each, earlier[i]) if i in earlier else replace(each, track=next(self._ids))
            for i, each in enumerate(found)
        ]
        lost = [track for row, track in enumerate(tracks) if row not in rows]
        if lost and earlier:
            T_now_before = _common_motion(list(earlier.values()), [found[i] for i in earlier])
            lost = [_Track(replace(each, T_camera_object=T_now_before @ each.T_camera_object), t) for each, t in lost]
        self._tracks = [_Track(each, stamp) for each in found] + lost
        return replace(scene, detections=found)


def _centres(detections: list[Detection]) -> np.ndarray:
    return np.array([move(each.T_camera_object, each.obj.centre) for each in detections]).reshape(-1, 3)


def _pairs(expected: np.ndarray, now: np.ndarray, alike: np.ndarray, reaches: list[float]) -> tuple[np.ndarray, ...]:
    costs = np.where(alike, np.minimum(cdist(expected, now) / np.reshape(reaches, (-1, 1)), 1), 1)
    rows, columns = linear_sum_assignment(costs)
    near = costs[rows, columns] < 1
    return rows[near], columns[near]


def _common_motion(before: list[Detection], now: list[Detection]) -> np.ndarray:
    turns = [b.T_camera_object[:3, :3] @ a.T_camera_object[:3, :3].T for a, b in zip(before, now, strict=True)]
    R = Rotation.from_matrix(turns).mean().as_matrix()
    return rigid(R, np.median(_centres(now) - _centres(before) @ R.T, axis=0))


def _continued(found: Detection, earlier: Detection) -> Detection:
    T, obj = found.T_camera_object, found.obj
    R = obj.symmetry.nearest(T[:3, :3].T @ earlier.T_camera_object[:3, :3])
    return replace(found, T_camera_object=T @ rigid(R, obj.centre - R @ obj.centre), track=earlier.track)
