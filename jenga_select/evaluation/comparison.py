"""How one frame's targets differ from those that were expected of it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jenga_select.selection.selector import Selection
from posecnn_ros.frame import Detection, Scene
from posecnn_ros.geometry.transforms import move
from posecnn_ros.sources.results import Result

SAME_OBJECT = 0.5  # of its shortest side, within which two centres are one object's


class Tolerance(NamedTuple):
    metres: float  # between the centres
    radians: float  # to the nearest symmetric pose


def differences(expected: Sequence[Result], scene: Scene, selection: Selection, tolerance: Tolerance) -> list[str]:
    """`expected` is best first."""
    ranks, said, matched = {target.detection: n for n, target in enumerate(selection.targets, 1)}, [], set()
    for rank, wanted in enumerate(expected, 1):
        gaps = {i: _gap(found, wanted) for i, found in enumerate(scene.detections) if found.obj.obj_id == wanted.obj_id}
        index = min(gaps, key=gaps.__getitem__, default=-1)
        if index < 0 or gaps[index].metres > max(SAME_OBJECT * scene.detections[index].obj.size[2], tolerance.metres):
            place = ", ".join(f"{value:.3f}" for value in wanted.T_camera_object[:3, 3])
            said.append(f"target {rank} is missing: {scene.problem or f'no such object was found at ({place}) m'}")
            continue
        matched.add(index)
        if index not in ranks:
            said.append(f"target {rank} is now refused: {selection.problem or selection.refused[index].value}")
        elif ranks[index] != rank:
            said.append(f"target {rank} is now target {ranks[index]}")
        if np.greater(gaps[index], tolerance).any():
            metres, radians = gaps[index]
            said.append(f"target {rank} has moved by {1000 * metres:.1f} mm and {np.degrees(radians):.1f} degrees")
    return said + [f"target {rank} is new: {scene.detections[i]}" for i, rank in ranks.items() if i not in matched]


def _gap(found: Detection, wanted: Result) -> Tolerance:
    A, B, obj = found.T_camera_object, wanted.T_camera_object, found.obj
    R = A[:3, :3].T @ B[:3, :3]
    angle = 2 * np.arcsin(min(np.linalg.norm(obj.symmetry.nearest(R) - R) / 8**0.5, 1))
    return Tolerance(float(np.linalg.norm(move(A, obj.centre) - move(B, obj.centre))), float(angle))
