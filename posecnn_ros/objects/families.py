"""Objects that differ only in size. In colour they are one class, and the depth says which is which."""

import itertools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from posecnn_ros.errors import InputError
from posecnn_ros.geometry.symmetry import TOLERANCE
from posecnn_ros.geometry.transforms import frame_along, move, rigid, turn
from posecnn_ros.objects.known import KnownObject

LEAST_RATIO = 1.08  # between two sizes that the depth can tell apart
SAME_COLOUR = 25  # mean difference in 8-bit levels


class Member(NamedTuple):
    obj: KnownObject
    R_first_object: np.ndarray  # turns it to lie as the family's first member does

    def pose_of(self, first: KnownObject, T_camera_object: np.ndarray) -> np.ndarray:
        """The pose in which the first member would look just as this one does."""
        R = T_camera_object[:3, :3] @ self.R_first_object.T
        return rigid(R, move(T_camera_object, self.obj.centre) * first.diameter / self.obj.diameter - R @ first.centre)


Family = list[Member]
Kin = Mapping[int, tuple[int, np.ndarray]]  # by obj_id: the obj_id of the family's first, and R_first_object


def find_kin(objects: Sequence[KnownObject]) -> Kin:
    kin: dict[int, tuple[int, np.ndarray]] = {}
    for index, obj in enumerate(objects):
        for first in objects[:index]:
            if first.obj_id not in kin and obj.obj_id not in kin and (R := _same_shape(first, obj)) is not None:
                kin[obj.obj_id] = first.obj_id, R
    for family in families(objects, kin):
        for small, large in itertools.pairwise(sorted((each.obj for each in family), key=lambda obj: obj.diameter)):
            if large.diameter < LEAST_RATIO * small.diameter:
                raise InputError(f"{small.name} and {large.name} are too alike in shape and size to tell apart")
    return kin


def families(objects: Sequence[KnownObject], kin: Kin) -> list[Family]:
    found: dict[int, Family] = {}
    for obj in objects:
        first, R = kin.get(obj.obj_id, (obj.obj_id, np.eye(3)))
        found.setdefault(first, []).append(Member(obj, R))
    return list(found.values())


def _same_shape(first: KnownObject, other: KnownObject) -> np.ndarray | None:
    painted = first.mesh.colours is not None
    if painted != (other.mesh.colours is not None):
        return None
    if np.abs(first.size / first.diameter - other.size / other.diameter).max() > TOLERANCE:
        return None
    surface = KDTree((first.mesh.sample(20_000)[0] - first.centre) / first.diameter)
    probes = (other.mesh.sample(400)[0] - other.centre) / other.diameter
    turns = _alignments(first, other)
    gaps = {i: surface.query(probes @ R.T)[0] for i, R in enumerate(turns)}
    fitting = [i for i in sorted(gaps, key=lambda i: gaps[i].mean()) if (gaps[i] < TOLERANCE).mean() >= 0.95]
    return next((turns[i] for i in fitting if not painted or _same_colours(first, other, turns[i])), None)


def _alignments(first: KnownObject, other: KnownObject) -> list[np.ndarray]:
    """Every way of laying one's box on the other's, or one's axis along the other's."""
    if first.symmetry.axis is None or other.symmetry.axis is None:
        frames, turns = [each.T_object_box[:3, :3] for each in (first, other)], Rotation.create_group("O").as_matrix()
    else:
        frames = [frame_along(first.symmetry.axis), frame_along(other.symmetry.axis)]
        angles = itertools.product((0, np.pi), np.arange(36) * np.pi / 18)
        turns = [turn((0, 0, spin)) @ turn((flip, 0, 0)) for flip, spin in angles]
    return [frames[0] @ R @ frames[1].T for R in turns]


def _same_colours(first: KnownObject, other: KnownObject, R: np.ndarray) -> bool:
    assert first.mesh.colours is not None
    assert other.mesh.colours is not None
    points = (other.mesh.vertices - other.centre) @ R.T * (first.diameter / other.diameter) + first.centre
    nearest = KDTree(first.mesh.vertices).query(points)[1]
    return np.abs(first.mesh.colours[nearest].astype(int) - other.mesh.colours).mean() < SAME_COLOUR
