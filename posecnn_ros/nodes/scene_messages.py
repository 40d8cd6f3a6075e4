"""Detections and scenes as messages, and back."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from geometry_msgs.msg import PoseWithCovariance, Vector3
from posecnn_jenga.msg import Scene as SceneMessage
from scipy import ndimage
from std_msgs.msg import Header
from vision_msgs.msg import (
    BoundingBox3D,
    Detection2D,
    Detection2DArray,
    Detection3D,
    ObjectHypothesis,
    ObjectHypothesisWithPose,
)

from posecnn_ros.bodies import Bodies
from posecnn_ros.errors import InputError
from posecnn_ros.frame import Detection, Scene
from posecnn_ros.nodes import conversions
from posecnn_ros.objects.model import Model, load_model
from posecnn_ros.settings import Settings, setting
from posecnn_ros.sources.messages import from_camera_info, from_depth, from_image, from_poses


@dataclass(frozen=True, kw_only=True)
class ModelSettings(Settings):
    model: str = setting("", "A model folder; empty takes the built-in brick.")
    meshes: str = setting("", "A folder of meshes, for a model that holds none.")

    def load(self) -> Model:
        folder, meshes = (Path(path).expanduser() if path else None for path in (self.model, self.meshes))
        return load_model(folder, meshes)


def to_detections(header: Header, detections: Sequence[Detection]) -> list[Detection3D]:
    bodies, messages = Bodies(detections), []
    poses = conversions.to_poses(np.concatenate([bodies.T_camera_object, bodies.T_camera_box]))
    for found, pose, centre in zip(detections, poses, poses[len(detections) :], strict=False):
        hypothesis = ObjectHypothesis(class_id=found.obj.name, score=float(found.score))
        result = ObjectHypothesisWithPose(hypothesis=hypothesis, pose=PoseWithCovariance(pose=pose))
        box = BoundingBox3D(center=centre, size=conversions.to_xyz(Vector3, found.obj.size))
        messages.append(Detection3D(header=header, results=[result], bbox=box, id=str(found.track or "")))
    return messages


def from_detections(messages: Sequence[Detection3D], model: Model) -> list[Detection]:
    if not all(each.results for each in messages):
        raise InputError("a detection has no results")
    results = [each.results[0] for each in messages]
    poses = from_poses((each.pose.pose.position, each.pose.pose.orientation) for each in results)
    return [
        Detection(model.named(each.hypothesis.class_id), T, each.hypothesis.score)
        for each, T in zip(results, poses, strict=True)
    ]


def to_scene(header: Header, scene: Scene, detections: Sequence[Detection3D], model: Model) -> SceneMessage:
    message = SceneMessage(header=header, model_hash=model.digest, detections=detections)
    posed = np.where(scene.instances > len(detections), 0, scene.instances) if scene.blobs else scene.instances
    message.instances = conversions.to_image(header, posed, "mono16")
    message.camera_info = conversions.to_camera_info(header, scene.camera)
    if scene.depth is not None:
        message.depth = conversions.to_image(header, scene.depth, "32FC1")
    return message


def from_scene(message: SceneMessage, model: Model) -> Scene:
    if message.model_hash != model.digest:
        raise InputError(f"the scene comes from another model than {model.folder}; give both nodes the same one")
    return Scene(
        from_detections(message.detections, model),
        from_image(message.instances, ["mono16"]),
        from_depth(message.depth) if message.depth.width else None,
        from_camera_info(message.camera_info),
    )


def to_detections_2d(header: Header, scene: Scene, detections: Sequence[Detection3D]) -> Detection2DArray:
    """The box of each visible mask, in the detections' order, and then those of objects with no mesh.

    An object that does not show has an empty one.
    """
    message, detections = Detection2DArray(header=header), list(detections)
    for blob in scene.blobs:
        result = ObjectHypothesisWithPose()
        result.hypothesis.class_id, result.hypothesis.score = blob.name, blob.score
        detections.append(Detection3D(results=[result]))
    for detection, box in zip(detections, ndimage.find_objects(scene.instances, len(detections)), strict=False):
        flat = Detection2D(header=header, results=detection.results, id=detection.id)
        if box:
            rows, columns = box
            centre = flat.bbox.center.position
            centre.x, centre.y = (columns.start + columns.stop - 1) / 2, (rows.start + rows.stop - 1) / 2
            flat.bbox.size_x, flat.bbox.size_y = float(columns.stop - columns.start), float(rows.stop - rows.start)
        message.detections.append(flat)
    return message
