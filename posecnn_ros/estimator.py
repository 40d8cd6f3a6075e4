"""From a frame to a scene: label, vote, regress, refine, and keep what the picture supports."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from posecnn_ros.frame import Detection, Frame, Scene
from posecnn_ros.geometry.camera import Camera
from posecnn_ros.geometry.transforms import invert, move, rigid
from posecnn_ros.network.runtime import Network, Proposals
from posecnn_ros.objects.model import Model
from posecnn_ros.refine.hypotheses import PERTURBATIONS, best_pose
from posecnn_ros.refine.icp import align
from posecnn_ros.refine.inputs import NO_VOTES, Images, Instance, Shape
from posecnn_ros.refine.levelling import parallel_axis, shared_normal
from posecnn_ros.refine.masks import draw_visible
from posecnn_ros.refine.score import score
from posecnn_ros.settings import Settings, setting

ROTATIONS = 3  # of the network's, tried for each instance
MIN_ODDS = 0.08  # below which a rotation is not worth trying
MAX_OVERLAP = 0.3  # share of one object's core that may lie in another's before they are one


@dataclass(frozen=True, kw_only=True)
class EstimatorSettings(Settings):
    min_score: float = setting(0.45, "Poses that score less are not reported.", (0, 1))
    perturbations: int = setting(
        7, "Perturbed starts tried for a pose that does not convince.", (0, len(PERTURBATIONS))
    )
    threads: int = setting(0, "Threads for the network and the refinement; 0 takes the cores, up to 8.", (0, 64))


class _Candidate(NamedTuple):
    found: Detection
    instance: Instance


class Estimator:
    """Keeps nothing from one frame to the next, so the same frame always gives the same scene."""

    def __init__(self, model: Model, settings: EstimatorSettings | None = None) -> None:
        self.model, self.settings = model, settings or EstimatorSettings()
        threads = self.settings.threads or min(len(os.sched_getaffinity(0)), 8)
        self._network = Network(model, threads)
        self._pool = ThreadPoolExecutor(threads)
        self._shapes = {obj.obj_id: Shape.of(obj) for obj in model.objects}

    def estimate(self, frame: Frame) -> Scene:
        proposals = self._network.propose(frame, ROTATIONS)
        images = Images.of(frame, proposals.owners)
        refined = self._pool.map(lambda i: self._refined(images, proposals, i), range(len(proposals.classes)))
        candidates = _distinct([c for c in refined if c.found.score >= self.settings.min_score])
        normal = shared_normal([c.found for c in candidates])
        if normal is not None:
            candidates = list(self._pool.map(lambda c: self._levelled(images, c, normal), candidates))
        candidates = [c for c in candidates if c.found.score >= self.settings.min_score]
        candidates.sort(key=lambda c: -c.found.score)

        instances = np.zeros(images.depth.shape, np.uint16)
        nearest = np.full(images.depth.shape, 1e9, np.float32)
        for label, (found, (owner, _, _)) in enumerate(candidates, 1):
            draw_visible(
                instances, nearest, label, images, self._shapes[found.obj.obj_id], found.T_camera_object, owner
            )
        return Scene([c.found for c in candidates], instances, frame.depth, frame.camera)

    def refine(self, frame: Frame, guesses: Sequence[Detection]) -> list[Detection]:
        """ICP on a caller's own poses, with no masks. Every guess comes back, scored."""
        images = Images.of(frame, np.full(frame.colour.shape[:2], -1, np.int16))

        def refined(guess: Detection) -> Detection:
            shape, start = self._shapes[guess.obj.obj_id], np.array([guess.T_camera_object])
            return Detection(guess.obj, *best_pose(images, shape, start, self.settings.perturbations, NO_VOTES))

        return list(self._pool.map(refined, guesses))

    def warm_up(self) -> None:
        """Compile or load every kernel now, so that no frame has to wait for that."""
        frame = Frame(np.zeros((64, 64, 3), np.uint8), None, Camera(400.0, 400.0, 32.0, 32.0, 64, 64))
        obj = self.model.objects[0]
        scene, T = self.estimate(frame), rigid(translation=(0, 0, 20 * obj.diameter) - obj.centre)
        self.refine(frame, [Detection(obj, T, 0.0)])
        images, shape = Images.of(frame, np.zeros((64, 64), np.int16)), self._shapes[obj.obj_id]
        self._levelled(images, _Candidate(Detection(obj, T, 0.0), NO_VOTES), obj.axes[0])
        draw_visible(scene.instances, images.depth, 1, images, shape, T, 0)

    def _refined(self, images: Images, proposals: Proposals, index: int) -> _Candidate:
        obj, centre = self.model.objects[proposals.classes[index]], proposals.centres[index]
        instance = Instance(index, float(proposals.areas[index]), float(proposals.certainties[index]))
        likely = proposals.rotations[index, : max(1, np.count_nonzero(proposals.odds[index] >= MIN_ODDS))]
        guesses = np.array([rigid(R, centre - R @ obj.centre) for R in likely])
        T, fit = best_pose(images, self._shapes[obj.obj_id], guesses, self.settings.perturbations, instance)
        return _Candidate(Detection(obj, T, fit), instance)

    def _levelled(self, images: Images, candidate: _Candidate, normal: np.ndarray) -> _Candidate:
        found, instance = candidate
        axis = parallel_axis(found, normal)
        if axis is None:
            return candidate
        shape = self._shapes[found.obj.obj_id]
        T = align(images, shape, found.T_camera_object, instance.owner, np.array([axis, normal]))
        fit = score(images, shape, T, instance)
        # An object that really leans fits clearly worse when it is made level.
        if fit < 0.9 * found.score:
            return candidate
        return candidate._replace(found=replace(found, T_camera_object=T, score=fit))


_CORE = np.stack(np.meshgrid(*[(-0.25, 0, 0.25)] * 3), -1).reshape(-1, 3)


def _distinct(candidates: list[_Candidate]) -> list[_Candidate]:
    """Of poses that fill the same space, keep the best."""
    kept: list[_Candidate] = []
    T_unit_camera = np.empty((0, 4, 4))  # into frames in which each kept object's box is the unit cube
    for candidate in sorted(candidates, key=lambda c: -c.found.score):
        obj = candidate.found.obj
        T_camera_box = candidate.found.T_camera_object @ obj.T_object_box
        core = T_unit_camera[:, :3, :3] @ move(T_camera_box, _CORE * obj.size).T + T_unit_camera[:, :3, 3:]
        if not ((np.abs(core) < 0.4).all(1).mean(1) > MAX_OVERLAP).any():
            kept.append(candidate)
            T_unit_camera = np.append(T_unit_camera, [rigid(np.diag(1 / obj.size)) @ invert(T_camera_box)], 0)
    return kept
