"""Which object each pixel shows, given the final poses."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from posecnn_ros.compiled import kernel
from posecnn_ros.frame import Detection, Frame, Scene
from posecnn_ros.geometry.camera import Camera
from posecnn_ros.refine.candidates import Candidate
from posecnn_ros.refine.inputs import NO_VOTES, Images, Shape, depth_tolerance, shape_of
from posecnn_ros.refine.samples import in_object_frame, near_mask
from posecnn_ros.refine.score import DEPTH_FIT
from posecnn_ros.render.patch import render_patch
from posecnn_ros.render.raster import moved, plus, ray


def visible_instances(camera: Camera, candidates: Sequence[Candidate]) -> tuple[np.ndarray, np.ndarray]:
    """The index plus one (uint16) of the candidate that each pixel shows, or 0, and its depth there."""
    instances = np.zeros((camera.height, camera.width), np.uint16)
    nearest = np.full(instances.shape, 1e9, np.float32)
    for label, (found, instance, images, _) in enumerate(candidates, 1):
        _draw(instances, nearest, label, images, shape_of(found.obj), found.T_camera_object, instance.owner)
    return instances, nearest


def scene_of(detections: Sequence[Detection], depth: np.ndarray | None, camera: Camera) -> Scene:
    """Masks for poses from elsewhere: each outline, less what the other poses and the depth put in front of it.

    With depth, each score becomes how well the pose agrees with it. Other estimators' scores have no common scale.
    """
    size = camera.height, camera.width
    images = Images.of(Frame(np.zeros((*size, 3), np.uint8), depth, camera), np.full(size, -1, np.int16))
    instances, nearest = visible_instances(camera, [Candidate(found, NO_VOTES, images) for found in detections])
    if depth is not None:
        shown = instances > 0
        owner, z = instances[shown] - 1, nearest[shown]
        agrees = np.abs(depth[shown] - z) < depth_tolerance(z)
        # A pixel with no reading is weak evidence against.
        doubts = np.where(depth[shown] > 0, 2.0, 0.3) * ~agrees
        confirmed, contradicted = (np.bincount(owner, each, len(detections)) for each in (agrees, doubts))
        scores = np.interp(confirmed / (confirmed + contradicted + 1), DEPTH_FIT, (0, 1))
        detections = [replace(found, score=float(score)) for found, score in zip(detections, scores, strict=True)]
    return Scene(list(detections), instances, depth, camera)


@kernel
def _draw(
    instances: np.ndarray, nearest: np.ndarray, label: int, images: Images, shape: Shape, T: np.ndarray, owner: int
) -> None:
    """Write `label` where the object shows. `nearest` is the depth of what was drawn before.

    The sensor's depth says where something unknown covers it, and the votes do where there is no reading.
    """
    camera = images.camera
    patch = render_patch(shape.vertices, shape.faces, T, camera, 3 * max(camera.width, camera.height))
    for v in range(max(patch.top, 0), min(patch.top + patch.depth.shape[0], camera.height)):
        for u in range(max(patch.left, 0), min(patch.left + patch.depth.shape[1], camera.width)):
            z = patch.depth[v - patch.top, u - patch.left]
            if z == 0 or z >= nearest[v, u]:
                continue
            sensed, tolerance = images.depth[v, u], depth_tolerance(z)
            shows = sensed > z - 1.5 * tolerance or near_mask(images, owner, u, v)
            if shows and 0 < sensed <= z - 1.5 * tolerance:
                # Stereo fills in narrow holes, so a reading inside the object's box is still the object.
                p = moved(shape.T_box_object, in_object_frame(T, plus((0.0, 0.0, 0.0), sensed, ray(camera, u, v))))
                for axis in range(3):
                    shows &= abs(p[axis]) < shape.size[axis] / 2 + tolerance
            nearest[v, u], instances[v, u] = z, label if shows else 0
