"""From a frame to a scene: label, vote, regress, match, align, and keep what the picture supports."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from posecnn_ros.frame import Blob, Detection, Frame, Scene
from posecnn_ros.geometry.camera import Camera
from posecnn_ros.geometry.transforms import rigid
from posecnn_ros.network.matching import Matcher
from posecnn_ros.network.runtime import Network, Proposal
from posecnn_ros.objects.families import Member
from posecnn_ros.objects.model import SURFACE, Model
from posecnn_ros.refine.candidates import Candidate, distinct
from posecnn_ros.refine.hypotheses import CONVINCING, PERTURBATIONS, best_pose
from posecnn_ros.refine.icp import align
from posecnn_ros.refine.inputs import NO_VOTES, Images, Instance, shape_of
from posecnn_ros.refine.levelling import parallel_axis, resting_normals
from posecnn_ros.refine.masks import visible_instances
from posecnn_ros.refine.pnp import LEAST_MATCHES, centre_match, solve_pnp
from posecnn_ros.refine.score import score
from posecnn_ros.refine.sizes import likely_members, size_problem
from posecnn_ros.settings import Settings, setting

MIN_ODDS = 0.08  # below which a rotation is not worth aligning
MIN_SHOWN = 0.3  # of its broadest side: an instance that shows less is not worth a close look
# For an object with no mesh, whose pose cannot be tested:
MIN_CERTAINTY = 0.75
MIN_CONFIRMED = 0.4  # share of the voted area that the close look must find too


@dataclass(frozen=True, kw_only=True)
class EstimatorSettings(Settings):
    min_score: float = setting(0.45, "Poses that score less are not reported.", (0, 1))
    perturbations: int = setting(
        7, "Perturbed starts tried for a pose that does not convince.", (0, len(PERTURBATIONS))
    )
    matching: str = setting(
        "codes", "How a close look ties pixels to the surface.", choices=("codes", "coordinates", "none")
    )
    align: bool = setting(True, "Align each pose to the picture and test it; false reports what the networks say.")
    threads: int = setting(0, "Threads for the network and the refinement; 0 takes the cores, up to 8.", (0, 64))


class Estimator:
    """Keeps nothing from one frame to the next, so the same frame always gives the same scene."""

    def __init__(self, model: Model, settings: EstimatorSettings | None = None) -> None:
        self.model, self.settings = model, settings or EstimatorSettings()
        threads = self.settings.threads or min(len(os.sched_getaffinity(0)), 8)
        self._network = Network(model, threads)
        matches = self.settings.matching != "none" and SURFACE in model.files
        self._matcher = Matcher(model, regress=self.settings.matching == "coordinates") if matches else None
        self._pool = ThreadPoolExecutor(threads)

    def estimate(self, frame: Frame) -> Scene:
        return self.complete(frame, *self._network.propose(frame))

    def complete(self, frame: Frame, owners: np.ndarray, proposals: list[Proposal]) -> Scene:
        """Every stage after detection. `owners` gives each pixel's index in `proposals`, or -1."""
        images, least, families = Images.of(frame, owners), self.settings.min_score, self.model.families
        jobs = [
            (index, proposal, member)
            for index, proposal in enumerate(proposals)
            if proposal.label < len(families)
            for member in likely_members(images, index, proposal, families[proposal.label])
        ]
        posed = self._pool.map(lambda job: self._posed(frame, images, *job), jobs)
        candidates = distinct([each for each in posed if each.found.score >= least])
        if self.settings.align:
            normals = resting_normals([each.found for each in candidates], images)
            candidates = list(self._pool.map(self._levelled, candidates, normals))
        candidates = sorted((each for each in candidates if each.found.score >= least), key=lambda c: -c.found.score)
        instances, blobs = visible_instances(frame.camera, candidates)[0], list[Blob]()
        for index, proposal in enumerate(proposals):
            if proposal.label >= len(families) and proposal.certainty >= MIN_CERTAINTY:
                look = (
                    self._matcher.look(frame, proposal.label, proposal.centre)[1] if self._matcher else owners - index
                )
                if np.count_nonzero(mask := (look == 0) & (instances == 0)) > MIN_CONFIRMED * proposal.area:
                    blobs.append(Blob(self.model.meshless[proposal.label - len(families)], proposal.certainty))
                    instances[mask] = len(candidates) + len(blobs)
        problem = "" if candidates else size_problem(images, proposals, families)
        return Scene([each.found for each in candidates], instances, frame.depth, frame.camera, blobs, problem)

    def refine(self, frame: Frame, guesses: Sequence[Detection]) -> list[Detection]:
        """ICP on a caller's own poses, with no masks. Every guess comes back, scored."""
        images = Images.of(frame, np.full(frame.colour.shape[:2], -1, np.int16))
        return list(self._pool.map(lambda guess: self._aligned(Candidate(guess, NO_VOTES, images)).found, guesses))

    def warm_up(self) -> None:
        """Compile or load every kernel now, so that no frame has to wait for that."""
        frame = Frame(np.zeros((64, 64, 3), np.uint8), None, Camera(400.0, 400.0, 32.0, 32.0, 64, 64))
        self.estimate(frame)
        if not self.model.objects:
            return
        obj, images = self.model.objects[0], Images.of(frame, np.zeros((64, 64), np.int16))
        guess = Proposal(0, 64.0**2, 1.0, np.array([0, 0, 20 * obj.diameter]), np.eye(3)[None], np.ones(1))
        candidate = self._levelled(self._posed(frame, images, 0, guess, self.model.families[0][0]), obj.axes[0])
        solve_pnp(frame.camera, shape_of(obj), NO_VOTES.matches, np.eye(4)[None], guess.odds)
        resting_normals([candidate.found], images)
        visible_instances(frame.camera, [candidate])

    def _posed(self, frame: Frame, images: Images, index: int, proposal: Proposal, member: Member) -> Candidate:
        """With depth, PoseCNN's own guess mostly aligns well. Where it does not, or without depth, look closer."""
        obj, R_first_object = member
        centre = proposal.centre * obj.diameter / self.model.families[proposal.label][0].obj.diameter
        guesses = np.array([rigid(R, centre - R @ obj.centre) for R in proposal.rotations @ R_first_object])
        shown = proposal.area / (obj.size[:2] * frame.camera.fx / centre[2]).prod()
        instance = Instance(index, proposal.area, proposal.certainty, centre_match(frame.camera, centre))
        voted = Candidate(Detection(obj, guesses[0], proposal.certainty * min(shown + 0.3, 1)), instance, images)
        matcher, tried = self._matcher if shown >= MIN_SHOWN else None, list[Candidate]()
        if not matcher or (images.has_depth and self.settings.align):
            tried.append(self._aligned(voted, guesses[1:3][proposal.odds[1:3] >= MIN_ODDS]))
        if matcher and not (tried and tried[0].found.score >= CONVINCING):
            matches, mask = matcher.look(frame, proposal.label, proposal.centre)
            if len(matches) >= LEAST_MATCHES:
                matches[:, :3], matches[:, 3:6] = (
                    obj.diameter * matches[:, :3] @ R_first_object,
                    matches[:, 3:6] @ R_first_object,
                )
                matches = np.concatenate([matches, instance.matches])
                T, agreement = solve_pnp(frame.camera, shape_of(obj), matches, guesses, proposal.odds)
                closer = Instance(0, float(np.count_nonzero(mask == 0)), proposal.certainty, matches)
                found = Detection(obj, T, voted.found.score * agreement**0.5)
                tried.append(self._aligned(Candidate(found, closer, images._replace(owners=mask))))
        return max(tried, key=lambda each: each.found.score, default=voted.moved_to(guesses[0], 0.0))

    def _aligned(self, candidate: Candidate, others: Sequence[np.ndarray] | np.ndarray = ()) -> Candidate:
        if not self.settings.align:
            return candidate
        found, instance, images = candidate
        guesses, shape = np.array([found.T_camera_object, *others]), shape_of(found.obj)
        return candidate.moved_to(*best_pose(images, shape, guesses, self.settings.perturbations, instance))

    def _levelled(self, candidate: Candidate, normal: np.ndarray | None) -> Candidate:
        found, instance, images = candidate
        if normal is None or (axis := parallel_axis(found, normal)) is None:
            return candidate
        shape = shape_of(found.obj)
        T = align(images, shape, found.T_camera_object, instance, np.array([axis, normal]))[0]
        fit = score(images, shape, T, instance)
        # An object that really leans fits clearly worse when it is made level.
        return candidate if fit < 0.9 * found.score else candidate.moved_to(T, fit)
