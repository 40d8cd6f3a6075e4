"""A selection as messages."""

import numpy as np
from geometry_msgs.msg import Vector3
from posecnn_jenga.msg import GraspTarget, GraspTargetArray, RefusedObject
from std_msgs.msg import Header
from visualization_msgs.msg import MarkerArray

from jenga_select.selection.overlay import contacts, styles
from jenga_select.selection.selector import Selection
from posecnn_ros.frame import Scene
from posecnn_ros.nodes.conversions import to_pose, to_xyz
from posecnn_ros.nodes.scene_messages import line_marker, to_markers

TARGETS = "jenga/targets"


def to_targets(header: Header, scene: Scene, selection: Selection, T_frame_camera: np.ndarray) -> GraspTargetArray:
    """`header` names the frame in which the poses are given."""
    message = GraspTargetArray(header=header, with_depth=scene.depth is not None, problem=selection.problem)
    message.up = to_xyz(Vector3, T_frame_camera[:3, :3] @ selection.up)

    def about(index: int) -> dict[str, object]:
        found = scene.detections[index]
        return {
            "detection": index,
            "class_id": found.obj.name,
            "object_pose": to_pose(T_frame_camera @ found.T_camera_object),
            "visibility": float(selection.visibilities[index]),
        }

    for rank, (index, T_camera_tool, width) in enumerate(selection.targets, 1):
        target = GraspTarget(
            rank=rank, grasp_pose=to_pose(T_frame_camera @ T_camera_tool), grasp_width=width, **about(index)
        )
        target.score, target.height = float(scene.detections[index].score), float(selection.heights[index])
        message.targets.append(target)
    message.refused = [
        RefusedObject(reason=why.value, **about(index)) for index, why in sorted(selection.refused.items())
    ]
    return message


def to_target_markers(header: Header, scene: Scene, selection: Selection) -> MarkerArray:
    """Objects coloured by rank or refusal, the grasps, and a plumb line from the camera."""
    chosen = styles(selection)
    message = to_markers(header, scene, chosen)
    for index, T_camera_tool, width in selection.targets:
        message.markers.append(line_marker(header, "grasps", index, contacts(T_camera_tool, width), chosen[index][0]))
    if selection.up.any():
        message.markers.append(line_marker(header, "gravity", 0, np.outer((0, -0.3), selection.up), (255, 255, 255)))
    return message
