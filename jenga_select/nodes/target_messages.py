"""A selection as messages, and back."""

import array
from typing import Any

import numpy as np
from geometry_msgs.msg import Vector3
from posecnn_jenga.msg import GraspTarget, GraspTargetArray, RefusedObject
from std_msgs.msg import Header
from visualization_msgs.msg import MarkerArray

from jenga_select.arm.views import Offer, View, object_boxes
from jenga_select.selection.overlay import contacts, styles
from jenga_select.selection.reasons import Reason
from jenga_select.selection.selector import Selection, Target
from posecnn_ros.errors import InputError
from posecnn_ros.frame import Scene
from posecnn_ros.geometry.transforms import invert, move
from posecnn_ros.nodes.conversions import to_poses, to_xyz
from posecnn_ros.nodes.markers import line_marker, to_markers
from posecnn_ros.objects.model import Model
from posecnn_ros.sources.messages import from_pose, seconds, xyz

TARGETS = "jenga/targets"


def to_targets(header: Header, scene: Scene, selection: Selection, T_frame_camera: np.ndarray) -> GraspTargetArray:
    """`header` names the frame in which the poses are given."""
    message = GraspTargetArray(header=header, problem=selection.problem)
    message.obstacles = array.array("f", move(T_frame_camera, selection.obstacles).astype(np.float32).tobytes())
    message.up = to_xyz(Vector3, T_frame_camera[:3, :3] @ selection.up)

    tools = [target.T_camera_tool for target in selection.targets]
    poses = to_poses(
        T_frame_camera @ np.reshape([*(each.T_camera_object for each in scene.detections), *tools], (-1, 4, 4))
    )

    def about(index: int) -> dict[str, object]:
        found = scene.detections[index]
        return {
            "detection": index,
            "class_id": found.obj.name,
            "object_pose": poses[index],
            "visibility": float(selection.visibilities[index]),
        }

    for rank, (index, _, width) in enumerate(selection.targets, 1):
        target = GraspTarget(
            rank=rank, grasp_pose=poses[len(scene.detections) + rank - 1], grasp_width=width, **about(index)
        )
        target.score, target.height = float(scene.detections[index].score), float(selection.heights[index])
        message.targets.append(target)
    message.refused = [
        RefusedObject(reason=why.value, **about(index)) for index, why in sorted(selection.refused.items())
    ]
    return message


def _pose(message: Any) -> np.ndarray:
    return from_pose(message.position, message.orientation)


def _by_detection(message: GraspTargetArray) -> tuple[list[Any], dict[int, int]]:
    """Targets and refused objects in one list, and each detection's place in it. Unknown classes leave gaps."""
    entries = sorted([*message.targets, *message.refused], key=lambda each: each.detection)
    places = {each.detection: place for place, each in enumerate(entries)}
    if len(places) < len(entries):
        raise InputError("a detection is among the targets and the refused objects more than once")
    return entries, places


def to_selection(message: GraspTargetArray, scene: Scene) -> Selection:
    """In the camera's frame, whichever the message is in. `scene` is the one that it was made from."""
    entries, places = _by_detection(message)
    if len(entries) != len(scene.detections):
        raise InputError(f"the targets are not those of the scene: {message.problem}")
    T = scene.detections[0].T_camera_object @ invert(_pose(entries[0].object_pose)) if entries else np.eye(4)
    return Selection(
        [Target(places[each.detection], T @ _pose(each.grasp_pose), each.grasp_width) for each in message.targets],
        {places[each.detection]: Reason(each.reason) for each in message.refused},
        np.array([each.visibility for each in entries]),
        np.array([getattr(each, "height", np.nan) for each in entries]),
        T[:3, :3] @ xyz(message.up),
    )


def to_view(message: GraspTargetArray, model: Model) -> View:
    points = np.frombuffer(message.obstacles, np.float32).astype(float)
    if not len(points) or len(points) % 3 or not np.isfinite([*xyz(message.up), points.sum()]).all():
        raise InputError("the picture has no usable depth, and the arm does not move on colour alone")
    entries, places = _by_detection(message)
    return View(
        seconds(message.header.stamp),
        offers=[
            Offer(places[each.detection], _pose(each.grasp_pose), each.grasp_width, each.score)
            for each in message.targets
        ],
        objects=object_boxes([(model.named(each.class_id), _pose(each.object_pose)) for each in entries]),
        refusals={places[each.detection]: each.reason for each in message.refused},
        points=points.reshape(-1, 3),
        up=xyz(message.up),
    )


def to_target_markers(header: Header, scene: Scene, selection: Selection) -> MarkerArray:
    """Objects coloured by rank or refusal, the grasps, and a plumb line from the camera."""
    chosen = styles(selection)
    message = to_markers(header, scene, chosen)
    for index, T_camera_tool, width in selection.targets:
        message.markers.append(line_marker(header, "grasps", index, contacts(T_camera_tool, width), chosen[index][0]))
    if selection.up.any():
        message.markers.append(line_marker(header, "gravity", 0, np.outer((0, -0.3), selection.up), (255, 255, 255)))
    return message
