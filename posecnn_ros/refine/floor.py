"""From colour alone, let objects that rest on one plane correct each other's distance and tilt.

An object's size on the picture gives its distance to a few percent. A floor that several objects agree on is known
better than that, and each viewing ray meets it in one place. An object that lies elsewhere stays as it is.
"""

from collections.abc import Sequence
from concurrent.futures import Executor
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from posecnn_ros.bodies import Bodies
from posecnn_ros.geometry.transforms import frame_along, unit
from posecnn_ros.objects.known import KnownObject
from posecnn_ros.objects.resting import resting_poses
from posecnn_ros.refine.candidates import Candidate
from posecnn_ros.refine.icp import FREE, align
from posecnn_ros.refine.inputs import shape_of
from posecnn_ros.refine.least_squares import nudge
from posecnn_ros.refine.pnp import agreement_with

QUORUM = 3
# How far an object at rest may be from its mesh's way of lying: in radians, and in diameters.
TILT, GAP = np.radians(1.5), 0.015
OVERCONFIDENCE = 2.0  # where all matches agree
DOUBT = 12.0  # the squared error, in standard deviations, at which an object as likely lies elsewhere
SEEDS, TRIED = 8, 3  # the objects that may propose a floor, and the proposals that are fitted


class Floors(NamedTuple):
    """f planes, and how each of n objects lies on each."""

    normals: np.ndarray  # (f, 3) pointing up
    offsets: np.ndarray  # (f,)
    across: np.ndarray  # (f, 2, 3) two directions in each plane
    errors: np.ndarray  # (f, n, 3) the tilt towards those, and the height above the plane
    gains: np.ndarray  # (f, n, 6, 3) the turn and shift that best explain each error
    weights: np.ndarray  # (f, n, 3, 3) the errors' inverse covariance
    rests: np.ndarray  # (f, n) the probability that the object rests on it
    support: np.ndarray  # (f,)


def on_common_floor(candidates: Sequence[Candidate], pool: Executor) -> list[Candidate]:
    """They keep their scores."""
    scored = [each for each in candidates if each.found.score]
    if len(scored) < QUORUM:
        return list(candidates)
    poses = iter(grounded(Bodies([each.found for each in scored]), np.array([*pool.map(_covariance, scored)])))
    return [each.moved_to(next(poses), each.found.score) if each.found.score else each for each in candidates]


def _covariance(candidate: Candidate) -> np.ndarray:
    """Edges and matches err together, so a pose errs more than alignment expects; the more, the fewer agree."""
    found, instance, images, outline = candidate
    shape, T = shape_of(found.obj), found.T_camera_object
    agreement = max(agreement_with(images.camera, shape, instance.matches, T), 0.5)
    return (OVERCONFIDENCE / agreement**2) ** 2 * np.linalg.inv(
        align(outline or images, shape, T, instance, FREE)[1] + np.eye(6)
    )


def grounded(bodies: Bodies, covariances: np.ndarray) -> np.ndarray:
    """Each T_camera_object, moved towards the common floor as far as the (6, 6) covariance of its pose allows."""
    poses = bodies.T_camera_object.copy()
    search = _Search(bodies, covariances)
    floors = search.proposed()
    likeliest = np.argsort(-floors.support, kind="stable")[:TRIED]
    floors = Floors(*(part[likeliest] for part in floors))
    for _ in range(3):
        floors = search.refitted(floors)
    if len(likeliest) and floors.rests[best := floors.support.argmax()].sum() > QUORUM - 0.5:
        twists = -floors.rests[best, :, None] * np.einsum("nij,nj->ni", floors.gains[best], floors.errors[best])
        for T, twist, centre in zip(poses, twists, bodies.centres, strict=True):
            nudge(T, twist, tuple(centre))
    return poses


@lru_cache(256)
def ways_up(obj: KnownObject) -> np.ndarray:
    """(k, 4): each direction in the object's frame that points up when it rests, and its centre's height then."""
    twins = obj.symmetry.sampled()
    ways = [(*up, T[2, :3] @ obj.centre + T[2, 3]) for T, _ in resting_poses(obj) for up in twins @ T[2, :3]]
    # A ball has no way of lying that is likelier than another, and gets one with no direction.
    return np.unique(np.round(ways or [(0.0, 0.0, 0.0, 0.0)], 6), axis=0)


class _Search:
    def __init__(self, bodies: Bodies, covariances: np.ndarray) -> None:
        self._bodies, self._covariances = bodies, covariances
        most = max(len(ways_up(obj)) for obj in bodies.objects)
        ways = bodies.each(lambda obj: np.resize(ways_up(obj), (most, 4)), most, 4)
        self._ups, self._heights = bodies.turned(ways[..., :3]), ways[..., 3]
        self._slack = np.eye(3) * np.square([(TILT, TILT, GAP * each) for each in bodies.diameters])[:, None]

    def proposed(self) -> Floors:
        """The planes that the surest objects could rest on, of those that the camera is above."""
        surest = np.argsort(-self._bodies.scores, kind="stable")[:SEEDS]
        ups, centres = self._ups[surest], self._bodies.centres[surest, None]
        seen = (ups * unit(centres)).sum(2) < -0.1
        return self._judged(ups[seen], ((ups * centres).sum(2) - self._heights[surest])[seen])

    def refitted(self, floors: Floors) -> Floors:
        """One Gauss-Newton step on each plane's tilt and offset."""
        slopes = np.tile(-np.eye(3), (*floors.rests.shape, 1, 1))
        slopes[..., 2, :2] = self._bodies.centres @ floors.across.swapaxes(1, 2)
        weighted = (floors.rests * self._bodies.scores)[..., None, None] * slopes.swapaxes(2, 3) @ floors.weights
        system = (weighted @ slopes).sum(1) + 1e-6 * np.eye(3)
        step = -np.linalg.solve(system, (weighted @ floors.errors[..., None]).sum(1))
        normals = unit(floors.normals + (step[:, :2] * floors.across).sum(1))
        return self._judged(normals, floors.offsets + step[:, 2, 0])

    def _judged(self, normals: np.ndarray, offsets: np.ndarray) -> Floors:
        along = np.einsum("fi,nki->fnk", normals, self._ups)
        way = np.arange(len(self._bodies)), along.argmax(2)
        across = np.reshape([frame_along(normal)[:, :2].T for normal in normals], (-1, 2, 3))
        gaps = normals @ self._bodies.centres.T - self._heights[way] - offsets[:, None]
        errors = np.concatenate([self._ups[way] @ across.swapaxes(1, 2), gaps[..., None]], 2)

        slopes = np.zeros((len(normals), 1, 3, 6))
        slopes[:, 0, :2, :3], slopes[:, 0, 2, 3:] = np.cross(normals[:, None], across), normals
        spread = self._covariances @ slopes.swapaxes(2, 3)
        weights = np.linalg.inv(slopes @ spread + self._slack)
        misses = np.einsum("fni,fnij,fnj->fn", errors, weights, errors)
        rests = (along.max(2) > 0.8) * expit((DOUBT - misses) / 2)
        support = (rests * np.exp(-misses / (2 * DOUBT))) @ self._bodies.scores
        return Floors(normals, offsets, across, errors, spread @ weights, weights, rests, support)
