"""From one of PoseCNN's proposals to a tested pose."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from posecnn_ros.frame import Detection, Frame
from posecnn_ros.geometry.transforms import move
from posecnn_ros.network.matching import Look, Matcher
from posecnn_ros.network.runtime import Proposal
from posecnn_ros.objects.families import Family, Member
from posecnn_ros.refine.candidates import Candidate
from posecnn_ros.refine.hypotheses import CONVINCING, best_pose
from posecnn_ros.refine.inputs import Images, Instance, shape_of
from posecnn_ros.refine.outline import aligned_to
from posecnn_ros.refine.pnp import LEAST_MATCHES, centre_match, solve_pnp

MIN_ODDS = 0.08  # below which a rotation is not worth aligning
NEAREST, FARTHEST, WIDEST = 0.1, 1000.0, 10.0  # diameters, and a tangent: no camera sees a centre beyond them
MIN_SHOWN = 0.3  # of its broadest side: an instance that shows less is not worth a close look
MIN_OUTLINED = 0.1  # the same for one that is posed by its outline
LOOKS = 3
WELL_FRAMED, FINELY_FRAMED = 0.06, 0.025  # the error of a look's size, and of its centre in diameters
PROMISING = 0.8  # the weight from which a look is worth repeating, and its outline worth aligning to
ZOOM = 1.4  # the most by which the next look's size differs


@dataclass(frozen=True)
class Poser:
    families: list[Family]
    matcher: Matcher | None
    perturbations: int
    align: bool
    large: bool  # whether the matcher is the large network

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
        by_outline = self.large and not (obj.boxy or images.has_depth)
        matcher = self.matcher if shown >= (MIN_OUTLINED if by_outline else MIN_SHOWN) else None
        best = voted.moved_to(guesses[0], 0.0)
        if not matcher or (images.has_depth and self.align):
            others = guesses[1:3][proposal.odds[1:3] >= MIN_ODDS]
            best = self.aligned(voted, others, perturb=self.matcher is None)
        if not matcher or best.found.score >= CONVINCING:
            return best

        if not (seen := self._looked_at(matcher, frame, voted, proposal, member, guesses)):
            return best
        look, matches, T, agreement = seen
        if by_outline and self.align and look.weight < PROMISING:
            return best
        images = images._replace(owners=look.owners())
        instance = Instance(0, float(np.count_nonzero(images.owners == 0)), proposal.certainty, matches)
        outline = images.outlined(look.silhouette()) if by_outline else None
        closer = Candidate(Detection(obj, T, voted.found.score * agreement**0.5), instance, images, outline)
        closer = self.aligned(closer, perturb=False)
        # Half an object can fit the depth in a wrong rotation. The large network knows better than PoseCNN which it is.
        return closer if self.large else max(closer, best, key=lambda each: each.found.score)

    def _looked_at(
        self, matcher: Matcher, frame: Frame, voted: Candidate, proposal: Proposal, member: Member, guesses: np.ndarray
    ) -> tuple[Look, np.ndarray, np.ndarray, float] | None:
        """A close look, its matches in the object's own frame, their pose, and the share that agrees with it.

        A badly framed look errs towards its framing, and is taken again.
        """
        (obj, R_first_object), odds, aim, seen = member, proposal.odds, proposal.centre, None
        larger = obj.diameter / self.families[proposal.label][0].obj.diameter
        tolerance = FINELY_FRAMED if self.large else WELL_FRAMED
        for _ in range(LOOKS):
            look = matcher.look(frame, proposal.label, aim)
            if len(matches := look.matches) < LEAST_MATCHES:
                break
            points, normals = obj.diameter * matches[:, :3] @ R_first_object, matches[:, 3:6] @ R_first_object
            matches = np.vstack([np.hstack([points, normals, matches[:, 6:]]), voted.instance.matches])
            T, agreement = solve_pnp(frame.camera, shape_of(obj), matches, guesses, odds)
            seen, centre = (look, matches, T, agreement), move(T, obj.centre) / larger
            zoom = centre[2] / aim[2]
            shift = larger * np.linalg.norm(centre / zoom - aim) / obj.diameter
            if look.weight < PROMISING or max(abs(zoom - 1), shift) < tolerance:
                break
            aim = centre / zoom * np.clip(zoom, 1 / ZOOM, ZOOM)
            guesses, odds = np.concatenate([T[None], guesses]), np.append(1.0, odds)
        return seen

    def aligned(
        self, candidate: Candidate, others: Sequence[np.ndarray] | np.ndarray = (), perturb: bool = True
    ) -> Candidate:
        """From its own pose and, if that does not convince, from `others`. A close look makes `perturb` needless."""
        if not self.align:
            return candidate
        found, instance, images, outline = candidate
        x, y, z = move(found.T_camera_object, found.obj.centre)
        if not (max(abs(x), abs(y)) < WIDEST * z and NEAREST * found.obj.diameter < z < FARTHEST * found.obj.diameter):
            return candidate.moved_to(found.T_camera_object, 0.0)
        if outline:
            T = aligned_to(outline, shape_of(found.obj), found.T_camera_object, instance)
            return candidate.moved_to(T, 0.0).scored_on(images)
        guesses = np.array([found.T_camera_object, *others])
        return candidate.moved_to(
            *best_pose(images, shape_of(found.obj), guesses, perturb * self.perturbations, instance)
        )
