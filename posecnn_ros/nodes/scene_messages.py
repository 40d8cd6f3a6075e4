"""Detections and scenes as messages, and back."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from geometry_msgs.msg import Point, Vector3
from posecnn_jenga.msg import Scene as SceneMessage
from scipy import ndimage
from std_msgs.msg import ColorRGBA, Header
from vision_msgs.msg import Detection2D, Detection2DArray, Detection3D, ObjectHypothesisWithPose
from visualization_msgs.msg import Marker, MarkerArray

from posecnn_ros.errors import InputError
from posecnn_ros.frame import Detection, Scene
from posecnn_ros.nodes import conversions
from posecnn_ros.objects.model import Model, load_model
from posecnn_ros.overlay import Colour
from posecnn_ros.settings import Settings, setting
from posecnn_ros.sources.messages import from_camera_info, from_depth, from_image, from_pose


@dataclass(frozen=True, kw_only=True)
class ModelSettings(Settings):
    model: str = setting("", "A model folder; empty takes the built-in brick.")
    meshes: str = setting("", "A folder of meshes, for a model that holds none.")

    def load(self) -> Model:
        folder, meshes = (Path(path).expanduser() if path else None for path in (self.model, self.meshes))
        return load_model(folder, meshes)


def to_detection(header: Header, found: Detection) -> Detection3D:
    result = ObjectHypothesisWithPose()
    result.hypothesis.class_id, result.hypothesis.score = found.obj.name, float(found.score)
    result.pose.pose = conversions.to_pose(found.T_camera_object)
    message = Detection3D(header=header, results=[result], id=str(found.track or ""))
    message.bbox.center = conversions.to_pose(found.T_camera_object @ found.obj.T_object_box)
    message.bbox.size = conversions.to_xyz(Vector3, found.obj.size)
    return message


def from_detection(message: Detection3D, model: Model) -> Detection:
    if not message.results:
        raise InputError("a detection has no results")
    hypothesis, pose = message.results[0].hypothesis, message.results[0].pose.pose
    return Detection(model.named(hypothesis.class_id), from_pose(pose.position, pose.orientation), hypothesis.score)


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
        [from_detection(each, model) for each in message.detections],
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


def marker(
    header: Header, group: str, number: int, kind: int, T: np.ndarray, ink: Colour, scale: Sequence[float]
) -> Marker:
    message = Marker(header=header, ns=group, id=number, type=kind, pose=conversions.to_pose(T))
    message.scale = conversions.to_xyz(Vector3, scale)
    message.color = ColorRGBA(r=ink[0] / 255, g=ink[1] / 255, b=ink[2] / 255, a=0.6 if kind == Marker.CUBE else 1.0)
    message.lifetime.sec = 2  # a picture of the past must not stay on screen
    return message


def line_marker(header: Header, group: str, number: int, points: np.ndarray, ink: Colour) -> Marker:
    message = marker(header, group, number, Marker.LINE_STRIP, np.eye(4), ink, (0.008, 0, 0))
    message.points = [conversions.to_xyz(Point, point) for point in points]
    return message


def to_markers(header: Header, scene: Scene, styles: Sequence[tuple[Colour, str]]) -> MarkerArray:
    """Each object's box and caption, in place of whatever was shown before."""
    markers = [Marker(header=header, action=Marker.DELETEALL)]
    for number, (found, (ink, caption)) in enumerate(zip(scene.detections, styles, strict=True)):
        T = found.T_camera_object @ found.obj.T_object_box
        markers.append(marker(header, "objects", number, Marker.CUBE, T, ink, found.obj.size.tolist()))
        height = 0.12 * found.obj.diameter
        markers.append(marker(header, "captions", number, Marker.TEXT_VIEW_FACING, T, (255, 255, 255), (0, 0, height)))
        markers[-1].text = caption
    return MarkerArray(markers=markers)
