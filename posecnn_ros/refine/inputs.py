"""A frame and an object as the refinement kernels take them."""

from functools import lru_cache
from typing import NamedTuple, TypeVar

import cv2
import numpy as np

from posecnn_ros.compiled import helper, jitable
from posecnn_ros.frame import Frame
from posecnn_ros.geometry.camera import Camera
from posecnn_ros.geometry.transforms import invert
from posecnn_ros.objects.known import KnownObject
from posecnn_ros.render.raster import Vector

Distance = TypeVar("Distance", float, np.ndarray)
CREASE = np.radians(35)  # faces that meet at more than this show an edge in the picture


class Shape(NamedTuple):
    vertices: np.ndarray
    faces: np.ndarray
    normals: np.ndarray
    edges: np.ndarray  # as Mesh.edges
    sharpness: np.ndarray  # (e,) 0 for a smooth edge, up to 1 at a right angle; a chamfer's two share that
    centre: np.ndarray
    diameter: float
    T_box_object: np.ndarray
    size: np.ndarray
    broadest: float
    symmetries: np.ndarray  # as Symmetry.sampled
    axis: np.ndarray  # of a turned part, or zero


@lru_cache(256)
def shape_of(obj: KnownObject) -> Shape:
    mesh = obj.coarse
    cosines = np.einsum("ei,ei->e", mesh.normals[mesh.edges[:, 2]], mesh.normals[mesh.edges[:, 3]])
    angles = np.arccos(cosines.clip(0, 1))
    sharpness = np.where(angles > CREASE, angles / (np.pi / 2), 0.0)
    T_box_object = invert(obj.T_object_box)
    return Shape(
        mesh.vertices,
        mesh.faces,
        mesh.normals,
        mesh.edges,
        sharpness,
        obj.centre,
        obj.diameter,
        T_box_object,
        obj.size,
        obj.broadest,
        np.ascontiguousarray(obj.symmetry.sampled(), float),
        np.zeros(3) if obj.symmetry.axis is None else np.ascontiguousarray(obj.symmetry.axis, float),
    )


class Instance(NamedTuple):
    """What the network says of the object in hand."""

    owner: int  # its value in Images.owners
    area: float  # the pixels that voted for it
    certainty: float  # how sure they were of their label
    matches: np.ndarray  # as Matcher.look gives them; without a close look, only the centre that was voted for


NO_VOTES = Instance(-1, 0.0, 1.0, np.empty((0, 9)))


class Images(NamedTuple):
    camera: Camera
    grey: np.ndarray  # uint8, smoothed
    dx: np.ndarray  # int16 Sobel derivatives of grey
    dy: np.ndarray
    depth: np.ndarray  # all 0 when the frame has none
    has_depth: bool
    owners: np.ndarray  # int16: the instance that each pixel voted for, or -1

    @classmethod
    def of(cls, frame: Frame, owners: np.ndarray) -> "Images":
        grey = cv2.GaussianBlur(cv2.cvtColor(frame.colour, cv2.COLOR_RGB2GRAY), (3, 3), 0.6)
        depth = np.zeros(grey.shape, np.float32) if frame.depth is None else frame.depth
        return cls(
            frame.camera,
            grey,
            *cv2.spatialGradient(grey),
            np.ascontiguousarray(depth, np.float32),
            frame.depth is not None,
            owners,
        )

    def outlined(self, silhouette: np.ndarray) -> "Images":
        """With a silhouette's edges in the place of the picture's."""
        dx, dy = cv2.spatialGradient(silhouette // 4)
        return self._replace(grey=np.full_like(silhouette, 64), dx=dx, dy=dy)


@helper
def centre_of(shape: Shape) -> Vector:
    return shape.centre[0], shape.centre[1], shape.centre[2]


@helper
def inside(camera: Camera, u: float, v: float, margin: float = 0.0) -> bool:
    return margin <= u < camera.width - 1 - margin and margin <= v < camera.height - 1 - margin


@jitable
def depth_tolerance(z: Distance) -> Distance:
    """How far a reading may lie from a surface at distance z: a D435's noise, and the mesh's error."""
    return 0.005 + 0.005 * z * z
