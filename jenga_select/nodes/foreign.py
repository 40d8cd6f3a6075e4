"""Make scenes from another estimator's detections, which come with no masks and no depth of their own."""

from std_msgs.msg import Header
from vision_msgs.msg import Detection3DArray

from posecnn_ros.errors import InputError
from posecnn_ros.frame import Detection, Scene
from posecnn_ros.geometry.tree import TransformTree
from posecnn_ros.network.voting import MAX_INSTANCES
from posecnn_ros.nodes import names
from posecnn_ros.nodes.base import BaseNode
from posecnn_ros.nodes.frame_inbox import FrameInbox
from posecnn_ros.objects.model import Model
from posecnn_ros.refine.masks import scene_of
from posecnn_ros.sources.messages import from_pose, seconds

HISTORY = 90  # depth images kept for a slow estimator: three seconds at 30 Hz


class NoPictureError(Exception):
    """What the detections must be set beside has not arrived, or has gone."""


class ForeignScenes:
    def __init__(self, node: BaseNode, model: Model, tree: TransformTree, use_depth: bool) -> None:
        self._tree = tree
        self._objects = {str(obj.obj_id): obj for obj in model.objects} | {obj.name: obj for obj in model.objects}
        self._streams = FrameInbox(node, tree, ["info", *["depth"] * use_depth], HISTORY).streams

    def scene(self, message: Detection3DArray) -> tuple[Header, Scene, list[int]]:
        """The header of the camera's frame, the scene in it, and each detection's index in the message."""
        if len(message.detections) > MAX_INSTANCES:
            raise InputError(f"{len(message.detections)} detections are over the limit of {MAX_INSTANCES}")
        if self._streams.info is None:
            raise NoPictureError(f"no message on {names.CAMERA_INFO}")
        info, stamp = self._streams.info, seconds(message.header.stamp)
        if (messages := self._streams.depth_alone(stamp)) is None:
            raise NoPictureError(
                f"no image on {names.DEPTH} has the detections' stamp; they must carry their picture's, "
                "or use_depth must be false"
            )
        found, indices = [], []
        for index, each in enumerate(message.detections):
            best = max(each.results, key=lambda result: result.hypothesis.score, default=None)
            if best and best.hypothesis.class_id in self._objects:
                T = self._tree.lookup(info.header.frame_id, each.header.frame_id or message.header.frame_id, stamp)
                T = T @ from_pose(best.pose.pose.position, best.pose.pose.orientation)
                score = best.hypothesis.score
                found.append(Detection(self._objects[best.hypothesis.class_id], T, min(score, 1.0) if score > 0 else 0))
                indices.append(index)
        if message.detections and not found:
            raise InputError(f"no detection's class_id is one of {', '.join(self._objects)}")
        frame = messages.frame()
        header = Header(stamp=message.header.stamp, frame_id=info.header.frame_id)
        return header, scene_of(found, frame.depth, frame.camera), indices
