"""Make scenes from another estimator's detections, which come with no masks and no depth of their own."""

from collections import deque

from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header
from vision_msgs.msg import Detection3DArray

from posecnn_ros.errors import InputError
from posecnn_ros.frame import Detection, Scene
from posecnn_ros.geometry.tree import TransformTree
from posecnn_ros.network.voting import MAX_INSTANCES
from posecnn_ros.nodes import names
from posecnn_ros.nodes.base import BaseNode
from posecnn_ros.nodes.frame_inbox import MAX_SKEW
from posecnn_ros.objects.model import Model
from posecnn_ros.refine.masks import scene_of
from posecnn_ros.sources.messages import from_pose, seconds, to_frame

HISTORY = 90  # depth images kept for a slow estimator: three seconds at 30 Hz


class NoPictureError(Exception):
    """What the detections must be set beside has not arrived, or has gone."""


class ForeignScenes:
    def __init__(self, node: BaseNode, model: Model, tree: TransformTree, use_depth: bool) -> None:
        self._tree, self._use_depth = tree, use_depth
        self._objects = {str(obj.obj_id): obj for obj in model.objects} | {obj.name: obj for obj in model.objects}
        self._depths: deque[Image] = deque(maxlen=HISTORY)
        self._info: CameraInfo | None = None
        node.subscribe(CameraInfo, names.CAMERA_INFO, self._on_info)
        if use_depth:
            node.subscribe(Image, names.DEPTH, self._on_depth)

    def _on_info(self, message: CameraInfo) -> None:
        self._info = message

    def _on_depth(self, message: Image) -> None:
        self._depths.append(message)

    def scene(self, message: Detection3DArray) -> tuple[Header, Scene, list[int]]:
        """The header of the camera's frame, the scene in it, and each detection's index in the message."""
        if len(message.detections) > MAX_INSTANCES:
            raise InputError(f"{len(message.detections)} detections are over the limit of {MAX_INSTANCES}")
        if self._info is None:
            raise NoPictureError(f"no message on {names.CAMERA_INFO}")
        info, stamp = self._info, seconds(message.header.stamp)
        depth = self._depth_at(stamp) if self._use_depth else None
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
        frame = to_frame(None, depth, info)
        header = Header(stamp=message.header.stamp, frame_id=info.header.frame_id)
        return header, scene_of(found, frame.depth, frame.camera), indices

    def _depth_at(self, stamp: float) -> Image:
        skews = [abs(seconds(depth.header.stamp) - stamp) for depth in self._depths]
        if min(skews, default=1) > MAX_SKEW:
            raise NoPictureError(
                f"no image on {names.DEPTH} has the detections' stamp; they must carry their picture's, "
                "or use_depth must be false"
            )
        return self._depths[skews.index(min(skews))]
