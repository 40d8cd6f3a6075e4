"""From a frame to a scene: label, vote, regress, match, align, and keep what the picture supports."""

import os
from collections.abc import Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import repeat
from typing import NamedTuple

import cv2
import numpy as np

from posecnn_ros.bodies import Bodies
from posecnn_ros.frame import Blob, Detection, Frame, Scene
from posecnn_ros.geometry.camera import Camera
from posecnn_ros.health import frame_problem
from posecnn_ros.network.matching import Matcher
from posecnn_ros.network.runtime import Network, Proposal
from posecnn_ros.objects.model import SURFACE, Model
from posecnn_ros.refine.candidates import Candidate, distinct
from posecnn_ros.refine.floor import on_common_floor
from posecnn_ros.refine.hypotheses import PERTURBATIONS
from posecnn_ros.refine.inputs import NO_VOTES, Images, shape_of
from posecnn_ros.refine.levelling import levelled, levels
from posecnn_ros.refine.masks import visible_instances
from posecnn_ros.refine.plane import plane_normal
from posecnn_ros.refine.pnp import agreement_with, centre_match, solve_pnp
from posecnn_ros.refine.posing import Poser
from posecnn_ros.refine.sizes import likely_members, size_problem
from posecnn_ros.settings import Settings, setting

# For an object with no mesh, whose pose cannot be tested:
MIN_CERTAINTY = 0.75
MIN_CONFIRMED = 0.4  # share of the voted area that the close look must find too


@dataclass(frozen=True, kw_only=True)
class EstimatorSettings(Settings):
    min_score: float = setting(0.45, "Poses that score less are not reported.", (0, 1))
    perturbations: int = setting(
        7, "Perturbed starts for a pose that does not convince and can get no close look.", (0, len(PERTURBATIONS))
    )
    matching: str = setting(
        "codes", "How a close look ties pixels to the surface.", choices=("codes", "coordinates", "none")
    )
    threads: int = setting(0, "Threads for the network and the refinement; 0 takes the cores, up to 8.", (0, 64))
    device: str = setting("cpu", "Where the networks run; cuda needs onnxruntime-gpu.", choices=("cpu", "cuda"))


class Sighting(NamedTuple):
    images: Images
    proposals: list[Proposal]
    candidates: list[Candidate]
    plane: np.ndarray | None  # the normal of the largest in the depth


class Estimator:
    """Keeps nothing from one frame to the next, so the same frame always gives the same scene."""

    def __init__(self, model: Model, settings: EstimatorSettings | None = None, align: bool = True) -> None:
        """Without `align` it reports what the networks say, untested. That is for comparisons, so no node offers it."""
        self.model, self.settings = model, settings or EstimatorSettings()
        threads = self.settings.threads or min(len(os.sched_getaffinity(0)), 8)
        self._network = Network(model, threads, self.settings.device)
        matches = self.settings.matching != "none" and SURFACE in model.files
        matcher = Matcher(model, self.settings.matching == "coordinates", self.settings.device) if matches else None
        self._poser = Poser(model.families, matcher, self.settings.perturbations, align, model.large)
        self._pool = ThreadPoolExecutor(threads)
        cv2.setNumThreads(1)  # OpenCV's own pool would spin beside ours

    def estimate(self, frame: Frame) -> Scene:
        return self.conclude(frame, self.sight(frame))

    def sight(self, frame: Frame, detected: tuple[np.ndarray, list[Proposal]] | None = None) -> Sighting:
        """Find and align each object by itself. What was `detected` elsewhere may stand in for PoseCNN's result."""
        if frame_problem(frame):
            detected = np.full(frame.colour.shape[:2], -1, np.int16), []
        owners, proposals = detected or self._network.propose(frame)
        (images, plane), families = self._prepared(frame, owners), self.model.families
        jobs = [
            (index, proposal, member)
            for index, proposal in enumerate(proposals)
            if proposal.label < len(families)
            for member in likely_members(images, index, proposal, families[proposal.label])
        ]
        posed = self._pool.map(lambda job: self._poser.posed(frame, images, *job), jobs)
        return Sighting(images, proposals, distinct(self._credible(posed)), plane.result())

    def retest(self, frame: Frame, earlier: Sighting) -> Sighting:
        """Score what was sighted in a frame that looked the same against this one."""
        images, plane = self._prepared(frame, earlier.images.owners)
        candidates = self._credible(each.scored_on(images) for each in earlier.candidates)
        return Sighting(images, earlier.proposals, candidates, plane.result())

    def conclude(self, frame: Frame, sighting: Sighting) -> Scene:
        """Let the objects correct each other's tilt and distance, and draw their masks."""
        images, proposals, candidates, plane = sighting
        if self._poser.align:
            candidates = self._levelled(candidates, plane)
            candidates = candidates if images.has_depth else on_common_floor(candidates, self._pool)
        candidates = sorted(self._credible(candidates), key=lambda each: -each.found.score)
        instances = visible_instances(frame.camera, candidates)[0]
        blobs = self._blobs(frame, images.owners, proposals, instances, len(candidates) + 1)
        problem = "" if candidates else frame_problem(frame) or size_problem(images, proposals, self.model.families)
        return Scene([each.found for each in candidates], instances, frame.depth, frame.camera, blobs, problem)

    def refine(self, frame: Frame, guesses: Sequence[Detection]) -> list[Detection]:
        """ICP on a caller's own poses, with no masks. Every guess comes back, scored."""
        images, plane = self._prepared(frame, np.full(frame.colour.shape[:2], -1, np.int16))
        # Each guess votes for its own centre. Nothing else holds it against neighbours that hide its sides.
        votes = [NO_VOTES._replace(matches=centre_match(frame.camera, centre)) for centre in Bodies(guesses).centres]
        aligned = list(self._pool.map(self._poser.aligned, map(Candidate, guesses, votes, repeat(images))))
        return [each.found for each in self._levelled(aligned, plane.result())]

    def _prepared(self, frame: Frame, owners: np.ndarray) -> tuple[Images, Future[np.ndarray | None]]:
        """The largest plane is sought meanwhile."""
        plane = self._pool.submit(plane_normal, frame.depth, frame.camera)
        return Images.of(frame, owners), plane

    def _credible(self, candidates: Iterable[Candidate]) -> list[Candidate]:
        return [each for each in candidates if each.found.score >= self.settings.min_score]

    def _levelled(self, candidates: list[Candidate], plane: np.ndarray | None) -> list[Candidate]:
        return list(self._pool.map(levelled, candidates, levels(Bodies([each.found for each in candidates]), plane)))

    def warm_up(self) -> None:
        """Compile or load every kernel now, so that no frame has to wait for that."""
        frame = Frame(np.zeros((480, 640, 3), np.uint8), None, Camera(615.0, 615.0, 320.0, 240.0, 640, 480))
        self._network.propose(frame)
        if not self.model.objects:
            return
        obj, images = self.model.objects[0], Images.of(frame, np.zeros((480, 640), np.int16))
        guess = Proposal(0, 64.0**2, 1.0, np.array([0, 0, 20 * obj.diameter]), np.eye(3)[None], np.ones(1))
        candidate = self._poser.aligned(self._poser.posed(frame, images, 0, guess, self.model.families[0][0]))
        levelled(candidate, np.eye(3)[:2].copy())
        solve_pnp(frame.camera, shape_of(obj), NO_VOTES.matches, np.eye(4)[None], guess.odds)
        agreement_with(frame.camera, shape_of(obj), NO_VOTES.matches, np.eye(4))
        if self.model.large:
            self._poser.aligned(candidate._replace(outline=images))
        plane_normal(images.depth, frame.camera)
        self.retest(frame, Sighting(images, [], [candidate], None))
        visible_instances(frame.camera, [candidate])

    def _blobs(
        self, frame: Frame, owners: np.ndarray, proposals: list[Proposal], instances: np.ndarray, first: int
    ) -> list[Blob]:
        """The objects with no mesh. Their masks are drawn into `instances`, numbered from `first`."""
        blobs, meshed, matcher = list[Blob](), len(self.model.families), self._poser.matcher
        for index, proposal in enumerate(proposals):
            if proposal.label >= meshed and proposal.certainty >= MIN_CERTAINTY:
                shows = (
                    matcher.look(frame, proposal.label, proposal.centre).owners() == 0 if matcher else owners == index
                )
                if np.count_nonzero(mask := shows & (instances == 0)) > MIN_CONFIRMED * proposal.area:
                    instances[mask] = first + len(blobs)
                    blobs.append(Blob(self.model.meshless[proposal.label - meshed], proposal.certainty))
        return blobs
