"""Poses in the making, each with the evidence that it was fitted to."""

from typing import NamedTuple

import numpy as np

from posecnn_ros.frame import Detection
from posecnn_ros.geometry.transforms import invert, move, rigid
from posecnn_ros.refine.inputs import Images, Instance

MAX_OVERLAP = 0.3  # share of one object's core that may lie in another's before they are one
_CORE = np.stack(np.meshgrid(*[(-0.25, 0, 0.25)] * 3), -1).reshape(-1, 3)


class Candidate(NamedTuple):
    found: Detection
    instance: Instance
    images: Images  # whose `owners` hold its mask

    def moved_to(self, T_camera_object: np.ndarray, score: float) -> "Candidate":
        return self._replace(found=Detection(self.found.obj, T_camera_object, score))


def distinct(candidates: list[Candidate]) -> list[Candidate]:
    """Of poses that fill the same space, keep the best."""
    kept: list[Candidate] = []
    T_unit_camera = np.empty((0, 4, 4))  # into frames in which each kept object's box is the unit cube
    for candidate in sorted(candidates, key=lambda c: -c.found.score):
        obj = candidate.found.obj
        T_camera_box = candidate.found.T_camera_object @ obj.T_object_box
        core = T_unit_camera[:, :3, :3] @ move(T_camera_box, _CORE * obj.size).T + T_unit_camera[:, :3, 3:]
        if not ((np.abs(core) < 0.4).all(1).mean(1) > MAX_OVERLAP).any():
            kept.append(candidate)
            T_unit_camera = np.append(T_unit_camera, [rigid(np.diag(1 / obj.size)) @ invert(T_camera_box)], 0)
    return kept
