"""From one of PoseCNN's proposals to a tested pose."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from posecnn_ros.frame import Detection, Frame
from posecnn_ros.geometry.transforms import move
from posecnn_ros.network.matching import Matcher
from posecnn_ros.network.runtime import Proposal
from posecnn_ros.objects.families import Family, Member
from posecnn_ros.refine.candidates import Candidate
from posecnn_ros.refine.hypotheses import CONVINCING, best_pose
from posecnn_ros.refine.inputs import Images, Instance, shape_of
from posecnn_ros.refine.pnp import LEAST_MATCHES, centre_match, solve_pnp

MIN_ODDS = 0.08  # below which a rotation is not worth aligning
NEAREST, FARTHEST, WIDEST = 0.1, 1000.0, 10.0  # diameters, and a tangent: no camera sees a centre beyond them
MIN_SHOWN = 0.3  # of its broadest side: an instance that shows less is not worth a close look


@dataclass(frozen=True)
class Poser:
    families: list[Family]
    matcher: Matcher | None
    perturbations: int
    align: bool

    def posed(self, frame: Frame, images: Images, index: int, proposal: Proposal, member: Member) -> Candidate:
        """With depth, PoseCNN's own guess mostly aligns well. Where it does not, or without depth, look closer."""
        obj, R_first_object = member
        centre = proposal.centre * obj.diameter / self.families[proposal.label][0].obj.diameter
        guesses = np.zeros((len(proposal.odds), 4, 4))
        guesses[:, :3, :3] = proposal.rotations @ R_first_object
        guesses[:, :3, 3], guesses[:, 3, 3] = centre - guesses[:, :3, :3] @ obj.centre, 1
        shown = proposal.area / (obj.size[:2] * frame.camera.fx / centre[2]).prod()
        instance = Instance(index, proposal.area, proposal.certainty, centre_match(frame.camera, centre))
        voted = Candidate(Detection(obj, guesses[0], proposal.certainty * min(shown + 0.3, 1)), instance, images)
        matcher, best = self.matcher if shown >= MIN_SHOWN else None, voted.moved_to(guesses[0], 0.0)
        if not matcher or (images.has_depth and self.align):
            others = guesses[1:3][proposal.odds[1:3] >= MIN_ODDS]
            best = self.aligned(voted, others, perturb=self.matcher is None)
        if not matcher or best.found.score >= CONVINCING:
            return best

        matches, mask = matcher.look(frame, proposal.label, proposal.centre)
        if len(matches) < LEAST_MATCHES:
            return best
        points, normals = obj.diameter * matches[:, :3] @ R_first_object, matches[:, 3:6] @ R_first_object
        matches = np.vstack([np.hstack([points, normals, matches[:, 6:]]), instance.matches])
        T, agreement = solve_pnp(frame.camera, shape_of(obj), matches, guesses, proposal.odds)
        instance = Instance(0, float(np.count_nonzero(mask == 0)), proposal.certainty, matches)
        found = Detection(obj, T, voted.found.score * agreement**0.5)
        closer = self.aligned(Candidate(found, instance, images._replace(owners=mask)), perturb=False)
        return max(best, closer, key=lambda each: each.found.score)

    def aligned(
        self, candidate: Candidate, others: Sequence[np.ndarray] | np.ndarray = (), perturb: bool = True
    ) -> Candidate:
        """From its own pose and, if that does not convince, from `others`. A close look makes `perturb` needless."""
        if not self.align:
            return candidate
        found, instance, images = candidate
        x, y, z = move(found.T_camera_object, found.obj.centre)
        if not (max(abs(x), abs(y)) < WIDEST * z and NEAREST * found.obj.diameter < z < FARTHEST * found.obj.diameter):
            return candidate.moved_to(found.T_camera_object, 0.0)
        guesses = np.array([found.T_camera_object, *others])
        return candidate.moved_to(
            *best_pose(images, shape_of(found.obj), guesses, perturb * self.perturbations, instance)
        )
