"""Poses in the making, each with the evidence that it was fitted to."""

from typing import NamedTuple

import numpy as np

from posecnn_ros.bodies import Bodies
from posecnn_ros.frame import Detection
from posecnn_ros.refine.inputs import Images, Instance, shape_of
from posecnn_ros.refine.outline import outline_score
from posecnn_ros.refine.score import score

MAX_OVERLAP = 0.3  # share of one object's core that may lie in another's before they are one
_CORE = np.reshape(np.meshgrid(*[(-0.25, 0, 0.25)] * 3, 1), (4, -1))


class Candidate(NamedTuple):
    found: Detection
    instance: Instance
    images: Images  # whose `owners` hold its mask
    outline: Images | None = None  # where it was aligned to that mask's edges, and not to the picture's

    def moved_to(self, T_camera_object: np.ndarray, fit: float) -> "Candidate":
        return self._replace(found=Detection(self.found.obj, T_camera_object, fit))

    def scored_on(self, images: Images) -> "Candidate":
        """The same pose and mask, against another frame."""
        shape, T, images = (
            shape_of(self.found.obj),
            self.found.T_camera_object,
            images._replace(owners=self.images.owners),
        )
        if self.outline:
            fit = outline_score(images, self.outline, shape, T, self.instance)
        else:
            fit = score(images, shape, T, self.instance)
        return self._replace(images=images).moved_to(T, fit)


def distinct(candidates: list[Candidate]) -> list[Candidate]:
    """Of poses that fill the same space, keep the best."""
    candidates = sorted(candidates, key=lambda c: -c.found.score)
    bodies = Bodies([each.found for each in candidates])
    T_camera_unit = bodies.T_camera_box.copy()  # from frames in which each object's box is the unit cube
    T_camera_unit[:, :3, :3] *= bodies.sizes[:, None]
    cores = np.linalg.inv(T_camera_unit)[:, None, :3] @ (T_camera_unit @ _CORE)
    clashes, kept = (np.abs(cores) < 0.4).all(2).mean(2) > MAX_OVERLAP, list[int]()
    for index in range(len(candidates)):
        if not clashes[kept, index].any():
            kept.append(index)
    return [candidates[index] for index in kept]
