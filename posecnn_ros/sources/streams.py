"""From a camera's messages, live or in a bag, to frames."""

from typing import Any, NamedTuple

import cv2
import numpy as np

from posecnn_ros.errors import InputError
from posecnn_ros.frame import Frame
from posecnn_ros.geometry.camera import Camera
from posecnn_ros.geometry.tree import NoTransformError, TransformTree
from posecnn_ros.sources.messages import distortion_of, from_camera_info, from_colour, from_depth, seconds
from posecnn_ros.sources.pairing import Pairing
from posecnn_ros.sources.registration import align_depth, undistorted


class FrameMessages(NamedTuple):
    colour: Any  # without one the frame is black
    depth: Any
    info: Any
    # For depth that is not aligned to the colour:
    depth_info: Any = None
    T_colour_depth: np.ndarray | None = None

    def frame(self) -> Frame:
        camera = from_camera_info(self.info)
        rgb = from_colour(self.colour) if self.colour else np.zeros((camera.height, camera.width, 3), np.uint8)
        Frame(rgb, None, camera)  # checks the size
        return Frame(undistorted(rgb, camera, distortion_of(self.info)), self.depth and self._depth(camera), camera)

    def _depth(self, camera: Camera) -> np.ndarray:
        depth, frame_id = from_depth(self.depth), self.depth.header.frame_id
        (height, width), colour_frame = depth.shape, (self.colour or self.info).header.frame_id
        same_place = frame_id == colour_frame
        if not (same_place and (width, height) == (camera.width, camera.height)):
            if self.depth_info and self.T_colour_depth is not None:
                own = from_camera_info(self.depth_info)
                if (own.width, own.height) == (width, height):
                    straight = undistorted(depth, own, distortion_of(self.depth_info))
                    return align_depth(straight, own, self.T_colour_depth, camera)
            if not same_place or abs(width * camera.height / camera.width - height) > 1:
                lacks = "its own camera_info"
                if self.T_colour_depth is None and not same_place:
                    lacks = f"a static transform to {colour_frame!r}"
                raise InputError(f"the depth is {width}x{height} in frame {frame_id!r}; to align it takes {lacks}")
            depth = cv2.resize(depth, (camera.width, camera.height), interpolation=cv2.INTER_NEAREST_EXACT)
        return undistorted(depth, camera, distortion_of(self.info))


class Streams:
    """The newest camera infos, and the images that wait for a partner."""

    def __init__(self, tree: TransformTree, use_depth: bool, history: int = 8) -> None:
        self._tree, self._use_depth, self._pairing = tree, use_depth, Pairing[Any](history)
        self.info: Any = None
        self.depth_infos: dict[str, Any] = {}  # by frame

    def add(self, kind: str, message: Any) -> None:
        """`kind` is colour, depth, info or depth_info."""
        if kind == "info":
            self.info = message
        elif kind == "depth_info":
            self.depth_infos = dict(list(self.depth_infos.items())[-3:]) | {message.header.frame_id: message}
        else:
            images = self._pairing.colours if kind == "colour" else self._pairing.depths
            images.append((seconds(message.header.stamp), message))

    def ready(self, ended: bool = False) -> list[FrameMessages]:
        if self.info is None:
            return []
        if self._use_depth:
            return [self._completed(*pair) for pair in self._pairing.pairs(ended)]
        colours = self._pairing.colours
        return [self._completed(colours.popleft()[1], None) for _ in range(len(colours))]

    def depth_alone(self, stamp: float) -> FrameMessages | None:
        depth = self._pairing.depth_at(stamp) if self._use_depth else (stamp, None)
        return self._completed(None, depth[1]) if depth and self.info else None

    def _completed(self, colour: Any, depth: Any) -> FrameMessages:
        if depth is None or (not self.depth_infos and depth.header.frame_id == (colour or self.info).header.frame_id):
            return FrameMessages(colour, depth, self.info)
        header = depth.header
        try:
            T = self._tree.lookup((colour or self.info).header.frame_id, header.frame_id, seconds(header.stamp))
        except NoTransformError:
            T = None
        return FrameMessages(colour, depth, self.info, self.depth_infos.get(header.frame_id), T)
